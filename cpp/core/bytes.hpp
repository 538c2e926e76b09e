// Vectors of bytes, and the look-up that makes them useful.
#pragma once

#include "core/simd.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

using Bytes = std::uint8_t __attribute__((vector_size(vector_bytes)));

// A table of 16 entries for look_up, which needs a copy in each 16-byte part of the vector.
inline Bytes byte_table(const std::uint8_t* entries) {
#if defined(__AVX512F__)
  return bit_cast<Bytes>(_mm512_maskz_broadcast_i32x4(0xffff, load<__m128i>(entries)));
#elif defined(__AVX2__)
  return bit_cast<Bytes>(_mm256_broadcastsi128_si256(load<__m128i>(entries)));
#else
  return load<Bytes>(entries);
#endif
}

// table[code] in each lane, for codes below 16, and zero for codes from 128 up.
inline Bytes look_up(Bytes table, Bytes codes) {
#if defined(__AVX512F__)
  return bit_cast<Bytes>(_mm512_shuffle_epi8(bit_cast<__m512i>(table), bit_cast<__m512i>(codes)));
#elif defined(__AVX2__)
  return bit_cast<Bytes>(_mm256_shuffle_epi8(bit_cast<__m256i>(table), bit_cast<__m256i>(codes)));
#elif defined(__aarch64__)
  return bit_cast<Bytes>(vqtbl1q_u8(bit_cast<uint8x16_t>(table), bit_cast<uint8x16_t>(codes)));
#else
  return from_lanes<Bytes>([&](int lane) { return codes[lane] < 16 ? table[codes[lane]] : 0; });
#endif
}

#if !defined(__AVX512F__)
// In each 16-byte part, a[0], b[0], a[1], b[1] and so on: the first halves in pairs[0], and the second in pairs[1].
inline void interleave(Bytes a, Bytes b, Bytes* pairs) {
#if defined(__AVX2__)
  pairs[0] = bit_cast<Bytes>(_mm256_unpacklo_epi8(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
  pairs[1] = bit_cast<Bytes>(_mm256_unpackhi_epi8(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
#elif defined(__aarch64__)
  pairs[0] = bit_cast<Bytes>(vzip1q_u8(bit_cast<uint8x16_t>(a), bit_cast<uint8x16_t>(b)));
  pairs[1] = bit_cast<Bytes>(vzip2q_u8(bit_cast<uint8x16_t>(a), bit_cast<uint8x16_t>(b)));
#else
  for (int i = 0; i < 32; ++i) pairs[i / 16][i % 16] = (i % 2 == 0 ? a : b)[i / 2];
#endif
}
#endif

// Bit i is the top bit of lane i.
inline std::uint64_t top_bits(Bytes bytes) {
#if defined(__AVX512F__)
  return _mm512_movepi8_mask(bit_cast<__m512i>(bytes));
#elif defined(__AVX2__)
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(bit_cast<__m256i>(bytes)));
#else
  const Words gathered = (bit_cast<Words>(bytes) & 0x8080808080808080) * 0x0002040810204081 >> 56;
  return gathered[0] | gathered[1] << 8;
#endif
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
