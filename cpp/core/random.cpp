#include "core/random.hpp"

#include <algorithm>
#include <numeric>

namespace hmmtail {

AliasTables::AliasTables(const double* weights, std::size_t rows, int symbols)
    : slots_(rows * symbols), symbols_(symbols) {
  std::vector<int> under(symbols + 1), over(symbols + 1);
  for (std::size_t row = 0; row < rows; ++row, weights += symbols) {
    Slot* slots = &slots_[row * symbols];
    const double total = std::accumulate(weights, weights + symbols, 0.0);
    int unders = 0, overs = 0;
    for (int s = 0; s < symbols; ++s) {
      slots[s] = {total > 0 ? weights[s] / total * symbols : 1, s, 0};
      const bool is_short = slots[s].cut < 1;
      under[unders] = over[overs] = s;  // without branches, which would be unpredictable
      unders += is_short, overs += !is_short;
    }
    // Fill each short slot from a long one. What rounding leaves over is its own alias.
    while (unders > 0 && overs > 0) {
      Slot& filled = slots[under[--unders]];
      filled.alias = under[unders] = over[overs - 1];
      filled.whole_cut = static_cast<std::uint32_t>(std::max(filled.cut, 0.0) * 0x1p32);
      const bool is_short = (slots[filled.alias].cut -= 1 - filled.cut) < 1;
      unders += is_short, overs -= is_short;
    }
  }
}

void AliasTables::fill(std::size_t row, Random& random, std::uint8_t* codes, std::int64_t count) const {
  const auto symbol = [slots = &slots_[row * symbols_], symbols = std::uint64_t(symbols_)](std::uint32_t bits) {
    const std::uint64_t position = bits * symbols;
    const int slot = static_cast<int>(position >> 32);
    const int keep = -static_cast<int>(static_cast<std::uint32_t>(position) < slots[slot].whole_cut);
    return static_cast<std::uint8_t>((slot & keep) | (slots[slot].alias & ~keep));
  };
  Random own = random;  // which the bytes that are written cannot alias
  for (std::int64_t i = 0; i < count; i += 2) {
    const std::uint64_t bits = own.bits();
    codes[i] = symbol(static_cast<std::uint32_t>(bits));
    if (i + 1 < count) codes[i + 1] = symbol(static_cast<std::uint32_t>(bits >> 32));
  }
  random = own;
}

}  // namespace hmmtail
