#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "hmmer/windows.hpp"

namespace hmmtail::bindings {
namespace {

py::tuple windows_of(const ProfileRecord& record, const Residues& residues, const FilterLevels& levels,
                     std::int64_t hit_length, std::array<std::int64_t, 3> spans, const py::object& batch,
                     const Engine& engine) {
  require(residues.symbols() == record.symbols() && hit_length > 0, "bad alphabet or length of a hit");
  const CodeBatch<std::uint8_t> codes(batch, residues.codes());
  const auto pieces = codes.view();
  const Windows found =
      run(engine, [&](Job& job) { return find_windows(record, residues, {levels, hit_length, spans}, pieces, job); });
  return py::make_tuple(Array<Window>(py::ssize_t(found.windows.size()), found.windows.data()),
                        Array<std::int64_t>({pieces.count, std::size_t(3)}, found.bases.data()));
}

}  // namespace

void bind_hmmer(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Window, piece, start, length, forward_bits);
  py::class_<FilterLevels>(module, "FilterLevels").def(py::init<double, double, double, bool>());
  module.def("filter_statistics", &filter_statistics);
  module.def("find_windows", &windows_of);
}

}  // namespace hmmtail::bindings
