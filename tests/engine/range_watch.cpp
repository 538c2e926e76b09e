// Prints each way in which a RangeWatch can be fooled.
#include <cstdio>

#include "core/job.hpp"
#include "core/range.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

using namespace hmmtail;

// Whether a watch reports a loss, if the job polls between the multiplication and the check.
bool lost_after(float factor, void (*foreign_code)()) {
  bool polled = false;
  Job job(Isa::baseline, 1, [&] { foreign_code(), polled = true; });
  const RangeWatch watch;
  volatile float value = factor;
  value = value * value;
  while (!polled) throw_if_stopped(job);
  return watch.lost(&job);
}

int main() {
  if (!lost_after(1e-30f, [] { std::feclearexcept(FE_ALL_EXCEPT); })) std::puts("a poll hid an underflow");
  if (lost_after(1.0f, [] { std::feraiseexcept(FE_UNDERFLOW); })) std::puts("a poll caused a false alarm");
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x40);  // denormals are zero
  const RangeWatch watch;
  volatile float value = 0x1p-70f;
  value = value * value;
  value = value * 0x1p100f;
  if (value != 0x1p-40f && !watch.lost(nullptr)) std::puts("a subnormal vanished");
#endif
}
