#include <pybind11/stl.h>

#include <cmath>

#include "align/pair_sampler.hpp"
#include "align/trace.hpp"
#include "bindings/common.hpp"

namespace hmmtail::bindings {
namespace {

using Codes = CodeBatch<std::uint8_t>;

class SchemeArrays {
 public:
  SchemeArrays(const Array<double>& scores, double open, double extend) : scores_(scores) {
    require(scores.ndim() == 2 && scores.shape(0) == scores.shape(1) && scores.shape(0) < 256, "bad matrix shape");
    const auto finite = [](double x) { return std::isfinite(x); };
    require(finite(open) && finite(extend) && std::all_of(scores.data(), scores.data() + scores.size(), finite),
            "a score is not finite");
    scheme_ = {scores_.data(), int(scores.shape(0)), open, extend};
  }

  Array<double> score(Reduction reduction, const py::object& queries, const py::object& targets,
                      const Engine& engine) const {
    const Codes query_codes(queries, scheme_.symbols), target_codes(targets, scheme_.symbols);
    const auto q = query_codes.view(), t = target_codes.view();
    require(q.count == 1 || q.count == t.count, "one query, or one for each target");
    return results_of(engine, t.count,
                      [&](Job& job, double* results) { score_alignments(scheme_, reduction, q, t, job, results); });
  }

  Array<std::int64_t> locate(const Array<std::uint8_t>& query, const py::object& targets, const Engine& engine) const {
    const Codes codes(targets, scheme_.symbols);
    const auto t = codes.view();
    const Residues q = checked(query);
    std::vector<Extent> extents(t.count);
    run(engine, [&](Job& job) { locate_alignments(scheme_, q, t, job, extents.data()); });
    return Array<std::int64_t>({py::ssize_t(t.count), py::ssize_t(4)}, reinterpret_cast<std::int64_t*>(extents.data()));
  }

  std::string trace(const Array<std::uint8_t>& query, const Array<std::uint8_t>& target, const Engine& engine) const {
    const Residues q = checked(query), t = checked(target);
    return run(engine, [&](Job& job) { return trace_alignment(scheme_, q, t, job); });
  }

 private:
  Residues checked(const Array<std::uint8_t>& codes) const {
    require(all_within(codes.data(), codes.size(), 0, scheme_.symbols), "a code is outside the alphabet");
    return {codes.data(), codes.size()};
  }

  Array<double> scores_;
  Scheme scheme_;
};

PairSampler make_sampler(double pair, double open, double extend, std::array<std::int64_t, 2> lengths,
                         const Engine& engine) {
  require(lengths[0] >= 1 && lengths[1] >= 1 && std::isfinite(pair + open + extend), "bad pair sampler");
  return run(engine, [&](Job& job) { return PairSampler(pair, open, extend, lengths, job); });
}

Array<std::uint8_t> draw(const PairSampler& sampler, const Array<double>& joint, const Array<double>& single,
                         py::ssize_t count, std::uint64_t seed, const Engine& engine) {
  const int symbols = single.size();
  require(symbols > 0 && symbols < 256 && joint.size() == symbols * symbols, "bad symbol weights");
  Array<std::uint8_t> codes({count, py::ssize_t(sampler.length())});
  std::uint8_t* const data = codes.mutable_data();
  run(engine, [&](Job& job) { sampler.draw(joint.data(), single.data(), symbols, count, seed, job, data); });
  return codes;
}

}  // namespace

void bind_align(py::module_& module) {
  py::class_<SchemeArrays>(module, "Scheme")
      .def(py::init<const Array<double>&, double, double>())
      .def("score", &SchemeArrays::score)
      .def("locate", &SchemeArrays::locate)
      .def("trace", &SchemeArrays::trace);
  py::class_<PairSampler>(module, "PairSampler")
      .def(py::init(&make_sampler))
      .def_property_readonly("log_z", &PairSampler::log_z)
      .def("draw", &draw);
}

}  // namespace hmmtail::bindings
