#include "core/random.hpp"

#include <numeric>

namespace hmmtail {

AliasTables::AliasTables(const double* weights, std::size_t rows, int symbols)
    : slots_(rows * symbols), symbols_(symbols) {
  std::vector<int> under, over;
  for (std::size_t row = 0; row < rows; ++row, weights += symbols) {
    Slot* slots = &slots_[row * symbols];
    const double total = std::accumulate(weights, weights + symbols, 0.0);
    under.clear(), over.clear();
    for (int s = 0; s < symbols; ++s) {
      slots[s] = {total > 0 ? weights[s] / total * symbols : 1, s};
      (slots[s].cut < 1 ? under : over).push_back(s);
    }
    // Fill each short slot from a long one. What rounding leaves over is its own alias.
    while (!under.empty() && !over.empty()) {
      Slot& filled = slots[under.back()];
      under.pop_back();
      filled.alias = over.back();
      if ((slots[filled.alias].cut -= 1 - filled.cut) < 1) {
        over.pop_back();
        under.push_back(filled.alias);
      }
    }
  }
}

}  // namespace hmmtail
