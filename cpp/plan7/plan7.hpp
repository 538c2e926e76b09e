// Plan7 profiles, and the scores of sequences under them.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

// The columns of a node's transitions: B into its match state, then out of its M, I and D states.
struct Move {
  enum { entry, mm, mi, md, im, ii, dm, dd, count };
};

enum class Mode { local, glocal, global };

// What does not depend on the node. The N, C and J loops follow the target's length L: each is left with probability
// (2 + multihit) / (L + 2 + multihit), or at once in global mode. In multihit mode E goes to C or J by halves.
struct Wiring {
  Mode mode;
  bool multihit;
  double beta;  // multiplies the log of each of those probabilities
};

struct Flanks {
  double loop, leave, to_c, to_j;  // log weights
};

Flanks flanks_of(const Wiring& wiring, std::int64_t length);

// Log weights in nats, already tilted. Inserted and flanking residues weigh 1. The last node's only transition is its
// entry; the rest are -inf. Nothing enters the first node's D state.
struct Plan7 {
  static constexpr int max_symbols = 25;
  int nodes, symbols;
  const double* transitions;  // nodes x Move::count
  const double* emissions;    // nodes x symbols, of the match states
  Wiring wiring;
};

// The same, lifted into a semiring.
struct LiftedPlan7 {
  int nodes;
  const double* transitions;
  EmissionView emissions;
  Wiring wiring;
};

class PreparedPlan7;

// One result for each sequence, in nats, without the null model's term.
void score_plan7(const PreparedPlan7& prepared, Reduction reduction, const Sequences<std::uint8_t>& sequences, Job& job,
                 double* results);

// log Z(T) for each pair of a length and a row of `compositions` (count x profile.symbols), which the match
// emissions are averaged over (Eq 12).
void average_plan7(const PreparedPlan7& prepared, const double* compositions, const std::int64_t* lengths,
                   std::size_t count, Job& job, double* results);

// Over SumProduct, for one vector of doubles from sequence `first` on. False if it lost range.
HMMTAIL_KERNEL(bool sweep_plan7_scaled(const LiftedPlan7&, Group<std::uint8_t>&, int first, Job&))

// Over MaxPlus, WideSum or WideMean.
HMMTAIL_KERNEL(void sweep_plan7_exact(const LiftedPlan7&, Reduction, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
