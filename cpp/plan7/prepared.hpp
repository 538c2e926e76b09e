// A profile with the tables of every kernel, each built when it is first needed and then kept. Threads may share it.
#pragma once

#include <optional>
#include <tuple>

#include "core/groups.hpp"
#include "core/lazy.hpp"
#include "core/range.hpp"
#include "core/weights.hpp"
#include "plan7/lanes_table.hpp"
#include "plan7/screen_table.hpp"
#include "plan7/striped_table.hpp"

namespace hmmtail {

// The weights of recurrence.hpp.
template <template <class> class Semiring>
class LiftedTable {
 public:
  explicit LiftedTable(const Plan7& profile) : nodes_(profile.nodes), wiring_(profile.wiring) {
    const RangeWatch watch;
    transitions_ = lift_all<Semiring>(profile.transitions, std::size_t(nodes_) * Move::count);
    emissions_.emplace(profile.emissions, nodes_, profile.symbols);
    kept_range_ = !watch.lost(this);
  }

  // Of interest only for SumProduct: the others have no range to lose.
  bool kept_range() const { return kept_range_; }

  LiftedPlan7 view() const { return {nodes_, transitions_.data(), emissions_->view(), wiring_}; }

 private:
  int nodes_;
  Wiring wiring_;
  std::vector<double> transitions_;
  std::optional<EmissionTable<Semiring>> emissions_;
  bool kept_range_;
};

class PreparedPlan7 {
 public:
  // The profile's arrays must outlive this.
  explicit PreparedPlan7(const Plan7& profile) : profile_(profile) {}

  const Plan7& profile() const { return profile_; }

  template <template <class> class Semiring>
  const LiftedTable<Semiring>& lifted() const {
    return std::get<Lazy<LiftedTable<Semiring>>>(lifted_).get(profile_);
  }

  // For Reduction::max or Reduction::sum. The tables after this one need it to be usable.
  const ScaledPlan7& scaled(Reduction reduction) const { return scaled_[int(reduction)].get(profile_, reduction); }

  // Small blocks are slower, but keep their range down to a temperature of about 0.2.
  const LanesTable& lanes(Reduction reduction, bool small_blocks) const {
    return lanes_[int(reduction)][small_blocks].get(scaled(reduction), small_blocks ? 4 : block_size());
  }

  const StripedTable& striped(Isa isa) const {
    return striped_[int(isa)].get(scaled(Reduction::sum), vector_bytes_of(isa) / 4);
  }

  const ScreenTable& screen() const { return screen_.get(scaled(Reduction::sum)); }

  // In local multihit mode J keeps every cell within reach of the row's best, so one scale serves the whole row.
  bool has_one_scale() const { return profile_.wiring.mode == Mode::local && profile_.wiring.multihit; }

  int block_size() const {
    return has_one_scale() ? profile_.nodes : std::clamp(int(20 / std::max(profile_.wiring.beta, 0.5)), 4, 32);
  }

 private:
  template <template <class> class... Semirings>
  using EachLifted = std::tuple<Lazy<LiftedTable<Semirings>>...>;
  static constexpr int isas = int(Isa::avx512) + 1;

  Plan7 profile_;
  EachLifted<MaxPlus, LogSum, SumProduct, WideSum, LogMean, WideMean> lifted_;
  Lazy<ScaledPlan7> scaled_[2];
  Lazy<LanesTable> lanes_[2][2];
  Lazy<StripedTable> striped_[isas];
  Lazy<ScreenTable> screen_;
};

}  // namespace hmmtail
