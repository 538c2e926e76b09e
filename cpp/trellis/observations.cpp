#include "trellis/observations.hpp"

#include <array>
#include <cmath>
#include <vector>

namespace hmmtail {
namespace {

constexpr double log_root_two_pi = 0.918938533204672741780;

std::size_t count_missing(const double* x, std::size_t features) {
  return std::count_if(x, x + features, [](double value) { return std::isnan(value); });
}

// Calls work(features), with a constant if they are few: a short loop is mostly overhead.
template <class Work>
void with_features(std::size_t features, Work work) {
  if (features == 1) return work(std::integral_constant<std::size_t, 1>{});
  if (features == 2) return work(std::integral_constant<std::size_t, 2>{});
  if (features == 3) return work(std::integral_constant<std::size_t, 3>{});
  work(features);
}

// A correlated Gaussian given the features that are present. With M the columns of W for the missing ones, their
// precision is M'M = R'R, and their mean is the one that makes |W (x - mean)| least. Gram-Schmidt gives R.
class Conditional {
 public:
  void condition(const double* x, const double* mean, const double* whitener, std::size_t features) {
    missing_.clear(), offsets.resize(features);
    for (std::size_t f = 0; f < features; ++f) {
      offsets[f] = std::isnan(x[f]) ? 0 : x[f] - mean[f];
      if (std::isnan(x[f])) missing_.push_back(f);
    }
    const std::size_t m = missing_.size();
    columns_.assign((m + 1) * features, 0), r_.assign(m * (m + 1), 0);
    for (std::size_t f = 0; f < features; ++f) {  // M, and then the whitened offsets
      for (std::size_t j = 0; j < m; ++j) columns_[j * features + f] = whitener[f * features + missing_[j]];
      columns_[m * features + f] = dot(whitener + f * features, offsets.data(), f + 1);
    }
    log_volume = m * log_root_two_pi;
    for (std::size_t j = 0; j < m; ++j) {
      double* const q = &columns_[j * features];
      r(j, j) = std::sqrt(dot(q, q, features));
      log_volume -= std::log(r(j, j));
      for (std::size_t f = 0; f < features; ++f) q[f] /= r(j, j);
      for (std::size_t l = j + 1; l <= m; ++l) {
        r(j, l) = dot(q, &columns_[l * features], features);
        for (std::size_t f = 0; f < features; ++f) columns_[l * features + f] -= r(j, l) * q[f];
      }
    }
    squares = dot(&columns_[m * features], &columns_[m * features], features);
  }

  // Fills in the missing offsets, and adds weight x their covariance, inverse(R) inverse(R)', to `products`.
  void expect(double weight, double* products) {
    const std::size_t m = missing_.size(), features = offsets.size();
    double* const solution = columns_.data();
    const auto solve = [&](auto right) {
      for (std::size_t j = m; j-- > 0;) {
        solution[j] = (right(j) - dot(&r(j, j + 1), solution + j + 1, m - j - 1)) / r(j, j);
      }
    };
    solve([&](std::size_t j) { return -r(j, m); });
    for (std::size_t j = 0; j < m; ++j) offsets[missing_[j]] = solution[j];
    for (std::size_t column = 0; column < m; ++column) {
      solve([&](std::size_t j) { return double(j == column); });
      for (std::size_t j = 0; j < m; ++j) {
        for (std::size_t l = 0; l < m; ++l) {
          products[missing_[j] * features + missing_[l]] += weight * solution[j] * solution[l];
        }
      }
    }
  }

  std::vector<double> offsets;  // x - mean
  double squares, log_volume;   // the least |W (x - mean)|^2, and the log of the integral around it

 private:
  static double dot(const double* a, const double* b, std::size_t count) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
    return sum;
  }

  double& r(std::size_t row, std::size_t column) { return r_[row * (missing_.size() + 1) + column]; }

  std::vector<std::size_t> missing_;
  std::vector<double> columns_, r_;
};

thread_local Conditional conditional;

}  // namespace

// std::lgamma is slower, and writes a global.
double log_factorial(double n) {
  static const auto table = [] {
    std::array<double, 256> logs{};
    for (std::size_t i = 2; i < logs.size(); ++i) logs[i] = logs[i - 1] + std::log(double(i));
    return logs;
  }();
  if (n >= 0 && n < table.size()) return table[std::size_t(n)];
  return (n + 0.5) * std::log(n) - n + log_root_two_pi + (1 - 1 / (30 * n * n)) / (12 * n);  // Stirling, to 1e-15
}

void Numbers::tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
                    double* statistics) const {
  const std::size_t size = 1 + 2 * features_ + second_moments();
  if (!full_ && count_missing(row(position), count * features_) == 0) {  // the sums then stay in registers
    for (int k = 0; k < states_; ++k) {
      double* const sums = statistics + k * size;
      for (std::size_t f = 0; f < features_; ++f) {
        const double *const x = row(position) + f, mean = means_[k * features_ + f];
        double weight = 0, first = 0, second = 0;
        for (std::int64_t i = 0; i < count; ++i) {
          const double posterior = posteriors[i * stride + k], offset = x[i * features_] - mean;
          weight += posterior, first += posterior * offset, second += posterior * offset * offset;
        }
        sums[0] += f == 0 ? weight : 0;
        sums[1 + f] += weight, sums[1 + features_ + f] += first, sums[1 + 2 * features_ + f] += second;
      }
    }
    return;
  }
  for (std::int64_t i = 0; i < count; ++i, posteriors += stride) {
    for (int k = 0; k < states_; ++k) {
      if (posteriors[k] == 0) continue;
      statistics[k * size] += posteriors[k];
      if (full_) {
        add_moments(row(position + i), k, posteriors[k], statistics + k * size + 1);
      } else {
        Numbers::add_moments(row(position + i), k, posteriors[k], statistics + k * size + 1);
      }
    }
  }
}

void Numbers::add_moments(const double* x, int k, double posterior, double* sums) const {
  for (std::size_t f = 0; f < features_; ++f) {
    if (std::isnan(x[f])) continue;
    const double offset = x[f] - means_[k * features_ + f];
    sums[f] += posterior;
    sums[features_ + f] += posterior * offset;
    sums[2 * features_ + f] += posterior * offset * offset;
  }
}

// A row that is partly missing counts for every feature, by what the others lead one to expect.
void Gaussians::add_moments(const double* x, int k, double posterior, double* sums) const {
  const std::size_t missing = count_missing(x, features_);
  if (missing == features_) return;
  const double* const mean = means_ + k * features_;
  double* const products = sums + 2 * features_;
  const auto add = [&](auto offset) {
    for (std::size_t f = 0; f < features_; ++f) {
      const double moment = posterior * offset(f);
      sums[f] += posterior, sums[features_ + f] += moment;
      for (std::size_t g = 0; g < features_; ++g) products[f * features_ + g] += moment * offset(g);
    }
  };
  if (missing == 0) return add([&](std::size_t f) { return x[f] - mean[f]; });
  conditional.condition(x, mean, whiteners_ + k * second_moments(), features_);
  conditional.expect(posterior, products);
  add([offsets = conditional.offsets.data()](std::size_t f) { return offsets[f]; });
}

void Gaussians::weigh_all(std::int64_t position, std::int64_t count, double* weights) const {
  if (full_) return Observations::weigh_all(position, count, weights);
  with_features(features_, [&](auto features) {
    const double* x = row(position);
    for (std::int64_t i = 0; i < count; ++i, x += features) {
      double* __restrict const own = weights + i * states_;
      for (int k = 0; k < states_; ++k) {
        double squares = 0;
        for (std::size_t f = 0; f < features; ++f) {
          const double z = whiteners_[k * features + f] * (x[f] - means_[k * features + f]);
          squares += z * z;
        }
        own[k] = peaks_[k] - squares / 2;
      }
      if (std::isnan(own[0])) weigh(position + i, own);
    }
  });
}

void Gaussians::weigh(std::int64_t position, double* weights) const {
  const double* const x = row(position);
  const std::size_t missing = count_missing(x, features_);
  if (missing == features_) return void(std::fill_n(weights, states_, 0.0));
  for (int k = 0; k < states_; ++k) {
    const double *const mean = means_ + k * features_, *const whitener = whiteners_ + k * second_moments();
    double squares = 0, peak = peaks_[k];
    if (full_ && missing) {
      conditional.condition(x, mean, whitener, features_);
      squares = conditional.squares, peak += conditional.log_volume;
    } else {
      for (std::size_t f = 0; f < features_; ++f) {
        double z = 0;
        if (full_) {
          for (std::size_t g = 0; g <= f; ++g) z += whitener[f * features_ + g] * (x[g] - mean[g]);
        } else if (missing && std::isnan(x[f])) {
          peak += log_root_two_pi - std::log(whitener[f]);
        } else {
          z = whitener[f] * (x[f] - mean[f]);
        }
        squares += z * z;
      }
    }
    weights[k] = peak - squares / 2;
  }
}

void Poissons::weigh(std::int64_t position, double* weights) const {
  const double* const x = row(position);
  std::fill_n(weights, states_, 0.0);
  for (std::size_t f = 0; f < features_; ++f) {
    if (std::isnan(x[f])) continue;
    const double common = log_factorial(x[f]);
    for (int k = 0; k < states_; ++k) {
      weights[k] += (x[f] > 0 ? x[f] * log_means_[k * features_ + f] : 0) - means_[k * features_ + f] - common;
    }
  }
}

double* Mixtures::split(std::int64_t position, std::int64_t count, double* weights) const {
  thread_local std::vector<double> space;
  space.resize(count * components_.states());
  components_.weigh_all(position, count, space.data());
  const int each = components_.states() / states_;
  double* parts = space.data();
  for (std::int64_t i = 0; i < count; ++i) {
    for (int k = 0; k < states_; ++k, parts += each) {
      for (int c = 0; c < each; ++c) {
        const double share = log_shares_[k * each + c];
        parts[c] = std::isinf(share) ? share : power_ * (share + parts[c]);
      }
      const int best = std::max_element(parts, parts + each) - parts;
      const double top = parts[best];
      double sum = 1;
      for (int c = 1; c < each; ++c) {  // all but the best; the floor raises no range flag
        double& part = parts[best + c - (best + c >= each ? each : 0)];
        sum += part = std::exp(std::max(part - top, -700.0));
      }
      parts[best] = 1;
      if (weights) {
        *weights++ = top + std::log(sum);
      } else {
        for (int c = 0; c < each; ++c) parts[c] = parts[c] > 1e-300 ? parts[c] / sum : 0;
      }
    }
  }
  return space.data();
}

void Mixtures::weigh(std::int64_t position, double* weights) const { split(position, 1, weights); }

void Mixtures::weigh_all(std::int64_t position, std::int64_t count, double* weights) const {
  for (std::int64_t i = 0; i < count; i += together) {
    split(position + i, std::min(together, count - i), weights + i * states_);
  }
}

void Mixtures::tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
                     double* statistics) const {
  const int each = components_.states() / states_;
  for (std::int64_t done = 0; done < count; done += together) {
    const std::int64_t rows = std::min(together, count - done);
    double *const parts = split(position + done, rows, nullptr), *part = parts;
    for (std::int64_t i = 0; i < rows; ++i, posteriors += stride) {
      for (int k = 0; k < states_; ++k) {
        for (int c = 0; c < each; ++c) *part++ *= posteriors[k];
      }
    }
    components_.tally(position + done, rows, parts, components_.states(), statistics);
  }
}

}  // namespace hmmtail
