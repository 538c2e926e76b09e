// The screen: an upper bound on the local Forward score, in about half its time.
//
// Let H be the sum of the weights of all single hits, each divided by loop^(its residues). The hits of a path form a
// set, and the sum over all sets of n hits is at most H^n / n!. So with x = H leave to_j,
//
//   Z <= leave loop^L (to_c / to_j) (exp(x) - 1),   and in unihit mode Z = leave^2 loop^L to_c H.
//
// H is the sum of every m in the recurrence of scaled.hpp with B = 1. No row then waits for the end of the one before,
// so several go through the nodes together, in registers. Two more changes leave four multiplications a cell:
//   - entry(k + 1) is added to m(k), where the multiply-add has room for it. That only adds paths.
//   - Each node's states are scaled so that delete_on is 1. The scale grows, and so restarts with each run of nodes.
//
// Range. Weights are rounded up, and every m is at least its entry, so nothing underflows. An overflow gives no bound.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

struct ScreenNode {
  float emission[32];  // by symbol
  float entry, insert_out, insert_loop, delete_out, exit;
};

struct ScreenRun {
  int end;          // its last node + 1
  float delete_in;  // multiplies the d that enters it
};

struct ScreenPlan7 {
  int nodes, symbols, runs;
  const ScreenNode* table;
  const ScreenRun* run;
  float first_entry;
  int filler;  // the symbol that weighs least, for rows beyond a sequence's end
};

// For each sequence, at least its result from score_plan7 with Reduction::sum. It is +inf where a bound would cost as
// much as the score, and in any mode but local.
void bound_plan7(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job, double* results);

// H for one vector of sequences, with each residue of a hit weighing `gain`.
HMMTAIL_KERNEL(void sum_hits(const ScreenPlan7&, float gain, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
