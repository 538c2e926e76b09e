// Sums and locations of a group of sequences, one in each lane of Real.
#pragma once

#include "frameshift/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// A plain weight as a semiring's value.
template <class Real>
inline Parts<Real, 1> of_odds(SumProduct<Real>, Real odds) {
  return {odds};
}
inline Parts<double, 1> of_odds(LogSum<double>, double odds) { return {std::log(odds)}; }
inline Parts<double, 2> of_odds(WideSum<double> wide, double odds) {
  return odds > 0 ? wide.tidy({odds, 0}) : wide.zero();
}

template <class Real>
inline auto outweighs(Parts<Real, 1> a, Parts<Real, 1> b) {
  return a.part[0] > b.part[0];
}
inline bool outweighs(Parts<double, 2> a, Parts<double, 2> b) {
  const double exponent = max(a.part[1], b.part[1]);
  return WideSum<double>::scaled(a, exponent) > WideSum<double>::scaled(b, exponent);
}

// What the kernels need of a type of lanes.
template <class Real>
struct CodonLanes;

template <>
struct CodonLanes<double> {
  using Scalar = double;
  using Codes = std::uint64_t;
  static constexpr int count = 1;
  static double emission(const double* row, Codes code) { return row[code]; }
};

template <>
struct CodonLanes<Doubles> {
  using Scalar = double;
  using Codes = Words;
  static constexpr int count = double_lanes;
  static Doubles emission(const double* row, Codes codes) { return look_up(row, codes, CodonOdds<double>::row); }
};

template <>
struct CodonLanes<Floats> {
  using Scalar = float;
  using Codes = Ints;
  static constexpr int count = float_lanes;
  static Floats emission(const float* row, Codes codes) {
#if defined(__AVX512F__)
    return look_up<32>(row, codes);
#elif defined(__AVX2__)
    const auto eight = [&](int first) { return look_up<8>(row + first, codes); };
    return codes < 16 ? (codes < 8 ? eight(0) : eight(8)) : (codes < 24 ? eight(16) : eight(24));
#else
    return from_lanes<Floats>([&](int lane) { return row[codes[lane]]; });
#endif
  }
};

template <class Real>
inline double lane_as_double(Real values, [[maybe_unused]] int lane) {
  if constexpr (sizeof values == sizeof(double)) {
    return values;
  } else {
    return values[lane];
  }
}

// The weights of sweep_codons, for paths that may begin anywhere.
template <template <class> class Sum, class Real, bool Adjusted>
class GroupWeights {
 public:
  using S = Sum<Real>;
  using Value = typename S::Value;
  using Lane = CodonLanes<Real>;
  using Odds = CodonOdds<typename Lane::Scalar>;

  GroupWeights(const Odds& odds, const Group<std::uint8_t>& group, const CodonPredictions* predictions)
      : odds_(odds), group_(group), predictions_(predictions), q_(Adjusted ? codon_block * Odds::amino_acids : 0) {}

  // A lane beyond its sequence's end rereads the last codon, and its paths do not count.
  void load(std::int64_t first, int rows) {
    static constexpr std::uint8_t none = 0;
    const std::uint8_t* codes[Lane::count];
    std::int64_t lengths[Lane::count];
    for (int lane = 0; lane < Lane::count; ++lane) {
      lengths[lane] = lane < group_.count ? group_.lengths[lane] : 0;
      codes[lane] = lengths[lane] >= 3 ? group_.codes[lane] : &none;
    }
    for (int j = 0; j < rows; ++j) {
      const auto codon = [&](int lane) { return max<std::int64_t>(min(first + j, lengths[lane]) - 3, 0); };
      codes_[j] = from_lanes<typename Lane::Codes>([&](int lane) { return codes[lane][codon(lane)]; });
      counts_[j] = first + j <= lengths[Lane::count - 1]
                       ? of_odds(S{}, splat<Real>(typename Lane::Scalar(1)))
                       : of_odds(S{}, from_lanes<Real>([&](int lane) { return first + j <= lengths[lane]; }));
      if constexpr (Adjusted) {
        for (int a = 0; a < Odds::amino_acids; ++a) {
          q_[j * Odds::amino_acids + a] = from_lanes<Real>([&](int lane) {
            return lengths[lane] >= 3 ? predictions_->rows[lane][codon(lane) * predictions_->stride + a] : 1.0f;
          });
        }
      }
    }
  }

  Value shift() const { return of_odds(S{}, splat<Real>(odds_.shift)); }
  Value transition(int k, int move) const {
    return of_odds(S{}, splat<Real>(odds_.transitions[k * Move::count + move]));
  }
  Value begin(std::int64_t, Value entry) const { return entry; }
  Value counts(int j) const { return counts_[j]; }  // one, or zero

  auto emitter(int k) const {
    const auto *const row = odds_.emissions + k * Odds::row, *const shares = odds_.shares + k * Odds::amino_acids;
    return [=](int j) {
      Real odds = Lane::emission(row, codes_[j]);
      if constexpr (Adjusted) {
        Real mean{};
        for (int a = 0; a < Odds::amino_acids; ++a) mean += q_[j * Odds::amino_acids + a] * shares[a];
        odds /= max(mean, splat<Real>(odds_.floor));
      }
      return of_odds(S{}, odds);
    };
  }

  static double read(Value value, int lane) {
    typename Sum<double>::Value one;
    for (int p = 0; p < Value::size; ++p) one.part[p] = lane_as_double(value.part[p], lane);
    return Sum<double>::read(one);
  }

 private:
  const Odds odds_;
  const Group<std::uint8_t>& group_;
  const CodonPredictions* predictions_;
  typename Lane::Codes codes_[codon_block];
  Value counts_[codon_block];
  Buffer<Real> q_;
};

// Each node's paths are added up apart, since a float could not take millions of small terms one by one.
template <template <class> class Sum, class Real, bool Adjusted, class T>
void sum_group(const CodonOdds<T>& odds, const CodonPredictions* predictions, Group<std::uint8_t>& group, Job& job) {
  using S = Sum<Real>;
  GroupWeights<Sum, Real, Adjusted> weights(odds, group, predictions);
  typename S::Value total = S::zero(), of_node = S::zero();
  sweep_codons<S>(weights, odds.nodes, group.lengths[0], job, [&](int, std::int64_t, int j, const auto& cell) {
    if (j == 0) total = S::tidy(S::plus(total, of_node)), of_node = S::zero();
    of_node = S::plus(of_node, S::times(S::plus(cell.match, cell.deletion), weights.counts(j)));
  });
  for (int lane = 0; lane < group.count; ++lane) group.results[lane] = weights.read(S::plus(total, of_node), lane);
}

template <template <class> class Sum, class Real, class T>
void sum_group(const CodonOdds<T>& odds, const CodonPredictions* predictions, Group<std::uint8_t>& group, Job& job) {
  (predictions ? sum_group<Sum, Real, true, T> : sum_group<Sum, Real, false, T>)(odds, predictions, group, job);
}

// A sum, and the cell at which its paths begin if every addition follows the heavier term. That is where a traceback
// through the Forward matrix would arrive, and it needs no matrix. Only the sum obeys the laws of a semiring.
template <template <class> class Sum, class Real>
struct WithOrigin {
  using Total = Sum<Real>;
  struct Value {
    typename Total::Value sum;
    Real origin;  // row x nodes + node, or 0 for a weight
  };
  static Value zero() { return {Total::zero(), Real{}}; }
  static Value plus(Value a, Value b) {
    return {Total::plus(a.sum, b.sum), outweighs(a.sum, b.sum) ? a.origin : b.origin};
  }
  static Value times(Value a, Value weight) { return {Total::times(a.sum, weight.sum), a.origin}; }
  static Value tidy(Value a) { return {Total::tidy(a.sum), a.origin}; }
};

// A location ends at the heaviest match state.
template <template <class> class Sum, class Real>
void locate_group(const CodonOdds<double>& odds, const Group<std::uint8_t>& group, Job& job, CodonLocation* found) {
  using S = WithOrigin<Sum, Real>;
  using Value = typename S::Value;
  using Total = Sum<Real>;
  struct Weights {
    GroupWeights<Sum, Real, false> plain;
    double nodes;

    void load(std::int64_t first, int rows) { plain.load(first, rows); }
    Value shift() const { return {plain.shift(), Real{}}; }
    Value transition(int k, int move) const { return {plain.transition(k, move), splat<Real>(double(k))}; }
    Value begin(std::int64_t i, Value entry) const { return {entry.sum, entry.origin + i * nodes}; }
    auto emitter(int k) const {
      return [emission = plain.emitter(k)](int j) { return Value{emission(j), Real{}}; };
    }
  } weights{{odds, group, nullptr}, double(odds.nodes)};

  auto total = Total::zero(), best = Total::zero();
  Real origin{}, last{};
  sweep_codons<S>(weights, odds.nodes, group.lengths[0], job, [&](int k, std::int64_t i, int j, const auto& cell) {
    const auto counts = weights.plain.counts(j), match = Total::times(cell.match.sum, counts);
    total = Total::tidy(Total::plus(total, Total::plus(match, Total::times(cell.deletion.sum, counts))));
    const auto better = outweighs(match, best);
    for (int p = 0; p < best.size; ++p) best.part[p] = better ? match.part[p] : best.part[p];
    origin = better ? cell.match.origin : origin, last = better ? splat<Real>(i * weights.nodes + k) : last;
  });
  for (int lane = 0; lane < group.count; ++lane) {
    const auto from = std::int64_t(lane_as_double(origin, lane)), to = std::int64_t(lane_as_double(last, lane));
    const int nodes = odds.nodes;
    found[lane] = {weights.plain.read(total, lane), from / nodes, to / nodes, from % nodes, to % nodes + 1};
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
