#include "tails/far.hpp"

#include <algorithm>
#include <optional>

#include "core/job.hpp"
#include "core/random.hpp"
#include "plan7/prepared.hpp"
#include "proposals/sampler.hpp"

// bench/accuracy.py set the constants, and the errors that are stated for what is not sampled.

namespace hmmtail::tails {
namespace {

// The values of t. They lie close where hits begin to fill a sequence, since K bends sharply there. The first eight
// depend on the kind of score.
using Group = double[Tilts::count];
constexpr Group local_sums{1, 1.015, 1.04, 1.08, 1.13, 1.19, 1.26, 1.34};
constexpr Group local_other{0.7, 0.8, 0.87, 0.94, 1, 1.1, 1.2, 1.32};
constexpr Group whole_model{0.2, 0.35, 0.5, 0.65, 0.82, 1, 1.16, 1.31};
constexpr Group cool{1.45, 1.6, 1.78, 2, 2.35, 2.9, 3.6, 4.5};
constexpr Group cold{5.6, 7, 8.7, 10.7, 13, 16, 19.5, 24};

// Those that have pools of their own. So has each one up to `curved_to` of a glocal model, whose deletions can make
// what log Z lacks large.
constexpr double with_pools[] = {0.7, 0.87, 1, 1.19, 1.2, 1.6, 2.35, 5.6, 24}, curved_to = 3;

constexpr double one_hit_to =
    0.7;  // below this t, a glocal model's further hits are faint ones that no score gains from
constexpr std::size_t most_draws = 64;
constexpr std::int64_t own_pools_to = 16;  // each length up to this has pools of its own
constexpr double local_room = 256;         // residues; a pool of this length serves all longer targets of a local model
constexpr double most_cells = 2e6;         // in one draw, whose sampler takes up to 48 bytes a cell
constexpr double carried_error = 0.15;     // as a share of what is carried over from other lengths or values of t
constexpr double least_error = 0.004;      // as a share of -ln p
constexpr double most_error = 0.15;        // likewise; a point whose error is 2 nats above this is left out
constexpr double last_stretch = 0.03;      // likewise: how far the last tangent is followed

// The tilt of transitions under which the draws' log weights vary least, and log Z is nearest to K. A sum over paths
// gains from gaps that the best path would not take, so its tilt lies below t; the more so, the more gaps there are.
// This was fitted to Pfam and Dfam profiles, and to those of alignments with up to 42% scattered gaps.
double transition_tilt(const Subject& subject, double gap_entropy, double t) {
  if (t < 1) return subject.stiffness * std::pow(t, 0.45);
  const double slack = (0.08 + 0.2 * gap_entropy) * (1 - std::pow(t, -4)) + 0.025 * (t - 1);
  return t - (subject.reduction == Reduction::sum ? slack : 0) + subject.stiffness - 1;
}

// Whole vectors of the widest kind. A glocal model's tail is asked nearer to the bulk, and its weights vary more.
std::size_t draws_at(const Subject& subject, std::int64_t length) {
  return (subject.is_local() ? most_draws / 2 : most_draws) / (length > 64 ? 2 : 1);
}

std::vector<double> tilted(const double* weights, std::size_t count, double tilt) {
  std::vector<double> result(weights, weights + count);
  for (double& weight : result) weight *= tilt;
  return result;
}

// A point of the curve, with its tangent there.
struct Saddle {
  double t, k, score, prefactor, error;

  double exponent(double at) const { return t * at - k; }
};

// Minus the log of exp(z^2 / 2) times the normal tail at z, to 5%.
double prefactor_of(double z) { return std::log(std::sqrt(M_PI / 2) * (z + std::sqrt(z * z + 8 / M_PI))); }

}  // namespace

FarTail::FarTail(const Subject& subject) : subject_(subject) {
  const double* const first = !subject.is_local() ? whole_model : subject.is_log_odds ? local_sums : local_other;
  const double gap_entropy = subject.gap_entropy();
  for (const double* group : {first, cool, cold}) {
    for (const double* t = group; t < group + Tilts::count; ++t) {
      const int step = int(steps_.size());
      const bool has_pool =
          (!subject.is_local() && *t < curved_to) || std::count(std::begin(with_pools), std::end(with_pools), *t);
      steps_.push_back({*t, transition_tilt(subject, gap_entropy, *t), has_pool ? step : steps_.back().below, step});
      for (int earlier = step - 1; has_pool && earlier >= 0 && steps_[earlier].below < earlier; --earlier)
        steps_[earlier].above = step;
    }
  }
}

FarTail::Sum FarTail::sum_at(int step, std::int64_t length, Job& job) {
  const int group = step / Tilts::count;
  auto found = sums_.find({group, length});
  if (found == sums_.end()) {
    Tilts tilts;
    for (int i = 0; i < Tilts::count; ++i) {
      const Step& each = steps_[group * Tilts::count + i];
      tilts.transition[i] = each.transition, tilts.emission[i] = each.t, tilts.one_hit[i] = each.t < one_hit_to;
    }
    Hits& hits = hits_[group];
    const std::int64_t longest = longest_hit(subject_.profile.nodes);
    if (hits.rows < std::min(length, longest)) {
      const int rows = int(std::min(std::max<std::int64_t>(2 * length, 512), longest));
      std::vector<double> logs(std::size_t(rows) * Tilts::count);
      HMMTAIL_DISPATCH(job.isa(), weigh_hits)(subject_.profile, subject_.frequencies, tilts, rows, job, logs.data());
      hits = {rows, std::move(logs)};
    }
    const Normalizers sums =
        HMMTAIL_DISPATCH(job.isa(), place_hits)(hits.logs.data(), hits.rows, tilts, subject_.profile.wiring, length);
    found = sums_.insert({{group, length}, sums}).first;
  }
  return {found->second.log_z[step % Tilts::count], found->second.in_hits[step % Tilts::count]};
}

// The two that lie around the length. Beyond the longest, that one, and the one before unless its hits have room.
std::vector<std::int64_t> FarTail::pool_lengths(std::int64_t length) const {
  if (length <= own_pools_to) return {length};
  const double nodes = subject_.profile.nodes, room = subject_.is_local() ? local_room : std::max(1.4 * nodes, 64.0);
  const double per_octave = subject_.is_local() ? 1 : 2;
  std::int64_t low = 0, high = own_pools_to;
  for (int i = 1; high < length && high < room && (high < 64 || high * nodes < most_cells / 2); ++i) {
    low = high, high = std::llrint(own_pools_to * std::exp2(i / per_octave));
  }
  if (length == high || (length > high && (high >= room || subject_.is_local()))) return {high};
  return {low, high};
}

void FarTail::draw_pools(int step, const std::vector<std::int64_t>& lengths, Job& job) {
  const double t = steps_[step].t, transition = steps_[step].transition;
  std::vector<HitDraws> pools;
  for (const std::int64_t length : lengths) {
    if (subject_.reduction == Reduction::sum && t == 1) pools_[{step, length}] = {0, 0};
    if (!pools_.count({step, length})) pools.push_back({draws_at(subject_, length), length});
  }
  if (pools.empty()) return;

  const Plan7& own = subject_.profile;
  const auto transitions = tilted(own.transitions, std::size_t(own.nodes) * Move::count, transition);
  const auto emissions = tilted(own.emissions, std::size_t(own.nodes) * own.symbols, t);
  Plan7 proposal = own;
  proposal.transitions = transitions.data(), proposal.emissions = emissions.data(), proposal.wiring.beta *= transition;
  proposal.wiring.multihit &= t >= one_hit_to;
  draw_hits(proposal, subject_.frequencies, INFINITY, Random(subject_.seed, step).bits(), job, pools);

  const PreparedPlan7 scorer(own), weigher(proposal);
  for (const HitDraws& drawn : pools) {
    const std::size_t draws = drawn.count;
    std::int64_t starts[most_draws], sizes[most_draws];
    for (std::size_t i = 0; i < draws; ++i) starts[i] = i * drawn.length, sizes[i] = drawn.length;
    const Sequences<std::uint8_t> sequences{drawn.codes.data(), starts, sizes, draws};
    double scores[most_draws], log_sums[most_draws], mean = 0, variance = 0;
    score_plan7(scorer, subject_.reduction, sequences, job, scores);
    score_plan7(weigher, Reduction::sum, sequences, job, log_sums);
    for (std::size_t i = 0; i < draws; ++i) mean += (t * scores[i] - log_sums[i]) / draws;
    for (std::size_t i = 0; i < draws; ++i) variance += std::pow(t * scores[i] - log_sums[i] - mean, 2) / (draws - 1);
    // Each log weight is a sum of many small terms, so the weights are taken as log-normal. Their plain mean would miss
    // the rare large ones, and make p too small.
    const double k = drawn.log_z + mean + variance / 2;
    const double error = std::sqrt(variance / draws + variance * variance / 2 / (draws - 1));
    pools_[{step, drawn.length}] = {k - sum_at(step, drawn.length, job).log_z, error};
  }
}

FarTail::Estimate FarTail::lacking(int step, std::int64_t pool_length) const {
  const Step& at = steps_[step];
  const Estimate &a = pools_.at({at.below, pool_length}), &b = pools_.at({at.above, pool_length});
  if (at.above == at.below) return a;
  const double share = (at.t - steps_[at.below].t) / (steps_[at.above].t - steps_[at.below].t);
  return {a.value + share * (b.value - a.value), a.error + share * (b.error - a.error)};
}

FarTail::Estimate FarTail::cumulant(int step, std::int64_t length, Job& job) {
  const std::vector<std::int64_t> lengths = pool_lengths(length);
  draw_pools(steps_[step].below, lengths, job), draw_pools(steps_[step].above, lengths, job);
  const Sum own = sum_at(step, length, job);
  const std::int64_t low = lengths.front(), high = lengths.back();
  const Estimate a = lacking(step, low), b = lacking(step, high);
  const double n_low = sum_at(step, low, job).in_hits, n_high = sum_at(step, high, job).in_hits;

  if (length < high) {  // by the residues in hits, and by the length where those no longer grow
    const auto progress = [&](double n, std::int64_t at) { return std::max(n - n_low, 0.0) + 0.1 * (at - low); };
    const double share = std::min(progress(own.in_hits, length) / progress(n_high, high), 1.0);
    return {own.log_z + a.value + share * (b.value - a.value), a.error + share * (b.error - a.error)};
  }
  const double slope =
      low == high ? b.value / n_high : (b.value - a.value) / std::max(n_high - n_low, 0.5 * (high - low));
  const double further = slope * (own.in_hits - n_high), ratio = own.in_hits / n_high;
  // The ways out of the flanks are known, and have had the wrong tilt.
  const Wiring& wiring = subject_.profile.wiring;
  const double exits = 1 + (low == high && high >= subject_.profile.nodes ? ratio : 1);
  const double ends = exits * (steps_[step].t - steps_[step].transition) *
                      (flanks_of(wiring, length).leave - flanks_of(wiring, high).leave);
  return {own.log_z + b.value + further + ends, std::hypot(b.error * std::max(ratio, 1.0), carried_error * further)};
}

std::vector<std::array<double, 6>> FarTail::cumulants(std::int64_t length, Job& job) {
  std::vector<std::array<double, 6>> rows;
  for (int step = 0; step < int(steps_.size()); ++step) {
    const Estimate k = cumulant(step, length, job);
    const Sum sum = sum_at(step, length, job);
    rows.push_back({steps_[step].t, steps_[step].transition, sum.log_z, sum.in_hits, k.value, k.error});
  }
  return rows;
}

Curve FarTail::curve(std::int64_t length, double neg_log_p, Job& job) {
  Curve curve;
  const double offset = subject_.offset(length);
  const auto add = [&](double score, double value, double error) {
    curve.add({(score + offset) / subject_.unit, value, std::hypot(error, 0.1 + least_error * value)});
  };
  struct Known {
    double t, k, error;
  };
  std::vector<Known> known;
  if (!subject_.is_local()) known.push_back({0, 0, 0});
  std::optional<Saddle> last;
  End end = End::top;
  for (int step = 0; step < int(steps_.size()); ++step) {
    if (step > 0 && steps_[step].above > steps_[step - 1].above && curve.top() >= neg_log_p) return curve;
    const auto [k, error] = cumulant(step, length, job);
    if (!std::isfinite(k + error)) {
      end = End::reach;
      break;
    }
    known.push_back({steps_[step].t, k, error});
    if (known.size() < 3) continue;

    // K' and K'' at the middle one of the last three.
    const Known &a = known.end()[-3], &b = known.end()[-2], &c = known.back();
    const double before = (b.k - a.k) / (b.t - a.t), after = (c.k - b.k) / (c.t - b.t);
    const double variance = 2 * (after - before) / (c.t - a.t), score = before + variance * (b.t - a.t) / 2;
    if (!(variance > 0) || (last && score <= last->score)) continue;
    const Saddle next{b.t, b.k, score, prefactor_of(b.t * std::sqrt(variance)), b.error};
    if (next.error > 2 + most_error * next.exponent(score)) continue;
    if (last) {  // a parabola between the two tangents
      const double corner = std::clamp((next.k - last->k) / (next.t - last->t), last->score, score);
      const double height = std::max(last->exponent(corner), next.exponent(corner));
      const double sag =
          (last->exponent(last->score) +
           (next.exponent(score) - last->exponent(last->score)) * (corner - last->score) / (score - last->score) -
           height);
      for (const double u : {0.25, 0.5, 0.75}) {
        const double v = 1 - u,
                     exponent = v * v * last->exponent(last->score) + 2 * u * v * height + u * u * next.exponent(score);
        add(v * v * last->score + 2 * u * v * corner + u * u * score,
            exponent + v * last->prefactor + u * next.prefactor,
            std::hypot(v * last->error + u * next.error, 3 * u * v * sag));
      }
    }
    add(score, next.exponent(score) + next.prefactor, next.error);
    last = next;
  }
  if (!last || last->t < cold[0]) end = End::reach;
  if (end == End::top) {
    const double value = last->exponent(last->score) + last->prefactor, stretch = last_stretch * value;
    add(last->score + stretch / last->t, value + stretch, std::hypot(last->error, stretch));
  }
  curve.end = end;
  return curve;
}

}  // namespace hmmtail::tails
