#include "trellis/trellis.hpp"

#include <pybind11/stl.h>

#include <numeric>
#include <optional>

#include "bindings/common.hpp"
#include "trellis/autoregression.hpp"
#include "trellis/paths.hpp"
#include "trellis/stays.hpp"

namespace hmmtail::bindings {
namespace {

// A batch and its emissions, with the arrays that they read kept alive.
struct Observed {
  Observed(std::unique_ptr<Observations> made, const py::object& batch, py::object arrays)
      : observations(std::move(made)),
        starts(batch.attr("starts")),
        lengths(batch.attr("lengths")),
        owners(std::move(arrays)) {}

  std::unique_ptr<Observations> observations;
  Array<std::int64_t> starts, lengths;
  py::object owners;
};

Observed observe_symbols(const Array<double>& weights, const py::object& batch) {
  require(weights.ndim() == 2 && weights.size() > 0, "weights must be symbols x states");
  const int symbols = weights.shape(0), states = weights.shape(1);
  return with_code_type(symbols, [&](auto code) {
    using Code = decltype(code);
    const Array<Code> codes(batch.attr("values"));
    Observed observed{std::make_unique<CodedSymbols<Code>>(states, symbols, weights.data(), codes.data()), batch,
                      py::make_tuple(weights, codes)};
    CodeBatch<Code>(batch, symbols);  // checks them
    return observed;
  });
}

// make(Numbers::Data) gives the observations, which also read the `parameters`.
template <class Make>
Observed observe_numbers(const Array<double>& means, const py::object& parameters, const py::object& batch, Make make) {
  const Array<double> values(batch.attr("values"));
  require(means.ndim() == 2 && means.size() > 0 && values.ndim() == 2 && values.shape(1) == means.shape(1),
          "values and means differ in features");
  Observed observed{make(Numbers::Data{int(means.shape(0)), int(means.shape(1)), values.data(), means.data()}), batch,
                    py::make_tuple(values, means, parameters)};
  require(observed.starts.size() == observed.lengths.size(), "starts and lengths differ in number");
  for (py::ssize_t i = 0; i < observed.starts.size(); ++i) {
    const std::int64_t start = observed.starts.data()[i], length = observed.lengths.data()[i];
    require(start >= 0 && length >= 0 && length <= values.shape(0) - start, "a sequence lies outside its batch");
  }
  return observed;
}

Observed observe_gaussians(const Array<double>& means, const Array<double>& whiteners, const Array<double>& peaks,
                           const py::object& batch) {
  return observe_numbers(means, py::make_tuple(whiteners, peaks), batch, [&](const Numbers::Data& data) {
    const bool full = whiteners.ndim() == 3;
    require(peaks.size() == data.states && whiteners.size() == means.size() * (full ? data.features : 1),
            "bad Gaussian shape");
    return std::make_unique<Gaussians>(data, full, whiteners.data(), peaks.data());
  });
}

Observed observe_poissons(const Array<double>& means, const Array<double>& log_means, const py::object& batch) {
  return observe_numbers(means, log_means, batch, [&](const Numbers::Data& data) {
    require(log_means.size() == means.size(), "bad Poisson shape");
    return std::make_unique<Poissons>(data, log_means.data());
  });
}

// `components` has the same batch, and a state for each entry of `log_shares`.
Observed observe_mixtures(const py::object& components, const Array<double>& log_shares, double power,
                          const py::object& batch) {
  const Observations& inner = *components.cast<const Observed&>().observations;
  require(log_shares.ndim() == 2 && log_shares.size() == inner.states(), "bad mixture shape");
  return {std::make_unique<Mixtures>(log_shares.shape(0), inner, log_shares.data(), power), batch,
          py::make_tuple(components, log_shares)};
}

// states x positions, with the sequences end to end.
Array<double> log_weights(const Observed& observed) {
  const std::int64_t *const starts = observed.starts.data(), *const lengths = observed.lengths.data();
  const py::ssize_t states = observed.observations->states(), sequences = observed.starts.size();
  const py::ssize_t count = std::accumulate(lengths, lengths + sequences, py::ssize_t{0});
  Array<double> table({states, count});
  double* const data = table.mutable_data();
  std::vector<double> weights(states);
  for (py::ssize_t s = 0, i = 0; s < sequences; ++s) {
    for (std::int64_t position = starts[s]; position < starts[s] + lengths[s]; ++position, ++i) {
      observed.observations->weigh(position, weights.data());
      for (py::ssize_t k = 0; k < states; ++k) data[k * count + i] = weights[k];
    }
  }
  return table;
}

template <class T>
Array<T> zeros(std::vector<py::ssize_t> shape) {
  return py::module_::import("numpy").attr("zeros")(shape, py::dtype::of<T>());
}

// `regressions` is count x length, and `innovations` count x length x features.
Array<double> autoregressed(const Array<double>& slopes, const Array<std::int32_t>& regressions,
                            const Array<double>& innovations, double largest, const Engine& engine) {
  require(slopes.ndim() == 3 && slopes.size() > 0 && slopes.shape(2) % slopes.shape(1) == 0 &&
              regressions.ndim() == 2 && innovations.size() == regressions.size() * slopes.shape(1) &&
              all_within(regressions.data(), regressions.size(), 0, slopes.shape(0)),
          "bad autoregression");
  const Regressions model{slopes.data(), slopes.shape(1), slopes.shape(2) / slopes.shape(1), largest};
  const py::ssize_t count = regressions.shape(0), length = regressions.shape(1);
  Array<double> values({count, length, slopes.shape(1)}, innovations.data());
  double* const data = values.mutable_data();
  run(engine, [&](Job& job) {
    job.for_each(count, [&](std::size_t i) {
      autoregress(model, regressions.data() + i * length, length, data + i * length * model.features);
    });
  });
  return values;
}

// A hmmtail.models.ordinary.trellis.Trellis and what it is to be run on.
class Problem {
 public:
  Problem(const py::object& trellis, const Observed& observed, double beta, std::optional<Array<std::int32_t>> labels,
          const Engine& engine)
      : state_(trellis.attr("state")),
        source_(trellis.attr("source")),
        target_(trellis.attr("target")),
        initial_(trellis.attr("initial")),
        final_(trellis.attr("final")),
        weights_(trellis.attr("weights")),
        labels_(std::move(labels)),
        trellis_{int(state_.size()),          state_.data(),  initial_.data(), final_.data(),
                 std::size_t(source_.size()), source_.data(), target_.data(),  weights_.data()},
        evidence_{*observed.observations,
                  beta,
                  observed.starts.data(),
                  observed.lengths.data(),
                  std::size_t(observed.starts.size()),
                  labels_ ? labels_->data() : nullptr},
        engine_(engine),
        positions_(std::accumulate(evidence_.lengths, evidence_.lengths + evidence_.count, py::ssize_t{0})) {
    const Trellis& t = trellis_;
    require(t.nodes >= states() && initial_.size() == t.nodes && final_.size() == t.nodes &&
                all_within(t.state, t.nodes, 0, states()),
            "bad nodes");
    require(target_.size() == source_.size() && weights_.size() == source_.size() &&
                all_within(t.source, t.edges, 0, t.nodes) && all_within(t.target, t.edges, 0, t.nodes) &&
                std::is_sorted(t.source, t.source + t.edges),
            "bad edges");
    require(!labels_ || labels_->size() == positions_, "one label for each position");
  }

  Array<double> score(Reduction reduction) const {
    return scores([&](Job& job, double* out) { score_trellis(trellis_, evidence_, reduction, job, out); });
  }

  py::tuple decode(bool viterbi) const {
    auto path = zeros<std::int32_t>({positions_});
    std::int32_t* const data = path.mutable_data();
    const auto decoder = viterbi ? best_paths : likeliest_states;
    return py::make_tuple(scores([&](Job& job, double* out) { decoder(trellis_, evidence_, job, out, data); }), path);
  }

  using Lengths = std::tuple<std::int64_t, std::int64_t, double, std::vector<double>, bool>;  // as StayLengths

  py::tuple decode_stays(const std::vector<Lengths>& lengths, const Array<double>& initial, const Array<double>& moves,
                         const Array<double>& final) const {
    require(int(lengths.size()) == states() && initial.size() == states() && final.size() == states() &&
                moves.size() == initial.size() * states(),
            "bad semi-Markov shape");
    SemiMarkov model{{}, initial.data(), moves.data(), final.data()};
    for (const auto& [copies, looping, stay, listed, cut] : lengths) {
      require(listed.empty() ? looping >= 1 && looping <= copies : std::int64_t(listed.size()) == copies, "bad stays");
      model.lengths.push_back({copies, looping, stay, listed, cut});
    }
    auto path = zeros<std::int32_t>({positions_});
    std::int32_t* const data = path.mutable_data();
    return py::make_tuple(scores([&](Job& job, double* out) { best_stays(model, evidence_, job, out, data); }), path);
  }

  py::tuple posteriors() const {
    auto table = zeros<double>({positions_, states()});
    double* const data = table.mutable_data();
    const auto work = [&](Job& job, double* out) { state_posteriors(trellis_, evidence_, job, out, data); };
    return py::make_tuple(scores(work), table);
  }

  py::tuple uses() const {
    auto table = zeros<double>({positions_, states()});
    auto edges = zeros<double>({py::ssize_t(evidence_.count), source_.size()});
    double *const rows = table.mutable_data(), *const counts = edges.mutable_data();
    scores([&](Job& job, double* out) { uses_by_sequence(trellis_, evidence_, job, out, rows, counts); });
    return py::make_tuple(table, edges);
  }

  Array<double> forward(bool with_emission) const {
    auto table = zeros<double>({positions_, trellis_.nodes});
    double* const data = table.mutable_data();
    scores([&](Job& job, double* out) { forward_table(trellis_, evidence_, with_emission, job, out, data); });
    return table;
  }

  Array<std::int32_t> draw_paths(const Array<double>& forward, py::ssize_t count, std::uint64_t seed) const {
    require(evidence_.count == 1 && forward.size() == positions_ * trellis_.nodes, "bad forward table");
    auto nodes = zeros<std::int32_t>({count, positions_});
    std::int32_t* const data = nodes.mutable_data();
    run(engine_, [&](Job& job) { hmmtail::draw_paths(trellis_, forward.data(), positions_, count, seed, job, data); });
    return nodes;
  }

  py::tuple count(bool viterbi) const {
    auto edges = zeros<double>({source_.size()}), first = zeros<double>({state_.size()}),
         last = zeros<double>({state_.size()}),
         statistics = zeros<double>({py::ssize_t(evidence_.observations.statistics())});
    const Counts counts{edges.mutable_data(), first.mutable_data(), last.mutable_data(), statistics.mutable_data()};
    const auto work = [&](Job& job, double* out) { expected_counts(trellis_, evidence_, viterbi, job, out, counts); };
    return py::make_tuple(scores(work), edges, first, last, statistics);
  }

 private:
  int states() const { return evidence_.observations.states(); }

  template <class Work>
  Array<double> scores(Work work) const {
    return results_of(engine_, evidence_.count, work);
  }

  Array<std::int32_t> state_, source_, target_;
  Array<double> initial_, final_, weights_;
  std::optional<Array<std::int32_t>> labels_;
  Trellis trellis_;
  Evidence evidence_;
  Engine engine_;
  py::ssize_t positions_;
};

}  // namespace

void bind_trellis(py::module_& module) {
  module.def("autoregress", &autoregressed);
  py::class_<Observed>(module, "Observed")
      .def_static("symbols", &observe_symbols)
      .def_static("gaussians", &observe_gaussians)
      .def_static("poissons", &observe_poissons)
      .def_static("mixtures", &observe_mixtures)
      .def("log_weights", &log_weights);
  py::class_<Problem>(module, "TrellisProblem")
      .def(py::init<const py::object&, const Observed&, double, std::optional<Array<std::int32_t>>, const Engine&>(),
           py::keep_alive<1, 3>())
      .def("score", &Problem::score)
      .def("decode", &Problem::decode)
      .def("decode_stays", &Problem::decode_stays)
      .def("posteriors", &Problem::posteriors)
      .def("uses", &Problem::uses)
      .def("forward", &Problem::forward)
      .def("draw_paths", &Problem::draw_paths)
      .def("count", &Problem::count);
}

}  // namespace hmmtail::bindings
