#include "plan7/striped_table.hpp"

#include <algorithm>
#include <cmath>

#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// The weight of a long delete chain is too small for a float, and is taken as zero below this. Each path that is lost
// so has a twin that leaves the model and enters it again, by way of J, and the twin must be far heavier.
constexpr double least_chain = 0x1p-110, twin_margin = 0x1p50;

// The most that the rest of a chain can add, before or after the part that was taken as zero.
double largest_gain(const ScaledPlan7& profile) {
  double ending_here = 1, largest = 1;
  for (const ScaledNode& node : profile.nodes) {
    largest = std::max(largest, ending_here * std::max(node.delete_out, node.delete_on));
    ending_here = std::max(1.0, ending_here * node.delete_on);
  }
  return largest;
}

}  // namespace

StripedTable::StripedTable(const ScaledPlan7& profile, int lanes)
    : stripes_((profile.nodes.size() + lanes - 1) / lanes),
      weights_(std::size_t(stripes_ + 1) * StripedPlan7::weights_a_stripe * lanes),  // the last has only carry_out
      emissions_(std::size_t(profile.symbols) * stripes_ * lanes),
      spans_(lanes * lanes),
      view_{stripes_, weights_.data(), emissions_.data(), spans_.data(), 0, profile.wiring} {
  const RangeWatch watch;
  bool dropped = false;
  const auto chain = [&](double a, double b) {
    dropped |= a * b > 0 && a * b < least_chain;
    return a * b < least_chain ? 0 : a * b;
  };
  std::vector<double> through(lanes, 1.0);  // each lane's whole delete chain
  double least_log_entry = HUGE_VAL;
  for (std::size_t k = 0; k < profile.nodes.size(); ++k) {
    const ScaledNode& node = profile.nodes[k];
    const std::size_t lane = k / stripes_, q = k % stripes_;
    float* const weights = &weights_[q * StripedPlan7::weights_a_stripe * lanes + lane];
    weights[StripedPlan7::entry * lanes] = std::exp(node.log_entry);
    weights[StripedPlan7::insert_out * lanes] = node.insert_out;
    weights[StripedPlan7::delete_out * lanes] = node.delete_out;
    weights[StripedPlan7::insert_loop * lanes] = node.insert_loop;
    weights[StripedPlan7::delete_on * lanes] = node.delete_on;
    weights[(StripedPlan7::weights_a_stripe + StripedPlan7::carry_out) * lanes] = chain(through[lane], node.delete_out);
    through[lane] = chain(through[lane], node.delete_on);
    least_log_entry = std::min(least_log_entry, node.log_entry);
    for (int s = 0; s < profile.symbols; ++s) emissions_[(s * stripes_ + q) * lanes + lane] = profile.emission(k, s);
  }
  const int used = (profile.nodes.size() + stripes_ - 1) / stripes_;
  for (int step = 0, width = 1; width < used; ++step, width *= 2) {
    for (int lane = used - 1; lane >= width; --lane) {
      spans_[step * lanes + lane] = through[lane - 1];
      if (through[lane - 1] > 0) view_.steps = step + 1;
      through[lane - 1] = lane > width ? chain(through[lane - 1], through[lane - 1 - width]) : 0;
    }
  }
  const double worst = std::log(least_chain * twin_margin) + 2 * std::log(largest_gain(profile)) - least_log_entry;
  least_log_leave_ = watch.lost(this) ? HUGE_VAL : dropped ? worst : impossible;
}

bool StripedTable::serves(std::int64_t length) const {
  const Flanks flanks = flanks_of(view_.wiring, length);
  return flanks.to_j + flanks.leave > least_log_leave_;
}

}  // namespace hmmtail
