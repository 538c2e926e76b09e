#include "plan7/ungapped.hpp"

#include "core/simd.hpp"

#if defined(__ARM_NEON)
#include <arm_neon.h>
#endif

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Bytes = std::int8_t __attribute__((vector_size(vector_bytes)));
constexpr std::int8_t zero = -128;  // so that saturation takes the max with 0

Bytes add_saturating(Bytes a, Bytes b) {
#if defined(__AVX512F__)
  return bit_cast<Bytes>(_mm512_adds_epi8(bit_cast<__m512i>(a), bit_cast<__m512i>(b)));
#elif defined(__AVX2__)
  return bit_cast<Bytes>(_mm256_adds_epi8(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
#elif defined(__SSE2__)
  return bit_cast<Bytes>(_mm_adds_epi8(bit_cast<__m128i>(a), bit_cast<__m128i>(b)));
#elif defined(__ARM_NEON)
  return bit_cast<Bytes>(vqaddq_s8(bit_cast<int8x16_t>(a), bit_cast<int8x16_t>(b)));
#else
  return from_lanes<Bytes>([&](int lane) { return std::int8_t(max(-128, min(127, a[lane] + b[lane]))); });
#endif
}

// Moved up by one lane, with `zero` entering.
Bytes next_lane(Bytes runs) {
  const Bytes fill = splat<Bytes>(zero);
#if defined(__AVX512F__)
  const __m512i x = bit_cast<__m512i>(runs);
  return bit_cast<Bytes>(_mm512_alignr_epi8(x, _mm512_maskz_alignr_epi64(0xff, x, bit_cast<__m512i>(fill), 6), 15));
#elif defined(__AVX2__)
  const __m256i x = bit_cast<__m256i>(runs);
  return bit_cast<Bytes>(_mm256_alignr_epi8(x, _mm256_permute2x128_si256(x, bit_cast<__m256i>(fill), 2), 15));
#elif defined(__SSE2__)
  return bit_cast<Bytes>(_mm_slli_si128(bit_cast<__m128i>(runs), 1) | _mm_srli_si128(bit_cast<__m128i>(fill), 15));
#else
  return shift_up<1>(runs, fill);
#endif
}

double best_nats(Bytes best) {
  using Part = std::int8_t __attribute__((vector_size(16)));
  Part parts[vector_bytes / 16];
  std::memcpy(parts, &best, sizeof best);
  for (const Part part : parts) parts[0] = max(parts[0], part);
  std::int8_t top = zero;
  for (int lane = 0; lane < 16; ++lane) top = max<std::int8_t>(top, parts[0][lane]);
  return (top - zero) / Ungapped::units_a_nat;
}

// Moves `runs` on by one row, and gives the best of them.
__attribute__((always_inline)) inline Bytes advance(Bytes* runs, const Bytes* scores, int stripes) {
  const Bytes first = add_saturating(next_lane(runs[stripes - 1]), scores[0]);
  Bytes best = first;
#pragma GCC unroll 16
  for (int q = stripes - 1; q > 0; --q) best = max(best, runs[q] = add_saturating(runs[q - 1], scores[q]));
  runs[0] = first;
  return best;
}

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int registers = 32;
#else
constexpr int registers = 16;
#endif

// As many sequences at once as the registers hold, since each waits for its own last row.
template <int Stripes>
void in_registers(const Ungapped& profile, Group<std::uint8_t>& group, InterruptCheck& check_interrupt) {
  constexpr int room = (registers - 4) / (Stripes + 1), slots = room >= 4 ? 4 : room >= 2 ? 2 : 1;
  const auto* const table = reinterpret_cast<const Bytes*>(profile.scores);
  for (int first = 0; first < group.count; first += slots) {
    Bytes runs[slots][Stripes], best[slots];
    for (int s = 0; s < slots; ++s) {
      best[s] = splat<Bytes>(zero);
      for (int q = 0; q < Stripes; ++q) runs[s][q] = best[s];
    }
    std::int64_t row = 0;
    for (int running = min(slots, group.count - first); running > 0;) {
      const std::uint8_t* codes[slots];
      for (int s = 0; s < slots; ++s) codes[s] = group.codes[first + (s < running ? s : 0)];
      const std::int64_t length = group.lengths[first + running - 1], end = min(row + 65536, length);
      check_interrupt((end - row) * Stripes);
      for (; row < end; ++row) {
#pragma GCC unroll 4
        for (int s = 0; s < slots; ++s)
          best[s] = max(best[s], advance(runs[s], table + codes[s][row] * Stripes, Stripes));
      }
      if (row < length) continue;
      --running;
      for (int s = 0; s < slots; ++s) {
        if (s == running) group.results[first + s] = best_nats(best[s]);
      }
    }
  }
}

void in_memory(const Ungapped& profile, Group<std::uint8_t>& group, InterruptCheck& check_interrupt) {
  const int stripes = profile.stripes;
  const auto* const table = reinterpret_cast<const Bytes*>(profile.scores);
  for (int s = 0; s < group.count; ++s) {
    const Buffer<Bytes> runs(stripes, splat<Bytes>(zero));
    const std::uint8_t* const codes = group.codes[s];
    Bytes best = splat<Bytes>(zero);
    for (std::int64_t row = 0, length = group.lengths[s]; row < length; ++row, check_interrupt(stripes)) {
      best = max(best, advance(runs.data(), table + codes[row] * stripes, stripes));
    }
    group.results[s] = best_nats(best);
  }
}

template <int Stripes = 1>
void dispatch(const Ungapped& profile, Group<std::uint8_t>& group, InterruptCheck& check_interrupt) {
  if constexpr (Stripes > 16) {
    in_memory(profile, group, check_interrupt);
  } else {
    profile.stripes == Stripes ? in_registers<Stripes>(profile, group, check_interrupt)
                               : dispatch<Stripes + 1>(profile, group, check_interrupt);
  }
}

}  // namespace

void best_ungapped(const Ungapped& profile, Group<std::uint8_t>& group, Job& job) {
  InterruptCheck check_interrupt(job);
  dispatch(profile, group, check_interrupt);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
