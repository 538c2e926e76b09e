#include "graph/graph.hpp"

#include <pybind11/stl.h>

#include <optional>

#include "bindings/chain.hpp"
#include "bindings/common.hpp"
#include "graph/sampler.hpp"
#include "graph/stepwise.hpp"

namespace hmmtail::bindings {
namespace {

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

Array<double> score(const py::object& graph, const Array<double>& edge_weights, const Array<double>& emission_weights,
                    Reduction reduction, const py::object& batch, const Engine& engine) {
  require(emission_weights.ndim() == 2, "emissions must be a matrix");
  const int emitters = emission_weights.shape(0), symbols = emission_weights.shape(1);
  const GraphArrays arrays(graph, edge_weights.size(), emitters);
  const Graph view{arrays.view(), edge_weights.data(), emission_weights.data(), emitters, symbols};
  return with_code_type(symbols, [&](auto code) {
    const CodeBatch<decltype(code)> codes(batch, symbols);
    const auto sequences = codes.view();
    return results_of(engine, sequences.count,
                      [&](Job& job, double* results) { score_graph(view, reduction, sequences, job, results); });
  });
}

struct Sampler {
  std::unique_ptr<PathSampler> paths;
  int symbols;  // 0 if it draws emitters
};

Sampler make_sampler(const py::object& graph, const Array<double>& edge_weights,
                     const std::optional<Array<double>>& symbol_weights, std::int64_t length, std::size_t memory,
                     const Engine& engine) {
  require(length >= 1 && (!symbol_weights || symbol_weights->ndim() == 2), "bad sampler shape");
  const std::int64_t emitters = symbol_weights ? symbol_weights->shape(0) : INT32_MAX;
  const int symbols = symbol_weights ? symbol_weights->shape(1) : 0;
  const double *weights = symbol_weights ? symbol_weights->data() : nullptr, *edges = edge_weights.data();
  const GraphArrays arrays(graph, edge_weights.size(), emitters);
  const Topology topology = arrays.view();
  return run(engine, [&](Job& job) {
    auto tables = symbols > 0 ? std::make_unique<AliasTables>(weights, emitters, symbols) : nullptr;
    return Sampler{PathSampler::make(topology, edges, std::move(tables), length, memory, job), symbols};
  });
}

py::array draw(const Sampler& sampler, py::ssize_t count, std::uint64_t seed, const Engine& engine) {
  require(std::isfinite(sampler.paths->log_z()), "there is no path to draw");
  return draws_of(engine, sampler.symbols, count, sampler.paths->length(),
                  [&](Job& job, auto* codes) { sampler.paths->draw(count, seed, job, codes); });
}

// A hmmtail.models.graph.Graph with its emitters x symbols scores.
using Scored = std::pair<py::object, Array<double>>;

class ScoredGraph {
 public:
  ScoredGraph(const Scored& given, int symbols)
      : edges_(given.first.attr("scores")),
        emissions_(given.second),
        arrays_(given.first, edges_.size(), emissions_.shape(0)) {
    require(emissions_.ndim() == 2 && emissions_.shape(1) == symbols, "emissions must be emitters x symbols");
  }

  Graph view() const {
    return {arrays_.view(), edges_.data(), emissions_.data(), int(emissions_.shape(0)), int(emissions_.shape(1))};
  }

 private:
  Array<double> edges_, emissions_;
  GraphArrays arrays_;
};

Array<double> lower_tail(const Scored& scorer, const std::optional<Scored>& source, const py::object& background,
                         std::int64_t length, double cut, double theta, std::size_t populations, int particles,
                         std::uint64_t seed, const Engine& engine) {
  require(length >= 1 && particles >= 1, "bad length or population");
  const Array<std::int32_t> next(background.attr("following"));
  const Array<double> probabilities(background.attr("probabilities"));
  const Chain chain = chain_view(next, probabilities);
  const ScoredGraph scoring(scorer, chain.symbols), emitting(source.value_or(scorer), chain.symbols);
  const LowerTail tail{scoring.view(), chain, source ? std::optional(emitting.view()) : std::nullopt, length, cut};
  return results_of(engine, populations, [&](Job& job, double* results) {
    estimate_lower_tail(tail, theta, populations, particles, seed, job, results);
  });
}

}  // namespace

void bind_graph(py::module_& module) {
  module.def("score_graph", &score);
  module.def("lower_tail", &lower_tail);
  py::class_<Sampler>(module, "PathSampler")
      .def(py::init(&make_sampler))
      .def_property_readonly("log_z", [](const Sampler& sampler) { return sampler.paths->log_z(); })
      .def("draw", &draw);
}

}  // namespace hmmtail::bindings
