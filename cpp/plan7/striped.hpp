// The kernel for local multihit Forward, the default score. It fills its vectors from one sequence.
//
// The recurrence is that of scaled.hpp. As in Farrar's layout, node k = lane * stripes + q lies in vector q. Each lane
// follows its own delete chain from d = 0. The d that should have entered each lane, its carry, is then found by a
// prefix sum across the lanes, and the next row adds carry * carry_out(k) to each p(k).
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

struct StripedPlan7 {
  // The vectors of a stripe. `carry_out` is that of the node before.
  enum { entry, carry_out, insert_out, delete_out, insert_loop, delete_on, weights_a_stripe };
  static constexpr int slots = 4;  // sequences that take turns, so that none waits for the sums at the end of its row

  int stripes;
  const float* weights;    // stripes x weights_a_stripe vectors
  const float* emissions;  // symbols x stripes vectors
  const float* spans;      // vector j is the weight of a delete chain through the 2^j lanes below each
  int steps;               // of the prefix sum; later spans are zero
  Wiring wiring;
};

// Divides each emission by max(floor, sum over symbols a of q(a) odds(k, a)), as null/adjusted.hpp explains.
struct StripedDiscount {
  const float* odds;                // stripes x symbols vectors
  const float* const* predictions;  // q: for each sequence, a row of `symbols` for each residue
  int symbols;
  float floor;
};

// For up to `slots` sequences. False if it lost range. The discount may be null.
HMMTAIL_KERNEL(bool sweep_plan7_striped(const StripedPlan7&, const StripedDiscount*, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
