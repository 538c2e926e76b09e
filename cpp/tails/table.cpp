#include "tails/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

namespace hmmtail::tails {
namespace {

// What stands before a curve's points in the packed form. For a rule, `part` is -1, `end` is the rule, and `count` is
// the span's other end.
struct Header {
  std::int64_t length, count;
  std::int32_t part, end;
};

}  // namespace

double lowest_tie(double score) { return score - 1e-4 - 1e-6 * std::abs(score); }

void Curve::add(Point point) {
  for (double* value : {&point.score, &point.neg_log_p, &point.error}) *value = std::rint(*value * 1e6) / 1e6;
  const bool rises = points.empty() || (point.score > points.back().score && point.neg_log_p > top());
  if (rises && std::isfinite(point.score + point.neg_log_p + point.error)) points.push_back(point);
}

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

void Table::put(std::int64_t length, Part part, Curve curve) {
  Knot& knot = knots[length];
  const auto extent = [](const Curve& each) {
    return std::tuple(each.end != End::open, !each.points.empty(), each.top());
  };
  if (extent(curve) <= extent(knot.part(part))) return;
  knot.part(part) = std::move(curve), knot.join(), ++changes;
}

std::string Table::packed() {
  std::string bytes;
  const auto append = [&](const Header& header) {
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
  };
  for (const auto& [span, rule] : rules) append({span.first, span.second, -1, int(rule)});
  each_curve([&](std::int64_t length, Part part, const Curve& curve) {
    append({length, std::int64_t(curve.points.size()), int(part), int(curve.end)});
    bytes.append(reinterpret_cast<const char*>(curve.points.data()), curve.points.size() * sizeof(Point));
  });
  return bytes;
}

bool Table::unpack(std::string_view bytes) {
  for (Header header; bytes.size() >= sizeof header;) {
    std::memcpy(&header, bytes.data(), sizeof header), bytes.remove_prefix(sizeof header);
    if (header.part < 0) {
      put(header.length, header.count, Rule(header.end));
      continue;
    }
    if (std::size_t(header.count) > bytes.size() / sizeof(Point)) return false;
    Curve curve{std::vector<Point>(header.count), End(header.end)};
    std::copy_n(bytes.data(), header.count * sizeof(Point), reinterpret_cast<char*>(curve.points.data()));
    bytes.remove_prefix(header.count * sizeof(Point));
    put(header.length, Part(header.part), std::move(curve));
  }
  return bytes.empty();
}

}  // namespace hmmtail::tails
