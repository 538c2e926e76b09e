// Between scores and -ln p, by interpolation on one fixed grid of -ln p.
//
// A score's place on the grid is found by comparisons whose order does not depend on the score. A higher score can only
// turn upward sooner, so p never rises with the score, even where two samples disagree at their joint.
#pragma once

#include "tails/surface.hpp"

namespace hmmtail::tails {

struct Lookup {
  std::size_t count;
  const std::int64_t* lengths;
  const double* given;
  double *found, *errors;
  bool* established;  // if not, the last -ln p that is, or its score
};

// From finite scores to -ln p, and back. The results mean nothing if there are needs.
Needs find_neg_log_ps(const Table& table, const Supplier& supply, const Lookup& lookup);
Needs find_scores(const Table& table, const Supplier& supply, Effort effort, const Lookup& lookup);

}  // namespace hmmtail::tails
