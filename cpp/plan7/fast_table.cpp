#include "plan7/fast_table.hpp"

#include <algorithm>
#include <cmath>

#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// log w(k) of fast.hpp, for k from 0 to nodes - 1.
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

FastTable::FastTable(const Plan7& profile, Reduction reduction, int block_size, const double* factors, int symbols)
    : table_(profile.nodes),
      by_symbol_(table_.size() * Plan7::max_symbols + 3),
      emission_scales_(profile.nodes),
      wiring_(profile.wiring),
      block_size_(block_size) {
  const std::vector<double> w = exit_weights(profile, reduction);
  const RangeWatch watch;
  std::vector<double> entries(profile.nodes);
  double p_scale = 0, d_scale = impossible;  // logs of onward(k - 1) / p(k - 1) and of D(k) / d(k)
  scalable_ = true;
  for (int k = 0; k < profile.nodes && scalable_; ++k) {
    const double* t = profile.transitions + std::size_t(k) * Move::count;
    const bool last = k + 1 == profile.nodes;
    const double mm = last ? 0 : t[Move::mm], md = last ? 0 : t[Move::md], dd = last ? 0 : t[Move::dd];
    scalable_ = mm > impossible && md > impossible;
    emission_scales_[k] = std::exp(w[k] + p_scale);
    entries[k] = (t[Move::entry] - p_scale) / ln2;
    table_[k].insert_out = std::exp(t[Move::mi] + t[Move::im] - mm);
    table_[k].insert_loop = std::exp(t[Move::ii]);
    table_[k].delete_out = std::exp(d_scale + t[Move::dm] + w[k] - mm);
    table_[k].delete_on = std::exp(d_scale + dd + w[k] - md);
    p_scale = mm - w[k], d_scale = md - w[k];
  }
  for (int first = 0; first < profile.nodes; first += block_size) {
    const int end = std::min(profile.nodes, first + block_size);
    const double top = *std::max_element(entries.begin() + first, entries.begin() + end);
    const double before = first > 0 ? entry_exponents_.back() : 0;
    entry_exponents_.push_back(top > impossible ? std::ceil(top) + FastPlan7::entry_headroom : before);
    for (int k = first; k < end; ++k) table_[k].entry = std::exp2(entries[k] - entry_exponents_.back());
  }
  scalable_ = scalable_ && !watch.lost(this);
  set_emissions(factors, symbols);
}

void FastTable::set_emissions(const double* factors, int symbols) {
  const RangeWatch watch;
  filler_ = symbols < Plan7::max_symbols ? symbols : 20;  // 20 is X
  for (std::size_t k = 0; k < table_.size(); ++k) {
    for (int s = 0; s < Plan7::max_symbols; ++s) {
      table_[k].emission[s] = emission_scales_[k] * (s < symbols ? factors[k * symbols + s] : 1);
      by_symbol_[s * table_.size() + k] = table_[k].emission[s];
    }
  }
  usable_ = scalable_ && !watch.lost(this);
}

FastPlan7 FastTable::view() const {
  return {int(table_.size()),
          block_size_,
          int(entry_exponents_.size()),
          table_.data(),
          by_symbol_.data(),
          entry_exponents_.data(),
          wiring_,
          filler_};
}

}  // namespace hmmtail
