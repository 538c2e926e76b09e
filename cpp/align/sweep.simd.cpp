// The alignment recurrence with one pair of sequences in each lane, in doubles.
#include "align/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

void sweep_alignments_fast(const LiftedScheme& scheme, Reduction reduction, PairGroup& group, Job& job) {
  if (reduction == Reduction::sum) sweep_alignments<SumProduct, Doubles>(scheme, group, job);
  if (reduction == Reduction::mean) sweep_alignments<PlainMean, Doubles>(scheme, group, job);
}

void sweep_alignments_exact(const LiftedScheme& scheme, Reduction reduction, PairGroup& group, Job& job) {
  if (reduction == Reduction::max) sweep_alignments<MaxPlus, Doubles>(scheme, group, job);
  if (reduction == Reduction::sum) sweep_alignments<WideSum, Doubles>(scheme, group, job);
  if (reduction == Reduction::mean) sweep_alignments<WideMean, Doubles>(scheme, group, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
