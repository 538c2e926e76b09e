#include "tails/far.hpp"

#include <algorithm>
#include <optional>

// bench/accuracy.py set the constants, and the errors that are stated for what is not sampled.

namespace hmmtail::tails {
namespace {

constexpr double first_exponent = 5;     // a curve starts below this t K' - K, if it can; nothing less is asked of it
constexpr double glocal_exponent = 9;    // the same; with its prefactor, that point lies before the near part's end
constexpr double rough_exponent = 11.5;  // a lower estimate can reach a little below its first point
constexpr double variance_a_residue = 0.22;  // of a glocal score in nats, under such a tilt, for Pfam profiles
constexpr double largest_prefactor = 5;      // nats
constexpr double hump_error = 0.025, hump_a_node = 0.04;  // as a share of -ln p; and at most, in nats at t = 1
constexpr double saturated_t = 5;      // from here on, nearly every residue of a draw is its node's best
constexpr double last_stretch = 0.02;  // how far beyond the last point the top score may lie, as a share of -ln p

// As shares of -ln p: the error of the approximation; and that above which, with 2 nats more, a point is left out.
constexpr double least_error = 0.004, most_error = 0.15;

struct Saddle {
  double t, k, score, prefactor, error;

  double tangent(double at) const { return t * at - k; }
  double exponent() const { return tangent(score); }
};

// Minus the log of exp(z^2 / 2) times the normal tail at z, to 5%.
double prefactor_of(double z) { return std::log(std::sqrt(M_PI / 2) * (z + std::sqrt(z * z + 8 / M_PI))); }

// By a parabola through K at the step and its neighbours; before the first, K(0) = 0. None if that says too little.
std::optional<Saddle> saddle_at(Cumulants& cumulants, int step, std::int64_t length, bool rough, Job& job) {
  const auto& steps = cumulants.steps();
  const double t = steps[step].t, low = step > 0 ? steps[step - 1].t : 0, high = steps[step + 1].t;
  const auto [k, error] = cumulants.at(step, length, rough, job);
  const double before = (k - (step > 0 ? cumulants.beside(step, step - 1, length, rough, job) : 0)) / (t - low);
  const double after = (cumulants.beside(step, step + 1, length, rough, job) - k) / (high - t);
  const double variance = 2 * (after - before) / (high - low);
  if (!(variance > 0 && variance < INFINITY)) return std::nullopt;
  // Toward the top score, ever fewer sequences lie within 1 / t, and errors in K grow. There p must not be too small.
  const double fading = std::pow(std::min(saturated_t / t, 1.0), 2);
  const double unseen = cumulants.unseen(step, length);
  const double prefactor = fading * prefactor_of(t * std::sqrt(variance)) - (1 - fading) * error - 0.6 * unseen;
  const Saddle saddle{t, k, before + variance * (t - low) / 2, prefactor, std::hypot(error, unseen)};
  return error <= 2 + most_error * saddle.exponent() ? std::optional(saddle) : std::nullopt;
}

// A glocal model's pools are dear, so its curve starts as late as it may. The search for that step begins where
// t K' - K, which is about t^2 K'' / 2, is expected to be low enough.
int first_step(const Subject& subject, Cumulants& cumulants, std::int64_t length, double from, bool rough, Job& job) {
  if (subject.is_local()) return 1;
  int step = 0;
  const double residues = std::min<std::int64_t>(length, subject.profile.nodes);
  const double expected = std::sqrt(2 * from / (variance_a_residue * residues));
  while (cumulants.steps()[step + 1].t <= std::min(expected, length < subject.profile.nodes ? 2.0 : 1.0)) ++step;
  for (; step > 0; --step) {
    const std::optional<Saddle> saddle = saddle_at(cumulants, step, length, rough, job);
    if (saddle && saddle->exponent() < from) break;
  }
  return step;
}

// Calls add(score, -ln p, error) for points of the parabola that has the tangents of both. Where it sags much beyond
// t = 1, a further hit may be setting in, and the tail then has a hump that K cannot show.
template <class Add>
void bridge(const Saddle& a, const Saddle& b, Add add) {
  const double corner = std::clamp((b.k - a.k) / (b.t - a.t), a.score, b.score);
  const double height = std::max(a.tangent(corner), b.tangent(corner));
  const double sag = a.exponent() + (b.exponent() - a.exponent()) * (corner - a.score) / (b.score - a.score) - height;
  // In a vast target the second may be thousands of times as far out, and the first stretch must still follow the
  // first.
  double first = 0.25;
  while (first * (corner - a.score) + first * first * (b.score - a.score) > std::abs(a.exponent()) / 4 + 10) first /= 2;
  for (double u = first; u < 1; u += std::min(u, 0.25)) {
    const double v = 1 - u, exponent = v * v * a.exponent() + 2 * u * v * height + u * u * b.exponent();
    add(v * v * a.score + 2 * u * v * corner + u * u * b.score, exponent + v * a.prefactor + u * b.prefactor,
        std::hypot(v * a.error + u * b.error, (a.t > 1 ? 3 : 1) * u * v * sag));
  }
}

}  // namespace

Curve far_curve(const Subject& subject, Cumulants& cumulants, std::int64_t length, double from, double neg_log_p,
                bool rough, Job& job) {
  Curve curve;
  std::optional<Saddle> last;
  // Between two numbers of glocal hits, even the saddlepoints lie below the hump, and so give too large a p.
  const Plan7& profile = subject.profile;
  const bool fits_two = !subject.is_local() && profile.wiring.multihit && length > 1.4 * profile.nodes;
  const auto add = [&, offset = subject.offset(length)](double score, double value, double error) {
    const bool humped = fits_two && last && last->t >= 1;
    const double hump = humped ? std::min(hump_error * value, hump_a_node * profile.nodes * last->t) : 0;
    curve.add({(score + offset) / subject.unit + subject.lattice / 2, value,
               std::hypot(error, 0.1 + least_error * value, hump)});
  };
  const auto& steps = cumulants.steps();
  const double first = subject.is_local()
                           ? first_exponent
                           : std::max(from - largest_prefactor, rough ? rough_exponent : glocal_exponent);
  for (int step = first_step(subject, cumulants, length, first, rough, job); step + 1 < int(steps.size()); ++step) {
    const bool needs_pool = steps[step + 1].above > steps[step].above;
    if (needs_pool && curve.top() >= neg_log_p) return curve;
    const std::optional<Saddle> next = saddle_at(cumulants, step, length, rough, job);
    if (!next || (last && next->score <= last->score)) continue;
    if (last && next->tangent(last->score) > 2 * std::abs(last->exponent()) + 10) continue;  // K must be convex
    if (last) bridge(*last, *next, add);
    if (const double gap = next->exponent() - first_exponent;
        !last && gap > 2 * first_exponent && next->exponent() > first) {
      add(next->score - gap / next->t, first_exponent, gap / 2);  // along the tangent, where p can only be too large
    }
    add(next->score, next->exponent() + next->prefactor, next->error);
    last = next;
  }
  curve.end = last && last->t > saturated_t ? End::top : End::reach;
  if (curve.end == End::top) {
    const double stretch = last_stretch * curve.top();
    add(last->score + stretch, curve.top() + 0.01, std::hypot(last->error, stretch));
  }
  return curve;
}

}  // namespace hmmtail::tails
