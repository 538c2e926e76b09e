// The general hidden Boltzmann model in normal form, and the scores of sequences under it.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

// A path runs from node 0 to the last node. Both are silent, and no edge enters node 0. Entering a node that has an
// emitter emits one symbol. An edge into a silent node comes from a node with a lower number.
struct Topology {
  int nodes;
  const std::int32_t* emitter;     // of each node, or -1
  const std::int64_t* first_edge;  // node v is entered by edges first_edge[v] to first_edge[v + 1] - 1
  const std::int32_t* source;      // of each edge
};

// Log weights in nats, already tilted.
struct Graph {
  Topology topology;
  const double* edge_weights;
  const double* emission_weights;  // emitters x symbols
  int emitters, symbols;
};

// The same, lifted into a semiring.
struct LiftedGraph {
  Topology topology;
  const double* edge_weights;
  EmissionView emissions;
};

// One result for each sequence, in nats. Code is std::uint8_t or std::int32_t.
template <class Code>
void score_graph(const Graph& graph, Reduction reduction, const Sequences<Code>& sequences, Job& job, double* results);

// Over MaxPlus, WideSum or WideMean.
HMMTAIL_KERNEL(template <class Code> void sweep_graph_exact(const LiftedGraph&, Reduction, Group<Code>&, Job&))

// Over SumProduct. False if it lost range.
HMMTAIL_KERNEL(template <class Code> bool sweep_graph_fast(const LiftedGraph&, Group<Code>&, Job&))

}  // namespace hmmtail
