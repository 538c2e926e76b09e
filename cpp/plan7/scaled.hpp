// The form of the Plan7 recurrence that the kernels in floats share.
//
// It stores each node's states multiplied by constants, chosen so that three transitions and the exit become 1. With
// w(k) the weight of all ways from M(k) to E in local mode, and 1 otherwise:
//
//   m(k)   = M(k) w(k)                  = emission(k, x) * (p(k-1) of the last row + B entry(k))
//   p(k)   = onward(k) w(k) / tMM(k)    = m(k) + i(k) insert_out(k) + d(k) delete_out(k)
//   i(k)   = I(k) w(k) / tMI(k)           becomes m(k) + i(k) insert_loop(k) for the next row
//   d(k+1) = D(k+1) w(k) / tMD(k)       = m(k) + d(k) delete_on(k)
//
// E is the sum of m(k) in local mode, and otherwise the d after the last node.
#pragma once

#include <vector>

#include "plan7/plan7.hpp"

namespace hmmtail {

struct ScaledNode {
  double log_entry;       // as a log, since a glocal entry may be far below a double's range
  double emission_scale;  // emission(k, x) over the profile's own
  double insert_out, delete_out, insert_loop, delete_on;
};

// For drivers, not kernels.
struct ScaledPlan7 {
  ScaledPlan7(const Plan7& profile, Reduction reduction);

  std::vector<ScaledNode> nodes;
  std::vector<double> factors;  // nodes x symbols: the profile's match emissions as plain numbers
  int symbols;
  Wiring wiring;
  bool usable;  // false if a weight does not fit in a double, or a transition that the scaling divides by is zero

  double emission(std::size_t k, int symbol) const { return nodes[k].emission_scale * factors[k * symbols + symbol]; }
};

}  // namespace hmmtail
