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

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
