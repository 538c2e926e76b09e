#include "null/adjusted.hpp"

#include <type_traits>

#include "align/recurrence.hpp"
#include "plan7/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

// For normal x > 0, to 1e-10: log(m / sqrt 2) = 2 atanh(z) for the mantissa m, where |z| < 0.172.
inline Doubles log_of(Doubles x) {
  constexpr double root_two = 1.41421356237309505;
  const Doubles m = mantissa_of(x), z = (m - root_two) / (m + root_two), zz = z * z;
  Doubles series = splat<Doubles>(2.0 / 11);
  for (int odd = 9; odd > 0; odd -= 2) series = series * zz + 2.0 / odd;
  return (exponent_of(x) + 0.5) * ln2 + z * series;
}

// Takes the table of emissions to be one row's, with a value for each lane.
template <template <class> class Semiring>
struct OfRow : Lifted<Semiring, Doubles> {
  using Plain = Lifted<Semiring, Doubles>;
  using Value = typename Plain::Value;
  static Value emission(const EmissionView& row, std::size_t emitter, Words) {
    return reinterpret_cast<const Value*>(row.parts[0])[emitter];
  }

  // The value of mean^-power.
  static Value discount(Doubles mean, double power) {
    if constexpr (std::is_same_v<Semiring<double>, MaxPlus<double>>) return {-power * log_of(mean)};
    if constexpr (std::is_same_v<Semiring<double>, SumProduct<double>>) {
      if (power == 1) return {1 / mean};
    }
    if constexpr (std::is_same_v<Semiring<double>, WideSum<double>>) {
      if (power == 1) return Plain::tidy({1 / mean, Doubles{}});
    }
    const Doubles logs = -power * log_of(mean);
    return Plain::lift_lanes([&](int lane) { return logs[lane]; });
  }
};

// A sweep's rescaling, which also fills `row` with the adjusted emissions of the residue that comes next.
template <class S, class Rescale>
struct FillsRow : Rescale {
  const EmissionView& emissions;
  const Adjustment& adjustment;
  const Group<std::uint8_t>& group;
  typename S::Value* row;
  Doubles* q;

  bool operator()(std::int64_t i, typename S::Value* values, int size) {
    if (i < group.lengths[0]) fill(i);
    return Rescale::operator()(i, values, size);
  }

  void fill(std::int64_t i) const {
    const int symbols = adjustment.symbols, emitters = adjustment.emitters;
    const std::uint8_t* at[S::lanes];  // lanes that have ended follow the longest sequence
    for (int lane = 0; lane < S::lanes; ++lane) {
      const int member = lane < group.count && i < group.lengths[lane] ? lane : 0;
      at[lane] = group.codes[member] + i;
      const float* const predicted = adjustment.predictions[member] + i * adjustment.stride;
      for (int a = 0; a < symbols; ++a) q[a][lane] = predicted[a];
    }
    const auto codes = from_lanes<Words>([&](int lane) { return *at[lane]; });
    const auto known = codes < std::uint64_t(symbols);

    // Copies, which the stores into the row cannot be thought to change.
    const EmissionView table = emissions;
    const double power = adjustment.power, *const odds = adjustment.odds;
    const Doubles floor = splat<Doubles>(adjustment.floor), *const predicted = q;
    auto* const filled = row;
    constexpr int block = 8;  // independent sums, to keep the multipliers busy
    const auto fill_block = [=](int first, auto width) {
      constexpr int size = decltype(width)::value;
      Doubles means[size] = {};
      for (int a = 0; a < symbols; ++a) {
#pragma GCC unroll 8
        for (int j = 0; j < size; ++j) means[j] += predicted[a] * odds[std::size_t(a) * emitters + first + j];
      }
#pragma GCC unroll 8
      for (int j = 0; j < size; ++j) {
        const auto discount = S::discount(known ? max(means[j], floor) : splat<Doubles>(1.0), power);
        filled[first + j] = S::times(S::Plain::emission(table, first + j, codes), discount);
      }
    };
    int k = 0;
    for (; k + block <= emitters; k += block) fill_block(k, std::integral_constant<int, block>());
    for (; k < emitters; ++k) fill_block(k, std::integral_constant<int, 1>());
  }
};

template <class S, class Fill>
bool sweep(const Wiring& wiring, const double* transitions, const EmissionView& row, Group<std::uint8_t>& group,
           Job& job, Fill fill) {
  return sweep_plan7<S>({fill.adjustment.emitters, transitions, row, wiring}, group, 0, job, fill);
}

// Every row adds `one`, so there is no scale to change.
template <class S, class Fill>
bool sweep(const Query& query, const double* gaps, const EmissionView&, Group<std::uint8_t>& group, Job& job,
           Fill fill) {
  const Buffer<AlignmentColumn<S>> columns(query.length, {S::zero(), S::zero()});
  const auto score = [&](std::int64_t j) { return fill.row[query.codes[j]]; };
  auto total = S::one();
  InterruptCheck check_interrupt(job);
  int running = group.count;
  for (std::int64_t i = 0;; ++i, check_interrupt(query.length)) {
    for (; running > 0 && group.lengths[running - 1] == i; --running) {
      group.results[running - 1] = S::read_lane(total, running - 1);
    }
    if (running == 0) return true;
    fill.fill(i);
    total = S::tidy(S::plus(total, align_row<S>({nullptr, 0, gaps}, columns.data(), query.length, score)));
  }
}

template <template <class> class Semiring, class Shape, class Rescale = Unscaled>
bool sweep_in(const Shape& shape, const LiftedWeights& weights, const Adjustment& adjustment,
              Group<std::uint8_t>& group, Job& job, Rescale rescale = {}) {
  using S = OfRow<Semiring>;
  const Buffer<typename S::Value> row(adjustment.emitters, S::one());
  const Buffer<Doubles> q(adjustment.symbols);
  const FillsRow<S, Rescale> fill{rescale, weights.emissions, adjustment, group, row.data(), q.data()};
  return sweep<S>(shape, weights.transitions, {{reinterpret_cast<const double*>(row.data())}, 0}, group, job, fill);
}

}  // namespace

template <class Shape>
bool sweep_adjusted(const Shape& shape, const LiftedWeights& weights, const Adjustment& adjustment,
                    Group<std::uint8_t>& group, Job& job) {
  if (weights.arithmetic == Arithmetic::max_plus) return sweep_in<MaxPlus>(shape, weights, adjustment, group, job);
  if (weights.arithmetic == Arithmetic::wide_sum) return sweep_in<WideSum>(shape, weights, adjustment, group, job);
  if (weights.arithmetic == Arithmetic::wide_mean) return sweep_in<WideMean>(shape, weights, adjustment, group, job);
  const RangeWatch watch;
  return sweep_in<SumProduct>(shape, weights, adjustment, group, job, RowScale(watch)) && !watch.lost(&group);
}

template bool sweep_adjusted(const Wiring&, const LiftedWeights&, const Adjustment&, Group<std::uint8_t>&, Job&);
template bool sweep_adjusted(const Query&, const LiftedWeights&, const Adjustment&, Group<std::uint8_t>&, Job&);

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
