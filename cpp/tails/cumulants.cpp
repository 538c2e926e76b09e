#include "tails/cumulants.hpp"

#include <algorithm>
#include <numeric>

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
constexpr double crowded_from = 1.2;   // the t above which glocal hits may be squeezed in
constexpr double several_hits = 1.15;  // residues in hits for each node, which one hit does not reach
constexpr std::size_t usual_draws = 32, most_draws = 256;  // in a pool; the first is two vectors of the widest kind
constexpr std::int64_t own_pools_to = 16;                  // each length up to this has pools of its own
constexpr double local_room = 256;  // residues; a pool of this length serves all longer targets of a local model
// Up to this t, most of what a query's log Z lacks is owed to the noise beside the hit, and does not grow with the hit.
// The rest, for each further residue in the hit, lay between 0 and twice `query_slope` for queries of 310 to 648.
constexpr double noisy_to = 1.25, query_slope = 0.006;
constexpr double large_draw = 4e4;  // cells; a cold glocal pool of such draws serves a -ln p of hundreds, and needs few
constexpr double most_cells = 3e6;  // in one draw, whose sampler takes up to 48 bytes a cell

// Errors, as shares: of what is carried on beyond the longest pool, and of the difference between two pools.
constexpr double carried_error = 0.15, bend_error = 0.02;
constexpr double cramped_error = 0.45;     // for the first, if even that pool is too short for a glocal hit
constexpr double missed_score = 0.035;     // nats, over the root of the residues in hits; from enumerated sequences
constexpr double skew_error = 0.1;         // and of the log weights' variance, for their not being normal
constexpr double noisy_skew_error = 0.25;  // the same up to `noisy_to`

// The tilt of transitions under which the draws' log weights vary least, and log Z is nearest to K. A sum over paths
// gains from gaps that the best path would not take, so its tilt lies below t; the more so, the more gaps there are.
// This was fitted to Pfam and Dfam profiles, and to those of alignments with up to 42% scattered gaps.
double transition_tilt(const Subject& subject, double gap_entropy, double t) {
  if (t < 1) return subject.stiffness * std::pow(t, 0.45);
  const double slack = (0.08 + 0.2 * gap_entropy) * (1 - std::pow(t, -4)) + 0.025 * (t - 1);
  return t - (subject.reduction == Reduction::sum ? slack : 0) + subject.stiffness - 1;
}

bool is_noisy(const Subject& subject, double t) { return subject.is_local() && !subject.null_length && t <= noisy_to; }

Cumulants::Estimate between(const Cumulants::Estimate& a, const Cumulants::Estimate& b, double share) {
  const double rise = b.value - a.value, bend = bend_error * 4 * share * (1 - share) * rise;
  return {a.value + share * rise, std::hypot(a.error + share * (b.error - a.error), bend)};
}

double mean_of(const double* values, std::size_t count) { return std::accumulate(values, values + count, 0.0) / count; }

double covariance_of(const double* a, const double* b, std::size_t count) {
  const double mean_a = mean_of(a, count), mean_b = mean_of(b, count);
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) total += (a[i] - mean_a) * (b[i] - mean_b);
  return total / (count - 1);
}

std::vector<double> tilted(const double* weights, std::size_t count, double tilt) {
  std::vector<double> result(weights, weights + count);
  for (double& weight : result) weight *= tilt;
  return result;
}

}  // namespace

// A tilted profile, with what draws from it and what weighs the draws.
struct Cumulants::Proposal {
  Proposal(const Subject& subject, const Step& step)
      : transitions(
            tilted(subject.profile.transitions, std::size_t(subject.profile.nodes) * Move::count, step.transition)),
        emissions(
            tilted(subject.profile.emissions, std::size_t(subject.profile.nodes) * subject.profile.symbols, step.t)),
        profile{subject.profile.nodes,
                subject.profile.symbols,
                transitions.data(),
                emissions.data(),
                {subject.profile.wiring.mode, subject.profile.wiring.multihit && step.t >= one_hit_to,
                 subject.profile.wiring.beta * step.transition}},
        sampler(profile, subject.frequencies),
        weigher(profile) {}

  std::vector<double> transitions, emissions;
  Plan7 profile;
  HitSampler sampler;
  PreparedPlan7 weigher;
};

struct Cumulants::Workspace {
  explicit Workspace(const Plan7& profile) : scorer(profile) {}

  PreparedPlan7 scorer;
  std::map<int, Proposal> proposals;  // by step
};

void Cumulants::release() { workspace_.reset(); }

Cumulants::Cumulants(const Subject& subject) : subject_(subject) {
  const double* const first = !subject.is_local() ? whole_model : subject.is_log_odds ? local_sums : local_other;
  const double gap_entropy = subject.gap_entropy();
  for (const double* group : {first, cool, cold}) {
    for (const double* t = group; t < group + Tilts::count; ++t) {
      const int step = int(steps_.size());
      const bool has_pool =
          (!subject.is_local() && *t < curved_to) || std::count(std::begin(with_pools), std::end(with_pools), *t);
      steps_.push_back({*t, transition_tilt(subject, gap_entropy, *t), has_pool ? step : steps_.back().below, step});
      for (int earlier = step - 1; has_pool && earlier >= 0 && steps_[earlier].below < earlier; --earlier) {
        steps_[earlier].above = step;
      }
    }
  }
}

double Cumulants::leaving(int step, std::int64_t length) const {
  const Wiring& wiring = subject_.profile.wiring;
  const std::int64_t pool = std::min(shared_lengths(steps_[step].t, length).back(), length);
  return (steps_[step].t - steps_[step].transition) * (flanks_of(wiring, length).leave - flanks_of(wiring, pool).leave);
}

// Fitted to 226 direct estimates for Pfam profiles, at lengths from 14 to 70.
double Cumulants::unseen(int step, std::int64_t length) const {
  if (subject_.is_local() || subject_.reduction != Reduction::sum) return 0;
  const double shortfall = 1 - double(length) / subject_.profile.nodes;
  return 1.1 * std::clamp(steps_[step].t - 1.4, 0.0, 1.0) * std::clamp(2 * shortfall - 0.6, 0.0, 1.0);
}

Cumulants::Sum Cumulants::sum_at(int step, std::int64_t length, Job& job) {
  const int group = step / Tilts::count;
  auto found = sums_.find({group, length});
  if (found == sums_.end()) {
    Tilts tilts;
    for (int i = 0; i < Tilts::count; ++i) {
      const Step& each = steps_[group * Tilts::count + i];
      tilts.transition[i] = each.transition, tilts.emission[i] = each.t, tilts.one_hit[i] = each.t < one_hit_to;
      tilts.leaving[i] = leaving(group * Tilts::count + i, length);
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

// A sequence that is far too short for a glocal model reaches p = 1e-6 only at a high t, where the weights vary much.
// So they do at a low t, at which a long one reaches it.
Cumulants::Pool Cumulants::pool_of(int step, std::int64_t length, bool rough) const {
  const double t = steps_[step].t, cells = double(length) * subject_.profile.nodes;
  if (!subject_.is_local()) {
    const bool has_room = length > 0.7 * subject_.profile.nodes;
    if (t > 1 && length > 128 && cells > large_draw) return {step, length, cells > 8 * large_draw ? 4 : 8};
    if (t > one_hit_to && has_room && cells > 4 * large_draw) return {step, length, 8};
    if (rough) return {step, length, usual_draws / 2};
  }
  // A query's cold draws vary little, and only the slow form of the sum can weigh them.
  if (!subject_.null_length && t > 2 && length > 128 && cells > large_draw / 2) return {step, length, 4};
  const bool precise = t < 1 || (!subject_.is_local() && length < 128);  // it serves a -ln p below about 30 by itself
  if (precise && !rough && t > 1.2 && length <= 64) return {step, length, most_draws};
  if (precise && !rough && t < one_hit_to && length > 64) return {step, length, 3 * usual_draws};
  return {step, length, precise || length <= 64 ? usual_draws : usual_draws / 2};
}

// The two that lie around the length. Beyond the longest, that one, and the one before unless its hits have room.
std::vector<std::int64_t> Cumulants::shared_lengths(double t, std::int64_t length) const {
  if (length <= own_pools_to) return {length};
  const double nodes = subject_.profile.nodes;
  const bool snug = !subject_.is_local() && t > 1 && nodes >= 64;  // a cold hit has few inserts
  const double local =
      is_noisy(subject_, t) ? std::max(local_room, std::min(nodes, most_cells / nodes / 2)) : local_room;
  const double room = subject_.is_local() ? local : snug ? nodes : std::max(1.4 * nodes, 64.0);
  std::int64_t low = 0, high = own_pools_to;
  for (int halves = 0; high < length && high < room && (high < 64 || high * nodes < most_cells / M_SQRT2);) {
    halves += subject_.is_local() ? 2 : 1;
    low = high, high = std::llrint(own_pools_to * std::exp2(halves / 2.0));
  }
  if (snug) high = std::min<std::int64_t>(high, nodes);
  if (length == high || (length > high && (high >= room || subject_.is_local()))) return {high};
  return {low, high};
}

// Several glocal hits lack far more where they must delete nodes to fit, which depends on the very length. The bins of
// log Z fail there too. So such a target has pools of its own, as far as they are affordable.
std::vector<std::int64_t> Cumulants::pool_lengths(int step, std::int64_t length, bool rough, Job& job) {
  const std::vector<std::int64_t> shared = shared_lengths(steps_[step].t, length);
  const double nodes = subject_.profile.nodes;
  const std::int64_t own = std::min(length, std::int64_t(most_cells / nodes));
  const bool may_crowd =
      !rough && !subject_.is_local() && steps_[step].t > crowded_from && own >= std::min(length, shared.back());
  return may_crowd && sum_at(step, length, job).in_hits > several_hits * nodes ? std::vector{own} : shared;
}

void Cumulants::draw_pools(int step, const std::vector<std::int64_t>& lengths, bool rough, Job& job) {
  if (is_exact(step)) return;
  const double t = steps_[step].t;
  std::vector<HitDraws> pools;
  for (const std::int64_t length : lengths) {
    const Pool pool = pool_of(step, length, rough);
    if (!pools_.count(pool)) pools.push_back({std::get<2>(pool), length});
  }
  if (pools.empty()) return;

  if (!workspace_) workspace_ = std::make_shared<Workspace>(subject_.profile);
  const Proposal& proposal = workspace_->proposals.try_emplace(step, subject_, steps_[step]).first->second;
  proposal.sampler.draw(INFINITY, Random(subject_.seed, step).bits(), job, pools);
  for (const HitDraws& drawn : pools) {
    const std::size_t draws = drawn.count;
    std::int64_t starts[most_draws], sizes[most_draws];
    for (std::size_t i = 0; i < draws; ++i) starts[i] = i * drawn.length, sizes[i] = drawn.length;
    const Sequences<std::uint8_t> sequences{drawn.codes.data(), starts, sizes, draws};
    double scores[most_draws], log_weights[most_draws];
    score_plan7(workspace_->scorer, subject_.reduction, sequences, job, scores);
    score_plan7(proposal.weigher, Reduction::sum, sequences, job, log_weights);
    for (std::size_t i = 0; i < draws; ++i) log_weights[i] = t * scores[i] - log_weights[i];
    // Each log weight is a sum of many small terms, so the weights are taken as log-normal. Their plain mean would miss
    // the rare large ones, and make p too small.
    const double variance = covariance_of(log_weights, log_weights, draws);
    const double k = drawn.log_z + mean_of(log_weights, draws) + variance / 2;
    const double skew = is_noisy(subject_, t) ? noisy_skew_error : skew_error;
    const double error = std::sqrt(variance / draws + variance * variance * (0.5 / (draws - 1) + skew * skew));
    const double slope = mean_of(scores, draws) + covariance_of(scores, log_weights, draws);
    pools_[pool_of(step, drawn.length, rough)] = {{k, error}, slope, covariance_of(scores, scores, draws)};
  }
}

// What log Z lacks: between the pools of two steps, or by the parabola of one.
Cumulants::Estimate Cumulants::lacking(int step, int below, int above, std::int64_t pool_length, bool rough, Job& job) {
  const auto by_parabola = [&](int pooled, int wanted) -> Estimate {
    if (is_exact(pooled)) return {0, 0};
    const auto& [k, slope, variance] = pools_.at(pool_of(pooled, pool_length, rough));
    const double away = steps_[wanted].t - steps_[pooled].t;
    return {k.value + away * (slope + away * variance / 2) - sum_at(wanted, pool_length, job).log_z, k.error};
  };
  if (below == above) return by_parabola(below, step);
  const double share = (steps_[step].t - steps_[below].t) / (steps_[above].t - steps_[below].t);
  return between(by_parabola(below, below), by_parabola(above, above), share);
}

// At a high t the draws have the best path, and may miss a sequence whose sum over paths is a little higher.
Cumulants::Estimate Cumulants::at(int step, std::int64_t length, bool rough, Job& job) {
  const Estimate k = from_pools(step, steps_[step].below, steps_[step].above, pool_lengths(step, length, rough, job),
                                length, rough, job);
  const double excess = subject_.reduction == Reduction::sum ? std::max(steps_[step].t - curved_to, 0.0) : 0;
  return {k.value, std::hypot(k.error, excess * missed_score * std::sqrt(sum_at(step, length, job).in_hits))};
}

// A parabola knows nothing of the further hits that set in around t = 1. It serves where there is one hit, and where
// the pool has the target's own length and so its number of hits.
double Cumulants::beside(int centre, int step, std::int64_t length, bool rough, Job& job) {
  const std::vector<std::int64_t> lengths = pool_lengths(centre, length, rough, job);
  const bool has_pool = steps_[centre].below == centre && !is_exact(centre) && steps_[centre].t < curved_to;
  const bool one_hit = steps_[std::min(centre, step)].t < one_hit_to || (rough && length < subject_.profile.nodes);
  const bool is_own = steps_[centre].t > crowded_from && lengths == std::vector{length} && length > 128;
  const bool lends = !subject_.is_local() && has_pool && !is_exact(step) && (one_hit || is_own);
  if (lends) return from_pools(step, centre, centre, lengths, length, rough, job).value;
  const Step& own = steps_[step];
  const bool crowded = steps_[centre].t > crowded_from;
  return from_pools(step, own.below, own.above, crowded ? lengths : shared_lengths(own.t, length), length, rough, job)
      .value;
}

Cumulants::Estimate Cumulants::from_pools(int step, int below, int above, const std::vector<std::int64_t>& lengths,
                                          std::int64_t length, bool rough, Job& job) {
  const double t = steps_[step].t;
  draw_pools(below, lengths, rough, job), draw_pools(above, lengths, rough, job);
  const Sum own = sum_at(step, length, job);
  const std::int64_t low = lengths.front(), high = lengths.back();
  const Estimate a = lacking(step, below, above, low, rough, job), b = lacking(step, below, above, high, rough, job);
  const double n_low = sum_at(step, low, job).in_hits, n_high = sum_at(step, high, job).in_hits;

  if (length < high) {  // by the residues in hits, and by the length where those no longer grow
    const auto progress = [&](double n, std::int64_t at) { return std::max(n - n_low, 0.0) + 0.1 * (at - low); };
    const double share = std::min(progress(own.in_hits, length) / progress(n_high, high), 1.0);
    const Estimate lacks = between(a, b, share);
    return {own.log_z + lacks.value, lacks.error};
  }
  if (is_noisy(subject_, t)) {
    const double further = query_slope * (own.in_hits - n_high);
    return {own.log_z + b.value + further, std::hypot(b.error, further)};
  }
  const double slope =
      low == high ? b.value / n_high : (b.value - a.value) / std::max(n_high - n_low, 0.5 * (high - low));
  const double ratio = own.in_hits / n_high;
  double further = slope * (own.in_hits - n_high);
  // Where hits only just pay for themselves, a cost for each would leave fewer of them, and cannot undo their gain.
  if (t >= 1 && low == high && own.log_z > 0) further = std::max(further, -own.log_z / 2);
  const double carried = (low < high && !subject_.is_local() ? cramped_error : carried_error) * further;
  return {own.log_z + b.value + further, std::hypot(b.error * std::max(ratio, 1.0), carried)};
}

}  // namespace hmmtail::tails
