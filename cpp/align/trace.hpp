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

// Each target's first best local alignment, without any prefix that scores nothing. Memory grows with the query only.
void locate_alignments(const Scheme& scheme, Residues query, const Sequences<std::uint8_t>& targets, Job& job,
                       Extent* extents);

// The same for a vector of targets, longest first.
HMMTAIL_KERNEL(void locate_in_lanes(const Scheme&, Residues query, const Residues* targets, int count, Job&, Extent*))

// The best alignment of the whole of both, at a byte a cell: M for a pair, I for a residue of the target alone and D
// for one of the query.
std::string trace_alignment(const Scheme& scheme, Residues query, Residues target, Job& job);

}  // namespace hmmtail
