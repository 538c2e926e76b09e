// The graph recurrence with one sequence in each lane, in doubles.
#include "graph/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <class Code>
bool sweep_graph_fast(const LiftedGraph& graph, Group<Code>& group, Job& job) {
  const RangeWatch watch;
  return sweep_graph<Lifted<SumProduct, Doubles>>(graph, group, 0, job, RowScale(watch)) && !watch.lost(&group);
}

template <class Code>
void sweep_graph_exact(const LiftedGraph& graph, Reduction reduction, Group<Code>& group, Job& job) {
  if (reduction == Reduction::max) sweep_graph_group<Lifted<MaxPlus, Doubles>>(graph, group, job);
  if (reduction == Reduction::sum) sweep_graph_group<Lifted<WideSum, Doubles>>(graph, group, job);
  if (reduction == Reduction::mean) sweep_graph_group<Lifted<WideMean, Doubles>>(graph, group, job);
}

template bool sweep_graph_fast(const LiftedGraph&, Group<std::uint8_t>&, Job&);
template bool sweep_graph_fast(const LiftedGraph&, Group<std::int32_t>&, Job&);
template void sweep_graph_exact(const LiftedGraph&, Reduction, Group<std::uint8_t>&, Job&);
template void sweep_graph_exact(const LiftedGraph&, Reduction, Group<std::int32_t>&, Job&);

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
