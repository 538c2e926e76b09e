#include "bindings/common.hpp"
#include "null/adjusted.hpp"
#include "null/predictor.hpp"

namespace hmmtail::bindings {
namespace {

// `table` has a row for each expert: its period, fade, pseudocounts and prior weight. `rows` is the identity table, and
// then the spread.
Experts experts_of(const Array<float>& table, int compositions, const Array<float>& background,
                   const Array<float>& rows, float reset) {
  require(rows.ndim() == 3 && rows.shape(0) == 2 && rows.shape(2) == background.size(), "bad predictor shape");
  const int symbols = rows.shape(1), stride = rows.shape(2), count = table.size() / 4;
  require(symbols <= stride && stride <= Experts::max_symbols && stride % 4 == 0, "bad predictor shape");
  require(compositions >= 1 && compositions <= count && count <= Experts::capacity, "bad number of experts");
  Experts experts{symbols, stride, count, compositions, background.data(), rows.data(0), rows.data(1), reset, {},
                  {},      {},     {}};
  for (int e = 0; e < Experts::capacity; ++e) {
    const float idle[] = {1, 0, 1, 0}, *const row = e < count ? table.data() + 4 * e : idle;
    require(row[0] >= 1 && row[0] <= (e < compositions ? 1 : 1000), "bad period");
    experts.period[e] = int(row[0]), experts.fade[e] = row[1], experts.pseudocounts[e] = row[2],
    experts.prior[e] = row[3];
  }
  return experts;
}

// The sequences' codes end to end, and a row of predictions for each code.
py::tuple predict(const Array<float>& table, int compositions, const Array<float>& background, const Array<float>& rows,
                  float reset, const py::object& batch, const Engine& engine) {
  const Experts experts = experts_of(table, compositions, background, rows, reset);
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
      HMMTAIL_DISPATCH(job.isa(), predict_residues)
      (experts, codes + starts[i], sequences.lengths[i], job, q + starts[i] * experts.stride);
    });
  });
  return py::make_tuple(packed, predictions);
}

// hmmtail._core.Adjusted: a tilted model's weights, and the odds by which predictions discount them.
struct AdjustedArrays {
  Array<double> transitions, emissions, odds;
  double power, floor;
  Reduction reduction;

  template <class Shape>
  Array<double> score(const Shape& shape, const py::object& batch, const Array<float>& predictions,
                      const Engine& engine) const {
    const int symbols = odds.shape(0), emitters = odds.shape(1), codes = emissions.shape(1);
    require(predictions.ndim() == 2 && predictions.shape(1) >= symbols, "bad prediction shape");
    require(std::size_t(predictions.shape(0)) == py::len(batch.attr("values")), "bad prediction shape");
    const int stride = predictions.shape(1);
    const CodeBatch<std::uint8_t> checked(batch, codes);
    const auto sequences = checked.view();
    const LogWeights weights{transitions.data(), std::size_t(transitions.size()), emissions.data(), codes};
    const Adjustment adjustment{
        sequences.codes, predictions.data(), odds.data(), emitters, symbols, stride, power, floor};
    return results_of(engine, sequences.count, [&](Job& job, double* results) {
      score_adjusted(shape, weights, adjustment, reduction, sequences, job, results);
    });
  }
};

AdjustedArrays make(const Array<double>& transitions, const Array<double>& emissions, const Array<double>& odds,
                    double power, double floor, Reduction reduction) {
  require(emissions.ndim() == 2 && odds.ndim() == 2 && emissions.shape(0) == odds.shape(1), "bad emission shape");
  return {transitions, emissions, odds, power, floor, reduction};
}

Array<double> profile(const AdjustedArrays& model, Mode mode, bool multihit, double beta, const py::object& batch,
                      const Array<float>& predictions, const Engine& engine) {
  require(model.transitions.size() == model.odds.shape(1) * Move::count, "bad profile shape");
  return model.score(Wiring{mode, multihit, beta}, batch, predictions, engine);
}

Array<double> query(const AdjustedArrays& model, const Array<std::uint8_t>& codes, const py::object& batch,
                    const Array<float>& predictions, const Engine& engine) {
  require(model.transitions.size() == 2 && all_within(codes.data(), codes.size(), 0, model.odds.shape(1)), "bad query");
  return model.score(Query{codes.data(), codes.size()}, batch, predictions, engine);
}

}  // namespace

void bind_null(py::module_& module) {
  module.def("predict_residues", &predict);
  py::class_<AdjustedArrays>(module, "Adjusted").def(py::init(&make)).def("profile", &profile).def("query", &query);
}

}  // namespace hmmtail::bindings
