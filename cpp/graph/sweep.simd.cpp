// The graph recurrence with one sequence in each lane, in doubles.
#include "core/range.hpp"
#include "graph/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

// Every eighth row, divides each lane by a power of two that brings its largest value near 2^300. That is exact, and
// leaves more room below, where values that have stopped mattering sink.
class RowScale {
 public:
  RowScale(int nodes, const RangeWatch& watch) : nodes_(nodes), watch_(watch) {}

  bool operator()(std::int64_t i, Parts<Doubles, 1>* row) {
    if (i % 8 != 0) return true;
    Doubles top{};
    for (int v = 0; v < nodes_; ++v) top = max(top, row[v].part[0]);
    const Doubles shift = max(exponent_of(top) - 300, splat<Doubles>(-1000.0)), factor = power_of_two(-shift);
    for (int v = 0; v < nodes_; ++v) row[v].part[0] *= factor;
    exponent_ += shift;
    return i % 256 != 0 || !watch_.lost(row);
  }

  double log_scale(int lane) const { return exponent_[lane] * ln2; }

 private:
  int nodes_;
  const RangeWatch& watch_;
  Doubles exponent_{};
};

}  // namespace

template <class Code>
bool sweep_graph_fast(const LiftedGraph& graph, Group<Code>& group, Job& job) {
  const RangeWatch watch;
  return sweep_graph<Lifted<SumProduct, Doubles>>(graph, group, 0, job, RowScale(graph.topology.nodes, watch)) &&
         !watch.lost(&group);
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
