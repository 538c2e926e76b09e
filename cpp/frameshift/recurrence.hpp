// The recurrence with frameshifts, over any semiring. Row i has read i bases; t is a transition out of the node named.
//
//   P(i,k) = begin(i) entry(k) + M(i,k-1) tMM + I(i,k-1) tIM + D(i,k-1) tDM
//   M(i,k) = P(i-3,k) e(k, the codon before i) + (P(i-2,k) + P(i-4,k)) shift
//   I(i,k) = M(i-3,k) tMI + I(i-3,k) tII
//   D(i,k) = M(i,k-1) tMD + D(i,k-1) tDD
//
// A path may end at any M or D. A node is taken through a whole block of rows, so that its weights and its last four
// rows stay in registers.
#pragma once

#include "core/buffer.hpp"
#include "core/semiring.hpp"
#include "frameshift/frameshift.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

constexpr int codon_block = 96;  // rows; the four vectors of each fit in a first-level cache of 32 kB

template <class Value>
struct CodonCell {
  Value three, two, four;  // the terms of M; the last two lack `shift`
  Value match, insert, deletion;
};

// `weights` gives the values, of a block's row j once it has loaded that block. see(k, i, j, cell) gets every cell.
template <class S, class Weights, class See>
inline void sweep_codons(Weights& weights, int nodes, std::int64_t length, Job& job, See see) {
  using Value = typename S::Value;
  struct Past {
    Value p1, p2, p3, p4, i1, i2, i3;  // P, and what goes on to I, so many rows ago
  };
  const Value zero = S::zero(), shift = weights.shift();
  Buffer<Past> pasts(nodes, {zero, zero, zero, zero, zero, zero, zero});
  Value onward[codon_block], deletions[codon_block];  // what the node before passes to P and to D
  InterruptCheck check_interrupt(job);

  for (std::int64_t first = 0; first <= length; first += codon_block) {
    const int rows = int(min<std::int64_t>(codon_block, length + 1 - first));
    weights.load(first, rows);
    for (int j = 0; j < rows; ++j) onward[j] = deletions[j] = zero;
    for (int k = 0; k < nodes; ++k) {
      const auto move = [&](int which) { return weights.transition(k, which); };
      const Value entry = move(Move::entry), mm = move(Move::mm), mi = move(Move::mi), md = move(Move::md);
      const Value im = move(Move::im), ii = move(Move::ii), dm = move(Move::dm), dd = move(Move::dd);
      const auto emission = weights.emitter(k);
      Value p1 = pasts[k].p1, p2 = pasts[k].p2, p3 = pasts[k].p3, p4 = pasts[k].p4;
      Value i1 = pasts[k].i1, i2 = pasts[k].i2, i3 = pasts[k].i3;
#pragma GCC unroll 4
      for (int j = 0; j < rows; ++j) {
        const Value whole = S::times(p3, emission(j)), insert = i3, d = deletions[j];
        const Value m = S::plus(whole, S::times(S::plus(p2, p4), shift));
        see(k, first + j, j, CodonCell<Value>{whole, p2, p4, m, insert, d});
        p4 = p3, p3 = p2, p2 = p1, p1 = S::plus(onward[j], weights.begin(first + j, entry));
        i3 = i2, i2 = i1, i1 = S::tidy(S::plus(S::times(m, mi), S::times(insert, ii)));
        onward[j] = S::tidy(S::plus(S::times(m, mm), S::plus(S::times(insert, im), S::times(d, dm))));
        deletions[j] = S::tidy(S::plus(S::times(m, md), S::times(d, dd)));
      }
      pasts[k] = {p1, p2, p3, p4, i1, i2, i3};
    }
    check_interrupt(std::int64_t(nodes) * rows);
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
