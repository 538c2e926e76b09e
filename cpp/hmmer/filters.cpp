#include "hmmer/filters.hpp"

#include <algorithm>

#include "core/groups.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// HMMER's units, and the scores that stand for 0 nats. Overflow depends on them.
constexpr float bytes_a_nat = 3 / ln2, words_a_nat = 500 / ln2;
constexpr int byte_base = 190, word_base = 12000, no_word = -32768;
constexpr int byte_exit = 3, word_exit = 500;  // E goes to J or to C, which costs a bit
constexpr double loops = 3;                    // nats
constexpr double least_p = 5e-324;             // a p-value of 0 is one that underflows

int rounded(float units, float least, float most) {
  const double value = std::clamp(units, least, most);
  return int(value + std::copysign(0.5, value));
}

int rounded_up(double units) { return int(std::ceil(std::clamp(units, -1e6, 1e6))); }
int word_of(float nats) { return rounded(words_a_nat * nats, no_word, 32767); }
int byte_cost(float probability) { return rounded(-bytes_a_nat * std::log(probability), 0, 255); }
float leaving(std::int64_t length) { return 3.0f / (length + 3); }  // the probability, for N, J or C

template <class Cell>
int highest(const Cell* cells, int count) {
  Cell top = cells[0];
  for (int i = 0; i < count; ++i) top = cells[i] > top ? cells[i] : top;
  return top;
}

}  // namespace

// The means over 461 Pfam profiles, whose MSV locations lay about 0.3 bit from this line.
std::array<float, 6> filter_statistics(const ProfileRecord& record) {
  const float size = std::log2(float(record.nodes)), slope = 0.711f;
  return record.statistics[5] > 0 ? record.statistics
                                  : std::array<float, 6>{-2.75f - size, slope, -3.5f - size, slope, -4.5f, slope};
}

struct HmmerFilters::Words {
  Words(const Plan7& profile, int lanes)
      : lanes(lanes),
        stripes((profile.nodes + lanes - 1) / lanes),
        emissions(std::size_t(profile.symbols) * stripes * lanes, no_word),
        moves(std::size_t(GappedRows::moves_a_node) * stripes * lanes, no_word) {
    using Rows = GappedRows;
    for (int k = 0; k < profile.nodes; ++k) {
      for (int code = 0; code < profile.symbols; ++code) {
        emissions[code * stripes * lanes + place(k)] = word_of(profile.emissions[k * profile.symbols + code]);
      }
      const double* const t = profile.transitions + k * Move::count;
      move(k, Rows::entry) = word_of(t[Move::entry]), move(k, Rows::mi) = word_of(t[Move::mi]);
      move(k, Rows::md) = word_of(t[Move::md]), move(k, Rows::dd) = std::min(word_of(t[Move::dd]), 0);
      move(k, Rows::ii) = std::min(word_of(t[Move::ii]), -1);
      if (k == 0) continue;
      const double* const before = t - Move::count;
      move(k, Rows::mm) = word_of(before[Move::mm]), move(k, Rows::im) = word_of(before[Move::im]);
      move(k, Rows::dm) = word_of(before[Move::dm]);
    }
    // A deletion ends at the next node, or goes on. Those of the last node and beyond lead nowhere.
    for (int k = stripes * lanes - 1, idle = 32767; k >= 0; --k) {
      if (k + 1 < profile.nodes) {
        idle = std::min({move(k + 1, Rows::entry) - move(k + 1, Rows::dm), idle - move(k, Rows::dd), 32767});
      }
      move(k, Rows::idle) = std::max(idle, no_word);
    }
  }

  std::int16_t& move(int node, int which) {
    return moves[(node % stripes * GappedRows::moves_a_node + which) * lanes + node / stripes];
  }
  int place(int node) const { return node % stripes * lanes + node / stripes; }

  const int lanes, stripes;
  Buffer<std::int16_t> emissions, moves;
};

HmmerFilters::HmmerFilters(const ProfileRecord& record, const Plan7& local, const Residues& residues,
                           const FilterLevels& levels, Isa isa)
    : statistics_(filter_statistics(record)),
      profile_(local),
      levels_(levels),
      isa_(isa),
      width_(vector_bytes_of(isa)),
      stripes_(std::max((record.nodes + width_ - 1) / width_, UngappedRows::fewest_stripes)),
      row_(stripes_ * width_),
      bytes_(std::size_t(local.symbols) * row_, -128) {
  for (int k = 0; k < local.nodes; ++k) {
    std::int8_t* const own = &bytes_[place(k)];
    for (int code = 0; code < local.symbols; ++code) {
      const int score = rounded(bytes_a_nat * float(local.emissions[k * local.symbols + code]), -128, 127);
      own[code * row_] = score, highest_byte_ = std::max(highest_byte_, score);
    }
  }
  for (int code = 0; code < residues.codes(); ++code) {
    double biased = 0, usual = 0;
    for (std::size_t a = 0; a < residues.frequencies.size(); ++a) {
      const double member = residues.members_of(code)[a];
      if (!record.composition.empty()) biased += member * record.composition[a];  // HMMER takes a missing one as zeros
      usual += member * residues.frequencies[a];
    }
    biased_odds_[code] = usual > 0 ? biased / usual : 1;
  }
}

HmmerFilters::~HmmerFilters() = default;

double HmmerFilters::gumbel_bar(int statistic, double p) const {
  const double location = statistics_[statistic], slope = statistics_[statistic + 1];
  return p < 1 ? (location - std::log(-std::log1p(-std::max(p, least_p))) / slope) * ln2 : impossible;
}

double HmmerFilters::forward_bar() const {
  const double location = statistics_[4], slope = statistics_[5], p = levels_.forward;
  return p < 1 ? (location - std::log(std::max(p, least_p)) / slope) * ln2 : impossible;
}

// The cost from N or J to a match state, all of which are entered alike.
int HmmerFilters::entering_bytes(std::int64_t length) const {
  return byte_cost(leaving(length)) + byte_cost(2.0f / (float(profile_.nodes) * (profile_.nodes + 1)));
}

// N keeps the base score, so B changes only when J passes that.
double HmmerFilters::msv(const std::uint8_t* codes, std::int64_t length, double least) const {
  const int leave = byte_cost(leaving(length)), enter = entering_bytes(length), overflow = 255 - highest_byte_;
  const int wanted = rounded_up((least + loops) * bytes_a_nat) + byte_base + leave;
  const Buffer<std::int8_t> cells(row_, -128);
  const auto advance = HMMTAIL_DISPATCH(isa_, advance_ungapped);
  int j = std::clamp(wanted - 1, 0, byte_base), begin = std::max(byte_base - enter, 0);
  for (std::int64_t i = 0;; ++i) {
    i = advance({stripes_, bytes_.data()}, codes, i, length, std::min(j + 1 + byte_exit, overflow) - begin,
                cells.data());
    if (i == length) return j < wanted ? impossible : (j - leave - byte_base) / bytes_a_nat - loops;
    const int e = highest(cells.data(), row_) + 128 + begin;
    if (e >= overflow) return HUGE_VAL;
    j = std::max(j, e - byte_exit);
    if (const int rise = j - enter - begin; rise > 0) {
      std::transform(cells.data(), cells.data() + row_, cells.data(), [=](int m) { return std::max(m - rise, -128); });
      begin += rise;
    }
  }
}

// The background's state is left as often as the null model ends, and the other after an eighth of the nodes.
double HmmerFilters::bias(const std::uint8_t* codes, std::int64_t length) const {
  if (!levels_.bias || length == 0) return 0;
  const double stay = float(length) / float(length + 1), back = 1 / (profile_.nodes / 8.0 + 1);
  double usual = 0.999, biased = 0.001 * biased_odds_[codes[0]], scale = 0;
  for (std::int64_t i = 1; i < length; ++i) {
    const double odds = biased_odds_[codes[i]], next = usual * stay + biased * back;
    biased = usual * ((1 - stay) * odds) + biased * ((1 - back) * odds), usual = next;
    if (biased > 1e100) scale += std::log(biased), usual /= biased, biased = 1;
  }
  return scale + std::log(usual + biased);
}

std::vector<Seed> HmmerFilters::ungapped_seeds(const std::uint8_t* codes, std::int64_t length,
                                               std::int64_t scored_length, double least) const {
  constexpr int patience = 5;  // residues without a new best score, after which a hit has ended
  const int nodes = profile_.nodes, their_stripes = std::max((nodes + 15) / 16, 2);
  const int trigger = rounded_up((least + loops) * bytes_a_nat) + byte_exit + byte_cost(leaving(scored_length)) +
                      entering_bytes(scored_length);
  const Buffer<std::int8_t> cells(row_, -128);
  const auto advance = HMMTAIL_DISPATCH(isa_, advance_ungapped);
  std::vector<Seed> seeds;
  for (std::int64_t i = 0;
       (i = advance({stripes_, bytes_.data()}, codes, i, length, trigger, cells.data())) < length;) {
    // Of equal cells, HMMER takes the first in its own layout.
    const int top = highest(cells.data(), row_);
    int last = -1;
    for (auto* at = cells.data(); (at = std::find(at, cells.data() + row_, top)) != cells.data() + row_; ++at) {
      const int cell = at - cells.data(), k = cell % width_ * stripes_ + cell / width_;
      const auto rank = [&](int node) { return std::pair(node % their_stripes, node); };
      if (k < nodes && (last < 0 || rank(k) < rank(last))) last = k;
    }
    std::fill_n(cells.data(), row_, -128);
    int before = 0, after = 0;
    for (int rest = top + 128; rest > 0 && before <= std::min<std::int64_t>(last, i); ++before) {
      rest -= byte_score(last - before, codes[i - before]);
    }
    for (int n = 1, gain = 0; n <= after + patience && last + n + 1 < nodes && i + n < length; ++n) {
      if ((gain += byte_score(last + n, codes[i + n])) >= 0) after = n, gain = 0;
    }
    if (before > 0) seeds.push_back({i + 1 - before, before + after, last + after + 1});
    i += after + 1;
  }
  return seeds;
}

std::vector<Seed> HmmerFilters::gapped_seeds(const std::uint8_t* codes, std::int64_t length, std::int64_t scored_length,
                                             double least, std::size_t most) const {
  const Words& words = words_.get(profile_, width_ / 2);
  const GappedRows rows{words.stripes, words.emissions.data(), words.moves.data()};
  const int leave = word_of(std::log(leaving(scored_length))), row = words.stripes * words.lanes;
  const int wanted = std::clamp(rounded_up((least + loops) * words_a_nat) + word_exit - leave + word_base, 0, 32767);
  const Buffer<std::int16_t> cells(3 * row, no_word);
  const auto advance = HMMTAIL_DISPATCH(isa_, advance_gapped);
  std::vector<Seed> seeds;
  int j = word_base;
  for (std::int64_t i = 0; seeds.size() < most; ++i) {
    i = advance(rows, codes, i, length, std::min(wanted, j + word_exit + 1), j + leave, cells.data());
    if (i == length) break;
    if (const int e = highest(cells.data(), row); e < wanted) {
      j = e - word_exit;
    } else {
      for (auto* at = cells.data(); (at = std::find(at, cells.data() + row, e)) != cells.data() + row; ++at) {
        const int cell = at - cells.data();
        seeds.push_back({i, 1, cell % words.lanes * words.stripes + cell / words.lanes + 1});
      }
      std::fill_n(cells.data(), 3 * row, no_word);
    }
  }
  return seeds;
}

// A target whose MSV score has a p-value that the Viterbi filter would pass is spared that one.
HmmerFilters::Verdict HmmerFilters::judge(const std::uint8_t* codes, std::int64_t length) const {
  if (length == 0) return {0, 0};
  const double null = null_length_score(length), bar = msv_bar();
  const double ungapped = (levels_.msv >= 1 && levels_.viterbi >= 1 ? HUGE_VAL : msv(codes, length, null + bar)) - null;
  if (ungapped < bar) return {0, 0};
  const double biased = bias(codes, length);
  if (ungapped - biased < bar) return {1, 0};
  if (ungapped - biased < gumbel_bar(0, levels_.viterbi) &&
      gapped_seeds(codes, length, length, null + biased + viterbi_bar(), 1).empty()) {
    return {2, 0};
  }
  return {3, (forward_bar() + biased) / ln2};
}

}  // namespace hmmtail
