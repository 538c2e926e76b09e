#include "plan7/plan7.hpp"

#include "bindings/common.hpp"
#include "plan7/prepared.hpp"

namespace hmmtail::bindings {
namespace {

// hmmtail._core.Plan7: a tilted profile, with the arrays that its view points into.
struct Plan7Arrays {
  Array<double> transitions, emissions;
  Plan7 view;
  std::unique_ptr<PreparedPlan7> prepared;
};

Plan7Arrays make(const Array<double>& transitions, const Array<double>& emissions, Mode mode, bool multihit,
                 double beta) {
  require(transitions.ndim() == 2 && emissions.ndim() == 2 && transitions.shape(1) == Move::count, "bad profile shape");
  const int nodes = transitions.shape(0), symbols = emissions.shape(1);
  require(nodes >= 1 && emissions.shape(0) == nodes && symbols <= Plan7::max_symbols, "bad profile shape");
  const Plan7 view{nodes, symbols, transitions.data(), emissions.data(), {mode, multihit, beta}};
  return {transitions, emissions, view, std::make_unique<PreparedPlan7>(view)};
}

Array<double> score(const Plan7Arrays& profile, Reduction reduction, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, profile.view.symbols);
  const auto sequences = codes.view();
  return results_of(engine, sequences.count, [&](Job& job, double* results) {
    score_plan7(*profile.prepared, reduction, sequences, job, results);
  });
}

Array<double> bound(const Plan7Arrays& profile, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, profile.view.symbols);
  const auto sequences = codes.view();
  return results_of(engine, sequences.count,
                    [&](Job& job, double* results) { bound_plan7(*profile.prepared, sequences, job, results); });
}

Array<double> average(const Plan7Arrays& profile, const Array<double>& compositions, const Array<std::int64_t>& lengths,
                      const Engine& engine) {
  const std::size_t count = lengths.size();
  require(std::size_t(compositions.size()) == count * profile.view.symbols, "bad composition shape");
  require(all_within(lengths.data(), count, 0, INT64_MAX), "bad length");
  const double* const rows = compositions.data();
  const std::int64_t* const sizes = lengths.data();
  return results_of(engine, count, [&](Job& job, double* results) {
    average_plan7(*profile.prepared, rows, sizes, count, job, results);
  });
}

}  // namespace

void bind_plan7(py::module_& module) {
  py::enum_<Mode>(module, "Mode")
      .value("local", Mode::local)
      .value("glocal", Mode::glocal)
      .value("global", Mode::global);
  py::class_<Plan7Arrays>(module, "Plan7")
      .def(py::init(&make))
      .def("score", &score)
      .def("bound", &bound)
      .def("average", &average);
}

}  // namespace hmmtail::bindings
