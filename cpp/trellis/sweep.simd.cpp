// The trellis recurrence with one node in each lane, in doubles.
#include "trellis/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

bool sweep_trellis(const BlockMatrix& matrix, Arithmetic arithmetic, Sweep& sweep, Job& job) {
  if (arithmetic == Arithmetic::plain) return Recurrence<SumProduct, Doubles>(matrix, sweep, job).run();
  if (arithmetic == Arithmetic::wide) return Recurrence<WideSum, Doubles>(matrix, sweep, job).run();
  if (arithmetic == Arithmetic::best) return Recurrence<MaxPlus, Doubles>(matrix, sweep, job).run();
  return Recurrence<WideMean, Doubles>(matrix, sweep, job).run();
}

// exp(x) = 2^n exp(r), with n the whole number nearest to x / ln 2. Taylor's series for exp(r) is within 4e-18.
void exponentiate(double* values, std::size_t count) {
  constexpr double ln2_high = 0x1.62e42fee00000p-1, ln2_low = 0x1.a39ef35793c76p-33, rounder = 0x1.8p52;
  for (std::size_t i = 0; i < count; i += double_lanes) {
    const Doubles given = load<Doubles>(values + i);
    const auto possible = given > splat<Doubles>(impossible);
    const Doubles x = possible ? max(given, splat<Doubles>(-1400.0)) : Doubles{};
    const Doubles n = (x * (1 / ln2) + rounder) - rounder, half = (n * 0.5 + rounder) - rounder;
    const Doubles r = (x - n * ln2_high) - n * ln2_low;
    Doubles sum = splat<Doubles>(1.0);
    for (int k = 13; k > 0; --k) sum = 1 + sum * (r * (1.0 / k));
    const Doubles result = possible ? sum * power_of_two(half) * power_of_two(n - half) : Doubles{};
    std::memcpy(values + i, &result, sizeof result);
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
