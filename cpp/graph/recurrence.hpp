// The recurrence of the general graph, over any semiring:
//
//   F(i, v) = emission(v, x_i) * sum over edges u -> v of F(i - 1, u) * weight    if v emits
//   F(i, v) =                    sum over edges u -> v of F(i, u) * weight        if v is silent
//
// with F(0, 0) = one. The result for a sequence of length L is F(L, last node).
#pragma once

#include "core/buffer.hpp"
#include "core/rescale.hpp"
#include "graph/graph.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// Fills one row. For row 0, `previous` is all zero and `start` is one. emit(emitter, sum) applies the emission.
template <class S, class Emit>
inline void advance(const Topology& graph, const double* weights, const typename S::Value* previous,
                    typename S::Value* row, typename S::Value start, Emit emit) {
  row[0] = start;
  for (int v = 1; v < graph.nodes; ++v) {
    const int emitter = graph.emitter[v];
    const auto* from = emitter < 0 ? row : previous;
    const auto term = [&](std::int64_t e) { return S::times(from[graph.source[e]], S::weight(weights, e)); };
    std::int64_t e = graph.first_edge[v];
    const std::int64_t end = graph.first_edge[v + 1];
    auto sum = e < end ? term(e++) : S::zero();
    for (; e + 1 < end; e += 2) sum = S::plus(sum, S::plus(term(e), term(e + 1)));  // halves the dependency chain
    if (e < end) sum = S::plus(sum, term(e));
    row[v] = S::tidy(emitter < 0 ? sum : emit(emitter, sum));
  }
}

// Scores S::lanes sequences of the group from `first` on. False if it gave up.
template <class S, class Code, class Rescale = Unscaled>
bool sweep_graph(const LiftedGraph& graph, Group<Code>& group, int first, Job& job, Rescale rescale = {}) {
  const int nodes = graph.topology.nodes;
  Buffer<typename S::Value> rows(2 * std::size_t(nodes), S::zero());
  auto *previous = rows.data(), *row = previous + nodes;
  InterruptCheck check_interrupt(job);

  int running = min(S::lanes, group.count - first);
  for (std::int64_t i = 0; running > 0; ++i) {
    // Lanes that have ended follow the longest sequence, which keeps them in range as long as it is.
    const auto codes = from_lanes<typename S::Codes>(
        [&](int lane) { return i == 0 ? 0 : group.codes[first + (lane < running ? lane : 0)][i - 1]; });
    advance<S>(graph.topology, graph.edge_weights, previous, row, i == 0 ? S::one() : S::zero(),
               [&](int emitter, auto sum) { return S::times(sum, S::emission(graph.emissions, emitter, codes)); });
    if (!rescale(i, row, nodes)) return false;
    while (running > 0 && group.lengths[first + running - 1] == i) {
      --running;
      group.results[first + running] = S::read_lane(row[nodes - 1], running) + rescale.log_scale(running);
    }
    auto* const spare = previous;
    previous = row, row = spare;
    check_interrupt(graph.topology.first_edge[nodes] + 1);
  }
  return true;
}

template <class S, class Code>
void sweep_graph_group(const LiftedGraph& graph, Group<Code>& group, Job& job) {
  for (int first = 0; first < group.count; first += S::lanes) sweep_graph<S>(graph, group, first, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
