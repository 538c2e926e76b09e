#include "proposals/sampler.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "core/job.hpp"
#include "core/random.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {

// Each match state's emissions under the background: their mean (Eq 12), and the chance of each symbol (Eq 13).
struct HitSampler::Emissions {
  Emissions(const Plan7& profile, const double* frequencies) : log_means(profile.nodes) {
    const std::size_t symbols = profile.symbols;
    std::vector<double> joint(profile.nodes * symbols);
    for (int k = 0; k < profile.nodes; ++k) {
      const double* const scores = profile.emissions + k * symbols;
      double top = impossible, total = 0;
      for (std::size_t s = 0; s < symbols; ++s) top = frequencies[s] > 0 ? std::max(top, scores[s]) : top;
      for (std::size_t s = 0; s < symbols && top > impossible; ++s) {
        total += joint[k * symbols + s] = frequencies[s] > 0 ? frequencies[s] * std::exp(scores[s] - top) : 0;
      }
      log_means[k] = top + std::log(total);
    }
    joint.insert(joint.end(), frequencies, frequencies + symbols);
    tables = std::make_unique<AliasTables>(joint.data(), profile.nodes + 1, profile.symbols);
  }

  std::vector<double> log_means;
  std::unique_ptr<AliasTables> tables;  // a row for each node, and then the background
};

namespace {

// Once hits have outgrown the model and weigh this much less than the likeliest length, in nats, longer ones are left
// out.
constexpr double negligible = 14;

constexpr double least_share = 0x1p-800;  // WideSum gives zero a share just below this
constexpr double golden_ratio = 0.618033988749895;

using Emissions = HitSampler::Emissions;

// Over SumProduct under a RangeWatch, or over WideSum.
template <class S>
class Sampler {
  using Value = typename S::Value;
  struct Node {
    Value emission, t[Move::count];
  };
  struct Cell {
    Cell() {}  // which leaves a new row as it is
    Cell(Value m, Value i, Value d) : m(m), i(i), d(d) {}
    Value m, i, d;
  };

 public:
  Sampler(const Plan7& profile, const Emissions& emissions)
      : profile_(profile), emissions_(emissions), nodes_(profile.nodes) {
    for (int k = 0; k < profile.nodes; ++k) {
      nodes_[k].emission = S::lift(emissions.log_means[k]);
      for (int move = 0; move < Move::count; ++move) {
        nodes_[k].t[move] = S::lift(profile.transitions[std::size_t(k) * Move::count + move]);
      }
    }
  }

  // Tabulates hits of up to `rows` residues. False as soon as lost(work) says so.
  template <class Lost>
  bool fill(std::int64_t rows, Job& job, Lost lost) {
    InterruptCheck check_interrupt(job);
    double best = impossible;
    hits_ = {S::zero()}, log_hits_ = {impossible};
    cells_.reserve(std::min<std::int64_t>(rows, profile_.nodes * 3 / 2 + 64) * profile_.nodes);  // nearly always enough
    for (std::int64_t n = 1; n <= rows; ++n, check_interrupt(profile_.nodes)) {
      hits_.push_back(add_row()), log_hits_.push_back(S::read(hits_[n]));
      if (n % 16 == 0 && lost(cells_.data())) return false;
      best = std::max(best, log_hits_[n]);
      if (n > profile_.nodes && log_hits_[n] < best - negligible) break;
    }
    return !lost(cells_.data());
  }

  // Sums over the places of hits in a sequence of this length, as `draw` needs. False as for `fill`.
  template <class Lost>
  bool place(std::int64_t length, double short_hit, Job& job, Lost lost) {
    InterruptCheck check_interrupt(job);
    const Flanks flanks = flanks_of(profile_.wiring, length_ = length);
    loop_ = S::lift(flanks.loop), leave_ = S::lift(flanks.leave);
    to_c_ = S::lift(flanks.to_c), to_j_ = S::lift(flanks.to_j);
    log_factors_ = favours(short_hit), favoured_ = hits_;
    for (std::int64_t n = 1; n <= longest(); ++n) favoured_[n] = S::tidy(S::times(hits_[n], S::lift(log_factors_[n])));

    e_.assign(length_ + 1, S::zero()), x_ = e_, c_ = e_;
    x_[0] = S::one();
    for (std::int64_t i = 0; i < length_; ++i, check_interrupt(longest())) {
      const Value b = S::times(x_[i], leave_);
      for (std::int64_t n = 1, last = std::min(longest(), length_ - i); n <= last; ++n) {
        e_[i + n] = S::plus(e_[i + n], S::times(b, favoured_[n]));
      }
      x_[i + 1] = S::tidy(S::plus(S::times(x_[i], loop_), S::times(e_[i + 1], to_j_)));
      c_[i + 1] = S::tidy(S::plus(S::times(c_[i], loop_), S::times(e_[i + 1], to_c_)));
      if (i % 16 == 0 && lost(c_.data())) return false;
    }
    total_ = S::times(c_[length_], leave_);
    if (lost(this)) return false;
    c_stays_ = stays(c_, to_c_), x_stays_ = stays(x_, to_j_);
    return true;
  }

  double log_z() const { return S::read(total_); }

  // Backtraces one path, and returns its log F. `stratum`, in [0, 1), chooses the length of its last hit.
  double draw(double stratum, Random& random, std::uint8_t* codes) const {
    double log_f = 0;
    std::int64_t i = flank(c_stays_, length_, random, codes);
    for (; i > 0; stratum = random.uniform()) {
      const auto ending_here = [&](std::int64_t n) { return S::times(S::times(x_[i - n], leave_), favoured_[n]); };
      const std::int64_t n = pick(1, std::min(longest(), i), e_[i], stratum, ending_here);
      const auto exit = [&](std::int64_t way) { return exit_of(n, way); };
      hit(n, pick(2 * first_exit(), 2 * profile_.nodes - 1, hits_[n], random.uniform(), exit), random, codes + i - n);
      log_f += log_factors_[n];
      i = flank(x_stays_, i - n, random, codes);
    }
    return log_f;
  }

  // Both the lengths and, for each length, the last nodes are spread evenly over their distributions.
  BareHits draw_bare(std::size_t count, double short_hit, int padding, std::uint64_t seed) const {
    std::vector<double> shares = favours(short_hit);
    for (std::int64_t n = 0; n <= longest(); ++n) shares[n] = std::exp(shares[n] + log_hits_[n]);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    BareHits hits;
    if (!(total > 0 && total < INFINITY)) return hits;
    Random random(seed, 0);
    double due = random.uniform(), phase = random.uniform();
    for (std::int64_t n = longest(); n > 0; --n) {  // longest first, as the kernels take them
      const double expected = count * shares[n] / total;
      const int drawn = int(due += expected);
      due -= drawn, phase += golden_ratio, phase -= int(phase);
      const double weight = std::exp(log_hits_[n]) / expected;
      std::int64_t next = 2 * first_exit(), way = next;
      double passed = 0;
      for (int i = 0; i < drawn; ++i) {
        for (; passed <= (i + phase) / drawn && next < 2 * profile_.nodes; ++next) {
          const double share = S::share(exit_of(n, next), hits_[n]);
          if (share > least_share) way = next, passed += share;
        }
        hits.starts.push_back(hits.codes.size()), hits.lengths.push_back(n + 2 * padding),
            hits.weights.push_back(weight);
        hits.codes.resize(hits.codes.size() + n + 2 * padding);
        std::uint8_t* const codes = &hits.codes[hits.starts.back()];
        emissions_.tables->fill(profile_.nodes, random, codes, padding);
        hit(n, way, random, codes + padding);
        emissions_.tables->fill(profile_.nodes, random, codes + padding + n, padding);
      }
    }
    return hits;
  }

 private:
  // log f(n), from n = 0.
  std::vector<double> favours(double short_hit) const {
    std::vector<double> logs(hits_.size());
    double short_best = impossible;
    for (std::int64_t n = 1; n <= longest(); ++n) {
      if (n <= short_hit / 16) short_best = std::max(short_best, log_hits_[n]);
      const double growth = short_best > impossible ? std::max(log_hits_[n] - short_best, 0.0) : 0;
      logs[n] = -2 * std::log1p(n / short_hit) - growth;
    }
    return logs;
  }

  // A hit's last state is M (an even `way`) or D of node way / 2.
  Value exit_of(std::int64_t n, std::int64_t way) const { return way % 2 ? row(n)[way / 2].d : row(n)[way / 2].m; }

  std::int64_t longest() const { return hits_.size() - 1; }
  const Cell* row(std::int64_t n) const { return &cells_[(n - 1) * profile_.nodes]; }
  std::uint8_t noise(Random& random) const { return emissions_.tables->draw(profile_.nodes, random); }
  Value via(Value from, int node, int move) const { return S::times(from, nodes_[node].t[move]); }

  Value onward(const Cell& cell, int k) const {
    return S::plus(S::plus(via(cell.m, k, Move::mm), via(cell.i, k, Move::im)), via(cell.d, k, Move::dm));
  }

  // The cells of hits that have emitted one more residue. Returns g of that length.
  Value add_row() {
    cells_.resize(cells_.size() + profile_.nodes);
    Cell* const cells = &cells_[longest() * profile_.nodes];
    const Cell* const last = longest() ? row(longest()) : nullptr;
    Value d = S::zero(), exits = S::zero();
    for (int k = 0; k < profile_.nodes; ++k) {
      const Value into = !last ? nodes_[k].t[Move::entry] : k > 0 ? onward(last[k - 1], k - 1) : S::zero();
      const Value m = S::tidy(S::times(into, nodes_[k].emission));
      const Value i = last ? S::plus(via(last[k].m, k, Move::mi), via(last[k].i, k, Move::ii)) : S::zero();
      cells[k] = {m, S::tidy(i), d};
      if (k >= first_exit()) exits = S::plus(exits, S::plus(m, d));
      d = S::tidy(S::plus(via(m, k, Move::md), via(d, k, Move::dd)));
    }
    return S::tidy(exits);
  }

  int first_exit() const { return profile_.wiring.mode == Mode::local ? 0 : profile_.nodes - 1; }

  // The index from `first` to `last` at which the terms' running sum passes the share `u` of their total.
  template <class Term>
  static std::int64_t pick(std::int64_t first, std::int64_t last, Value total, double u, Term term) {
    std::int64_t chosen = first;
    for (std::int64_t j = first; j <= last && u >= 0; ++j) {
      const double share = S::share(term(j), total);
      if (share > least_share) chosen = j, u -= share;  // if rounding leaves a sliver, the last possible one takes it
    }
    return chosen;
  }

  // For each row, the chance that a flank state came from itself, and not from E.
  std::vector<double> stays(const std::vector<Value>& state, Value from_e) const {
    std::vector<double> chances(length_ + 1);
    for (std::int64_t i = 1; i <= length_; ++i) {
      const double ends = S::share(S::times(e_[i], from_e), state[i]);
      chances[i] = ends > 1 - 1e-12 ? 0 : 1 - ends;
    }
    return chances;
  }

  // Walks a flank state back from row `end`, emitting noise, to the row where a hit ends or else to 0.
  std::int64_t flank(const std::vector<double>& stays, std::int64_t end, Random& random, std::uint8_t* codes) const {
    std::int64_t i = end;
    for (double u = random.uniform(), staying = 1; i > 0 && u < (staying *= stays[i]);) --i;
    emissions_.tables->fill(profile_.nodes, random, codes + i, end - i);
    return i;
  }

  // Backtraces a hit of n residues from its last state.
  void hit(std::int64_t n, std::int64_t way, Random& shared, std::uint8_t* __restrict codes) const {
    enum { match, insert, deleted };
    Random random = shared;  // which the bytes that are written cannot alias
    double u = random.uniform(), staying = 1;
    for (int k = int(way / 2), state = way % 2 ? deleted : match;;) {
      if (state != deleted) codes[--n] = state == match ? emissions_.tables->draw(k, random) : noise(random);
      if (n == 0) break;
      k -= state != insert;
      const Cell& cell = row(n)[k];
      if (state == match) {  // One random number serves a whole run of matches.
        const double stays = S::share(via(cell.m, k, Move::mm), onward(cell, k));
        if (u < (staying *= stays)) continue;
        const Value gaps = S::plus(via(cell.i, k, Move::im), via(cell.d, k, Move::dm));
        state = random.uniform() < S::share(via(cell.i, k, Move::im), gaps) ? insert : deleted;
        u = random.uniform(), staying = 1;
        continue;
      }
      const Value opens = via(cell.m, k, state == insert ? Move::mi : Move::md);
      const Value extends = state == insert ? via(cell.i, k, Move::ii) : via(cell.d, k, Move::dd);
      if (random.uniform() < S::share(opens, S::plus(opens, extends))) state = match;
    }
    shared = random;
  }

  const Plan7& profile_;
  const Emissions& emissions_;
  std::int64_t length_ = 0;
  std::vector<Node> nodes_;
  Value loop_, leave_, to_c_, to_j_, total_;
  std::vector<Cell> cells_;                     // a row for each length of hit
  std::vector<Value> hits_, favoured_;          // g(n), and g(n) f(n)
  std::vector<double> log_hits_, log_factors_;  // log g(n), and log f(n)
  std::vector<Value> e_, x_, c_;
  std::vector<double> x_stays_, c_stays_;
};

// Calls work(sampler, lost) with plain doubles, and again with a form that keeps its range if that returns false.
template <class Work>
void with_sampler(const Plan7& profile, const Emissions& emissions, std::int64_t rows, Job& job, Work work) {
  if (job.isa() != Isa::reference) {
    const RangeWatch watch;
    const auto lost = [&](const void* done) { return watch.lost(done); };
    Sampler<SumProduct<double>> plain(profile, emissions);
    if (plain.fill(rows, job, lost) && work(plain, lost)) return;
  }
  const auto never = [](const void*) { return false; };
  Sampler<WideSum<double>> wide(profile, emissions);
  wide.fill(rows, job, never), work(wide, never);
}

}  // namespace

HitSampler::HitSampler(const Plan7& profile, const double* frequencies)
    : profile_(profile), emissions_(std::make_shared<Emissions>(profile, frequencies)) {}

void HitSampler::draw(double short_hit, std::uint64_t seed, Job& job, std::vector<HitDraws>& pools) const {
  std::int64_t rows = 0;
  for (const HitDraws& pool : pools) rows = std::max(rows, pool.length);
  with_sampler(profile_, *emissions_, rows, job, [&](auto& sampler, auto lost) {
    InterruptCheck check_interrupt(job);
    for (HitDraws& pool : pools) {
      if (!sampler.place(pool.length, short_hit, job, lost)) return false;
      const RangeWatch own;  // a share that underflows here is harmless
      pool.log_z = sampler.log_z();
      pool.codes.assign(pool.count * pool.length, 0), pool.log_factors.assign(pool.count, 0);
      for (std::size_t i = 0; i < pool.count && pool.log_z > impossible; ++i, check_interrupt(pool.length)) {
        Random random(seed + pool.length, i);
        const double stratum = (i + random.uniform()) / pool.count;
        pool.log_factors[i] = sampler.draw(stratum, random, &pool.codes[i * pool.length]);
      }
    }
    return true;
  });
}

BareHits HitSampler::draw_bare(const BareDesign& design, std::uint64_t seed, Job& job) const {
  BareHits hits;
  with_sampler(profile_, *emissions_, design.longest, job, [&](auto& sampler, auto) {
    hits = sampler.draw_bare(design.count, design.short_hit, design.padding, seed);
    return true;
  });
  return hits;
}

}  // namespace hmmtail
