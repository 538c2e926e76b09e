// Position weight matrices. A path is one window of the sequence under one matrix, such as that of a strand.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

struct Matrix {
  const double* scores;  // width x symbols; -inf is impossible
  int width, symbols;
};

// A lower bound on how far a window scores below the best, in a byte: the sum of one look-up for each step.
struct SiteFilter {
  static constexpr int limit = 127;  // a sum that reaches this is too much
  const std::uint8_t* losses;        // steps x 16 words, none above the limit
  const int* offsets;                // of each step's word in the window
  int steps;
};

// Writes the windows among the first `count` that pass, and returns how many. `words` are below 16, and readable for
// 256 places past the last window's end. `passed` has room for count + 256, and may list windows from `count` on.
HMMTAIL_KERNEL(int filter_windows(const SiteFilter&, const std::uint8_t* words, int count, int* passed))

}  // namespace hmmtail
