#include "tails/smoothing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/semiring.hpp"

// The constants gave the least error against 24,000 draws, for seven Pfam profiles at lengths from 12 to 256.

namespace hmmtail::tails {
namespace {

constexpr double origin_below = 2;        // in units of 1 / b, where the draws were cut at `lowest_smoothed`
constexpr double misfit_of_steps = 2;     // in variances of the plain estimate
constexpr double trusted_variance = 0.1;  // above it, the log of the plain estimate is itself biased
constexpr int bins = 64;                  // in t, over which the density is integrated

using Vector = std::array<double, highest_degree + 1>;  // zero beyond the degree
using Matrix = std::array<Vector, highest_degree + 1>;

struct Draw {
  double score, log_weight;
  double log_tail, variance;  // the plain estimate at its score, and its relative variance
};

double log_add(double a, double b) { return LogSum<double>::plus({a}, {b}).part[0]; }

double dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (int i = 0; i <= highest_degree; ++i) sum += a[i] * b[i];
  return sum;
}

void add(Vector& sum, const Vector& x, double weight) {
  for (int i = 0; i <= highest_degree; ++i) sum[i] += weight * x[i];
}

void add_square(Matrix& sum, const Vector& x, double weight) {
  for (int i = 0; i <= highest_degree; ++i) add(sum[i], x, weight * x[i]);
}

// For a matrix that is positive definite up to the degree.
Vector solve(Matrix a, Vector b, int degree) {
  for (int i = 0; i <= degree; ++i) {
    for (int j = 0; j <= degree; ++j) {
      const double factor = j == i ? 0 : -a[j][i] / a[i][i];
      add(a[j], Vector(a[i]), factor), b[j] += factor * b[i];
    }
  }
  for (int i = 0; i <= degree; ++i) b[i] /= a[i][i];
  return b;
}

// In rising order of score.
std::vector<Draw> with_plain_tails(const double* scores, const double* log_weights, std::size_t size,
                                   std::size_t count) {
  std::vector<Draw> draws(size);
  for (std::size_t i = 0; i < size; ++i) draws[i] = {scores[i], log_weights[i], 0, 0};
  std::stable_sort(draws.begin(), draws.end(), [](const Draw& a, const Draw& b) { return a.score < b.score; });
  double top = impossible, sum = 0, squares = 0;  // in units of exp(top)
  for (std::size_t i = size, added = size; i-- > 0;) {
    for (; added > 0 && draws[added - 1].score >= lowest_tie(draws[i].score); --added) {
      const double excess = draws[added - 1].log_weight - top, ratio = std::exp(-std::abs(excess));
      sum = excess > 0 ? sum * ratio + 1 : sum + ratio;
      squares = excess > 0 ? squares * ratio * ratio + 1 : squares + ratio * ratio;
      top = std::max(top, draws[added - 1].log_weight);
    }
    draws[i].log_tail = top + std::log(sum / count);
    draws[i].variance = std::max(squares / (sum * sum) - 1.0 / count, 1e-12);
  }
  return draws;
}

// b, by regression of the log weights on the scores.
double slope_of(const std::vector<Draw>& draws) {
  double mean = 0, covariance = 0, variance = 0;
  for (const Draw& draw : draws) mean += draw.score / draws.size();
  for (const Draw& draw : draws) {
    covariance += (draw.score - mean) * (draw.log_weight - draws[0].log_weight);
    variance += (draw.score - mean) * (draw.score - mean);
  }
  return std::max(-covariance / variance, 1e-3 / (draws.back().score - draws.front().score));
}

// The origin that puts the median halfway between the first and last deciles, as far as that is possible.
double symmetric_origin(const std::vector<Draw>& draws, double low) {
  const std::size_t size = draws.size();
  const double a = draws[size / 10].score, middle = draws[size / 2].score, b = draws[size - 1 - size / 10].score;
  const double span = draws.back().score - low;
  const double distance = (b - middle) * (middle - a) / std::max(a + b - 2 * middle, 1e-3 * span);
  return std::min(middle - distance, low - 0.25 * (middle - low) - 0.01 * span);
}

class Density {
 public:
  // Of scores from `low` to `high`. `count` includes the draws below them.
  Density(const std::vector<Draw>& draws, std::size_t count, int degree, double slope, double low, double high,
          double origin)
      : degree_(degree), slope_(slope), low_(low), origin_(origin), size_(std::log((high - origin) / (low - origin))) {
    // Take the trend out of the weights, so that the draws count about equally in the fit.
    std::vector<Vector> rows;
    Matrix normal{};
    Vector products{}, moments{};
    const auto flat = [&](const Draw& draw) {
      return draw.log_weight - draws[0].log_weight + slope * (draw.score - low);
    };
    for (const Draw& draw : draws) {
      rows.push_back(powers(t_of(draw.score)));
      add_square(normal, rows.back(), 1), add(products, rows.back(), flat(draw));
    }
    Vector trend = solve(normal, products, degree);
    double squares = 0;
    for (std::size_t i = 0; i < draws.size(); ++i) {
      const double residual = flat(draws[i]) - dot(rows[i], trend), weight = std::exp(std::min(residual, 300.0));
      add(moments, rows[i], weight), squares += weight * weight, deviation += residual * residual / draws.size();
    }
    deviation = std::sqrt(deviation), dispersion_ = squares / moments[0];

    add(trend, match(moments), 1);
    trend[0] += draws[0].log_weight - std::log(count);
    edges_[bins] = high, log_tails_[bins] = impossible;
    for (int j = bins - 1; j >= 0; --j) {
      edges_[j] = origin + (low - origin) * std::exp(size_ * j / bins);
      const double decay = slope * (edges_[j + 1] - edges_[j]);  // of exp(-b s) across the bin
      const double log_mass =
          dot(middle_of(j), trend) - slope * (edges_[j] - low) + std::log(-std::expm1(-decay) / decay);
      log_tails_[j] = log_add(log_tails_[j + 1], log_mass);
    }
  }

  double log_tail(double score) const {
    const int j = std::clamp(int(t_of(score) * bins), 0, bins - 2);
    return log_tails_[j] + (score - edges_[j]) / (edges_[j + 1] - edges_[j]) * (log_tails_[j + 1] - log_tails_[j]);
  }

  // Of log_tail, which is mostly the density at 1 / b above the score.
  double variance(double score) const {
    const Vector x = powers(std::min(t_of(score + 1 / slope_), 1.0));
    return dispersion_ * dot(x, solve(information_, x, degree_));
  }

  double deviation = 0;

 private:
  double t_of(double score) const { return std::log((score - origin_) / (low_ - origin_)) / size_; }  // from 0 to 1
  Vector middle_of(int bin) const { return powers((bin + 0.5) / bins); }

  Vector powers(double t) const {
    Vector x{1};
    for (int i = 1; i <= degree_; ++i) x[i] = x[i - 1] * (3 * t - 1.5);  // so scaled, the powers are alike in size
    return x;
  }

  // The polynomial whose exponential has these moments over the bins: a Poisson regression, by Newton's method.
  Vector match(const Vector& moments) {
    Vector coefficients{std::log(moments[0] / bins)};
    double largest = 1;
    for (int iteration = 0; iteration < 40 && largest > 1e-3; ++iteration) {
      Vector shortfall = moments;
      information_ = {};
      for (int j = 0; j < bins; ++j) {
        const Vector x = middle_of(j);
        const double expected = std::exp(dot(x, coefficients));
        add(shortfall, x, -expected), add_square(information_, x, expected);
      }
      const Vector step = solve(information_, shortfall, degree_);
      largest = 0;
      for (const double change : step) largest = std::max(largest, std::abs(change));
      add(coefficients, step, 1 / std::max(largest, 1.0));
    }
    return coefficients;
  }

  int degree_;
  double slope_, low_, origin_, size_, dispersion_;
  Matrix information_;
  std::array<double, bins + 1> edges_, log_tails_;
};

}  // namespace

Smoothed smooth_tail(const double* scores, const double* log_weights, std::size_t size, std::size_t count, int degree) {
  std::vector<Draw> draws = with_plain_tails(scores, log_weights, size, count);
  const auto in_bulk = [](const Draw& draw) { return -draw.log_tail < lowest_smoothed; };
  const auto above_bulk = std::partition_point(draws.begin(), draws.end(), in_bulk);
  if (draws.end() - above_bulk >= 4 * degree + 8) draws.erase(draws.begin(), above_bulk);
  size = draws.size();
  const bool cut = count - size > size / 50;

  int values = 1;
  double lattice = INFINITY;  // the step between whole scores
  for (std::size_t i = 1; i < size; ++i) {
    const double step = draws[i].score - draws[i - 1].score;
    if (step > 1e-4) ++values, lattice = std::min(lattice, step);
    if (draws[i].score != std::round(draws[i].score)) lattice = 0;
  }
  if (values < 2 * degree + 5) return {{}, 0};

  const double slope = slope_of(draws), low = draws.front().score - lattice / 2,
               high = draws.back().score + lattice / 2;
  const double origin = cut ? low - origin_below / slope : symmetric_origin(draws, low);
  const Density density(draws, count, degree, slope, low, high, origin);
  const double geometric =
      lattice > 0 ? std::log(slope * lattice / -std::expm1(-slope * lattice)) : 0;  // sum / integral

  // The points are draws at even ranks, short of the few at each open end.
  const std::size_t first = cut ? 0 : std::max<std::size_t>(2, size / 30),
                    last = size - 1 - std::max<std::size_t>(3, size / 25);
  const std::size_t steps = count < 96 ? 7 : 23;
  const auto chosen = [&](std::size_t j) { return draws[first + (last - first) * j / steps]; };
  const auto departure = [&](const Draw& draw) { return draw.log_tail - density.log_tail(draw.score) - geometric; };
  double excess = 0, noise = 0;
  int trusted = 0;
  for (std::size_t j = 0; j <= steps; ++j) {
    const Draw draw = chosen(j);
    if (draw.variance >= trusted_variance) continue;
    ++trusted, noise += draw.variance, excess += departure(draw) * departure(draw) - draw.variance;
  }
  const double misfit = trusted > 3 ? std::max(excess, 0.0) / trusted : 0;
  Smoothed result{{}, density.deviation};
  if (misfit * trusted > misfit_of_steps * noise) return result;
  for (std::size_t j = 0; j <= steps; ++j) {
    const Draw draw = chosen(j);
    const double share = misfit / (misfit + draw.variance), neg_log_p = (1 - share) * departure(draw) - draw.log_tail;
    const double error = std::sqrt(density.variance(draw.score) + share * draw.variance);
    if (std::isfinite(neg_log_p + error)) result.points.push_back({draw.score, neg_log_p, error});
  }
  return result;
}

}  // namespace hmmtail::tails
