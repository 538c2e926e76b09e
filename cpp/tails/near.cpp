#include "tails/near.hpp"

#include <algorithm>
#include <array>

#include "plan7/prepared.hpp"
#include "proposals/sampler.hpp"

// bench/accuracy.py set the constants, and the errors that are stated for what is not sampled.

namespace hmmtail::tails {
namespace {

constexpr std::size_t draws = 768;
constexpr double usual_hit = 18;      // nats; stronger hits are drawn less often than their weight says
constexpr double strongest_hit = 75;  // nats, at the profile's mean information; none longer is drawn
constexpr double most_error = 0.3;    // of -ln p; the curve ends where it has too few draws for this
constexpr double fullest = 0.8;       // or where hits take this share of the target
constexpr double blur = 0.6;          // the width of a draw's kernel, over the root of its ln x

// A draw has noise on each side, into which its alignments may run on. Some would run further, which leaves too many
// hits faint, by as much as the hits of `cut_short` nats of ln x weigh. A padding of 30 needs no such correction.
constexpr int padding = 5;
constexpr double cut_short = 0.9;
constexpr double run_on = 1.1,
                 long_hit = 24;  // residues; a hit so long takes that many of the padding, and of the target

// A draw also holds the faint hits, of H below `faint_odds`, that lie all over any noise. Their usual sum is
// `usual_faint` of their mean.
constexpr double faint_odds = 50, usual_faint = 0.85;

// Hits are gathered at even steps of ln x, and their sums at the same steps of y, from y = 1.
constexpr double step = 0.5, lowest_log_x = -24;
constexpr int bins = 136, levels = 64;
constexpr int most_hits = 8;

using Bins = std::array<double, bins>;
using Levels = std::array<double, levels>;

double log_x_of(int bin) { return lowest_log_x + step * bin; }
double y_of(int level) { return 1 + step * level; }

// A normal kernel for each bin. It is about half as wide as the scores of one fragment of the profile are spread.
struct Kernel {
  int first;
  std::vector<double> weights;
  double overlap;  // the sum of their squares
};

const std::vector<Kernel>& kernels() {
  static const std::vector<Kernel> all = [] {
    std::vector<Kernel> made;
    for (int bin = 0; bin < bins; ++bin) {
      const double width = blur * std::sqrt(std::max(log_x_of(bin) + 2, 0.5)) / step;
      const int reach = int(3 * width) + 1;
      Kernel kernel{std::max(bin - reach, 0), {}, 0};
      for (int to = kernel.first; to <= std::min(bin + reach, bins - 1); ++to) {
        kernel.weights.push_back(std::exp(-0.5 * std::pow((to - bin) / width, 2)));
      }
      const double total = std::accumulate(kernel.weights.begin(), kernel.weights.end(), 0.0);
      for (double& weight : kernel.weights) weight /= total, kernel.overlap += weight * weight;
      made.push_back(kernel);
    }
    return made;
  }();
  return all;
}

// The hits of one length. A bin's mass is its expected number of hits times x, which changes slowly from bin to bin.
struct Spectrum {
  Bins mass{}, residues{}, variance{};  // the second is the mass times n

  void add(double log_x, double its_mass, double n) {
    const double position = std::max((log_x - lowest_log_x) / step, 0.0);
    if (!(position < bins - 1)) return;
    const int bin = int(position);
    const double upper = (position - bin) * its_mass, lower = its_mass - upper;
    mass[bin] += lower, residues[bin] += lower * n, variance[bin] += lower * its_mass;
    mass[bin + 1] += upper, residues[bin + 1] += upper * n, variance[bin + 1] += upper * its_mass;
  }

  Spectrum smoothed() const {
    Spectrum result;
    for (int bin = 0; bin < bins; ++bin) {
      const Kernel& kernel = kernels()[bin];
      for (std::size_t i = 0; mass[bin] > 0 && i < kernel.weights.size(); ++i) {
        result.mass[kernel.first + i] += kernel.weights[i] * mass[bin];
        result.residues[kernel.first + i] += kernel.weights[i] * residues[bin];
        result.variance[kernel.first + i] += kernel.weights[i] * kernel.overlap * variance[bin];
      }
    }
    return result;
  }
};

template <class Values>
double between(const Values& values, double position) {
  const int below = std::clamp(int(position), 0, int(values.size()) - 2);
  return values[below] + (position - below) * (values[below + 1] - values[below]);
}

double at_x(const Bins& values, double x) { return between(values, (std::log(x) - lowest_log_x) / step); }

// The density of hits at y, times exp(y).
double tilted_density(const Bins& mass, double x) { return at_x(mass, x) / step * (1 + 1 / x) * (1 + 1 / x); }

// The sum of y over the hits with y < 1. It is drift + j spacing with the chance chances[j].
struct Dust {
  double drift, spacing, log_gain;  // the last is ln E exp(sum)
  std::vector<double> chances;

  Dust(const Spectrum& hits, double most_jumps) {
    const double x_end = std::expm1(1.0), last_bin = (std::log(x_end) - lowest_log_x) / step;
    double mean = 0, variance = 0;
    log_gain = 0;
    for (int bin = 0; bin < last_bin + 0.5; ++bin) {
      if (hits.mass[bin] == 0) continue;
      const double mass = hits.mass[bin] * std::min(last_bin + 0.5 - bin, 1.0);
      const double x = std::exp(log_x_of(bin)), y = std::log1p(x);
      log_gain += mass, mean += mass * y / x, variance += mass * y * y / x;
    }
    const double excess = std::min(cut_short * at_x(hits.mass, 1) / step, mean / 2);
    mean -= excess, log_gain -= excess;
    // Hits below two spacings count only by their mean and variance. The bulk is about 1.5 variances wide.
    const int jumps = int(std::clamp(2.5 / variance, 12.0, most_jumps));
    spacing = 1.0 / jumps, drift = mean;
    std::vector<double> sized_rates(jumps + 1);  // each rate times its j
    double total = 0;
    for (int j = jumps; j >= 1; --j) {
      const double y = j * spacing, x = std::expm1(y);
      const double rate = j == 1 ? std::max(variance, 0.0) / (y * y)
                                 : tilted_density(hits.mass, x) / (1 + x) * spacing * (j == jumps ? 0.5 : 1);
      sized_rates[j] = j * rate, total += rate, drift -= rate * y, variance -= rate * y * y;
    }
    // Panjer's recursion: j chance(j) = sum over i of i rate(i) chance(j - i).
    const int count = int((mean - drift + 2.5) * jumps);
    chances.assign(count + jumps + 1, 0);
    chances[0] = std::exp(-total);
    for (int j = 0; j < count; ++j) {
      const double chance = chances[j] /= std::max(j, 1);
      for (int i = 1; i <= jumps; ++i) chances[j + i] += chance * sized_rates[i];
    }
    chances.resize(count);
  }
};

// The sum of y over the other hits, which take up room: c of them with n residues in all have C(length - n + c, c)
// places, and leave less room for dust.
struct Strong {
  double none;                   // the chance that there is no such hit
  Levels tail, error, crowding;  // exp(y) P(sum > y); the error of its log; the share of the target in such hits

  Strong(const Spectrum& hits, double length, double dust_gain) {
    Levels one, one_residues, density{}, residues{};
    double rate = 0;
    for (int j = 0; j < levels; ++j) {
      const double x = std::expm1(y_of(j)), mass = at_x(hits.mass, x);
      one[j] = tilted_density(hits.mass, x), one_residues[j] = tilted_density(hits.residues, x);
      error[j] = mass > 0 ? std::sqrt(at_x(hits.variance, x)) / mass : 1;
      rate += one[j] / (1 + x) * step * (j ? 1 : 0.5 - step / 12);  // the trapezoid rule, corrected for exp(-y)
    }
    none = std::exp(-rate);

    Levels sums = one, sum_residues = one_residues, singles{};
    for (int c = 1; c <= most_hits; ++c) {
      double largest = 0;
      for (int j = 0; j < levels; ++j) {
        if (!(sums[j] > 0)) continue;
        const double n = sum_residues[j] / sums[j],
                     room = std::max(length - n + (c + 1) / 2.0, 0.0) / (length - n / c + 1);
        double term = none * sums[j] * std::exp(-dust_gain * n / length);
        for (int i = 0; i < c && c > 1; ++i) term *= room;
        density[j] += term, residues[j] += term * n;
        if (c == 1) singles[j] = term;
        largest = std::max(largest, term / density[j]);
      }
      if (!(largest > 0.04)) break;
      Levels next{}, next_residues{};
      constexpr int shift = int(1 / step);  // since y starts from 1
      for (int i = 0; i + shift < levels; ++i) {
        const double weight = step / (c + 1) * (i ? 1 : 0.5), a = weight * sums[i], b = weight * sum_residues[i];
        for (int j = 1; i + j + shift < levels; ++j) {
          next[i + j + shift] += a * one[j], next_residues[i + j + shift] += a * one_residues[j] + b * one[j];
        }
        next[i + shift] += i ? a * one[0] / 2 : 0,
            next_residues[i + shift] += i ? (a * one_residues[0] + b * one[0]) / 2 : 0;
      }
      sums = next, sum_residues = next_residues;
    }

    // The integral of a line times exp(-y), over each step.
    const double decay = std::exp(-step), upper = (1 - decay) / step - decay, lower = 1 - decay - upper;
    for (int j = levels - 1; j >= 0; --j) {
      tail[j] = j + 1 < levels ? lower * density[j] + upper * density[j + 1] + decay * tail[j + 1] : density[j];
      crowding[j] = density[j] > 0 ? residues[j] / density[j] / length : 1;
    }
    // Sums of several hits rest on the weaker ones, which are better known.
    for (int j = levels - 1; j >= 0; --j) {
      const double single = density[j] > 0 ? singles[j] / density[j] : 1;
      error[j] = std::hypot(single * error[j], (1 - single) * 1.5 * error[j / 3]);
    }
  }
};

}  // namespace

NearTail::NearTail(const Subject& subject, Job& job) : subject_(subject) {
  const double emitted = subject.information();  // a hit gains less for each residue, by what its gaps cost
  const double information = std::clamp(std::max(emitted - subject.gap_entropy(), emitted / 3), 0.1, 3.0);
  const BareDesign design{draws, usual_hit / information, std::int64_t(strongest_hit / information), padding};
  const BareHits drawn = HitSampler(subject.profile, subject.frequencies).draw_bare(design, subject.seed, job);

  Plan7 bare = subject.profile;
  bare.wiring = {Mode::local, false, 0};
  std::vector<double> odds(drawn.weights.size());
  const Sequences<std::uint8_t> sequences{drawn.codes.data(), drawn.starts.data(), drawn.lengths.data(), odds.size()};
  score_plan7(PreparedPlan7(bare), Reduction::sum, sequences, job, odds.data());

  double faint = 0;
  for (std::size_t i = 0; i < odds.size(); ++i)
    faint += (odds[i] = std::exp(odds[i])) < faint_odds ? drawn.weights[i] : 0;
  for (std::size_t i = 0; i < odds.size(); ++i) {
    const double own = std::max(odds[i] - usual_faint * faint * drawn.lengths[i], odds[i] / 16);
    hits_.push_back({drawn.weights[i], std::log(own), double(drawn.lengths[i] - 2 * padding)});
  }
}

Curve NearTail::curve(std::int64_t length, bool rough) const {
  const Flanks flanks = flanks_of(subject_.profile.wiring, length);
  Spectrum drawn;
  double residues = 0, log_factor = 0, factor = 0;
  for (const Hit& hit : hits_) {
    if (hit.residues > length) continue;
    if (hit.residues != residues) {
      residues = hit.residues, log_factor = flanks.leave + flanks.to_j - residues * flanks.loop;
      factor =
          std::exp(log_factor) * std::max(length - residues + 1 - run_on * std::min(residues / long_hit, 1.0), 0.0);
    }
    drawn.add(hit.log_odds + log_factor, hit.weight * factor, residues);
  }
  Curve curve{{}, End::complete};
  const Spectrum hits = drawn.smoothed();
  const Dust dust(hits, rough ? 32 : 512);
  if (!(dust.log_gain > 0)) return curve;
  const Strong strong(hits, double(length), dust.log_gain);

  const double constant = flanks.leave + length * flanks.loop + subject_.offset(length);
  const auto add = [&](double y, double p, double error) {
    if (!(y > 0 && p < 0.999)) return;
    // In a target so short that the curve is only rough, the ends cut short a hit as far as it is strong.
    const double unsampled = 0.06 + 3.0 / length * (rough ? std::min(std::pow(std::log(p) / 8.5, 2), 1.5) : 1);
    curve.add(
        {(constant + std::log(std::expm1(y))) / subject_.unit, -std::log(p), std::hypot(error, unsampled) * (1 - p)});
  };

  // Where the dust matters, on its own grid: P(dust + strong > y), halfway between two of its values.
  const int count = int(dust.chances.size()), end = count + int(1 / dust.spacing);
  std::vector<double> beyond(end);  // P(strong > (j + 1/2) spacing)
  double decay = std::exp(1 - dust.spacing / 2), mean = 0, gain = 0;
  const double ratio = std::exp(-dust.spacing);
  for (int j = 0; j < end; ++j, decay *= ratio) {
    const double y = (j + 0.5) * dust.spacing;
    beyond[j] = std::min(decay, 1.0) / M_E * between(strong.tail, std::max(y - 1, 0.0) / step);
    if (j < count) gain += dust.chances[j] / decay, mean += dust.chances[j] / decay * j * dust.spacing;
  }
  double above = std::accumulate(dust.chances.begin(), dust.chances.end(), 0.0), last = 1;
  for (int j = 0, next = 0; j < end; ++j) {
    above = j + 1 < count ? above - dust.chances[j] : 0;
    if (j < next && above > 0.75 * last) continue;
    double p = above;
    for (int i = 0; i <= std::min(j, count - 1); ++i) p += dust.chances[i] * beyond[j - i];
    const double y = dust.drift + (j + 0.5) * dust.spacing;
    add(y, p, between(strong.error, std::max(y - 1.5, 0.0) / step));
    next = j + 1 + j / 6, last = p < 0.1 ? 0 : above;
  }

  // Further out it only adds its mean under the tilt.
  const double shift = dust.drift + mean / gain, log_gain = dust.drift + std::log(gain) + 1 - dust.spacing / 2;
  for (int j = 0; j < levels - 4; j += j < 24 ? 2 : 4) {
    const double y = y_of(j) + shift;
    if (y < dust.drift + end * dust.spacing + step) continue;
    if (strong.error[j] > most_error || strong.crowding[j] > fullest || !(strong.tail[j] > 0)) break;
    add(y, strong.tail[j] * std::exp(log_gain - y), strong.error[j]);
  }
  return curve;
}

}  // namespace hmmtail::tails
