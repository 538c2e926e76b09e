// Builds the tables of lanes.hpp.
#pragma once

#include <vector>

#include "plan7/lanes.hpp"
#include "plan7/scaled.hpp"

namespace hmmtail {

class LanesTable {
 public:
  LanesTable(const ScaledPlan7& profile, int block_size);

  // False if a weight does not fit in a float.
  bool usable() const { return usable_; }

  LanesPlan7 view() const;

 private:
  std::vector<LanesNode> table_;
  std::vector<float> by_symbol_;
  std::vector<double> entry_exponents_;
  Wiring wiring_;
  int block_size_, filler_;
  bool usable_;
};

}  // namespace hmmtail
