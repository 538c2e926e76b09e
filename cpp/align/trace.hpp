// Where the best alignment lies, and its columns. Gaps must not gain weight.
#pragma once

#include <string>

#include "align/align.hpp"

namespace hmmtail {

struct Residues {
  const std::uint8_t* codes;
  std::int64_t length;
};

// Ranges count from 0 and exclude their end. All four are 0 for the empty alignment.
struct Extent {
  std::int64_t target_start, target_end, query_start, query_end;
};

// The first best local alignment, without any prefix that scores nothing. Memory grows with the query only.
Extent locate_alignment(const Scheme& scheme, Residues query, Residues target, Job& job);

// The best alignment of the whole of both, at a byte a cell: M for a pair, I for a residue of the target alone and D
// for one of the query.
std::string trace_alignment(const Scheme& scheme, Residues query, Residues target, Job& job);

}  // namespace hmmtail
