#include "trellis/observations.hpp"

#include <array>
#include <cmath>

namespace hmmtail {
namespace {

// std::lgamma is slower, and writes a global.
double log_factorial(double n) {
  static const auto table = [] {
    std::array<double, 256> logs{};
    for (std::size_t i = 2; i < logs.size(); ++i) logs[i] = logs[i - 1] + std::log(double(i));
    return logs;
  }();
  if (n >= 0 && n < table.size()) return table[std::size_t(n)];
  constexpr double log_root_two_pi = 0.918938533204672741780;
  return (n + 0.5) * std::log(n) - n + log_root_two_pi + (1 - 1 / (30 * n * n)) / (12 * n);  // Stirling, to 1e-15
}

}  // namespace

void Numbers::tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
                    double* statistics) const {
  for (std::int64_t i = 0; i < count; ++i, posteriors += stride) {
    const double* const x = values_ + (position + i) * features_;
    for (int k = 0; k < states_; ++k) {
      if (posteriors[k] == 0) continue;
      const double* const mean = means_ + k * features_;
      double *const weight = statistics + k * (1 + features_ + second_moments()), *const first = weight + 1,
                    *const second = first + features_;
      *weight += posteriors[k];
      for (std::size_t f = 0; f < features_; ++f) {
        const double moment = posteriors[k] * (x[f] - mean[f]);
        first[f] += moment;
        if (full_) {
          for (std::size_t g = 0; g < features_; ++g) second[f * features_ + g] += moment * (x[g] - mean[g]);
        } else {
          second[f] += moment * (x[f] - mean[f]);
        }
      }
    }
  }
}

void Gaussians::weigh(std::int64_t position, double* weights) const {
  const double* const x = values_ + position * features_;
  for (int k = 0; k < states_; ++k) {
    const double *const mean = means_ + k * features_, *const whitener = whiteners_ + k * second_moments();
    double squares = 0;
    for (std::size_t f = 0; f < features_; ++f) {
      double z = 0;
      if (full_) {
        for (std::size_t g = 0; g <= f; ++g) z += whitener[f * features_ + g] * (x[g] - mean[g]);
      } else {
        z = whitener[f] * (x[f] - mean[f]);
      }
      squares += z * z;
    }
    weights[k] = peaks_[k] - squares / 2;
  }
}

void Poissons::weigh(std::int64_t position, double* weights) const {
  const double* const x = values_ + position * features_;
  double common = 0;
  for (std::size_t f = 0; f < features_; ++f) common -= log_factorial(x[f]);
  for (int k = 0; k < states_; ++k) {
    weights[k] = common;
    for (std::size_t f = 0; f < features_; ++f) {
      weights[k] += (x[f] > 0 ? x[f] * log_means_[k * features_ + f] : 0) - means_[k * features_ + f];
    }
  }
}

}  // namespace hmmtail
