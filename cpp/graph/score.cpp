// Chooses a semiring and a kernel for a batch.
#include "core/groups.hpp"
#include "core/range.hpp"
#include "core/weights.hpp"
#include "graph/recurrence.hpp"

namespace hmmtail {
namespace {

template <template <class> class Semiring>
class Weights {
 public:
  explicit Weights(const Graph& graph)
      : topology_(graph.topology),
        edges_(lift_all<Semiring>(graph.edge_weights, topology_.first_edge[topology_.nodes])),
        emissions_(graph.emission_weights, graph.emitters, graph.symbols) {}

  LiftedGraph view() const { return {topology_, edges_.data(), emissions_.view()}; }

 private:
  Topology topology_;
  std::vector<double> edges_;
  EmissionTable<Semiring> emissions_;
};

template <class Code>
struct Scorer {
  const Graph& graph;
  const Sequences<Code>& sequences;
  Job& job;
  double* results;

  template <template <class> class Semiring>
  void reference() {
    const Weights<Semiring> weights(graph);
    score_in_groups(sequences, 1, job, results,
                    [&](auto& group) { sweep_graph_group<Lifted<Semiring, double>>(weights.view(), group, job); });
  }

  // `shortcut` may score a group itself, and returns whether it did.
  template <template <class> class Semiring, class Shortcut>
  void vector(Reduction reduction, Shortcut shortcut) {
    const Weights<Semiring> weights(graph);
    const auto exact = HMMTAIL_DISPATCH(job.isa(), sweep_graph_exact<Code>);
    score_in_groups(sequences, vector_bytes_of(job.isa()) / 8, job, results, [&](auto& group) {
      if (!shortcut(group)) exact(weights.view(), reduction, group, job);
    });
  }

  void vector_sum() {
    const RangeWatch watch;
    const Weights<SumProduct> plain(graph);
    const bool representable = !watch.lost(&plain);
    const auto fast = HMMTAIL_DISPATCH(job.isa(), sweep_graph_fast<Code>);
    vector<WideSum>(Reduction::sum, [&](auto& group) {
      const bool kept_range = representable && fast(plain.view(), group, job);
      count_fast_attempt(group.count, kept_range);
      return kept_range;
    });
  }
};

}  // namespace

template <class Code>
void score_graph(const Graph& graph, Reduction reduction, const Sequences<Code>& sequences, Job& job, double* results) {
  Scorer<Code> scorer{graph, sequences, job, results};
  const bool reference = job.isa() == Isa::reference;
  const auto none = [](auto&) { return false; };
  switch (reduction) {
    case Reduction::max:
      return reference ? scorer.template reference<MaxPlus>() : scorer.template vector<MaxPlus>(reduction, none);
    case Reduction::sum:
      return reference ? scorer.template reference<LogSum>() : scorer.vector_sum();
    case Reduction::mean:
      return reference ? scorer.template reference<LogMean>() : scorer.template vector<WideMean>(reduction, none);
  }
}

template void score_graph(const Graph&, Reduction, const Sequences<std::uint8_t>&, Job&, double*);
template void score_graph(const Graph&, Reduction, const Sequences<std::int32_t>&, Job&, double*);

}  // namespace hmmtail
