// The Plan7 recurrence with one sequence in each lane, in doubles.
#include "plan7/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

bool sweep_plan7_scaled(const LiftedPlan7& profile, Group<std::uint8_t>& group, int first, Job& job) {
  const RangeWatch watch;
  return sweep_plan7<Lifted<SumProduct, Doubles>>(profile, group, first, job, RowScale(watch)) && !watch.lost(&group);
}

void sweep_plan7_exact(const LiftedPlan7& profile, Reduction reduction, Group<std::uint8_t>& group, Job& job) {
  if (reduction == Reduction::max) sweep_plan7_group<Lifted<MaxPlus, Doubles>>(profile, group, job);
  if (reduction == Reduction::sum) sweep_plan7_group<Lifted<WideSum, Doubles>>(profile, group, job);
  if (reduction == Reduction::mean) sweep_plan7_group<Lifted<WideMean, Doubles>>(profile, group, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
