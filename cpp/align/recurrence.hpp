// The recurrence of local alignment, over any semiring. Row i is a residue of the target, and column j of the query.
//
//   M(i, j) = score(i, j) * (one + H(i - 1, j - 1))     ends in a pair
//   E(i, j) = M(i - 1, j) + E(i - 1, j) * extend        skips target residues; `open` is paid on leaving
//   G(i, j) = M(i, j) + E(i, j) * open
//   F(i, j) = G(i, j - 1) + F(i, j - 1) * extend        skips query residues; likewise
//   H(i, j) = G(i, j) + F(i, j) * open
//
// The result is one, for the empty alignment, plus the sum of all M.
#pragma once

#include "align/align.hpp"
#include "core/buffer.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// The sum over paths as a plain number, and the same sum with each path multiplied by its log weight. Their ratio is
// the mean. It needs no division in a cell, but can overflow.
template <class Real>
struct PlainMean {
  using Value = Parts<Real, 2>;
  static Value zero() { return {}; }
  static Value one() { return {splat<Real>(1.0), Real{}}; }
  static Value plus(Value a, Value b) { return {a.part[0] + b.part[0], a.part[1] + b.part[1]}; }
  static Value times(Value a, Value b) {
    return {a.part[0] * b.part[0], a.part[0] * b.part[1] + a.part[1] * b.part[0]};
  }
  static Value tidy(Value a) { return a; }
  static Value lift(double log_weight) {
    return log_weight == impossible ? zero() : Value{std::exp(log_weight), std::exp(log_weight) * log_weight};
  }
  static double read(Value a) { return a.part[0] < -impossible ? a.part[1] / a.part[0] : a.part[0]; }
};

inline std::int64_t widest_query(const PairGroup& group) {
  std::int64_t width = 0;
  for (int lane = 0; lane < group.queries.count; ++lane) width = max(width, group.queries.lengths[lane]);
  return width;
}

template <class S>
struct AlignmentColumn {
  typename S::Value h, e;  // H of the last row, and E of the next
};

// Moves the columns down one row, whose pairs weigh score(j), and returns the sum of its M.
template <class S, class Score>
inline auto align_row(const LiftedScheme& scheme, AlignmentColumn<S>* columns, std::int64_t count, Score score) {
  const auto open = S::weight(scheme.gaps, 0), extend = S::weight(scheme.gaps, 1);
  auto diagonal = S::zero(), f = S::zero(), total = S::zero();
  for (std::int64_t j = 0; j < count; ++j) {
    const auto m = S::times(score(j), S::plus(S::one(), diagonal)), e = columns[j].e;
    const auto g = S::plus(m, S::times(e, open));
    diagonal = columns[j].h;
    columns[j] = {S::tidy(S::plus(g, S::times(f, open))), S::tidy(S::plus(m, S::times(e, extend)))};
    f = S::tidy(S::plus(g, S::times(f, extend)));
    total = S::plus(total, m);
  }
  return total;
}

// Scores a group of at most S::lanes pairs.
template <template <class> class Semiring, class Real>
void sweep_alignments(const LiftedScheme& scheme, PairGroup& group, Job& job) {
  using S = Lifted<Semiring, Real>;
  using Value = typename S::Value;
  const auto& queries = group.queries;
  auto& targets = group.targets;
  int running = targets.count;
  const std::int64_t width = widest_query(group);

  const Buffer<std::uint8_t> interleaved(group.one_query ? 0 : width * S::lanes, scheme.symbols);
  for (int lane = 0; lane < running && !group.one_query; ++lane) {
    for (std::int64_t j = 0; j < queries.lengths[lane]; ++j) interleaved[j * S::lanes + lane] = queries.codes[lane][j];
  }

  const Buffer<AlignmentColumn<S>> columns(width, {S::zero(), S::zero()});
  const Buffer<Value> profile(scheme.symbols);
  Value total = S::one();
  InterruptCheck check_interrupt(job);
  for (std::int64_t i = 0;; ++i, check_interrupt(width + scheme.symbols)) {
    for (; running > 0 && targets.lengths[running - 1] == i; --running) {
      targets.results[running - 1] = S::read_lane(total, running - 1);
    }
    if (running == 0) return;

    const double* rows[S::lanes];  // lanes that have ended follow the longest target
    for (int lane = 0; lane < S::lanes; ++lane) {
      rows[lane] = scheme.scores + targets.codes[lane < running ? lane : 0][i] * (scheme.symbols + 1) * Value::size;
    }
    const auto against = [&](auto code_in) {
      Value value;
      for (int p = 0; p < Value::size; ++p) {
        value.part[p] = from_lanes<Real>([&](int lane) { return rows[lane][code_in(lane) * Value::size + p]; });
      }
      return value;
    };
    const auto add_row = [&](auto score) {
      total = S::tidy(S::plus(total, align_row<S>(scheme, columns.data(), width, score)));
    };
    if (group.one_query) {
      for (int code = 0; code < scheme.symbols; ++code) profile[code] = against([&](int) { return code; });
      add_row([&, query = queries.codes[0]](std::int64_t j) { return profile[query[j]]; });
    } else {
      add_row([&](std::int64_t j) { return against([&](int lane) { return interleaved[j * S::lanes + lane]; }); });
    }
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
