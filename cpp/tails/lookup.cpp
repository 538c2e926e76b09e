#include "tails/lookup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hmmtail::tails {
namespace {

// Steps grow up to 3, are 0.2 up to 12, and then 2% of -ln p.
const std::vector<double> grid = [] {
  std::vector<double> neg_log_ps;
  for (int i = 0; i < 40; ++i) neg_log_ps.push_back(bulk_end * (i / 40.0) * (i / 40.0));
  for (int i = 0; i < 45; ++i) neg_log_ps.push_back(bulk_end + 0.2 * i);
  for (int i = 0; i < 920; ++i) neg_log_ps.push_back(12 * std::pow(1.02, i));
  return neg_log_ps;
}();
const int last_index = int(grid.size()) - 1;

int index_of(double neg_log_p) {
  return std::min(int(std::lower_bound(grid.begin(), grid.end(), neg_log_p) - grid.begin()), last_index);
}

// An error so large is that of a curve which only bounds the tail.
double useless(double neg_log_p) { return 5 + 0.2 * neg_log_p; }

struct Answer {
  double found, error;
  bool established;
};

// The grid's scores at one length, each computed once.
class Row {
 public:
  Row(const Table& table, Effort effort, const Supplier& supply, Needs& needs)
      : layout_(table.layout),
        surface_(table, effort, supply, needs),
        far_index_(index_of(table.layout.far_from)),
        stride_(table.layout.far_knots > 0 ? 8 : 1),
        known_(grid.size()) {}

  void move_to(std::int64_t length) { length_ = length; }

  Answer neg_log_p_of(double score) {
    // The score is above that of `low`, and at most that of `high`. Above the bulk the search goes up in small strides,
    // so that it needs no -ln p far beyond the answer.
    int low = 0, high = last_index;
    bool missing = false;
    const auto compare = [&](int index) {
      const Value value = at(index);
      missing = value.support == Support::missing;
      (value.support == Support::sampled && value.score < score ? low : high) = index;
      return low == index;
    };
    if (const int deep = index_of(layout_.deep_from(length_)); deep < last_index) compare(deep);
    if (low == 0 && !missing && far_index_ < last_index) compare(far_index_);
    if (low == 0 && !missing) compare(index_of(bulk_end));
    while (!missing && low > 0 && low + stride_ < high && compare(low + stride_)) continue;
    while (!missing && high - low > 1) compare((low + high) / 2);
    if (missing || at(low).support != Support::sampled) return {0, 0, false};

    const Value a = at(low);
    const auto [neg_log_p, b] = last_sampled(low, high);
    const double share = b.score > a.score ? std::clamp((score - a.score) / (b.score - a.score), 0.0, 1.0) : 0;
    const double step = neg_log_p - grid[low], error = a.error + share * (b.error - a.error);
    return {grid[low] + share * step, std::hypot(error, step / 16),
            lowest_tie(score) <= b.score && error < useless(grid[low])};
  }

  Answer score_of(double neg_log_p) {
    const int high = std::max(index_of(neg_log_p), 1), low = high - 1;
    const Value a = at(low);
    at(high);
    if (a.support != Support::sampled) return {-INFINITY, 0, false};
    const auto [end, b] = last_sampled(low, high);
    const double share = end > grid[low] ? std::min((neg_log_p - grid[low]) / (end - grid[low]), 1.0) : 0;
    return {std::isfinite(a.score + b.score) ? a.score + share * (b.score - a.score) : -INFINITY, 0, neg_log_p <= end};
  }

 private:
  Value at(int index) {
    auto& [length, value] = known_[index];
    if (length != length_) length = length_, value = surface_.at(length_, grid[index]);
    return value;
  }

  // The -ln p of `high`; or if the curves end before it, the -ln p at which they do.
  std::pair<double, Value> last_sampled(int low, int high) {
    if (at(high).support == Support::sampled) return {grid[high], at(high)};
    std::pair<double, Value> last{grid[low], at(low)};
    for (double beyond = grid[high]; beyond - last.first > 1e-7 * beyond + 1e-9;) {
      const double middle = (last.first + beyond) / 2;
      const Value value = surface_.at(length_, middle);
      if (value.support == Support::sampled) {
        last = {middle, value};
      } else {
        beyond = middle;
      }
    }
    return last;
  }

  const Layout& layout_;
  Surface surface_;
  int far_index_, stride_;
  std::int64_t length_ = 0;
  std::vector<std::pair<std::int64_t, Value>> known_;  // with the length that each is for
};

Needs answer_each(const Table& table, const Supplier& supply, Effort effort, const Lookup& lookup,
                  Answer (Row::*question)(double)) {
  std::vector<std::size_t> order(lookup.count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return lookup.lengths[a] < lookup.lengths[b]; });
  Needs needs;
  Row row(table, effort, supply, needs);
  for (const std::size_t i : order) {
    row.move_to(lookup.lengths[i]);
    const Answer answer = (row.*question)(lookup.given[i]);
    lookup.found[i] = answer.found, lookup.errors[i] = answer.error, lookup.established[i] = answer.established;
  }
  return needs;
}

}  // namespace

Needs find_neg_log_ps(const Table& table, const Supplier& supply, const Lookup& lookup) {
  return answer_each(table, supply, Effort::full, lookup, &Row::neg_log_p_of);
}

Needs find_scores(const Table& table, const Supplier& supply, Effort effort, const Lookup& lookup) {
  return answer_each(table, supply, effort, lookup, &Row::score_of);
}

}  // namespace hmmtail::tails
