// What has been sampled of a model's tail: a curve at each of some lengths, the knots.
//
// A curve gives the score at each -ln p, and is made of three parts, each sampled when first needed.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hmmtail::tails {

constexpr std::int64_t shortest_smooth = 8;  // shorter sequences are so few that their tail has steps

struct Point {
  double score, neg_log_p, error;  // the standard error of -ln p
};

// `bulk` is from plain draws, `near` is precise, and `far` is good to a small share of -ln p. `rough` stands
// in for a part that is dear, where a lower estimate will do. `deep` is the far part without its start, which is dear.
enum class Part { bulk, near, far, rough, deep };
constexpr Part all_parts[] = {Part::bulk, Part::near, Part::far, Part::rough, Part::deep};

// Why a part goes no further: it can still grow, it covers its range, it has the top score, or no proposal gets higher.
enum class End { open, complete, top, reach };

// How the lengths between two knots are filled in, or that there is a further knot halfway.
enum class Rule { log, linear, split };

// Scores and -ln p both rise.
struct Curve {
  std::vector<Point> points;
  End end = End::open;

  double top() const { return points.empty() ? 0 : points.back().neg_log_p; }

  // Appends the point, rounded as files hold it, if it lies above the last.
  void add(Point point);

  // There must be a point. Above the last, the curve goes straight on. Below the first it is just under that score,
  // which thus keeps its own -ln p where most sequences are impossible.
  Point at(double neg_log_p) const;
};

struct Knot {
  Curve bulk, near, far, rough, deep;
  Curve whole;        // the first three end to end, as far as they have been sampled
  double lowest = 0;  // the -ln p below which `whole` needs the bulk

  Curve& part(Part which) { return *std::array{&bulk, &near, &far, &rough, &deep}[int(which)]; }
  void join();
};

// Which lengths are knots, and which part serves a -ln p. calibration/tables.py describes the fields.
struct Layout {
  int knots_per_octave;
  bool smooth;
  double window;
  bool borrows;
  double hit_length, entry_cost, nats, longest_bulk, far_from;
  int far_knots;
  double bare_from;
  std::int64_t corner;
  double deep_a_residue;

  // The -ln p from which the deep part serves. A smaller hit has none, since its far part is cheap.
  double deep_from(std::int64_t length) const {
    const double neg_log_p = deep_a_residue * std::min(length, corner);
    return neg_log_p >= 30 ? neg_log_p : INFINITY;
  }
};

struct Table {
  Layout layout;
  std::map<std::int64_t, Knot> knots;
  std::map<std::pair<std::int64_t, std::int64_t>, Rule> rules;
  int changes = 0;

  // Of two versions of a part, the longer starts with the shorter. It is the one that is kept.
  void put(std::int64_t length, Part part, Curve curve);
  void put(std::int64_t low, std::int64_t high, Rule rule) { changes += rules.insert({{low, high}, rule}).second; }

  // Calls visit(length, part, curve) for each part that has been sampled.
  template <class Visit>
  void each_curve(Visit visit) {
    for (auto& [length, knot] : knots) {
      for (const Part part : all_parts) {
        const Curve& curve = knot.part(part);
        if (!curve.points.empty() || curve.end != End::open) visit(length, part, curve);
      }
    }
  }

  // The curves and rules as bytes, for this machine's cache. `unpack` puts them in, and is false if they are malformed.
  std::string packed();
  bool unpack(std::string_view bytes);
};

// The lowest score that still counts as reaching this one.
double lowest_tie(double score);

}  // namespace hmmtail::tails
