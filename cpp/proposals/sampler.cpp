#include "proposals/sampler.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/job.hpp"
#include "core/random.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// Once hits have outgrown the model and weigh this much less than the likeliest length, in nats, longer ones are left
// out.
constexpr double negligible = 14;

// Each match state's emissions under the background: their mean (Eq 12), and the chance of each symbol (Eq 13).
struct Emissions {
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
  Sampler(const Plan7& profile, const Emissions& emissions, double short_hit, std::int64_t length)
      : profile_(profile), emissions_(emissions), short_hit_(short_hit), length_(length), nodes_(profile.nodes) {
    for (int k = 0; k < profile.nodes; ++k) {
      nodes_[k].emission = S::lift(emissions.log_means[k]);
      for (int move = 0; move < Move::count; ++move) {
        nodes_[k].t[move] = S::lift(profile.transitions[std::size_t(k) * Move::count + move]);
      }
    }
    const Flanks flanks = flanks_of(profile.wiring, length);
    loop_ = S::lift(flanks.loop), leave_ = S::lift(flanks.leave);
    to_c_ = S::lift(flanks.to_c), to_j_ = S::lift(flanks.to_j);
  }

  // False as soon as lost(work) says so.
  template <class Lost>
  bool fill(Job& job, Lost lost) {
    InterruptCheck check_interrupt(job);
    double best = impossible, short_best = impossible;
    hits_ = {S::zero()}, favoured_ = {S::zero()}, log_factors_ = {0};
    cells_.reserve(std::min<std::int64_t>(length_, profile_.nodes * 3 / 2 + 64) *
                   profile_.nodes);  // nearly always enough
    for (std::int64_t n = 1; n <= length_; ++n, check_interrupt(profile_.nodes)) {
      hits_.push_back(add_row());
      if (n % 16 == 0 && lost(cells_.data())) return false;
      const double weight = S::read(hits_[n]);
      if (n <= short_hit_ / 16) short_best = std::max(short_best, weight);
      const double growth = short_best > impossible ? std::max(weight - short_best, 0.0) : 0;
      log_factors_.push_back(-2 * std::log1p(n / short_hit_) - growth);
      favoured_.push_back(S::tidy(S::times(hits_[n], S::lift(log_factors_[n]))));
      best = std::max(best, weight);
      if (n > profile_.nodes && weight < best - negligible) break;
    }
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
      hit(n, random, codes + i - n);
      log_f += log_factors_[n];
      i = flank(x_stays_, i - n, random, codes);
    }
    return log_f;
  }

 private:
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
      if (share > 0x1p-800) chosen = j, u -= share;  // if rounding leaves a sliver, the last possible one takes it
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

  // Backtraces a hit of n residues.
  void hit(std::int64_t n, Random& random, std::uint8_t* __restrict codes) const {
    enum { match, insert, deleted };
    const auto exit = [&](std::int64_t j) { return j % 2 ? row(n)[j / 2].d : row(n)[j / 2].m; };
    const std::int64_t way = pick(2 * first_exit(), 2 * profile_.nodes - 1, hits_[n], random.uniform(), exit);
    for (int k = int(way / 2), state = way % 2 ? deleted : match;;) {
      if (state != deleted) codes[--n] = state == match ? emissions_.tables->draw(k, random) : noise(random);
      if (n == 0) return;
      k -= state != insert;
      const Cell& cell = row(n)[k];
      const Value ways[] = {via(cell.m, k,
                                state == match    ? Move::mm
                                : state == insert ? Move::mi
                                                  : Move::md),
                            state == deleted ? S::zero() : via(cell.i, k, state == match ? Move::im : Move::ii),
                            state == insert ? S::zero() : via(cell.d, k, state == match ? Move::dm : Move::dd)};
      const Value total = S::plus(S::plus(ways[0], ways[1]), ways[2]);
      state = int(pick(0, 2, total, random.uniform(), [&](std::int64_t j) { return ways[j]; }));
    }
  }

  const Plan7& profile_;
  const Emissions& emissions_;
  double short_hit_;
  std::int64_t length_;
  std::vector<Node> nodes_;
  Value loop_, leave_, to_c_, to_j_, total_;
  std::vector<Cell> cells_;             // a row for each length of hit
  std::vector<Value> hits_, favoured_;  // g(n), and g(n) f(n)
  std::vector<double> log_factors_;     // log f(n)
  std::vector<Value> e_, x_, c_;
  std::vector<double> x_stays_, c_stays_;
};

template <class S>
double draw_all(const Sampler<S>& sampler, std::uint64_t seed, Job& job, const HitDraws& draws) {
  InterruptCheck check_interrupt(job);
  for (std::size_t i = 0; i < draws.count && sampler.log_z() > impossible; ++i, check_interrupt(draws.length)) {
    Random random(seed, i);
    const double stratum = (i + random.uniform()) / draws.count;
    draws.log_factors[i] = sampler.draw(stratum, random, draws.codes + i * draws.length);
  }
  return sampler.log_z();
}

}  // namespace

double draw_hits(const Plan7& profile, const double* frequencies, double short_hit, std::uint64_t seed, Job& job,
                 const HitDraws& draws) {
  const Emissions emissions(profile, frequencies);
  if (job.isa() != Isa::reference) {
    const RangeWatch watch;
    Sampler<SumProduct<double>> plain(profile, emissions, short_hit, draws.length);
    if (plain.fill(job, [&](const void* work) { return watch.lost(work); })) return draw_all(plain, seed, job, draws);
  }
  Sampler<WideSum<double>> wide(profile, emissions, short_hit, draws.length);
  wide.fill(job, [](const void*) { return false; });
  return draw_all(wide, seed, job, draws);
}

}  // namespace hmmtail
