// Vectors of signed bytes and of 16-bit words, whose sums stop at the ends of their range.
#pragma once

#include "core/simd.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

using Int8s = std::int8_t __attribute__((vector_size(vector_bytes)));
using Int16s = std::int16_t __attribute__((vector_size(vector_bytes)));

inline Int8s add_saturating(Int8s a, Int8s b) {
#if defined(__AVX512F__)
  return bit_cast<Int8s>(_mm512_adds_epi8(bit_cast<__m512i>(a), bit_cast<__m512i>(b)));
#elif defined(__AVX2__)
  return bit_cast<Int8s>(_mm256_adds_epi8(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
#elif defined(__SSE2__)
  return bit_cast<Int8s>(_mm_adds_epi8(bit_cast<__m128i>(a), bit_cast<__m128i>(b)));
#elif defined(__ARM_NEON)
  return bit_cast<Int8s>(vqaddq_s8(bit_cast<int8x16_t>(a), bit_cast<int8x16_t>(b)));
#else
  return from_lanes<Int8s>([&](int lane) { return std::int8_t(max(-128, min(127, a[lane] + b[lane]))); });
#endif
}

inline Int16s add_saturating(Int16s a, Int16s b) {
#if defined(__AVX512F__)
  return bit_cast<Int16s>(_mm512_adds_epi16(bit_cast<__m512i>(a), bit_cast<__m512i>(b)));
#elif defined(__AVX2__)
  return bit_cast<Int16s>(_mm256_adds_epi16(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
#elif defined(__SSE2__)
  return bit_cast<Int16s>(_mm_adds_epi16(bit_cast<__m128i>(a), bit_cast<__m128i>(b)));
#elif defined(__ARM_NEON)
  return bit_cast<Int16s>(vqaddq_s16(bit_cast<int16x8_t>(a), bit_cast<int16x8_t>(b)));
#else
  return from_lanes<Int16s>([&](int lane) { return std::int16_t(max(-32768, min(32767, a[lane] + b[lane]))); });
#endif
}

// As shift_up, by a few bytes, for a `fill` whose lanes are alike. Compilers make slow code of such a shuffle.
template <int Bytes, class Vector>
inline Vector shift_bytes(Vector vector, Vector fill) {
#if defined(__AVX512F__)
  const __m512i x = bit_cast<__m512i>(vector), below = _mm512_maskz_alignr_epi64(0xff, x, bit_cast<__m512i>(fill), 6);
  return bit_cast<Vector>(_mm512_alignr_epi8(x, below, 16 - Bytes));
#elif defined(__AVX2__)
  const __m256i x = bit_cast<__m256i>(vector), below = _mm256_permute2x128_si256(x, bit_cast<__m256i>(fill), 2);
  return bit_cast<Vector>(_mm256_alignr_epi8(x, below, 16 - Bytes));
#elif defined(__SSE2__)
  return bit_cast<Vector>(_mm_slli_si128(bit_cast<__m128i>(vector), Bytes) |
                          _mm_srli_si128(bit_cast<__m128i>(fill), 16 - Bytes));
#else
  return shift_up<Bytes / sizeof vector[0]>(vector, fill);
#endif
}

// Whether a > b in any lane.
template <class Vector>
inline bool any_above(Vector a, Vector b) {
#if defined(__AVX512F__)
  const __m512i x = bit_cast<__m512i>(a), y = bit_cast<__m512i>(b);
  return sizeof a[0] == 1 ? _mm512_cmpgt_epi8_mask(x, y) != 0 : _mm512_cmpgt_epi16_mask(x, y) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(bit_cast<__m256i>(a > b)) != 0;
#elif defined(__SSE2__)
  return _mm_movemask_epi8(bit_cast<__m128i>(a > b)) != 0;
#else
  return any(bit_cast<Ints>(a > b));
#endif
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
