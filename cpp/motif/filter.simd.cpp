// The site filter, with one window in each byte of a vector.
#include "core/buffer.hpp"
#include "core/bytes.hpp"
#include "motif/motif.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

int filter_windows(const SiteFilter& filter, const std::uint8_t* words, int count, int* passed) {
  constexpr int together = 4;
  const Bytes limit = splat<Bytes>(std::uint8_t{SiteFilter::limit});
  const Buffer<Bytes> tables(filter.steps);
  for (int step = 0; step < filter.steps; ++step) tables[step] = byte_table(filter.losses + 16 * step);

  int found = 0;
  for (int first = 0; first < count; first += together * vector_bytes) {
    Bytes losses[together] = {};
    for (int step = 0; step < filter.steps; ++step) {
      const std::uint8_t* const from = words + first + filter.offsets[step];
      for (int v = 0; v < together; ++v) {
        losses[v] = min(losses[v] + look_up(tables[step], load<Bytes>(from + v * vector_bytes)), limit);
      }
    }
    if (top_bits(min(min(losses[0], losses[1]), min(losses[2], losses[3])) - limit) == 0) continue;
    for (int v = 0; v < together; ++v) {
      for (std::uint64_t below = top_bits(losses[v] - limit); below != 0; below &= below - 1) {
        passed[found++] = first + v * vector_bytes + __builtin_ctzll(below);
      }
    }
  }
  return found;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
