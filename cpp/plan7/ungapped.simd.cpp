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

// The diagonals that start at nodes `first` to `first + Vectors * vector_bytes - 1`.
template <int Vectors>
Bytes band(const Ring& ring, int first, const std::uint8_t* codes, std::int64_t length, Pulse& pulse) {
  Bytes runs[Vectors], best[Vectors];
  for (int v = 0; v < Vectors; ++v) runs[v] = best[v] = splat<Bytes>(zero);
  const std::size_t stride = 2 * std::size_t(ring.size);
  for (std::int64_t lap = 0; lap < length; lap += ring.size, pulse(ring.size)) {
    const std::int64_t rows = min<std::int64_t>(ring.size, length - lap);
    for (std::int64_t r = 0; r < rows; ++r) {
      const std::int8_t* const scores = ring.scores + codes[lap + r] * stride + first + r;
      for (int v = 0; v < Vectors; ++v) {
        runs[v] = add_saturating(runs[v], load<Bytes>(scores + v * vector_bytes));
        best[v] = max(best[v], runs[v]);
      }
    }
  }
  for (int v = 1; v < Vectors; ++v) best[0] = max(best[0], best[v]);
  return best[0];
}

}  // namespace

int best_ungapped(const Ring& ring, const std::uint8_t* codes, std::int64_t length, Job& job) {
  constexpr decltype(&band<1>) bands[] = {band<1>, band<2>, band<3>, band<4>, band<5>, band<6>};
  Pulse pulse(job);
  Bytes best = splat<Bytes>(zero);
  for (int first = 0; first < ring.size; first += 6 * vector_bytes) {
    best = max(best, bands[min(6, (ring.size - first) / vector_bytes) - 1](ring, first, codes, length, pulse));
  }
  std::int8_t top = zero;
  for (int lane = 0; lane < vector_bytes; ++lane) top = max<std::int8_t>(top, best[lane]);
  return top - zero;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
