#include "tails/surface.hpp"

#include <algorithm>
#include <cmath>

// Saved files give their values through these rules and constants, so a change to one needs a field in Layout.
// The errors that they add were set by bench/accuracy.py.

namespace hmmtail::tails {
namespace {

constexpr std::int64_t every_length_to = 16;
constexpr double residues_a_nat = 8;    // a chance hit at -ln p = u fits in 8u residues
constexpr double crowded_residues = 3;  // with fewer residues a nat than this, hits fill the sequence
constexpr double least_crowded = 24;    // the -ln p below which they never do
constexpr double lone_hit = 9;          // the -ln p from which the rest of a sequence adds nothing to its best hit
constexpr double vague = 1.5;           // an error of the far part that is several times a near part's
constexpr double near_reach = 60;       // the -ln p up to which a hit fits in the shortest window

double log_add(double a, double b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

double crowded_from(const Span& span) { return std::max(least_crowded, span.low / crowded_residues); }

Value on_curve(const Curve& curve, double neg_log_p) {
  if (curve.points.empty()) return {0, 0, Support::unknown};
  const Point point = curve.at(neg_log_p);
  const Support beyond = curve.end == End::top ? Support::past_top : Support::unknown;
  return {point.score, point.error, neg_log_p <= curve.top() || curve.end == End::complete ? Support::sampled : beyond};
}

// The score at a -ln p that is lower by 3.5 errors of this curve and 3 of a near part. Below its first point the curve
// is taken to fall twice as fast as above it.
Value lower_estimate(const Curve& curve, double neg_log_p) {
  if (curve.points.size() < 2) return {-INFINITY, 0, Support::sampled};
  neg_log_p = std::min(neg_log_p, curve.top());
  neg_log_p -= 0.3 + 3.5 * curve.at(neg_log_p).error;
  const Point& first = curve.points.front();
  const double fall = (curve.at(first.neg_log_p + 2).score - first.score) * std::max(first.neg_log_p - neg_log_p, 0.0);
  return {curve.at(neg_log_p).score - fall, 0, Support::sampled};
}

// Every length up to 16 is a knot. Then come at least 4 in the next octave and 2 in the one after.
std::pair<std::int64_t, std::int64_t> knots_around(std::int64_t length, int per_octave, std::int64_t corner) {
  if (length <= every_length_to) return {length, length};
  std::int64_t octave = every_length_to;
  while (2 * octave < length) octave *= 2;
  const double count = std::max<std::int64_t>(per_octave, 64 / octave);
  std::int64_t low = octave, high = octave;
  for (int step = 1; high < length; ++step) low = high, high = std::llrint(octave * std::exp2(step / count));
  if (low < corner && corner < high) (length <= corner ? high : low) = corner;
  return {low, high};
}

}  // namespace

std::optional<Span> Surface::span_of(std::int64_t length) {
  const Layout& layout = table_.layout;
  if (is_coarse()) {
    std::int64_t high = 1;
    while (high < length) high *= 2;
    return Span{high == length ? high : high / 2, high, Rule::linear};
  }
  if (length <= every_length_to || layout.knots_per_octave == 0) return Span{length, length, Rule::log};
  auto [low, high] = knots_around(length, layout.knots_per_octave, layout.bare_from < INFINITY ? layout.corner : 0);
  while (length != high) {
    if (layout.borrows && low >= layout.window) return Span{low, high, Rule::log};
    const auto stored = table_.rules.find({low, high});
    if (stored == table_.rules.end()) {
      if (layout.smooth) return Span{low, high, Rule::log};
      needs_.rules.insert({low, high});
      return std::nullopt;
    }
    if (stored->second != Rule::split) return Span{low, high, stored->second};
    const std::int64_t middle = (low + high) / 2;
    (length <= middle ? high : low) = middle;
  }
  return Span{length, length, Rule::log};
}

// In a long target, a long query's saddlepoints may start far out. Its near part then says more, up to where they do.
Value Surface::at(std::int64_t length, double neg_log_p) {
  const Layout& layout = table_.layout;
  before_far_ = false;
  const Value value = from_parts(length, neg_log_p, neg_log_p >= layout.far_from);
  const bool has_both = effort_ == Effort::full && far_only_ && layout.smooth && layout.far_knots > 0;
  const double error = before_far_ ? INFINITY : value.error;
  if (!has_both || neg_log_p > near_reach || value.support != Support::sampled || error < vague) return value;
  const Value near = from_parts(length, neg_log_p, false);
  return near.support == Support::missing || (near.support == Support::sampled && near.error < error) ? near : value;
}

Value Surface::from_parts(std::int64_t length, double neg_log_p, bool far_only) {
  const Layout& layout = table_.layout;
  far_only_ = far_only, deep_ = neg_log_p >= layout.deep_from(length);
  const bool cheap = effort_ != Effort::full,
             close_knots = effort_ == Effort::close || (!cheap && far_only_ && layout.far_knots > 0);
  const std::int64_t wanted = close_knots ? -length : length;
  if (wanted != spanned_ && close_knots) {
    const auto [low, high] = knots_around(length, layout.far_knots, layout.corner);
    span_ = {low, high, Rule::linear};
  } else if (wanted != spanned_) {
    span_ = span_of(length);
  }
  spanned_ = wanted;
  if (!span_) return {0, 0, Support::missing};

  const Span& span = *span_;
  if (!cheap && !close_knots && span.low < span.high && layout.window > 0 && neg_log_p > crowded_from(span)) {
    return crowded(span, length, neg_log_p);
  }
  if (layout.borrows && !(close_knots && layout.smooth) && (neg_log_p >= bulk_end || length > layout.longest_bulk)) {
    const double window =
        std::max(layout.window, std::exp2(std::ceil(std::log2(residues_a_nat * std::max(neg_log_p, 1.0)))));
    if (window < span.high) return borrowed(std::int64_t(window), length, neg_log_p);
  }
  return is_coarse() ? below_both(span, length, neg_log_p) : between(span, length, neg_log_p, span);
}

// A lower estimate from knots an octave apart. Until a glocal hit has room, its score is concave in the length, and so
// above the chord. Otherwise it is nearly flat, and above the lower of its ends.
Value Surface::below_both(const Span& span, std::int64_t length, double neg_log_p) {
  const Value a = at_knot(span.low, neg_log_p), b = at_knot(span.high, neg_log_p);
  const bool concave = !table_.layout.smooth && span.low < 2 * table_.layout.hit_length && a.score > -INFINITY;
  const double share = length > span.low ? double(length - span.low) / (span.high - span.low) : 0;
  const double chord = concave && share > 0 ? a.score + share * (b.score - a.score) : -INFINITY;
  return {std::max(chord, std::min(a.score, b.score)), 0, std::max(a.support, b.support)};
}

// At equal -ln p in the near tail. Far out, where -ln p grows with the length, at equal -ln p per residue.
// Knots that lie strictly within `outer` have only a far part.
Value Surface::between(const Span& span, std::int64_t length, double neg_log_p, const Span& outer) {
  const double power = neg_log_p < bulk_end ? 0 : neg_log_p / (neg_log_p + 2 * length);
  const auto side = [&](std::int64_t knot) {
    const double first_neg_log_p = knot > outer.low && knot < outer.high ? crowded_from(outer) / 1.3 : 0;
    return at_knot(knot, neg_log_p * std::pow(double(knot) / length, power), first_neg_log_p);
  };
  if (length == span.high) return side(length);
  const double weight = span.rule == Rule::log
                            ? std::log(double(length) / span.low) / std::log(double(span.high) / span.low)
                            : double(length - span.low) / (span.high - span.low);
  const Value a = side(span.low), b = side(span.high);
  const double interpolation = 4 * weight * (1 - weight) * (0.03 + 0.005 * neg_log_p);
  const Support worse = std::max(a.support, b.support);
  return {(1 - weight) * a.score + weight * b.score,
          std::hypot((1 - weight) * a.error, weight * b.error, interpolation),
          worse == Support::past_top ? std::min(a.support, b.support) : worse};
}

// Where hits fill the sequence, the tail bends at each length that fits one more. So the span gets closer knots.
Value Surface::crowded(const Span& span, std::int64_t length, double neg_log_p) {
  const double ratio = double(span.high) / span.low;
  const double parts = std::ceil(std::log2(ratio) * table_.layout.knots_per_octave * (span.low > 100 ? 4 : 8));
  Span inner{span.low, span.low, span.rule};
  for (int step = 1; inner.high < length; ++step) {
    inner.low = inner.high, inner.high = std::llrint(span.low * std::pow(ratio, step / parts));
  }
  return between(inner, length, neg_log_p, span);
}

// For hits of h residues that fall independently, -ln(1 - p) is proportional to the number of start positions, so it is
// r = (L - h) / (W - h) times that of the window. The score falls by entry_cost log2(L / W).
Value Surface::borrowed(std::int64_t window, std::int64_t length, double neg_log_p) {
  const Layout& layout = table_.layout;
  const double hit = std::min(layout.hit_length, window / 2.0), ratio = (length - hit) / (window - hit);
  const double log_hits = neg_log_p > 30 ? -neg_log_p : std::log(-std::log1p(-std::exp(-std::max(neg_log_p, 1e-3))));
  const double own_neg_log_p = std::log(ratio) - log_hits;
  Value value = at_knot(window, own_neg_log_p);
  value.error = std::hypot(value.error, 0.1 + 0.005 * neg_log_p);
  if (layout.nats > 0 && effort_ == Effort::full && neg_log_p < lone_hit && value.support != Support::missing) {
    // A sum over paths also has the other r - 1 windows, each with the mean of exp(score) below the best one's.
    // In a very long target most of that is from paths of a few residues, which lose no start positions.
    const bool very_long = length > layout.longest_bulk;
    const double others = (very_long ? double(length) / window : ratio) - 1;
    const std::optional<double> log_mean = log_mean_below(window, own_neg_log_p, very_long);
    if (!log_mean) return {0, 0, Support::missing};
    const double rise = log_add(0, std::log(others) + *log_mean - layout.nats * value.score);
    value.score += rise / layout.nats;
    value.error = std::hypot(value.error, rise / 2);
  }
  value.score -= layout.entry_cost * std::log2(double(length) / window);
  return value;
}

// ln of the integral of exp(score) p, over -ln p up to that value. On Pfam profiles the bulk adds about 4 times the
// integrand at its edge, which spares sampling it. In a very long target that share decides the usual score.
std::optional<double> Surface::log_mean_below(std::int64_t window, double neg_log_p, bool sample_bulk) {
  constexpr double step = 0.25, bulk_share = 4;
  const auto term = [&](double at) -> std::optional<double> {
    const Value value = at_knot(window, at);
    if (value.support == Support::missing) return std::nullopt;
    return table_.layout.nats * value.score - at;
  };
  std::vector<double>& sums = log_means_[sample_bulk];  // up to each step from the edge of the bulk
  if (sums.empty()) {
    std::optional<double> part = term(bulk_end);
    double sum = part ? *part + std::log(bulk_share) : 0;
    for (double at = step / 4; sample_bulk && part && at < bulk_end; at += step / 2) {
      if ((part = term(at))) sum = log_add(at < step / 2 ? -INFINITY : sum, *part + std::log(step / 2));
    }
    if (!part) return std::nullopt;
    sums.push_back(sum);
  }
  const double position = std::max(neg_log_p - bulk_end, 0.0) / step;
  const auto below = static_cast<std::size_t>(position);
  while (sums.size() < below + 2) {
    const std::optional<double> part = term(bulk_end + step * sums.size());
    if (!part) return std::nullopt;
    sums.push_back(log_add(sums.back(), *part + std::log(step)));
  }
  return sums[below] + (position - below) * (sums[below + 1] - sums[below]);
}

// With a `first_neg_log_p`, the knot has no near part, and is never asked for the values of -ln p from the bulk up to
// that one.
Value Surface::at_knot(std::int64_t length, double neg_log_p, double first_neg_log_p) {
  static const Knot unsampled;
  const auto found = table_.knots.find(length);
  const Knot& knot = found == table_.knots.end() ? unsampled : found->second;
  if (first_neg_log_p == 0 && table_.layout.borrows && length > table_.layout.window) {
    first_neg_log_p = std::max(length / residues_a_nat / 4, 13.0);
  }
  const auto lacks = [&](const Curve& curve) { return curve.end == End::open && neg_log_p > curve.top(); };
  const auto need = [&](Part part, double from, double to) {
    if (supply_(length, part, to)) return at_knot(length, neg_log_p, first_neg_log_p);
    Needs::Range& range = needs_.curves[{length, part}];
    range = {from, std::max(range.to, to)};
    return Value{0, 0, Support::missing};
  };
  const auto need_bulk = [&] { return need(Part::bulk, 0, 0); };

  const bool bare = length >= table_.layout.bare_from, cheap = effort_ != Effort::full;
  if (cheap && table_.layout.far_knots > 0 && !bare) {
    if (length < shortest_smooth) return {-INFINITY, 0, Support::sampled};
    return lacks(knot.rough) ? need(Part::rough, 0, neg_log_p) : lower_estimate(knot.rough, neg_log_p);
  }
  if (deep_) return lacks(knot.deep) ? need(Part::deep, 0, neg_log_p) : on_curve(knot.deep, neg_log_p);
  if (first_neg_log_p > 0 && neg_log_p < bulk_end) {
    return knot.bulk.end == End::open ? need_bulk() : on_curve(knot.bulk, neg_log_p);
  }
  if (first_neg_log_p > 0 || far_only_ || (cheap && !bare)) {
    if (lacks(knot.far)) return need(Part::far, first_neg_log_p, neg_log_p);
    before_far_ |= !knot.far.points.empty() && neg_log_p < knot.far.points.front().neg_log_p;
    return cheap ? lower_estimate(knot.far, neg_log_p) : on_curve(knot.far, neg_log_p);
  }
  if (knot.near.end == End::open && (knot.near.points.empty() || neg_log_p > knot.near.top())) {
    return need(Part::near, 0, neg_log_p);
  }
  if (knot.whole.end == End::open && (neg_log_p > knot.whole.top() || std::isinf(knot.lowest))) {
    return need(Part::far, 0, neg_log_p);
  }
  return neg_log_p < knot.lowest && !bare && knot.bulk.end == End::open ? need_bulk() : on_curve(knot.whole, neg_log_p);
}

}  // namespace hmmtail::tails
