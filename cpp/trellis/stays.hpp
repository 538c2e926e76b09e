// The best path of states under any durations (Viterbi for a hidden semi-Markov model).
//
// A negative binomial duration spreads one path of states over many paths of copies, so the trellis cannot find it.
#pragma once

#include <vector>

#include "trellis/trellis.hpp"

namespace hmmtail {

// How long a state lasts. If `listed` is not empty, its entry m - 1 is the log probability of m steps. Otherwise a stay
// passes through `copies` copies, of which the last `looping` each repeat with probability `stay`.
struct StayLengths {
  std::int64_t copies, looping;
  double stay;
  std::vector<double> listed;
  bool cut;  // whether the end of the sequence may cut it short
};

// Weights are natural logs. `moves` is states x states, for the state that follows a stay. `final` ends a sequence.
struct SemiMarkov {
  std::vector<StayLengths> lengths;
  const double *initial, *moves, *final;
};

// As best_paths. A score says only whether there is a path: it is 0 or -inf.
void best_stays(const SemiMarkov&, const Evidence&, Job&, double* scores, std::int32_t* states);

}  // namespace hmmtail
