// One row of Forward or of Backward, for one sequence, with the nodes striped over the lanes (Farrar 2007): of a row of
// `width` vectors, node k is lane k / width of vector k % width. So a node's neighbour is in the next vector.
//
// Forward restates plan7/recurrence.hpp. Backward is its transpose, where G(k) = e(k, x_i+1) M(i+1,k):
//
//   B(i)   = G(k) entry(k), summed over every node
//   M(i,k) = E(i) exit(k) + G(k+1) tMM + I(i+1,k) tMI + D(i,k+1) tMD
//   I(i,k) =                G(k+1) tIM + I(i+1,k) tII
//   D(i,k) = E(i) exit(k) + G(k+1) tDM + D(i,k+1) tDD
//
// Paths along D states cross the lanes. A first pass finds what leaves each lane's own nodes, a parallel prefix sum
// gives what enters each lane, and a second pass spreads that.
#pragma once

#include "core/buffer.hpp"
#include "decode/numbers.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <class S>
struct Cell {
  typename S::Vector m, i, d;
};

// A profile's transitions.
template <class S>
class Stripes {
 public:
  using Vector = typename S::Vector;
  static constexpr int exit = Move::count;                    // a further move, from M or D to E
  static constexpr int chain = exit + 1, stride = chain + 1;  // the product of tDD over the lane's nodes before

  // A move with the log weight w gets S::lift(weigh(w)).
  template <class Weigh>
  Stripes(const Plan7& profile, Weigh weigh)
      : width((profile.nodes + S::lanes - 1) / S::lanes), moves_(std::size_t(width) * stride, S::zero()) {
    for (int k = 0; k < profile.nodes; ++k) {
      Vector* const t = moves_.data() + std::size_t(k % width) * stride;
      for (int move = 0; move < exit; ++move) {
        S::set(t[move], k / width, S::lift(weigh(profile.transitions[std::size_t(k) * Move::count + move])));
      }
      if (profile.wiring.mode == Mode::local || k + 1 == profile.nodes) S::set(t[exit], k / width, S::lift(0));
    }
    through_ = S::spread(S::lift(0));
    for (int q = 0; q < width; ++q) {
      moves_[std::size_t(q) * stride + chain] = through_;
      through_ = tidy(through_ * moves(q)[Move::dd]);
    }
  }

  const int width;

  const Vector* moves(int q) const { return moves_.data() + std::size_t(q) * stride; }

  // Makes `row` from the one above, which may be the same memory, and returns E. `emit(q)` is the match emissions.
  template <class Emit>
  typename S::Scalar forward(const Cell<S>* above, Cell<S>* row, Vector b, Emit emit) const {
    const auto onward = [&](int q) {
      return above[q].m * moves(q)[Move::mm] + above[q].i * moves(q)[Move::im] + above[q].d * moves(q)[Move::dm];
    };
    Vector diagonal = S::template shift<1>(onward(width - 1)), d = S::zero();
    for (int q = 0; q < width; ++q) {
      const Vector* const t = moves(q);
      const Vector m = tidy((diagonal + b * t[Move::entry]) * emit(q));
      diagonal = onward(q);
      row[q] = {m, tidy(above[q].m * t[Move::mi] + above[q].i * t[Move::ii]), d};
      d = tidy(m * t[Move::md] + d * t[Move::dd]);
    }
    d = entering<1>(d, through_);
    return S::sum(sum_over_stripes([&](int q) {
      row[q].d = tidy(row[q].d + d * moves(q)[chain]);
      return (row[q].m + row[q].d) * moves(q)[exit];
    }));
  }

  // Multiplies the M and I states of a Backward row by their emissions, with `emit(q, cell)`. Returns B of the row
  // above.
  template <class Emit>
  typename S::Scalar emit_backward(Cell<S>* row, Emit emit) const {
    return S::sum(sum_over_stripes([&](int q) { return emit(q, row[q]), row[q].m * moves(q)[Move::entry]; }));
  }

  // Makes `row` from the one below, which has had its emissions and may be the same memory.
  void backward(const Cell<S>* below, Cell<S>* row, Vector e) const {
    const Vector last = S::template shift<-1>(below[0].m);
    const Vector leaving = sum_over_stripes([&](int q) {
      return (e * moves(q)[exit] + (q + 1 < width ? below[q + 1].m : last) * moves(q)[Move::dm]) * moves(q)[chain];
    });
    Vector g = last, d = entering<-1>(tidy(leaving), through_);
    for (int q = width - 1; q >= 0; --q) {
      const Vector* const t = moves(q);
      const Vector leave = e * t[exit], insert = below[q].i, next = below[q].m;
      row[q].m = tidy(leave + g * t[Move::mm] + insert * t[Move::mi] + d * t[Move::md]);
      row[q].i = tidy(g * t[Move::im] + insert * t[Move::ii]);
      row[q].d = d = tidy(leave + g * t[Move::dm] + d * t[Move::dd]);
      g = next;
    }
  }

 private:
  // In two halves, so that no addition waits for the one just before.
  template <class Term>
  Vector sum_over_stripes(Term term) const {
    Vector even = S::zero(), odd = S::zero();
    int q = 0;
    for (; q + 1 < width; q += 2) even = even + term(q), odd = odd + term(q + 1);
    return (q < width ? even + term(q) : even) + odd;
  }

  // From what leaves each lane's own nodes, all that enters each lane. `through` is the weight of crossing |By| lanes.
  template <int By>
  static Vector entering(Vector leaving, Vector through) {
    if constexpr (By * By < S::lanes * S::lanes) {
      return entering<2 * By>(leaving + S::template shift<By>(leaving) * through,
                              through * S::template shift<By>(through));
    } else {
      return tidy(S::template shift<(By > 0 ? 1 : -1)>(leaving));
    }
  }

  Buffer<Vector> moves_;
  Vector through_;  // the product of tDD over each lane's nodes
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
