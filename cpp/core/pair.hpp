// Doubles that go with a vector of floats.
#pragma once

#include "core/simd.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// One double for each lane of a vector of floats.
struct Pair {
  Doubles low, high;
  double operator[](int lane) const { return lane < double_lanes ? low[lane] : high[lane - double_lanes]; }
  void set(int lane, double value) {
    Doubles& half = lane < double_lanes ? low : high;  // named, or GCC's UBSan subscripts a copy
    half[lane % double_lanes] = value;
  }
};

inline Pair all(double value) { return {splat<Doubles>(value), splat<Doubles>(value)}; }
inline Pair operator+(Pair a, Pair b) { return {a.low + b.low, a.high + b.high}; }
inline Pair operator-(Pair a, Pair b) { return {a.low - b.low, a.high - b.high}; }
inline Pair operator*(Pair a, Pair b) { return {a.low * b.low, a.high * b.high}; }
inline Pair max(Pair a, Pair b) { return {max(a.low, b.low), max(a.high, b.high)}; }
inline Pair min(Pair a, Pair b) { return {min(a.low, b.low), min(a.high, b.high)}; }
inline Pair exponent_of(Pair a) { return {exponent_of(a.low), exponent_of(a.high)}; }

inline Pair if_positive(Pair test, Pair yes, Pair no) {
  return {test.low > 0 ? yes.low : no.low, test.high > 0 ? yes.high : no.high};
}

// 2^n, with n held within +-limit. Beyond 400, a float times the result is negligible or else raises a flag.
inline Pair two_to(Pair n, double limit = 400) {
  n = min(max(n, all(-limit)), all(limit));
  return {power_of_two(n.low), power_of_two(n.high)};
}

#if defined(__AVX512F__)
inline Pair widen(Floats x) {
  return {_mm512_maskz_cvtps_pd(0xff, _mm512_maskz_extractf32x8_ps(0xff, x, 0)),
          _mm512_maskz_cvtps_pd(0xff, _mm512_maskz_extractf32x8_ps(0xff, x, 1))};
}
inline Floats narrow(Pair x) {
  const __m512 low = _mm512_maskz_broadcast_f32x8(0xffff, _mm512_maskz_cvtpd_ps(0xff, x.low));
  return _mm512_maskz_insertf32x8(0xffff, low, _mm512_maskz_cvtpd_ps(0xff, x.high), 1);
}
#elif defined(__AVX2__)
inline Pair widen(Floats x) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x)), _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))};
}
inline Floats narrow(Pair x) { return _mm256_set_m128(_mm256_cvtpd_ps(x.high), _mm256_cvtpd_ps(x.low)); }
#else
inline Pair widen(Floats x) { return {Doubles{x[0], x[1]}, Doubles{x[2], x[3]}}; }
inline Floats narrow(Pair x) { return Floats{float(x.low[0]), float(x.low[1]), float(x.high[0]), float(x.high[1])}; }
#endif

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
