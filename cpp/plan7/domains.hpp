// The hits on a sequence's best path, without a matrix.
//
// Every cell carries, as its label, the row and node at which its hit began. So a sweep need only note the hits that
// take over X, and the last one to take over C. The path ends with that one; before each hit comes the one that held X
// when it began.
#pragma once

#include <vector>

#include "plan7/plan7.hpp"

namespace hmmtail {

// Ranges count from 0 and exclude their end.
struct Domain {
  static constexpr std::int64_t max_nodes = 1 << 17;  // a label is row * max_nodes + node, exact in a double
  std::int64_t sequence, start, end, model_start, model_end;
};

// By sequence, and then by position.
std::vector<Domain> find_domains(const Plan7& profile, const Sequences<std::uint8_t>& sequences, Job& job);

class Takeovers;  // of one group

void note_takeover(Takeovers& takeovers, int member, bool of_c, double label, std::int64_t end, int model_end);

// With the weights of MaxPlus.
HMMTAIL_KERNEL(void trace_plan7(const LiftedPlan7&, Group<std::uint8_t>&, Takeovers&, Job&))

}  // namespace hmmtail
