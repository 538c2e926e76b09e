// From innovations to the values of an autoregression.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hmmtail {

// `slopes` is regressions x features x (lags x features), with the latest step first.
struct Regressions {
  const double* slopes;
  std::int64_t features, lags;
  double largest;  // values are held within this size, which an explosive regression would pass
};

// x(t) += sum over l of slopes(regression(t), l) x(t - l), in place, for one sequence of length x features.
// A slope of 0 ignores its value, which may be NaN. Steps before the first count as 0.
void autoregress(const Regressions&, const std::int32_t* regression, std::int64_t length, double* values);

}  // namespace hmmtail
