// What a sweep does to each finished row. rescale(i, row, size) may change its scale, or give up by returning false.
#pragma once

#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// For semirings that cannot lose range.
struct Unscaled {
  template <class Value>
  bool operator()(std::int64_t, Value*, int) {
    return true;
  }
  double log_scale(int) const { return 0; }
};

// Every eighth row, divides each lane by a power of two that brings its largest value near 2^600. That is exact, and
// leaves more room below, where values that have stopped mattering sink.
class RowScale {
 public:
  explicit RowScale(const RangeWatch& watch) : watch_(watch) {}

  bool operator()(std::int64_t i, Parts<Doubles, 1>* row, int size) {
    if (i % 8 != 0) return true;
    Doubles top{};
    for (int v = 0; v < size; ++v) top = max(top, row[v].part[0]);
    const Doubles shift = max(exponent_of(top) - 600, splat<Doubles>(-1000.0)), factor = power_of_two(-shift);
    for (int v = 0; v < size; ++v) row[v].part[0] *= factor;
    exponent_ += shift;
    return i % 32 != 0 || !watch_.lost(row);
  }

  double log_scale(int lane) const { return exponent_[lane] * ln2; }

 private:
  const RangeWatch& watch_;
  Doubles exponent_{};
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
