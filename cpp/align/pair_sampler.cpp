#include "align/pair_sampler.hpp"

#include <algorithm>

#include "core/job.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// Says of each of `remaining` things in turn whether it is in a uniform random subset of `wanted`.
struct Subset {
  std::int64_t wanted, remaining;

  bool next(Random& random) {
    const bool chosen = wanted > 0 && (wanted == remaining || random.uniform() * remaining < wanted);
    wanted -= chosen, --remaining;
    return chosen;
  }
};

}  // namespace

Discrete::Discrete(const std::vector<double>& log_weights) {
  const double top = *std::max_element(log_weights.begin(), log_weights.end());
  const auto matters = [&](double weight) { return weight - top > -60; };
  const auto first = std::find_if(log_weights.begin(), log_weights.end(), matters);
  const auto end = std::find_if(log_weights.rbegin(), log_weights.rend(), matters).base();
  first_ = first - log_weights.begin();
  double total = 0;
  for (auto weight = first; weight != end; ++weight) cumulative_.push_back(total += std::exp(*weight - top));
  log_total_ = top + std::log(total);
}

std::int64_t Discrete::draw(Random& random) const {
  const double position = random.uniform() * cumulative_.back();
  return first_ + (std::upper_bound(cumulative_.begin(), cumulative_.end() - 1, position) - cumulative_.begin());
}

PairSampler::PairSampler(double pair, double open, double extend, std::array<std::int64_t, 2> lengths, Job& job)
    : extend_(extend), lengths_(lengths), log_factorial_(std::max(lengths[0], lengths[1]) + 1) {
  long double sum = 0;
  for (std::size_t n = 1; n < log_factorial_.size(); ++n) log_factorial_[n] = double(sum += std::log(double(n)));

  using S = WideSum<double>;
  const S::Value opening = S::lift(open), extending = S::lift(extend);
  const std::int64_t most = std::min(lengths[0], lengths[1]);
  std::vector<double> by_pairs(most + 1), by_gaps;
  InterruptCheck check_interrupt(job);
  for (int side = 0; side < 2; ++side) {
    gaps_[side].resize(most + 1);
    std::vector<S::Value> v(most, S::zero());
    for (std::int64_t r = 0, k = lengths[side]; k > 0; ++r, --k) {
      const std::int64_t last = std::min({r, k - 1, most - 1});
      for (std::int64_t g = last; g > 0; --g) {
        v[g] = S::tidy(S::plus(S::times(v[g], extending), S::times(v[g - 1], opening)));
      }
      v[0] = S::tidy({double(r + 1), 0});
      check_interrupt(last + 1);
      if (k > most) continue;
      by_gaps.resize(last + 1);
      for (std::int64_t g = 0; g <= last; ++g) {
        by_gaps[g] = log_factorial_[k - 1] - log_factorial_[g] - log_factorial_[k - 1 - g] + S::read(v[g]);
      }
      gaps_[side][k] = Discrete(by_gaps);
      by_pairs[k] += gaps_[side][k].log_total() + k * pair / 2;
    }
  }
  pairs_ = Discrete(by_pairs);
}

std::vector<std::int64_t> PairSampler::lay_out(int side, std::int64_t pairs, Random& random) const {
  if (pairs == 0) return {};
  // Each gap has one residue. Of those to spare, e lengthen gaps in choose(e + g - 1, e) ways, and the rest flank.
  const std::int64_t gaps = gaps_[side][pairs].draw(random), spare = lengths_[side] - pairs - gaps;
  std::vector<double> by_extra(gaps > 0 ? spare + 1 : 1);
  for (std::int64_t e = 0; gaps > 0 && e <= spare; ++e) {
    by_extra[e] = log_factorial_[e + gaps - 1] - log_factorial_[e] + e * extend_ + std::log(double(spare - e + 1));
  }
  const std::int64_t extra = Discrete(by_extra).draw(random);

  Subset gapped{gaps, pairs - 1}, lengthened{extra, extra + gaps - 1};
  std::vector<std::int64_t> places{std::int64_t(random.uniform() * (spare - extra + 1))};
  while (std::int64_t(places.size()) < pairs) {
    std::int64_t step = 1;
    if (gapped.next(random)) {
      for (++step; lengthened.next(random);) ++step;
    }
    places.push_back(places.back() + step);
  }
  return places;
}

void PairSampler::draw(const double* joint, const double* single, int symbols, std::size_t count, std::uint64_t seed,
                       Job& job, std::uint8_t* codes) const {
  const AliasTables paired(joint, 1, symbols * symbols), unpaired(single, 1, symbols);
  job.for_each(count, [&](std::size_t i) {
    Random random(seed, i);
    std::uint8_t* const both = codes + i * length();
    for (std::int64_t place = 0; place < length(); ++place) both[place] = unpaired.draw(0, random);
    const std::int64_t pairs = pairs_.draw(random);
    const auto first = lay_out(0, pairs, random), second = lay_out(1, pairs, random);
    for (std::int64_t k = 0; k < pairs; ++k) {
      const int pair = paired.draw(0, random);
      both[first[k]] = pair / symbols, both[lengths_[0] + second[k]] = pair % symbols;
    }
  });
}

}  // namespace hmmtail
