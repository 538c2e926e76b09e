#include "plan7/lanes_table.hpp"

#include <algorithm>
#include <cmath>

#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {

LanesTable::LanesTable(const ScaledPlan7& profile, int block_size)
    : table_(profile.nodes.size()),
      by_symbol_(table_.size() * Plan7::max_symbols + 3),
      wiring_(profile.wiring),
      block_size_(block_size),
      filler_(profile.symbols < Plan7::max_symbols ? profile.symbols : 20) {  // a symbol that weighs 1, or else X
  const RangeWatch watch;
  for (std::size_t first = 0; first < table_.size(); first += block_size) {
    const std::size_t end = std::min(table_.size(), first + block_size);
    double top = impossible;
    for (std::size_t k = first; k < end; ++k) top = std::max(top, profile.nodes[k].log_entry / ln2);
    const double before = first > 0 ? entry_exponents_.back() : 0;
    entry_exponents_.push_back(top > impossible ? std::ceil(top) + LanesPlan7::entry_headroom : before);
    for (std::size_t k = first; k < end; ++k) {
      const ScaledNode& from = profile.nodes[k];
      LanesNode& node = table_[k];
      node.entry = std::exp2(from.log_entry / ln2 - entry_exponents_.back());
      node.insert_out = from.insert_out, node.delete_out = from.delete_out;
      node.insert_loop = from.insert_loop, node.delete_on = from.delete_on;
      for (int s = 0; s < Plan7::max_symbols; ++s) {
        node.emission[s] = s < profile.symbols ? profile.emission(k, s) : from.emission_scale;
        by_symbol_[s * table_.size() + k] = node.emission[s];
      }
    }
  }
  usable_ = !watch.lost(this);
}

LanesPlan7 LanesTable::view() const {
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
