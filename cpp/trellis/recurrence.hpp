// The recurrences of an ordinary HMM, over any semiring, with one node in each lane:
//
//   A(0, v) = initial(v)     A(i, v) = sum over u of F(i - 1, u) * weight(u, v)
//   F(i, v) = A(i, v) * emission(v, x_i)
//
// The result for a sequence of length L is the sum over v of F(L - 1, v) * final(v). Posteriors flow back through it:
//
//   flow(i, u, v) = P(i, v) * F(i - 1, u) * weight(u, v) / A(i, v)        P(i - 1, u) = sum over v of flow(i, u, v)
//
// Unlike the backward variables, these are plain probabilities. So only the forward pass can lose range.
#pragma once

#include <type_traits>

#include "core/buffer.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"
#include "trellis/sweep.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <template <class> class Semiring, class Real>
class Recurrence {
  using S = Lifted<Semiring, Real>;
  using Scalar = Semiring<double>;
  using Value = typename S::Value;
  template <template <class> class Other>
  static constexpr bool is = std::is_same_v<Scalar, Other<double>>;
  static constexpr int lanes = S::lanes, parts = Value::size;
  static constexpr bool plain = is<SumProduct>, wide = is<WideSum> || is<WideMean>, mean = is<LogMean> || is<WideMean>;

 public:
  // A goal that needs the matrix keeps one stretch of it, and the first row of every stretch to compute it again.
  Recurrence(const BlockMatrix& matrix, Sweep& sweep, Job& job)
      : matrix_(matrix),
        sweep_(sweep),
        check_interrupt_(job),
        blocks_(matrix.blocks),
        keeps_(sweep.goal == Goal::path || sweep.goal == Goal::posteriors),
        stretch_(stretch_length()),
        stretches_((sweep.length + stretch_ - 1) / stretch_),
        emissions_(stretch_),
        forward_((stretch_ + 1) * blocks_),
        arrivals_(stretch_ * blocks_),
        checkpoints_(keeps_ ? stretches_ * blocks_ : 0) {}

  bool run() {
    if (!fill()) return false;
    if (sweep_.result == impossible) return true;
    if constexpr (is<MaxPlus>) {
      if (sweep_.goal == Goal::path) trace_back();
    } else if constexpr (!mean) {
      if (sweep_.goal == Goal::posteriors) sweep_.flows ? flow_back<true>() : flow_back<false>();
    }
    return true;
  }

 private:
  std::int64_t stretch_length() const {
    if (sweep_.table) return 1;
    // Up to a megabyte of the matrix is kept whole. Stretches that are computed twice anyway stay in the cache.
    if (keeps_ && sweep_.length * blocks_ * lanes <= 1 << 17) return sweep_.length;
    const std::int64_t affordable = (1 << 11) / (blocks_ * lanes) + 1;
    return min(sweep_.length, max<std::int64_t>(affordable, keeps_ ? __builtin_sqrt(sweep_.length) : 0));
  }

  std::int64_t rows_in(std::int64_t stretch) const { return min(stretch_, sweep_.length - stretch * stretch_); }

  // Row r of the stretch in hand. F has a row -1, the last of the stretch before.
  Value* forward(std::int64_t r) const { return &forward_[(r + 1) * blocks_]; }
  Value* arrivals(std::int64_t r) const { return &arrivals_[r * blocks_]; }

  void copy(const Value* from, Value* to) const { std::memcpy(to, from, blocks_ * sizeof(Value)); }

  static Value block(const double* values, std::int64_t index) { return load<Value>(values + index * parts * lanes); }

  // One node's value, in every lane.
  static Value spread(const Value* row, std::size_t node) {
    const double* const first =
        reinterpret_cast<const double*>(row) + (parts == 1 ? node : node / lanes * lanes * parts + node % lanes);
    Value value;
    for (int p = 0; p < parts; ++p) value.part[p] = splat<Real>(load<double>(first + p * lanes));
    return value;
  }

  static typename Scalar::Value lane(Value value, int index) {
    typename Scalar::Value one;
    for (int p = 0; p < parts; ++p) one.part[p] = lane_of(value.part[p], index);
    return one;
  }

  static Value term(const BlockMatrix& matrix, const Value* previous, std::int64_t t) {
    return S::times(spread(previous, matrix.source[t]), block(matrix.weights, t));
  }

  static Value arrival(const BlockMatrix& matrix, const Value* previous, int b) {
    std::int64_t t = matrix.first_term[b];
    const std::int64_t end = matrix.first_term[b + 1];
    const auto next = [&](int k) { return term(matrix, previous, t + k); };
    if (t == end) return S::zero();
    Value sum = next(0);
    for (++t; t + 3 < end; t += 4) sum = S::plus(sum, S::plus(S::plus(next(0), next(1)), S::plus(next(2), next(3))));
    for (; t < end; ++t) sum = S::plus(sum, next(0));
    return sum;
  }

  // Divides a row by about its largest value, and returns the log of that. Plain numbers are brought near 2^300, which
  // leaves more room below. The others are shifted too, or a huge exponent would absorb the small ones that follow.
  double rescale(Value* row) const {
    constexpr int magnitude = wide ? 1 : 0;
    Real tops = row[0].part[magnitude];
    for (int b = 1; b < blocks_; ++b) tops = max(tops, row[b].part[magnitude]);
    double top = lane_of(tops, 0);
    for (int l = 1; l < lanes; ++l) top = max(top, lane_of(tops, l));
    if constexpr (plain) {
      const double shift = max(exponent_of(top) - 300, -1000.0);
      for (int b = 0; b < blocks_; ++b) row[b].part[0] *= power_of_two(-shift);
      return shift * ln2;
    }
    if (top < WideSum<double>::bottom / 2 || max(top, -top) < 1000) return 0;  // mostly, so the next row need not wait
    for (int b = 0; b < blocks_; ++b) row[b].part[magnitude] -= top;
    return mean ? 0 : wide ? top * ln2 : top;
  }

  // Computes a stretch from its row -1, and returns the log of the factor that it took out.
  double extend(std::int64_t stretch) {
    const std::int64_t begin = stretch * stretch_, rows = rows_in(stretch);
    const BlockMatrix matrix = matrix_;  // a copy that stores cannot alias
    double log_scale = sweep_.track->emissions(begin, rows, emissions_.data());
    Value *row = forward(0), *arriving = arrivals(0);
    for (std::int64_t r = 0; r < rows; ++r, row += matrix.blocks, arriving += matrix.blocks) {
      const double* const emitted = emissions_[r];
      for (int b = 0; b < matrix.blocks; ++b) {
        const Value sum = begin + r == 0 ? block(matrix.initial, b) : arrival(matrix, row - matrix.blocks, b);
        arriving[b] = sum;
        row[b] = S::tidy(S::times(sum, block(emitted, b)));
      }
      if (plain && (begin + r) % 8 != 0) continue;
      log_scale += rescale(row);
      check_interrupt_(matrix.first_term[matrix.blocks] + matrix.blocks);
    }
    return log_scale;
  }

  bool fill() {
    const RangeWatch watch;
    double log_scale = 0;
    for (std::int64_t stretch = 0; stretch < stretches_; ++stretch) {
      if (stretch > 0) copy(forward(stretch_ - 1), forward(-1));
      if (keeps_) copy(forward(-1), &checkpoints_[stretch * blocks_]);
      const double before = log_scale;
      log_scale += extend(stretch);
      if (plain && watch.lost(forward_.data())) return false;
      if (sweep_.goal == Goal::forward) write_row(stretch, forward(0), log_scale);
      if (sweep_.goal == Goal::arrivals) write_row(stretch, arrivals(0), before);
    }
    total_ = Scalar::zero();
    for (int b = 0; b < blocks_; ++b) {
      for (int l = 0; l < lanes; ++l) total_ = Scalar::plus(total_, lane(ending(b), l));
    }
    sweep_.result = Scalar::read(total_) + log_scale;
    return !(plain && watch.lost(&sweep_));
  }

  Value ending(int b) const { return S::times(forward(rows_in(stretches_ - 1) - 1)[b], block(matrix_.final, b)); }

  void write_row(std::int64_t position, const Value* row, double log_scale) const {
    for (int v = 0; v < sweep_.columns; ++v) {
      sweep_.table[position * sweep_.columns + v] = S::read_lane(row[v / lanes], v % lanes) + log_scale;
    }
  }

  // Calls visit(first position, rows) with each stretch in hand, from the last to the first.
  template <class Visit>
  void unwind(Visit visit) {
    for (std::int64_t stretch = stretches_ - 1; stretch >= 0; --stretch) {
      if (stretch < stretches_ - 1) {
        copy(&checkpoints_[stretch * blocks_], forward(-1));
        extend(stretch);
      }
      visit(stretch * stretch_, rows_in(stretch));
    }
  }

  // Ties go to the lowest node. To be counted, the path is handed on as posteriors of 0 and 1.
  void trace_back() {
    const std::size_t width = std::size_t(blocks_) * lanes;
    Buffer<double> certain(sweep_.flows ? stretch_ * width : 0);
    std::uint32_t node = 0;
    while (S::read_lane(ending(node / lanes), node % lanes) < Scalar::read(total_)) ++node;
    unwind([&](std::int64_t begin, std::int64_t rows) {
      for (std::int64_t r = rows - 1; r >= 0; --r) {
        if (sweep_.flows) {
          certain[r * width + node] = 1;
        } else {
          sweep_.path[begin + r] = node;
        }
        if (begin + r == 0) break;
        const double best = S::read_lane(arrivals(r)[node / lanes], node % lanes);
        std::int64_t t = matrix_.first_term[node / lanes];
        while (S::read_lane(term(matrix_, forward(r - 1), t), node % lanes) < best) ++t;
        if (sweep_.flows) ++sweep_.flows[t * lanes + node % lanes];
        node = matrix_.source[t];
      }
      if (!sweep_.flows) return;
      sweep_.track->accept(begin, rows, certain.data());
      std::memset(certain.data(), 0, rows * width * sizeof(double));
    });
  }

  // part / whole, where a part of nothing is 0. So is one below 2^-800, which WideSum cannot tell from zero.
  template <class Over, class Number>
  static auto share(Number part, Number whole) {
    using Ratio = decltype(Over::share(part, whole));
    if constexpr (plain) {
      return part.part[0] * (1 / max(whole.part[0], splat<Ratio>(0x1p-1022)));  // one division serves a whole block
    } else {
      const Ratio ratio = Over::share(part, whole);
      return ratio > splat<Ratio>(0x1p-800) ? ratio : Ratio{};
    }
  }

  static double sum_of_lanes(Real values) {
    double sum = lane_of(values, 0);
    for (int l = 1; l < lanes; ++l) sum += lane_of(values, l);
    return sum;
  }

  template <bool Counting>
  void flow_back() {
    const BlockMatrix matrix = matrix_;
    double* const flows = sweep_.flows;
    Buffer<Real> posteriors((stretch_ + 1) * blocks_), leaving(std::size_t(blocks_) * lanes);
    for (int b = 0; b < blocks_; ++b) {
      posteriors[b] = from_lanes<Real>([&](int l) { return share<Scalar>(lane(ending(b), l), total_); });
    }
    unwind([&](std::int64_t begin, std::int64_t rows) {
      Real* row = &posteriors[rows * blocks_];  // like F, it has a row -1
      std::memcpy(row, posteriors.data(), blocks_ * sizeof(Real));
      for (std::int64_t r = rows - 1; r >= 0 && begin + r > 0; --r, row -= matrix.blocks) {
        const Value *const previous = forward(r - 1), *const arriving = arrivals(r);
        for (int b = 0; b < matrix.blocks; ++b) {
          const Value whole = arriving[b];
          const Real posterior = row[b];
          for (std::int64_t t = matrix.first_term[b], end = matrix.first_term[b + 1]; t < end; ++t) {
            const Real flow = share<S>(term(matrix, previous, t), whole) * posterior;
            leaving[matrix.source[t]] += flow;
            if constexpr (Counting) {
              const Real sum = load<Real>(flows + t * lanes) + flow;
              std::memcpy(flows + t * lanes, &sum, sizeof sum);
            }
          }
        }
        for (int b = 0; b < matrix.blocks; ++b) {
          row[b - matrix.blocks] = from_lanes<Real>([&](int l) { return sum_of_lanes(leaving[b * lanes + l]); });
          for (int l = 0; l < lanes; ++l) leaving[b * lanes + l] = Real{};
        }
        check_interrupt_(matrix.first_term[matrix.blocks] + matrix.blocks);
      }
      sweep_.track->accept(begin, rows, reinterpret_cast<const double*>(&posteriors[blocks_]));
    });
  }

  const BlockMatrix& matrix_;
  Sweep& sweep_;
  InterruptCheck check_interrupt_;
  const int blocks_;
  const bool keeps_;
  const std::int64_t stretch_, stretches_;
  Buffer<const double*> emissions_;
  Buffer<Value> forward_, arrivals_, checkpoints_;
  typename Scalar::Value total_;  // without the factors that were taken out
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
