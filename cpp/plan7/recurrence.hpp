// The Plan7 recurrence, over any semiring. Row i has emitted i residues; t is a transition out of the node named.
//
//   M(i,k) = e(k, x_i) * (B(i-1) entry(k) + M(i-1,k-1) tMM + I(i-1,k-1) tIM + D(i-1,k-1) tDM)
//   I(i,k) = M(i-1,k) tMI + I(i-1,k) tII
//   D(i,k) = M(i,k-1) tMD + D(i,k-1) tDD
//   E(i)   = M(i,k) + D(i,k), summed over every node in local mode and otherwise for the last
//   C(i)   = C(i-1) loop + E(i) to_c
//   X(i)   = X(i-1) loop + E(i) to_j, which is N + J, from X(0) = one
//   B(i)   = X(i) leave
//
// The result for a sequence of length L is C(L) leave.
#pragma once

#include "core/buffer.hpp"
#include "core/rescale.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// Scores S::lanes sequences of the group from `first` on. False if it gave up.
template <class S, class Rescale = Unscaled>
bool sweep_plan7(const LiftedPlan7& profile, Group<std::uint8_t>& group, int first, Job& job, Rescale rescale = {}) {
  using Value = typename S::Value;
  // For each node, what it passes to M(i+1, k+1) and to I(i+1, k). Then X and C.
  const int size = 2 * profile.nodes + 2;
  Buffer<Value> row(size, S::zero());
  Value &x = row[size - 2], &c = row[size - 1];
  InterruptCheck check_interrupt(job);

  int running = min(S::lanes, group.count - first);
  Flanks flanks[S::lanes];
  for (int lane = 0; lane < S::lanes; ++lane) {
    flanks[lane] = flanks_of(profile.wiring, group.lengths[first + (lane < running ? lane : 0)]);
  }
  const Value loop = S::lift_lanes([&](int lane) { return flanks[lane].loop; });
  const Value leave = S::lift_lanes([&](int lane) { return flanks[lane].leave; });
  const Value to_c = S::lift_lanes([&](int lane) { return flanks[lane].to_c; });
  const Value to_j = S::lift_lanes([&](int lane) { return flanks[lane].to_j; });
  const bool local = profile.wiring.mode == Mode::local;

  x = S::one();
  for (std::int64_t i = 0;; ++i) {
    if (!rescale(i, row.data(), size)) return false;
    while (group.lengths[first + running - 1] == i) {
      --running;
      group.results[first + running] = S::read_lane(S::times(c, leave), running) + rescale.log_scale(running);
      if (running == 0) return true;
    }
    const auto codes =
        from_lanes<typename S::Codes>([&](int lane) { return group.codes[first + (lane < running ? lane : 0)][i]; });
    const Value b = S::times(x, leave);
    Value diagonal = S::zero(), d = S::zero(), e = S::zero();
    for (int k = 0; k < profile.nodes; ++k) {
      const auto via = [&](Value from, int move) {
        return S::times(from, S::weight(profile.transitions, std::size_t(k) * Move::count + move));
      };
      Value &onward = row[2 * k], &next_insert = row[2 * k + 1];
      const Value m = S::times(S::plus(diagonal, via(b, Move::entry)), S::emission(profile.emissions, k, codes));
      const Value insert = next_insert;
      if (local || k + 1 == profile.nodes) e = S::plus(e, S::plus(m, d));
      diagonal = onward;
      onward = S::tidy(S::plus(S::plus(via(m, Move::mm), via(insert, Move::im)), via(d, Move::dm)));
      next_insert = S::tidy(S::plus(via(m, Move::mi), via(insert, Move::ii)));
      d = S::tidy(S::plus(via(m, Move::md), via(d, Move::dd)));
    }
    c = S::tidy(S::plus(S::times(c, loop), S::times(e, to_c)));
    x = S::tidy(S::plus(S::times(x, loop), S::times(e, to_j)));
    check_interrupt(profile.nodes);
  }
}

template <class S>
void sweep_plan7_group(const LiftedPlan7& profile, Group<std::uint8_t>& group, Job& job) {
  for (int first = 0; first < group.count; first += S::lanes) sweep_plan7<S>(profile, group, first, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
