#include <pybind11/stl.h>

#include <cmath>

#include "bindings/chain.hpp"
#include "motif/tail.hpp"
#include "motif/windows.hpp"

namespace hmmtail::bindings {
namespace {

Matrix view(const Array<double>& scores) {
  require(scores.ndim() == 2 && scores.size() > 0 && scores.shape(1) <= 256, "bad matrix shape");
  return {scores.data(), int(scores.shape(0)), int(scores.shape(1))};
}

std::vector<Matrix> views(const std::vector<Array<double>>& arrays) {
  std::vector<Matrix> matrices;
  for (const auto& scores : arrays) {
    matrices.push_back(view(scores));
    require(matrices.back().symbols == matrices[0].symbols, "matrices differ in their symbols");
  }
  require(!matrices.empty(), "no matrices");
  return matrices;
}

Array<double> score(const std::vector<Array<double>>& arrays, Reduction reduction, const py::object& batch,
                    const Engine& engine) {
  const std::vector<Matrix> matrices = views(arrays);
  const CodeBatch<std::uint8_t> codes(batch, matrices[0].symbols);
  const auto sequences = codes.view();
  return results_of(engine, sequences.count,
                    [&](Job& job, double* results) { score_windows(matrices, reduction, sequences, job, results); });
}

SiteFinder make_finder(const std::vector<Array<double>>& arrays, const std::vector<double>& thresholds) {
  const auto finite = [](double x) { return std::isfinite(x); };
  require(thresholds.size() == arrays.size() && std::all_of(thresholds.begin(), thresholds.end(), finite),
          "one finite threshold for each matrix");
  return SiteFinder(views(arrays), thresholds.data());
}

// One member of each struct, as an array.
template <class T, class Struct>
Array<T> column_of(const std::vector<Struct>& rows, T Struct::* member) {
  Array<T> column(py::ssize_t(rows.size()));
  std::transform(rows.begin(), rows.end(), column.mutable_data(), [&](const Struct& row) { return row.*member; });
  return column;
}

py::tuple find(const SiteFinder& finder, const Array<std::uint8_t>& codes, std::int64_t starts, const Engine& engine) {
  const std::int64_t length = codes.size();
  require(starts >= 0 && starts <= length, "more starts than codes");
  const auto sites = run(engine, [&](Job& job) { return finder.find(codes.data(), length, starts, job); });
  return py::make_tuple(column_of(sites, &Site::start), column_of(sites, &Site::matrix),
                        column_of(sites, &Site::score));
}

py::tuple pool(const Array<double>& losses, const Array<std::int32_t>& next, const Array<double>& probabilities,
               double step, std::int64_t pools, const Engine& engine) {
  const Matrix matrix = view(losses);
  const Chain chain = chain_view(next, probabilities);
  require(chain.symbols == matrix.symbols && step > 0 && pools > 0, "bad pools");
  require(*std::min_element(losses.data(), losses.data() + losses.size()) >= 0, "a loss is negative");
  const auto found = run(engine, [&](Job& job) { return pool_words(matrix, chain, step, pools, job); });
  return py::make_tuple(column_of(found, &WordPool::log_probability), column_of(found, &WordPool::least),
                        column_of(found, &WordPool::greatest));
}

}  // namespace

void bind_motif(py::module_& module) {
  module.def("score_windows", &score);
  module.def("pool_words", &pool);
  py::class_<SiteFinder>(module, "SiteFinder").def(py::init(&make_finder)).def("find", &find);
}

}  // namespace hmmtail::bindings
