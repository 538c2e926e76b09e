// Builds the tables of fast.hpp from a profile's log weights.
#pragma once

#include <vector>

#include "plan7/fast.hpp"

namespace hmmtail {

class FastTable {
 public:
  // `factors` is nodes x symbols: the match emissions as plain numbers.
  FastTable(const Plan7& profile, Reduction reduction, int block_size, const double* factors, int symbols);

  // False if a weight does not fit in a float, or a transition that the scaling divides by is zero.
  bool usable() const { return usable_; }

  // Replaces the emissions. Symbol `symbols`, if there is room for it, weighs 1 everywhere.
  void set_emissions(const double* factors, int symbols);

  FastPlan7 view() const;

 private:
  std::vector<FastNode> table_;
  std::vector<float> by_symbol_;
  std::vector<double> emission_scales_, entry_exponents_;
  Wiring wiring_;
  int block_size_, filler_ = 0;
  bool scalable_, usable_ = false;
};

}  // namespace hmmtail
