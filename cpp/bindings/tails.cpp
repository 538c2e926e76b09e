#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "tails/lookup.hpp"
#include "tails/smoothing.hpp"

namespace hmmtail::bindings {
namespace {

using namespace tails;

// Enumerations travel as their indexes. A curve's points are rows of (score, -ln p, error).
using CurveArgument = std::tuple<std::int64_t, int, int, Array<double>>;
using RuleArgument = std::tuple<std::int64_t, std::int64_t, int>;

Table make_table(const py::object& layout, const std::vector<CurveArgument>& curves,
                 const std::vector<RuleArgument>& rules) {
  const auto real = [&](const char* name) { return layout.attr(name).cast<double>(); };
  const auto limit = [&](const char* name) { return layout.attr(name).is_none() ? INFINITY : real(name); };
  Table table{{layout.attr("knots_per_octave").cast<int>(), real("smooth") != 0, real("window"), real("borrows") != 0,
               real("hit_length"), real("entry_cost"), real("nats"), limit("longest_bulk"), limit("far_from")},
              {},
              {}};
  for (const auto& [length, part, end, points] : curves) {
    require(points.ndim() == 2 && points.shape(1) == 3, "bad curve shape");
    Knot& knot = table.knots[length];
    const auto* const first = reinterpret_cast<const Point*>(points.data());
    Curve& curve = Part(part) == Part::bulk ? knot.bulk : Part(part) == Part::near ? knot.near : knot.far;
    curve = {{first, first + points.shape(0)}, End(end)};
  }
  for (auto& entry : table.knots) entry.second.join();
  for (const auto& [low, high, rule] : rules) table.rules[{low, high}] = Rule(rule);
  return table;
}

template <class Find>
py::tuple look_up(const Array<double>& given, const Array<std::int64_t>& lengths, Find find) {
  require(given.size() == lengths.size() && all_within(lengths.data(), lengths.size(), 1, INT64_MAX / 2),
          "bad lengths");
  Array<double> found(given.size()), errors(given.size());
  Array<bool> established(given.size());
  const Lookup lookup{std::size_t(given.size()), lengths.data(),        given.data(),
                      found.mutable_data(),      errors.mutable_data(), established.mutable_data()};
  Needs needs;
  {
    const py::gil_scoped_release released;
    needs = find(lookup);
  }
  py::list curves;
  for (const auto& [key, range] : needs.curves)
    curves.append(py::make_tuple(key.first, int(key.second), range.from, range.to));
  return py::make_tuple(found, errors, established, curves, std::vector(needs.rules.begin(), needs.rules.end()));
}

py::tuple smooth(const Array<double>& scores, const Array<double>& log_weights, int degree) {
  require(scores.size() > 0 && scores.size() == log_weights.size() && degree > 0 && degree <= highest_degree,
          "bad draws");
  const double *const x = scores.data(), *const w = log_weights.data();
  const std::size_t count = scores.size();
  require(std::all_of(x, x + count, [](double score) { return std::isfinite(score); }), "a score is not finite");
  Smoothed found;
  {
    const py::gil_scoped_release released;
    found = smooth_tail(x, w, count, degree);
  }
  const auto* const points = reinterpret_cast<const double*>(found.points.data());
  return py::make_tuple(Array<double>({py::ssize_t(found.points.size()), py::ssize_t(3)}, points), found.deviation);
}

}  // namespace

void bind_tails(py::module_& module) {
  module.def("smooth_tail", &smooth);
  py::class_<Table>(module, "TailTable")
      .def(py::init(&make_table))
      .def("neg_log_ps",
           [](const Table& table, const Array<double>& scores, const Array<std::int64_t>& lengths) {
             return look_up(scores, lengths, [&](const Lookup& lookup) { return find_neg_log_ps(table, lookup); });
           })
      .def("scores", [](const Table& table, const Array<double>& neg_log_ps, const Array<std::int64_t>& lengths,
                        bool cheap) {
        const Effort effort = cheap ? Effort::cheap : Effort::full;
        return look_up(neg_log_ps, lengths, [&](const Lookup& lookup) { return find_scores(table, effort, lookup); });
      });
}

}  // namespace hmmtail::bindings
