#include "motif/tail.hpp"

#include <algorithm>

#include "core/semiring.hpp"

namespace hmmtail {
namespace {

using S = WideSum<double>;

struct Prefixes {
  S::Value probability = S::zero();
  double least = -impossible, greatest = impossible;

  bool empty() const { return least > greatest; }
  void add(const Prefixes& other, S::Value chance, double loss) {
    probability = S::plus(probability, S::times(other.probability, chance));
    least = min(least, other.least + loss), greatest = max(greatest, other.greatest + loss);
  }
};

}  // namespace

std::vector<WordPool> pool_words(const Matrix& losses, const Chain& chain, double step, std::int64_t pools, Job& job) {
  std::vector<Prefixes> before(chain.contexts * pools), after(before.size());
  before[0] = {S::one(), 0, 0};
  std::vector<std::int64_t> filled;
  InterruptCheck check_interrupt(job);
  for (int column = 0; column < losses.width; ++column, before.swap(after)) {
    for (int context = 0; context < chain.contexts; ++context, check_interrupt(pools)) {
      Prefixes* const from = &before[context * pools];
      filled.clear();
      for (std::int64_t pool = 0; pool < pools; ++pool) {
        if (!from[pool].empty()) filled.push_back(pool), from[pool].probability = S::tidy(from[pool].probability);
      }
      for (int symbol = 0; symbol < chain.symbols; ++symbol) {
        const std::size_t move = std::size_t(context) * chain.symbols + symbol;
        const double loss = losses.scores[column * losses.symbols + symbol];
        if (chain.probabilities[move] == 0 || !(loss / step < pools)) continue;
        const S::Value chance = S::lift(std::log(chain.probabilities[move]));
        const auto shift = std::int64_t(loss / step);
        Prefixes* const to = &after[(column + 1 < losses.width ? chain.next[move] : 0) * pools + shift];
        for (std::size_t i = 0; i < filled.size() && filled[i] + shift < pools; ++i) {
          to[filled[i]].add(from[filled[i]], chance, loss);
        }
      }
      for (const std::int64_t pool : filled) from[pool] = {};
    }
  }
  std::vector<WordPool> result;
  for (std::int64_t pool = 0; pool < pools; ++pool) {
    const Prefixes& words = before[pool];
    if (!words.empty()) result.push_back({S::read(words.probability), words.least, words.greatest});
  }
  return result;
}

}  // namespace hmmtail
