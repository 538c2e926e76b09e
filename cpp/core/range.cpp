#include "core/range.hpp"

#include <atomic>

namespace hmmtail {
namespace {

constexpr int range_flags = FE_UNDERFLOW | FE_OVERFLOW | FE_INVALID;
std::atomic<std::uint64_t> tried_count, lost_count;

// Some emulators, Valgrind among them, never raise the flags. There every fast result must be distrusted.
const bool flags_work = [] {
  const RangeWatch watch;
  volatile float tiny = 1e-30f;
  tiny = tiny * tiny;
  return std::fetestexcept(FE_UNDERFLOW) != 0;
}();

}  // namespace

// The default state also undoes "denormals are zero", under which an exact subnormal vanishes without a flag. Loading
// any library that was built with -ffast-math sets it.
RangeWatch::RangeWatch() {
  std::fegetenv(&saved_);
  std::fesetenv(FE_DFL_ENV);
}

RangeWatch::~RangeWatch() { std::fesetenv(&saved_); }

bool RangeWatch::lost(const void*) const { return !flags_work || std::fetestexcept(range_flags) != 0; }

void count_fast_attempt(int sequences, bool kept_range) {
  tried_count += sequences;
  if (!kept_range) lost_count += sequences;
}

FallbackCounts fallback_counts() { return {tried_count, lost_count}; }

}  // namespace hmmtail
