#include <pybind11/stl.h>

#include <numeric>

#include "bindings/common.hpp"
#include "decode/domains.hpp"
#include "frameshift/noise.hpp"
#include "frameshift/profile.hpp"
#include "null/adjuster.hpp"

namespace hmmtail::bindings {
namespace {

using Odds = CodonOdds<double>;

std::unique_ptr<CodonProfile> make(const Array<double>& transitions, const Array<double>& emissions, double shift,
                                   const Array<double>& shares) {
  const py::ssize_t nodes = transitions.size() / Move::count;
  require(nodes >= 1 && emissions.size() == nodes * Odds::row && shares.size() == nodes * Odds::amino_acids,
          "bad profile shape");
  const double* const last = transitions.data() + (nodes - 1) * Move::count;
  require(std::all_of(last + 1, last + Move::count, [](double t) { return t == 0; }), "the last node leads on");
  const Odds odds{int(nodes), transitions.data(), emissions.data(), shift, shares.data(), std::exp(-largest_rise)};
  return std::make_unique<CodonProfile>(odds);
}

Array<double> sum(const CodonProfile& profile, const py::object& batch, const std::optional<Array<float>>& predictions,
                  const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, Odds::row);
  require(!predictions || (predictions->ndim() == 2 && predictions->shape(1) >= Odds::amino_acids &&
                           std::size_t(predictions->shape(0)) == py::len(batch.attr("values"))),
          "bad shape of predictions");
  const float* const rows = predictions ? predictions->data() : nullptr;
  const int stride = predictions ? predictions->shape(1) : 0;
  const auto sequences = codes.view();
  return results_of(engine, sequences.count,
                    [&](Job& job, double* results) { profile.sum(sequences, rows, stride, job, results); });
}

py::tuple locate(const CodonProfile& profile, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, Odds::row);
  const auto sequences = codes.view();
  std::vector<CodonLocation> found(sequences.count);
  run(engine, [&](Job& job) { profile.locate(sequences, job, found.data()); });
  const auto column = [&](auto CodonLocation::* field) {
    Array<std::decay_t<decltype(found[0].*field)>> values(static_cast<py::ssize_t>(found.size()));
    std::transform(found.begin(), found.end(), values.mutable_data(), [&](const auto& each) { return each.*field; });
    return values;
  };
  using L = CodonLocation;
  return py::make_tuple(column(&L::log_odds), column(&L::start), column(&L::end), column(&L::model_start),
                        column(&L::model_end));
}

std::vector<std::string> align(const CodonProfile& profile, const py::object& batch, const std::vector<int>& starts,
                               const std::vector<int>& ends, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, Odds::row);
  const auto sequences = codes.view();
  require(starts.size() == sequences.count && ends.size() == sequences.count, "ranges and sequences differ in number");
  for (std::size_t i = 0; i < starts.size(); ++i) {
    require(0 <= starts[i] && starts[i] < ends[i] && ends[i] <= profile.odds().nodes, "bad range of nodes");
  }
  std::vector<std::string> paths(sequences.count);
  run(engine, [&](Job& job) {
    job.for_each(paths.size(), [&](std::size_t i) {
      paths[i] = profile.align(sequences.codes + sequences.starts[i], sequences.lengths[i], starts[i], ends[i], job);
    });
  });
  return paths;
}

py::tuple draw(const CodonProfile& profile, const Array<double>& frequencies, const Array<std::uint8_t>& code, int step,
               py::ssize_t count, py::ssize_t length, std::uint64_t seed, const Engine& engine) {
  require(frequencies.size() == 4 && code.size() == 64 && all_within(code.data(), 64, 0, Odds::row), "bad noise");
  require(step >= 1 && count >= 1 && length >= 3, "bad design");
  Array<std::uint8_t> bases({count, length});
  std::uint8_t* const data = bases.mutable_data();
  const RandomDna noise{frequencies.data(), code.data()};
  const double log_z = run(
      engine, [&](Job& job) { return draw_codon_hits(profile.odds(), noise, step, count, length, seed, job, data); });
  return py::make_tuple(log_z, bases);
}

Array<double> genes(const Array<double>& ratios, double shift, double end) {
  require(ratios.ndim() == 2, "bad shape of ratios");
  const py::ssize_t count = ratios.shape(0), length = ratios.shape(1);
  Array<double> odds(count);
  for (py::ssize_t i = 0; i < count; ++i) {
    odds.mutable_data()[i] = gene_odds(ratios.data() + i * length, length, shift, end);
  }
  return odds;
}

// End to end. Each sequence has the row of ratios that `rows` names.
Array<std::uint8_t> without_genes(const py::object& batch, const Array<double>& ratios, const Array<std::int64_t>& rows,
                                  double end, double most, double bar, std::uint8_t mask) {
  require(ratios.ndim() == 2, "bad shape of ratios");
  const CodeBatch<std::uint8_t> codes(batch, ratios.shape(1));
  const Sequences<std::uint8_t> all = codes.view();
  const std::int64_t* const row = rows.data();
  require(std::size_t(rows.size()) == all.count &&
              std::all_of(row, row + all.count, [&](auto each) { return each >= 0 && each < ratios.shape(0); }),
          "bad rows");
  Array<std::uint8_t> masked(std::accumulate(all.lengths, all.lengths + all.count, std::int64_t{0}));
  std::uint8_t* next = masked.mutable_data();
  for (std::size_t i = 0; i < all.count; next += all.lengths[i++]) {
    mask_genes(all.codes + all.starts[i], all.lengths[i], ratios.data(row[i]), end, most, bar, mask, next);
  }
  return masked;
}

}  // namespace

void bind_frameshift(py::module_& module) {
  py::class_<CodonProfile>(module, "CodonProfile")
      .def(py::init(&make))
      .def("sum", &sum)
      .def("locate", &locate)
      .def("align", &align)
      .def("draw", &draw);
  module.def("consensus_of", &consensus_of);
  module.def("gene_odds", &genes);
  module.def("mask_genes", &without_genes);
}

}  // namespace hmmtail::bindings
