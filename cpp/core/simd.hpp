// Vector types as wide as the instruction set, and the few operations that compilers do not derive from them.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "core/isa.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

constexpr int float_lanes = vector_bytes / 4;
constexpr int double_lanes = vector_bytes / 8;

using Floats = float __attribute__((vector_size(vector_bytes)));
using Doubles = double __attribute__((vector_size(vector_bytes)));
using Ints = std::int32_t __attribute__((vector_size(vector_bytes)));
using Words = std::uint64_t __attribute__((vector_size(vector_bytes)));

template <class To, class From>
inline To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Vector>
inline Vector load(const void* address) {
  Vector vector;
  std::memcpy(&vector, address, sizeof vector);
  return vector;
}

// The same number in each lane. Subtracting zero, unlike adding it, is exact for -0 and so compiles to nothing.
template <class Vector, class Scalar>
inline Vector splat(Scalar value) {
  return value - Vector{};
}

template <class T>
inline T max(T a, T b) {
  return a > b ? a : b;
}

template <class T>
inline T min(T a, T b) {
  return a < b ? a : b;
}

#if defined(__AVX512F__)
// The all-lanes masked forms, because GCC 12 warns about the undefined operand inside the plain ones.
inline Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xff, a, b); }
inline Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(0xff, a, b); }
#elif defined(__AVX2__)
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
#elif defined(__SSE2__)
inline Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }
inline Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm_max_pd(a, b); }
inline Doubles min(Doubles a, Doubles b) { return _mm_min_pd(a, b); }
#endif

// Whether a comparison holds in any lane.
inline bool any(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(bit_cast<__m512i>(mask), bit_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps(bit_cast<__m256>(mask)) != 0;
#else
  const Words words = bit_cast<Words>(mask);
  return (words[0] | words[1]) != 0;
#endif
}

// `vector` moved up by `Count` lanes, with lanes of `fill` entering at the bottom.
template <int Count, class Vector, int... Lane>
inline Vector shift_up(Vector vector, Vector fill, std::integer_sequence<int, Lane...>) {
  constexpr int lanes = sizeof...(Lane);
#if defined(__clang__)
  return __builtin_shufflevector(fill, vector, (lanes + Lane - Count)...);
#else
  return __builtin_shuffle(fill, vector, decltype(vector < vector){(lanes + Lane - Count)...});
#endif
}

template <int Count, class Vector>
inline Vector shift_up(Vector vector, Vector fill = Vector{}) {
  return shift_up<Count>(vector, fill, std::make_integer_sequence<int, sizeof vector / sizeof vector[0]>{});
}

// The sum of the lanes, added by halves.
inline float sum_of_lanes(Floats x) {
  using Four = float __attribute__((vector_size(16)));
#if defined(__AVX512F__)
  const __m256 eight = _mm512_maskz_extractf32x8_ps(0xff, x, 0) + _mm512_maskz_extractf32x8_ps(0xff, x, 1);
  Four four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
#elif defined(__AVX2__)
  Four four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
#else
  Four four = x;
#endif
  four += Four{four[2], four[3], four[2], four[3]};
  return four[0] + four[1];
}

// Keeps the compiler from loading or multiplying a value again for each of its uses.
template <class Vector>
inline Vector in_register(Vector value) {
#if defined(__x86_64__)
  asm("" : "+v"(value));
#endif
  return value;
}

// The most symbols that one permutation can look up.
constexpr int permuted_symbols = vector_bytes == 64 ? 32 : vector_bytes == 32 ? 8 : 0;

#if defined(__AVX2__)
// table[code] in each lane, for codes below `Symbols`. Only the low five bits of a code count.
template <int Symbols>
inline Floats look_up(const float* table, Ints codes) {
  static_assert(Symbols <= permuted_symbols);
#if defined(__AVX512F__)
  const __m512i index = bit_cast<__m512i>(codes);
  if constexpr (Symbols <= 16) return _mm512_maskz_permutexvar_ps(0xffff, index, load<Floats>(table));
  return _mm512_permutex2var_ps(load<Floats>(table), index, load<Floats>(table + 16));
#else
  return _mm256_permutevar8x32_ps(load<Floats>(table), bit_cast<__m256i>(codes));
#endif
}
#else
template <int Symbols>
Floats look_up(const float* table, Ints codes);
#endif

// columns[j * stride][lane] = rows[lane][first + j], for j from 0 to 3. Without a wide permutation, this is the cheap
// way to look up four table rows: two loads and two shuffles for each.
inline void transpose_four(const float* const* rows, int first, Floats* columns, int stride) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const auto pair = [&](int lane) { return _mm256_loadu2_m128(rows[lane + 4] + first, rows[lane] + first); };
  const __m256 a = pair(0), b = pair(1), c = pair(2), d = pair(3);
  const __m256 ab01 = _mm256_unpacklo_ps(a, b), ab23 = _mm256_unpackhi_ps(a, b);
  const __m256 cd01 = _mm256_unpacklo_ps(c, d), cd23 = _mm256_unpackhi_ps(c, d);
  columns[0] = _mm256_shuffle_ps(ab01, cd01, 0x44), columns[stride] = _mm256_shuffle_ps(ab01, cd01, 0xee);
  columns[2 * stride] = _mm256_shuffle_ps(ab23, cd23, 0x44), columns[3 * stride] = _mm256_shuffle_ps(ab23, cd23, 0xee);
#elif defined(__SSE2__) && !defined(__AVX2__)
  __m128 a = load<Floats>(rows[0] + first), b = load<Floats>(rows[1] + first);
  __m128 c = load<Floats>(rows[2] + first), d = load<Floats>(rows[3] + first);
  _MM_TRANSPOSE4_PS(a, b, c, d);
  columns[0] = a, columns[stride] = b, columns[2 * stride] = c, columns[3 * stride] = d;
#elif defined(__ARM_NEON)
  const auto row = [&](int lane) { return vld1q_f32(rows[lane] + first); };
  const float32x4x2_t ac = vzipq_f32(row(0), row(2)), bd = vzipq_f32(row(1), row(3));
  const float32x4x2_t low = vzipq_f32(ac.val[0], bd.val[0]), high = vzipq_f32(ac.val[1], bd.val[1]);
  columns[0] = low.val[0], columns[stride] = low.val[1];
  columns[2 * stride] = high.val[0], columns[3 * stride] = high.val[1];
#else
  for (int j = 0; j < 4; ++j) {
    for (int lane = 0; lane < float_lanes; ++lane) columns[j * stride][lane] = rows[lane][first + j];
  }
#endif
}

// table[code] in each lane, for any codes below `symbols`. At least 32 entries must be readable.
inline Doubles look_up(const double* table, Words codes, [[maybe_unused]] int symbols) {
#if defined(__AVX512F__)
  const __m512i index = bit_cast<__m512i>(codes);
  const auto sixteen = [&](int i) {
    return _mm512_permutex2var_pd(load<Doubles>(table + i), index, load<Doubles>(table + i + 8));
  };
  if (symbols <= 16) return sixteen(0);
  if (symbols <= 32) {
    return _mm512_mask_blend_pd(_mm512_test_epi64_mask(index, _mm512_set1_epi64(16)), sixteen(0), sixteen(16));
  }
#endif
  Doubles values{};
  for (int lane = 0; lane < double_lanes; ++lane) values[lane] = table[codes[lane]];
  return values;
}

inline double look_up(const double* table, std::uint64_t code, int) { return table[code]; }

// A double is a vector of one lane.
template <class Real>
struct Lanes {
  static constexpr int count = double_lanes;
  using Bits = Words;
};

template <>
struct Lanes<double> {
  static constexpr int count = 1;
  using Bits = std::uint64_t;
};

inline double lane_of(double value, int) { return value; }
inline double lane_of(Doubles values, int lane) { return values[lane]; }

// The vector whose lanes are value(0), value(1), ...
template <class Vector, class Value>
inline Vector from_lanes(Value value) {
  Vector vector{};
  if constexpr (sizeof(Vector) == 8) {
    vector = value(0);
  } else {
    for (int lane = 0; lane < int(sizeof vector / sizeof vector[0]); ++lane) vector[lane] = value(lane);
  }
  return vector;
}

// 2^n for a whole number n from -1022 to 1023. Adding 2^52 leaves n + 1023 in the low bits of the double.
template <class Real>
inline Real power_of_two(Real n) {
  return bit_cast<Real>(bit_cast<typename Lanes<Real>::Bits>(n + (0x1p52 + 1023)) << 52);
}

// floor(log2 x) for a normal x > 0, and -1023 for zero.
template <class Real>
inline Real exponent_of(Real x) {
  return bit_cast<Real>(bit_cast<typename Lanes<Real>::Bits>(x) >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
}

// x / 2^exponent_of(x), in [1, 2).
template <class Real>
inline Real mantissa_of(Real x) {
  return bit_cast<Real>((bit_cast<typename Lanes<Real>::Bits>(x) & 0x000fffffffffffff) | 0x3ff0000000000000);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
