#include "plan7/scaled.hpp"

#include <algorithm>
#include <cmath>

#include "core/range.hpp"
#include "core/weights.hpp"

namespace hmmtail {
namespace {

// log w(k), for k from 0 to nodes - 1.
std::vector<double> exit_weights(const Plan7& profile, Reduction reduction) {
  std::vector<double> weights(profile.nodes, 0.0);
  if (profile.wiring.mode != Mode::local) return weights;
  const auto or_exit = [&](double w) {
    return reduction == Reduction::max ? std::max(w, 0.0) : LogSum<double>::plus({w}, {0}).part[0];
  };
  double from_delete = 0;
  for (int k = profile.nodes - 2; k >= 0; --k) {
    const double* t = profile.transitions + std::size_t(k) * Move::count;
    weights[k] = or_exit(t[Move::md] + from_delete);
    from_delete = or_exit(t[Move::dd] + from_delete);
  }
  return weights;
}

}  // namespace

ScaledPlan7::ScaledPlan7(const Plan7& profile, Reduction reduction)
    : nodes(profile.nodes), symbols(profile.symbols), wiring(profile.wiring), usable(false) {
  const std::vector<double> w = exit_weights(profile, reduction);
  const RangeWatch watch;
  factors = lift_all<SumProduct>(profile.emissions, nodes.size() * symbols);
  double p_scale = 0, d_scale = impossible;  // logs of onward(k - 1) / p(k - 1) and of D(k) / d(k)
  for (int k = 0; k < profile.nodes; ++k) {
    const double* t = profile.transitions + std::size_t(k) * Move::count;
    const bool last = k + 1 == profile.nodes;
    const double mm = last ? 0 : t[Move::mm], md = last ? 0 : t[Move::md], dd = last ? 0 : t[Move::dd];
    if (mm == impossible || md == impossible) return;
    ScaledNode& node = nodes[k];
    node.log_entry = t[Move::entry] - p_scale;
    node.emission_scale = std::exp(w[k] + p_scale);
    node.insert_out = std::exp(t[Move::mi] + t[Move::im] - mm);
    node.delete_out = std::exp(d_scale + t[Move::dm] + w[k] - mm);
    node.insert_loop = std::exp(t[Move::ii]);
    node.delete_on = std::exp(d_scale + dd + w[k] - md);
    p_scale = mm - w[k], d_scale = md - w[k];
  }
  usable = !watch.lost(this);
}

}  // namespace hmmtail
