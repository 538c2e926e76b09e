// Detects lost range with the processor's own sticky flags.
//
// A sum of products of non-negative numbers in which nothing overflowed or underflowed is right to rounding error. So a
// fast kernel needs no analysis of its model: it runs under a watch, and gives up when a flag is raised.
#pragma once

#include <cfenv>
#include <cstdint>

namespace hmmtail {

class RangeWatch {
 public:
  RangeWatch();   // Saves the thread's floating-point state and clears the flags.
  ~RangeWatch();  // Restores that state.
  RangeWatch(const RangeWatch&) = delete;
  RangeWatch& operator=(const RangeWatch&) = delete;

  // Whether range was lost in computing `work`. Passing it keeps the compiler from delaying its arithmetic.
  bool lost(const void* work) const;

 private:
  std::fenv_t saved_;
};

// Sequences given to a fast kernel since the process began, and how many of them needed the exact one.
struct FallbackCounts {
  std::uint64_t tried, lost;
};

void count_fast_attempt(int sequences, bool kept_range);
FallbackCounts fallback_counts();

}  // namespace hmmtail
