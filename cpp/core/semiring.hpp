// The semirings that every recurrence is written over. Real is a double, or a vector with one sequence in each lane.
//
// Laws: plus is associative and commutative with identity zero; times is associative with identity one, distributes
// over plus, and zero annihilates. Each semiring also has
//   lift(w)   the value of one step with log weight w, in nats; w may be -inf (scalars only);
//   read(v)   the result in nats (scalars only);
//   tidy(v)   the same value in a form that is safe to store and to build on indefinitely;
//   share(a, total)   the fraction a / total, for the semirings that sum.
#pragma once

#include <cmath>

#include "core/simd.hpp"
#include "core/views.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

constexpr double impossible = -__builtin_huge_val();
constexpr double ln2 = 0.693147180559945309417;

template <class Real, int Size>
struct Parts {
  static constexpr int size = Size;
  Real part[Size];
};

// The best path, in log space.
template <class Real>
struct MaxPlus {
  using Value = Parts<Real, 1>;
  static Value zero() { return {splat<Real>(impossible)}; }
  static Value one() { return {Real{}}; }
  static Value plus(Value a, Value b) { return {max(a.part[0], b.part[0])}; }
  static Value times(Value a, Value b) { return {a.part[0] + b.part[0]}; }
  static Value tidy(Value a) { return a; }
  static Value lift(double log_weight) { return {log_weight}; }
  static double read(Value a) { return a.part[0]; }
};

// The sum over paths, in log space: the reference. Scalars only.
template <class Real>
struct LogSum : MaxPlus<Real> {
  using Value = Parts<Real, 1>;
  static Value plus(Value a, Value b) {
    const double high = max(a.part[0], b.part[0]), low = min(a.part[0], b.part[0]);
    return {low == impossible ? high : high + std::log1p(std::exp(low - high))};
  }
  static Real share(Value a, Value total) { return a.part[0] == impossible ? 0 : std::exp(a.part[0] - total.part[0]); }
};

// The sum over paths, as plain numbers. The fastest, but it can lose range: use it under a RangeWatch.
template <class Real>
struct SumProduct {
  using Value = Parts<Real, 1>;
  static Value zero() { return {Real{}}; }
  static Value one() { return {splat<Real>(1.0)}; }
  static Value plus(Value a, Value b) { return {a.part[0] + b.part[0]}; }
  static Value times(Value a, Value b) { return {a.part[0] * b.part[0]}; }
  static Value tidy(Value a) { return a; }
  static Value lift(double log_weight) { return {std::exp(log_weight)}; }
  static double read(Value a) { return std::log(a.part[0]); }
  static Real share(Value a, Value total) { return a.part[0] / total.part[0]; }
};

// The sum over paths, as mantissa * 2^exponent with the exponent in a double of its own. It cannot lose range, and
// needs no exp or log. Mantissas never fall below 1, so zero is just a very low exponent.
template <class Real>
struct WideSum {
  using Value = Parts<Real, 2>;
  static constexpr double bottom = -1e300;
  static Value zero() { return {splat<Real>(1.0), splat<Real>(bottom)}; }
  static Value one() { return {splat<Real>(1.0), Real{}}; }
  static Value plus(Value a, Value b) {
    const Real exponent = max(a.part[1], b.part[1]);
    return {scaled(a, exponent) + scaled(b, exponent), exponent};
  }
  static Value times(Value a, Value b) { return {a.part[0] * b.part[0], a.part[1] + b.part[1]}; }
  static Value tidy(Value a) {
    return {mantissa_of(a.part[0]), max(a.part[1] + exponent_of(a.part[0]), splat<Real>(bottom))};
  }
  static Value lift(double log_weight) {
    if (log_weight == impossible) return zero();
    const double bits = log_weight / ln2, exponent = std::floor(bits);
    return {std::exp2(bits - exponent), exponent};
  }
  static double read(Value a) { return a.part[1] < bottom / 2 ? impossible : std::log(a.part[0]) + a.part[1] * ln2; }
  static Real share(Value a, Value total) { return scaled(a, total.part[1]) / total.part[0]; }

  // a / 2^exponent, for an exponent that is not far below a's. Ratios under 2^-900 are raised to that.
  static Real scaled(Value a, Real exponent) {
    return a.part[0] * power_of_two(max(a.part[1] - exponent, splat<Real>(-900.0)));
  }
};

// The sum over paths together with the weighted mean of their log weights, which is what `read` gives (Eq 31).
template <template <class> class Sum>
struct Expectation {
  template <class Real>
  struct Over {
    using Total = Sum<Real>;
    struct Value {
      static constexpr int size = Total::Value::size + 1;
      Real part[size];  // the sum's parts, then the mean
    };
    static Value zero() { return join(Total::zero(), Real{}); }
    static Value one() { return join(Total::one(), Real{}); }
    static Value plus(Value a, Value b) {
      const auto sum = Total::plus(total(a), total(b));
      return join(sum, mean(a) * Total::share(total(a), sum) + mean(b) * Total::share(total(b), sum));
    }
    static Value times(Value a, Value b) { return join(Total::times(total(a), total(b)), mean(a) + mean(b)); }
    static Value tidy(Value a) { return join(Total::tidy(total(a)), mean(a)); }
    static Value lift(double log_weight) {
      return join(Total::lift(log_weight), log_weight == impossible ? 0 : log_weight);
    }
    static double read(Value a) { return Total::read(total(a)) == impossible ? impossible : mean(a); }

   private:
    static Real mean(Value a) { return a.part[Value::size - 1]; }
    static typename Total::Value total(Value a) { return load<typename Total::Value>(&a); }
    static Value join(typename Total::Value sum, Real mean) {
      Value value;
      for (int p = 0; p + 1 < Value::size; ++p) value.part[p] = sum.part[p];
      value.part[Value::size - 1] = mean;
      return value;
    }
  };
};

template <class Real>
using LogMean = Expectation<LogSum>::Over<Real>;
template <class Real>
using WideMean = Expectation<WideSum>::Over<Real>;

// Moves between a semiring's scalar values, kept in flat arrays of doubles, and its values over Real.
template <template <class> class Semiring, class Real>
struct Lifted : Semiring<Real> {
  using Scalar = Semiring<double>;
  using Value = typename Semiring<Real>::Value;
  using Codes = typename Lanes<Real>::Bits;
  static constexpr int lanes = Lanes<Real>::count;

  // Value `index` of an array made by lift_all, in every lane.
  static Value weight(const double* weights, std::size_t index) {
    Value value;
    for (int p = 0; p < Value::size; ++p) value.part[p] = splat<Real>(weights[index * Value::size + p]);
    return value;
  }
  static Value emission(const EmissionView& table, std::size_t emitter, Codes codes) {
    Value value;
    for (int p = 0; p < Value::size; ++p) {
      value.part[p] = look_up(table.parts[p] + emitter * table.symbols, codes, table.symbols);
    }
    return value;
  }
  // A different log weight in each lane.
  template <class LogWeight>
  static Value lift_lanes(LogWeight log_weight) {
    typename Scalar::Value each[lanes];
    for (int lane = 0; lane < lanes; ++lane) each[lane] = Scalar::lift(log_weight(lane));
    Value value;
    for (int p = 0; p < Value::size; ++p)
      value.part[p] = from_lanes<Real>([&](int lane) { return each[lane].part[p]; });
    return value;
  }
  static double read_lane(Value value, int lane) {
    typename Scalar::Value one;
    for (int p = 0; p < Value::size; ++p) one.part[p] = lane_of(value.part[p], lane);
    return Scalar::read(one);
  }
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
