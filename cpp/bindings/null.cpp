#include "bindings/null.hpp"

#include <pybind11/stl.h>

#include "null/adjuster.hpp"
#include "plan7/prepared.hpp"

namespace hmmtail::bindings {
namespace {

using ExpertFields = std::tuple<float, float, float>;
using RepeatFields = std::tuple<int, int, int, int, ExpertFields, int, bool>;

Expert expert_of(const ExpertFields& fields) { return {std::get<0>(fields), std::get<1>(fields), std::get<2>(fields)}; }

// `rows` is the identity table, and then the spread.
ExpertArrays experts_of(const std::array<ExpertFields, Experts::composition_count>& compositions,
                        const std::vector<RepeatFields>& repeats, const Array<float>& background,
                        const Array<float>& rows, const Array<std::uint8_t>& similarity, int unknown, float reset) {
  require(rows.ndim() == 3 && rows.shape(0) == 2 && rows.shape(2) == background.size(), "bad predictor shape");
  const int symbols = rows.shape(1), stride = rows.shape(2), rounds = repeats.size();
  require(symbols <= stride && stride <= Experts::max_symbols && stride % 4 == 0, "bad predictor shape");
  require(similarity.size() == symbols * symbols && all_within(similarity.data(), similarity.size(), 0, 16) &&
              unknown >= 0 && unknown < 16 && rounds <= Experts::most_rounds,
          "bad repeats");
  Experts experts{
      symbols, stride, background.data(), rows.data(0), rows.data(1), {similarity.data(), symbols, unknown}, reset, {},
      rounds,  {}};
  std::transform(compositions.begin(), compositions.end(), experts.compositions, expert_of);
  for (int i = 0; i < rounds; ++i) {
    const auto& [shortest, longest, toll, lowest, expert, longest_sharp, halved] = repeats[i];
    require(shortest >= 1 && longest >= shortest && longest <= PeriodSearch::longest_sequence / 4 && toll >= 0 &&
                toll < 256 && lowest > 0,
            "bad periods");
    experts.repeats[i] = {{shortest, longest, toll, lowest}, expert_of(expert), longest_sharp, halved};
  }
  return {background, rows, similarity, experts};
}

// The sequences' codes end to end, and a row of predictions for each code.
py::tuple predict(const ExpertArrays& arrays, const py::object& batch, const Engine& engine) {
  const Experts& experts = arrays.view;
  const CodeBatch<std::uint8_t> checked(batch, 256);
  const auto sequences = checked.view();
  std::vector<py::ssize_t> starts(sequences.count + 1);
  for (std::size_t i = 0; i < sequences.count; ++i) starts[i + 1] = starts[i] + sequences.lengths[i];
  Array<std::uint8_t> packed(starts.back());
  Array<float> predictions({starts.back(), py::ssize_t(experts.stride)});
  std::uint8_t* const codes = packed.mutable_data();
  float* const q = predictions.mutable_data();
  run(engine, [&](Job& job) {
    job.for_each(sequences.count, [&](std::size_t i) {
      std::copy_n(sequences.codes + sequences.starts[i], sequences.lengths[i], codes + starts[i]);
      predict_residues(experts, codes + starts[i], sequences.lengths[i], job, q + starts[i] * experts.stride);
    });
  });
  return py::make_tuple(packed, predictions);
}

BatchPredictions predictions_of(const py::object& source, const py::object& batch) {
  BatchPredictions made{source, {batch, 256}, nullptr};
  if (py::isinstance<ExpertArrays>(source)) {
    made.predictions = std::make_unique<Predictions>(source.cast<const ExpertArrays&>().view, made.batch.view());
    return made;
  }
  const Array<float> rows(source);
  require(rows.ndim() == 2 && std::size_t(rows.shape(0)) == py::len(batch.attr("values")), "bad prediction shape");
  made.source = rows, made.predictions = std::make_unique<Predictions>(rows.data(), rows.shape(1), made.batch.view());
  return made;
}

// hmmtail._core.Adjusted: a tilted model's weights, and the background's frequencies.
struct AdjustedArrays {
  Array<double> transitions, emissions;
  std::vector<double> frequencies;
  Tilted tilted;

  Array<double> score(const Adjuster& adjuster, const py::object& batch, const BatchPredictions& given,
                      const Engine& engine) const {
    const CodeBatch<std::uint8_t> checked(batch, emissions.shape(1));
    const auto sequences = checked.view();
    const Predictions& predictions = given.of(sequences, frequencies.size());
    return results_of(engine, sequences.count, [&](Job& job, double* results) {
      adjuster.score(sequences, [&](std::size_t i) { return predictions.of(i, job); }, job, results);
    });
  }
};

AdjustedArrays make(const Array<double>& transitions, const Array<double>& emissions,
                    const std::vector<double>& frequencies, Reduction reduction, double beta, double natural_beta) {
  require(emissions.ndim() == 2 && std::size_t(emissions.shape(1)) >= frequencies.size(), "bad emission shape");
  return {transitions, emissions, frequencies, {reduction, beta, natural_beta}};
}

Array<double> profile(const AdjustedArrays& model, Mode mode, bool multihit, const py::object& batch,
                      const BatchPredictions& predictions, const Engine& engine) {
  const int nodes = model.emissions.shape(0), codes = model.emissions.shape(1);
  require(model.transitions.size() == nodes * Move::count && codes <= Plan7::max_symbols, "bad profile shape");
  const PreparedPlan7 prepared(
      {nodes, codes, model.transitions.data(), model.emissions.data(), {mode, multihit, model.tilted.beta}});
  return model.score(Adjuster(prepared, model.tilted, model.frequencies, engine.isa), batch, predictions, engine);
}

Array<double> query(const AdjustedArrays& model, const Array<std::uint8_t>& codes, const py::object& batch,
                    const BatchPredictions& predictions, const Engine& engine) {
  const int emitters = model.emissions.shape(0);
  require(model.transitions.size() == 2 && all_within(codes.data(), codes.size(), 0, emitters), "bad query");
  const LogWeights weights{model.transitions.data(), 2, model.emissions.data(), emitters,
                           int(model.emissions.shape(1))};
  return model.score(Adjuster(Query{codes.data(), codes.size()}, weights, model.tilted, model.frequencies), batch,
                     predictions, engine);
}

}  // namespace

void bind_null(py::module_& module) {
  module.attr("LARGEST_RISE") = largest_rise;
  py::class_<ExpertArrays>(module, "Experts").def(py::init(&experts_of)).def("predict", &predict);
  py::class_<BatchPredictions>(module, "Predictions").def(py::init(&predictions_of));
  py::class_<AdjustedArrays>(module, "Adjusted").def(py::init(&make)).def("profile", &profile).def("query", &query);
}

}  // namespace hmmtail::bindings
