// The numbers that decoding computes with: values of core/semiring.hpp with operators, and one node in each lane.
#pragma once

#include <type_traits>

#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <template <class> class Semiring, class Real>
struct Number {
  typename Semiring<Real>::Value value;

  friend Number operator+(Number a, Number b) { return {Semiring<Real>::plus(a.value, b.value)}; }
  friend Number operator*(Number a, Number b) { return {Semiring<Real>::times(a.value, b.value)}; }
  friend Number tidy(Number a) { return {Semiring<Real>::tidy(a.value)}; }
};

// What is not in a row of the matrix (N, B, E, J, C and the total) is always a Wide, which cannot lose range.
using Wide = Number<WideSum, double>;

inline Wide wide_from_log(double nats) { return {WideSum<double>::lift(nats)}; }
inline double log_of(Wide a) { return WideSum<double>::read(a.value); }
inline bool is_zero(Wide a) { return a.value.part[1] < WideSum<double>::bottom / 2; }
inline Wide inverse(Wide a) { return {{1 / a.value.part[0], -a.value.part[1]}}; }
inline Wide two_to(double exponent) { return {{1.0, exponent}}; }

// As a plain number, which must be far below 2^900.
template <class Real>
inline Real plain(Number<WideSum, Real> a) {
  const Real exponent = a.value.part[1], least = splat<Real>(-900.0);
  return exponent < least ? Real{} : a.value.part[0] * power_of_two(max(exponent, least));
}

template <class Real>
inline Real plain(Number<SumProduct, Real> a) {
  return a.value.part[0];
}

// A semiring over the lanes of `RealT`.
template <template <class> class Semiring, class RealT>
struct Vectors {
  using Real = RealT;
  using Element = std::decay_t<decltype(Real{}[0])>;
  using Vector = Number<Semiring, Real>;
  using Scalar = Number<Semiring, double>;
  static constexpr int lanes = sizeof(Real) / sizeof(Element), parts = Semiring<double>::Value::size;

  static Scalar lift(double nats) { return {Semiring<double>::lift(nats)}; }
  static Vector zero() { return spread({Semiring<double>::zero()}); }

  static Vector spread(Scalar a) {
    Vector vector;
    for (int p = 0; p < parts; ++p) vector.value.part[p] = splat<Real>(static_cast<Element>(a.value.part[p]));
    return vector;
  }
  static Scalar get(const Vector& vector, int lane) {
    Scalar a;
    for (int p = 0; p < parts; ++p) a.value.part[p] = vector.value.part[p][lane];
    return a;
  }
  static void set(Vector& vector, int lane, Scalar a) {
    for (int p = 0; p < parts; ++p) vector.value.part[p][lane] = static_cast<Element>(a.value.part[p]);
  }

  // Towards the higher lanes, or the lower if `By` is negative. Zeros come in.
  template <int By>
  static Vector shift(Vector vector) {
    for (int p = 0; p < parts; ++p) {
      Real &part = vector.value.part[p], none = zero().value.part[p];
      if constexpr (By > 0) {
        part = shift_up<By>(part, none);
      } else {
        part = shift_up<lanes + By>(none, part);
      }
    }
    return vector;
  }

  template <int By = 1>
  static Scalar sum(Vector vector) {
    if constexpr (By < lanes) {
      return sum<2 * By>(vector + shift<-By>(vector));
    } else {
      return tidy(get(vector, 0));
    }
  }
};

// Sums in floats, of which each row has a power of two as its scale. For local mode only; lattice.hpp says why it
// holds.
struct ScaledSums : Vectors<SumProduct, Floats> {
  static constexpr bool scaled = true;
  static Scalar narrow(Wide a) { return {{plain(a)}}; }
  static Wide widen(Scalar a) { return plain(a) > 0 ? tidy(Wide{{plain(a), 0.0}}) : Wide{WideSum<double>::zero()}; }
};

// Sums in which each cell has an exponent of its own.
struct WideSums : Vectors<WideSum, Doubles> {
  static constexpr bool scaled = false;
  static Scalar narrow(Wide a) { return a; }
  static Wide widen(Scalar a) { return a; }
};

// While it lives, results too small for a normal float become 0. Many x86 processors are very slow to make them.
class FlushToZero {
#if defined(__SSE2__)
 public:
  FlushToZero() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
