// Detects lost range with the processor's own sticky flags.
//
// A sum of products of non-negative numbers in which nothing overflowed or underflowed is right to rounding error. So a
// fast kernel needs no analysis of its model: it runs under a watch, and gives up when a flag is raised.
// Watches nest: foreign code that runs in the middle of a kernel gets one of its own, which puts the flags back.
#pragma once

#include <cfenv>
#include <cfloat>
#include <cstdint>

#if defined(__FAST_MATH__) || defined(__NO_TRAPPING_MATH__) || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD > 0
#error "hmmtail needs IEEE arithmetic to detect underflow: build it without -ffast-math, -Ofast, their parts or x87"
#endif

namespace hmmtail {

class RangeWatch {
 public:
  RangeWatch();   // Saves the thread's floating-point state, and sets the default one with no flags.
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
