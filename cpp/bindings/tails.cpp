#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "bindings/proposals.hpp"
#include "tails/hit_tails.hpp"
#include "tails/lookup.hpp"
#include "tails/smoothing.hpp"

namespace hmmtail::bindings {
namespace {

using namespace tails;

// hmmtail._core.HitTails, with the arrays that it points into.
struct HitTailsArrays {
  Array<double> transitions, emissions, frequencies;
  HitTails tails;
};

HitTailsArrays make_tails(const Array<double>& transitions, const Array<double>& emissions, Mode mode, bool multihit,
                          double beta, const Array<double>& frequencies, Reduction reduction, bool is_log_odds,
                          double stiffness, double unit, bool null_length, double lattice, std::uint64_t seed) {
  const Plan7 profile = hit_profile(transitions, emissions, {mode, multihit, beta}, frequencies);
  require(profile.symbols <= Plan7::max_symbols && reduction != Reduction::mean, "bad subject");
  return {transitions, emissions, frequencies,
          HitTails({profile, frequencies.data(), reduction, is_log_odds, stiffness, unit, null_length, lattice, seed})};
}

// Enumerations travel as their indexes. A curve's points are rows of (score, -ln p, error).
Array<double> points_of(const std::vector<Point>& points) {
  return Array<double>({py::ssize_t(points.size()), py::ssize_t(3)}, reinterpret_cast<const double*>(points.data()));
}

// A row for each t: itself, the tilt of transitions, Cumulants::leaving, and two values from at(step, job).
template <class At>
std::vector<std::array<double, 5>> by_step(const Cumulants& cumulants, std::int64_t length, const Engine& engine,
                                           At at) {
  require(length >= 1, "bad length");
  return run(engine, [&](Job& job) {
    std::vector<std::array<double, 5>> rows;
    for (const Cumulants::Step& step : cumulants.steps()) {
      const auto [first, second] = at(int(rows.size()), job);
      rows.push_back({step.t, step.transition, cumulants.leaving(int(rows.size()), length), first, second});
    }
    return rows;
  });
}

Table make_table(const py::object& layout) {
  const auto real = [&](const char* name) { return layout.attr(name).cast<double>(); };
  const auto whole = [&](const char* name) { return layout.attr(name).cast<int>(); };
  const auto limit = [&](const char* name) { return layout.attr(name).is_none() ? INFINITY : real(name); };
  return {{whole("knots_per_octave"), real("smooth") != 0, real("window"), real("borrows") != 0, real("hit_length"),
           real("entry_cost"), real("nats"), limit("longest_bulk"), limit("far_from"), whole("far_knots"),
           limit("bare_from"), whole("corner"), real("deep_a_residue")},
          {},
          {}};
}

void put_curve(Table& table, std::int64_t length, int part, int end, const Array<double>& points) {
  require(points.ndim() == 2 && points.shape(1) == 3, "bad curve shape");
  const auto* const first = reinterpret_cast<const Point*>(points.data());
  table.put(length, Part(part), {{first, first + points.shape(0)}, End(end)});
}

py::list curves_of(Table& table) {
  py::list curves;
  table.each_curve([&](std::int64_t length, Part part, const Curve& curve) {
    curves.append(py::make_tuple(length, int(part), int(curve.end), points_of(curve.points)));
  });
  return curves;
}

py::list rules_of(const Table& table) {
  py::list rules;
  for (const auto& [span, rule] : table.rules) rules.append(py::make_tuple(span.first, span.second, int(rule)));
  return rules;
}

// `tails` may be null. `find` is called with a Supplier and a Lookup.
template <class Find>
py::tuple look_up(Table& table, const Array<double>& given, const Array<std::int64_t>& lengths, HitTailsArrays* tails,
                  const Engine& engine, Find find) {
  require(given.size() == lengths.size() && all_within(lengths.data(), lengths.size(), 1, INT64_MAX / 2),
          "bad lengths");
  Array<double> found(given.size()), errors(given.size());
  Array<bool> established(given.size());
  const Lookup lookup{std::size_t(given.size()), lengths.data(),        given.data(),
                      found.mutable_data(),      errors.mutable_data(), established.mutable_data()};
  const Needs needs = run(engine, [&](Job& job) {
    const auto supply = [&](std::int64_t length, Part part, double neg_log_p) {
      return tails && tails->tails.supply(table, length, part, neg_log_p, job);
    };
    return find(supply, lookup);
  });
  if (tails) tails->tails.cumulants.release();
  py::list curves;
  for (const auto& [key, range] : needs.curves)
    curves.append(py::make_tuple(key.first, int(key.second), range.from, range.to));
  return py::make_tuple(found, errors, established, curves, std::vector(needs.rules.begin(), needs.rules.end()));
}

py::tuple smooth(const Array<double>& scores, const Array<double>& log_weights, py::ssize_t count, int degree) {
  const py::ssize_t size = scores.size();
  require(size > 0 && size <= count && size == log_weights.size() && degree > 0 && degree <= highest_degree,
          "bad draws");
  const double *const x = scores.data(), *const w = log_weights.data();
  require(std::all_of(x, x + size, [](double score) { return std::isfinite(score); }), "a score is not finite");
  Smoothed found;
  {
    const py::gil_scoped_release released;
    found = smooth_tail(x, w, size, count, degree);
  }
  return py::make_tuple(points_of(found.points), found.deviation);
}

}  // namespace

void bind_tails(py::module_& module) {
  module.attr("LOWEST_SMOOTHED") = lowest_smoothed;
  module.def("smooth_tail", &smooth);
  py::class_<HitTailsArrays>(module, "HitTails")
      .def(py::init(&make_tails))
      .def("normalizers",
           [](HitTailsArrays& own, std::int64_t length, const Engine& engine) {
             Cumulants& cumulants = own.tails.cumulants;
             return by_step(cumulants, length, engine,
                            [&](int step, Job& job) { return cumulants.sum_at(step, length, job); });
           })
      .def("cumulants",
           [](HitTailsArrays& own, std::int64_t length, const Engine& engine) {
             Cumulants& cumulants = own.tails.cumulants;
             return by_step(cumulants, length, engine,
                            [&](int step, Job& job) { return cumulants.at(step, length, false, job); });
           })
      .def("far", [](HitTailsArrays& own, std::int64_t length, double neg_log_p, const Engine& engine) {
        require(length >= 1, "bad length");
        const Curve curve = run(engine, [&](Job& job) {
          return far_curve(own.tails.subject, own.tails.cumulants, length, 0, neg_log_p, false, job);
        });
        return py::make_tuple(int(curve.end), points_of(curve.points));
      });
  py::class_<Table>(module, "TailTable")
      .def(py::init(&make_table))
      .def_readonly("changes", &Table::changes)
      .def("put_curve", &put_curve)
      .def("put_rule",
           [](Table& table, std::int64_t low, std::int64_t high, int rule) { table.put(low, high, Rule(rule)); })
      .def("curves", &curves_of)
      .def("rules", &rules_of)
      .def("packed", [](Table& table) { return py::bytes(table.packed()); })
      .def("unpack", [](Table& table, std::string_view bytes) { return table.unpack(bytes); })
      .def("neg_log_ps",
           [](Table& table, const Array<double>& scores, const Array<std::int64_t>& lengths, HitTailsArrays* tails,
              const Engine& engine) {
             return look_up(table, scores, lengths, tails, engine, [&](const Supplier& supply, const Lookup& lookup) {
               return find_neg_log_ps(table, supply, lookup);
             });
           })
      .def("scores", [](Table& table, const Array<double>& neg_log_ps, const Array<std::int64_t>& lengths, int effort,
                        HitTailsArrays* tails, const Engine& engine) {
        return look_up(table, neg_log_ps, lengths, tails, engine, [&](const Supplier& supply, const Lookup& lookup) {
          return find_scores(table, supply, Effort(effort), lookup);
        });
      });
}

}  // namespace hmmtail::bindings
