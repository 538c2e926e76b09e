// nhmmer's filters (Wheeler and Eddy 2013): from long nucleotide targets to the windows that it decodes.
#pragma once

#include "core/job.hpp"
#include "hmmer/filters.hpp"

namespace hmmtail {

struct WindowOptions {
  FilterLevels levels;
  std::int64_t hit_length;            // the profile's MAXL
  std::array<std::int64_t, 3> spans;  // the most bases whose bias counts, for MSV, Viterbi and Forward
};

struct Window {
  std::int64_t piece, start, length;
  double forward_bits;  // the Forward score that passes the last filter
};

struct Windows {
  std::vector<Window> windows;      // by piece
  std::vector<std::int64_t> bases;  // for each piece, those that passed MSV, bias and Viterbi
};

Windows find_windows(const ProfileRecord& record, const Residues& residues, const WindowOptions& options,
                     const Sequences<std::uint8_t>& pieces, Job& job);

}  // namespace hmmtail
