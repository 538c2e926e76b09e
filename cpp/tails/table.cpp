#include "tails/table.hpp"

#include <algorithm>
#include <cmath>

namespace hmmtail::tails {

double lowest_tie(double score) { return score - 1e-4 - 1e-6 * std::abs(score); }

Point Curve::at(double neg_log_p) const {
  const auto above =
      std::partition_point(points.begin(), points.end(), [&](const Point& p) { return p.neg_log_p < neg_log_p; });
  if (above == points.begin())
    return {above->score - (neg_log_p < above->neg_log_p ? 1e-3 : 0), neg_log_p, above->error};
  if (above != points.end()) {
    const Point &a = above[-1], &b = *above;
    const double share = (neg_log_p - a.neg_log_p) / (b.neg_log_p - a.neg_log_p);
    return {a.score + share * (b.score - a.score), neg_log_p, a.error + share * (b.error - a.error)};
  }
  // At the slope of the last nat or twentieth, with half of the distance as its error.
  const Point& last = points.back();
  const double back = std::max(last.neg_log_p - std::max(1.0, 0.05 * last.neg_log_p), points.front().neg_log_p);
  const double rise = last.score - at(back).score, beyond = neg_log_p - last.neg_log_p;
  return {last.score + beyond * (rise > 0 ? rise / (last.neg_log_p - back) : 1), neg_log_p, last.error + beyond / 2};
}

void Knot::join() {
  whole = near;
  if (near.end != End::open && near.end != End::top) {
    // A gap of a nat keeps the noise of two samples from making a steep step. A lattice of few scores has no room.
    const double gap = near.points.size() > 8 ? 1 : 0.01;
    for (const Point& point : far.points) {
      if (near.points.empty() ||
          (lowest_tie(point.score) > near.points.back().score && point.neg_log_p > near.top() + gap)) {
        whole.points.push_back(point);
      }
    }
    whole.end = far.end;
  }
  lowest = whole.points.empty() ? INFINITY : whole.points.front().neg_log_p;
  const auto is_below = [&](const Point& point) {
    return point.neg_log_p < lowest && (whole.points.empty() || point.score < lowest_tie(whole.points.front().score));
  };
  whole.points.insert(whole.points.begin(), bulk.points.begin(),
                      std::partition_point(bulk.points.begin(), bulk.points.end(), is_below));
}

}  // namespace hmmtail::tails
