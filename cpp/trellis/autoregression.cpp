#include "trellis/autoregression.hpp"

#include <algorithm>

namespace hmmtail {

void autoregress(const Regressions& model, const std::int32_t* regression, std::int64_t length, double* values) {
  const std::int64_t features = model.features;
  for (std::int64_t t = 0; t < length; ++t) {
    for (std::int64_t f = 0; f < features; ++f) {
      const double* slope = model.slopes + (regression[t] * features + f) * model.lags * features;
      double sum = values[t * features + f];
      for (std::int64_t lag = 1; lag <= std::min(model.lags, t); ++lag) {
        const double* const earlier = values + (t - lag) * features;
        for (std::int64_t g = 0; g < features; ++g, ++slope) sum += *slope == 0 ? 0 : *slope * earlier[g];
      }
      values[t * features + f] = std::clamp(sum, -model.largest, model.largest);
    }
  }
}

}  // namespace hmmtail
