#include "frameshift/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace hmmtail {
namespace {

// The weights of what can follow a state.
enum Next { to_match, to_insert, to_deletion, to_end, ways };
constexpr int codons = 64, two_bases = 64, four_bases = 65, emissions = 66;

}  // namespace

double draw_codon_hits(const CodonOdds<double>& odds, const RandomDna& noise, int step, std::size_t count,
                       std::int64_t length, std::uint64_t seed, Job& job, std::uint8_t* bases) {
  // Backward sums over the paths of any length. State s of node k is row 3 k + s of `onward`.
  const int nodes = odds.nodes;
  std::vector<double> emitted(nodes * emissions), onward(3 * nodes * ways), entries(nodes);
  double next_match = 0, next_deletion = 0;
  for (int k = nodes - 1; k >= 0; --k) {
    double* const own = &emitted[k * emissions];
    for (int c = 0; c < codons; ++c) {
      const double* const f = noise.frequencies;
      own[c] = f[c >> 4] * f[c >> 2 & 3] * f[c & 3] * odds.emissions[k * odds.row + noise.code[c]];
    }
    own[two_bases] = own[four_bases] = odds.shift;
    const auto set = [&](int state, std::array<double, ways> weights) {
      const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (sum == 0) weights[to_end] = 1;  // no path comes here
      std::copy(weights.begin(), weights.end(), &onward[(3 * k + state) * ways]);
      return sum;
    };
    const double* const t = odds.transitions + k * Move::count;
    const double leaving = t[Move::im] * next_match, insert = leaving > 0 ? leaving / (1 - t[Move::ii]) : 0;
    set(to_insert, {leaving, t[Move::ii] * insert, 0, 0});
    const double match =
        set(to_match, {t[Move::mm] * next_match, t[Move::mi] * insert, t[Move::md] * next_deletion, 1});
    next_deletion = set(to_deletion, {t[Move::dm] * next_match, 0, t[Move::dd] * next_deletion, 1});
    next_match = match * std::accumulate(own, own + emissions, 0.0);
    entries[k] = t[Move::entry] * next_match;
  }
  const AliasTables base(noise.frequencies, 1, 4), entry(entries.data(), 1, nodes);
  const AliasTables emission(emitted.data(), nodes, emissions), next(onward.data(), 3 * nodes, ways);

  const std::int64_t places = (length + step - 1) / step;
  const auto plant = [&](Random& random, std::uint8_t* row) {
    std::int64_t i = step * std::int64_t(random.uniform() * places);
    for (int k = entry.draw(0, random), state = to_match; state != to_end;) {
      const int drawn = state == to_match ? emission.draw(k, random) : 0;
      i += state == to_deletion ? 0 : drawn == two_bases ? 2 : drawn == four_bases ? 4 : 3;
      if (i > length) return false;
      if (state == to_match && drawn < codons)
        row[i - 3] = drawn >> 4, row[i - 2] = drawn >> 2 & 3, row[i - 1] = drawn & 3;
      state = next.draw(3 * k + state, random), k += state != to_insert;
    }
    return true;
  };
  std::size_t attempts = 0;
  InterruptCheck check_interrupt(job);
  for (std::size_t draw = 0; draw < count; ++draw) {
    Random random(seed, draw);
    do {
      base.fill(0, random, bases + draw * length, length), ++attempts, check_interrupt(length);
    } while (!plant(random, bases + draw * length));
  }
  return std::log(std::accumulate(entries.begin(), entries.end(), 0.0) * places * count / attempts);
}

double gene_odds(const double* ratios, int length, double shift, double end) {
  std::vector<double> reached(length + 4);
  reached[0] = 1;
  double ended = 0;
  for (int i = 0; i < length; ++i) {
    const double going = reached[i] * (1 - end);
    ended += reached[i] * end;
    reached[i + 2] += going * shift, reached[i + 4] += going * shift;
    reached[i + 3] += going * (1 - 2 * shift) * ratios[i];
  }
  return std::accumulate(reached.begin() + length, reached.end(), ended);
}

void mask_genes(const std::uint8_t* codes, std::int64_t length, const double* ratios, double end, double most,
                double bar, std::uint8_t mask, std::uint8_t* masked) {
  const auto beyond = [&](double odds, std::uint8_t code) {
    return std::min(end + (1 - end) * ratios[code] * odds, most);
  };
  std::vector<double> left(length + 1, 1);
  for (std::int64_t i = 0; i < length; ++i) left[i + 1] = beyond(left[i], codes[i]);
  double right = 1;
  for (std::int64_t i = length - 1; i >= 0; right = beyond(right, codes[i--])) {
    masked[i] = left[i] * right >= bar ? mask : codes[i];
  }
}

}  // namespace hmmtail
