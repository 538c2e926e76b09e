// A graph as the bindings take it.
#pragma once

#include "bindings/common.hpp"
#include "graph/graph.hpp"

namespace hmmtail::bindings {

// The arrays of a hmmtail.models.graph.Graph.
class GraphArrays {
 public:
  GraphArrays(const py::object& graph, py::ssize_t edges, std::int64_t emitters)
      : emitter_(graph.attr("emitter")), first_edge_(graph.attr("first_edge")), source_(graph.attr("source")) {
    const Topology t = view();
    require(t.nodes >= 2 && first_edge_.size() == t.nodes + 1 && source_.size() == edges, "bad graph shape");
    require(t.first_edge[0] == 0 && t.first_edge[1] == 0 && t.first_edge[t.nodes] == edges, "bad edge index");
    require(std::is_sorted(t.first_edge, t.first_edge + t.nodes + 1), "bad edge index");
    require(t.emitter[0] < 0 && t.emitter[t.nodes - 1] < 0 && all_within(t.emitter, t.nodes, -1, emitters),
            "bad emitter");
    for (int v = 0; v < t.nodes; ++v) {
      const std::int64_t first = t.first_edge[v];
      require(all_within(t.source + first, t.first_edge[v + 1] - first, 0, t.emitter[v] < 0 ? v : t.nodes), "bad edge");
    }
  }

  Topology view() const { return {int(emitter_.size()), emitter_.data(), first_edge_.data(), source_.data()}; }

 private:
  Array<std::int32_t> emitter_;
  Array<std::int64_t> first_edge_;
  Array<std::int32_t> source_;
};

}  // namespace hmmtail::bindings
