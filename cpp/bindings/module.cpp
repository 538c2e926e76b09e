// hmmtail._core: arrays in, arrays out, the GIL released. python/hmmtail/_core.pyi describes it.
#include "bindings/common.hpp"
#include "core/range.hpp"

namespace hmmtail::bindings {

void bind_align(py::module_& module);
void bind_chain(py::module_& module);
void bind_decode(py::module_& module);
void bind_frameshift(py::module_& module);
void bind_grammar(py::module_& module);
void bind_graph(py::module_& module);
void bind_hmmer(py::module_& module);
void bind_proposals(py::module_& module);
void bind_motif(py::module_& module);
void bind_null(py::module_& module);
void bind_plan7(py::module_& module);
void bind_records(py::module_& module);
void bind_search(py::module_& module);
void bind_tails(py::module_& module);
void bind_text(py::module_& module);
void bind_trellis(py::module_& module);

namespace {

void bind_engine(py::module_& module) {
  py::enum_<Isa>(module, "Isa")
      .value("reference", Isa::reference)
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512);
  py::enum_<Reduction>(module, "Reduction")
      .value("max", Reduction::max)
      .value("sum", Reduction::sum)
      .value("mean", Reduction::mean);
  py::class_<Pool, std::shared_ptr<Pool>>(module, "Pool")
      .def(py::init<int>())
      .def("acquire", &Pool::acquire, py::call_guard<py::gil_scoped_release>())
      .def("seize", &Pool::seize)
      .def("release", &Pool::release);
  py::class_<Engine>(module, "Engine")
      .def(py::init([](Isa isa, int threads, const py::function& throw_if_stopped, std::shared_ptr<Pool> pool) {
        require(is_supported(isa) && threads >= 1, "no such engine");
        return Engine{isa, threads, throw_if_stopped, pool};
      }));
  module.def("is_supported", &is_supported);
  module.def("fallback_counts", [] {
    const FallbackCounts counts = fallback_counts();
    return py::make_tuple(counts.tried, counts.lost);
  });
}

}  // namespace
}  // namespace hmmtail::bindings

PYBIND11_MODULE(_core, module) {
  using namespace hmmtail::bindings;
  bind_engine(module);
  bind_align(module);
  bind_chain(module);
  bind_frameshift(module);
  bind_grammar(module);
  bind_graph(module);
  bind_hmmer(module);
  bind_motif(module);
  bind_null(module);
  bind_plan7(module);
  bind_records(module);
  bind_decode(module);
  bind_search(module);
  bind_proposals(module);
  bind_tails(module);
  bind_text(module);
  bind_trellis(module);
}
