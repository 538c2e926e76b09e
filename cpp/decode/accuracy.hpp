// The alignment of maximum expected accuracy (Holmes and Durbin 1998): of the possible paths with one hit, that on
// which the posterior probabilities of the residues' states have the largest sum.
//
// That is Backward over MaxPlus, where a possible move weighs 0 and a state emits its posterior probability. It runs up
// the rows together with the true Backward, and the path is then followed down.
#pragma once

#include "decode/lattice.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <class S>
class Aligner {
 public:
  using Best = Vectors<MaxPlus, typename S::Real>;

  Aligner(const DecodedProfile& profile, const Stripes<Best>& possible, Lattice<S>& lattice, Forward<S>& forward,
          const Blocks& blocks)
      : profile_(profile),
        possible_(possible),
        lattice_(lattice),
        forward_(forward),
        backward_(lattice, forward),
        blocks_(blocks),
        width_(possible.width),
        flanks_(lattice.length + 1),
        best_((blocks.height + 1) * width_),
        usage_(width_),
        saved_states_(blocks.count()),
        saved_rows_(blocks.count() * width_),
        saved_best_(blocks.count() * width_, {Best::zero(), Best::zero(), Best::zero()}) {}

  bool align(const AlignmentTask& task, Aligned& result) {
    for (std::int64_t block = blocks_.count() - 1; block >= 0; --block) {
      saved_states_[block] = backward_.states;
      copy(backward_.row.data(), width_, &saved_rows_[block * width_]);
      if (block + 1 < blocks_.count()) copy(best(blocks_.last(block) + 1), width_, &saved_best_[block * width_]);
      load(block);
      if (!backward_.kept_range()) return false;
    }
    result.null2 = null2(task.codes);
    follow(task, result);
    return true;
  }

 private:
  using Real = typename S::Real;
  using State = typename Best::Vector Cell<Best>::*;
  struct Flank {
    double n, c;   // the posterior probabilities that N and C emit this row's residue
    double begin;  // the best sum over the later residues, if the hit begins with the next one
    double after;  // the same, if it ends with this one
  };

  // Rows of the loaded block, and the one below it. Their M and I states have had their emissions.
  Cell<Best>* best(std::int64_t i) const { return &best_[(i - blocks_.above(block_) - 1) * width_]; }

  // Makes a block's rows of best sums, and puts its posteriors in place of its Forward cells.
  void load(std::int64_t block) {
    block_ = block;
    forward_.load(block);
    backward_.states = saved_states_[block];
    copy(&saved_rows_[block * width_], width_, backward_.row.data());
    copy(&saved_best_[block * width_], width_, best(blocks_.last(block) + 1));
    for (std::int64_t i = blocks_.last(block); i > blocks_.above(block); --i) {
      Cell<S>* const cells = forward_.row(i);
      const auto weight = S::spread(S::narrow(backward_.cell_weight(i)));
      possible_.backward(best(i + 1), best(i), Best::spread({{flanks_[i].after}}));
      const auto begin = possible_.emit_backward(best(i), [&](int q, Cell<Best>& cell) {
        const Real m = plain(cells[q].m * backward_.row[q].m * weight);
        const Real insert = plain(cells[q].i * backward_.row[q].i * weight);
        cells[q].m.value.part[0] = m, cells[q].i.value.part[0] = insert;
        cell.m = cell.m * typename Best::Vector{{m}}, cell.i = cell.i * typename Best::Vector{{insert}};
        usage_[q] += m;
      });
      flanks_[i].n = backward_.posterior(forward_[i].n, backward_.states.x);
      flanks_[i].c = backward_.posterior(forward_[i - 1].c * lattice_.loop, backward_.states.c);
      flanks_[i - 1].begin = begin.value.part[0];
      flanks_[i - 1].after = is_zero(lattice_.loop) ? impossible : flanks_[i].after + flanks_[i].c;
      backward_.step(i);
    }
  }

  // States other than matches emit the background. Call it when each block has been loaded once.
  double null2(const std::uint8_t* codes) const {
    const int symbols = profile_.plan7.symbols;
    double excess[Plan7::max_symbols] = {}, counts[Plan7::max_symbols] = {}, nats = 0;
    for (int k = 0; k < profile_.plan7.nodes; ++k) {
      const double usage = usage_[k % width_][k / width_] / double(lattice_.length);
      for (int code = 0; code < symbols; ++code) excess[code] += usage * (profile_.odds[k * symbols + code] - 1);
    }
    for (std::int64_t r = 0; r < lattice_.length; ++r) ++counts[codes[r]];
    for (int code = 0; code < symbols; ++code) nats += counts[code] * std::log(max(1 + excess[code], 1e-300));
    return nats;
  }

  // The best sum after taking a move out of node `from`, into a state of row i and node k.
  double via(int from, int move, std::int64_t i, int k, State state) const {
    return can(from, move) ? Best::get(best(i)[k % width_].*state, k / width_).value.part[0] : impossible;
  }

  bool can(int k, int move) const {
    return Best::get(possible_.moves(k % width_)[move], k / width_).value.part[0] == 0;
  }

  void follow(const AlignmentTask& task, Aligned& result) {
    std::int64_t start = 0;
    double before = 0;
    result.accuracy = flanks_[0].begin;
    for (std::int64_t i = 1; i < lattice_.length && !is_zero(lattice_.loop); ++i) {
      before += flanks_[i].n;
      if (before + flanks_[i].begin > result.accuracy) result.accuracy = before + flanks_[i].begin, start = i;
    }
    std::int64_t i = start + 1;
    const auto reach = [&] {
      if (i > blocks_.last(block_)) load((i - 1) / blocks_.height);
    };
    reach();
    int k = 0;
    for (int other = 1; other < profile_.plan7.nodes; ++other) {
      if (via(other, Move::entry, i, other, m) > via(k, Move::entry, i, k, m)) k = other;
    }
    result.start = start, result.model_start = k;

    for (State state = m;;) {
      if (state != d) {
        const Cell<S>& cell = forward_.row(i)[k % width_];
        task.states[i - 1] = state == m ? k + 1 : -(k + 1);
        task.confidence[i - 1] = (state == m ? cell.m : cell.i).value.part[0][k / width_];
        if (state == m) result.end = i, result.model_end = k + 1;
      }
      const double stop = state != insert && can(k, Stripes<Best>::exit) ? flanks_[i].after : impossible;
      const double to_m = via(k, state == m ? Move::mm : state == d ? Move::dm : Move::im, i + 1, k + 1, m);
      const double to_i = state == d ? impossible : via(k, state == m ? Move::mi : Move::ii, i + 1, k, insert);
      const double to_d = state == insert ? impossible : via(k, state == m ? Move::md : Move::dd, i, k + 1, d);
      // The cells hold `after` as rounded to their own precision.
      if (static_cast<typename S::Element>(stop) >= max(to_m, max(to_i, to_d))) break;
      state = to_m >= max(to_i, to_d) ? m : to_i >= to_d ? insert : d;
      i += state != d, k += state != insert;
      reach();
    }
    for (std::int64_t r = 0; r < lattice_.length; ++r) {
      if (r >= start && r < i) continue;
      task.states[r] = 0;
      task.confidence[r] = r < start ? flanks_[r + 1].n : flanks_[r + 1].c;
    }
  }

  static constexpr State m = &Cell<Best>::m, insert = &Cell<Best>::i, d = &Cell<Best>::d;

  const DecodedProfile& profile_;
  const Stripes<Best>& possible_;
  Lattice<S>& lattice_;
  Forward<S>& forward_;
  Backward<S> backward_;
  const Blocks blocks_;
  const int width_;
  Buffer<Flank> flanks_;
  Buffer<Cell<Best>> best_;
  Buffer<Real> usage_;  // the expected number of residues that each match state emits
  // For each block: Backward at its last row, and the best sums of the row below it.
  Buffer<BackwardStates> saved_states_;
  Buffer<Cell<S>> saved_rows_;
  Buffer<Cell<Best>> saved_best_;
  std::int64_t block_ = 0;
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
