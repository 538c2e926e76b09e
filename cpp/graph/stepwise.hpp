// The lower tail of the best path's score, by drawing sequences symbol by symbol with resampling.
//
// Every path must score low, so no tilt of the paths draws such sequences well. A particle is a prefix, kept as its
// Viterbi row. Its outlook V is the final score if each further emission had its mean score, and its potential is
// exp(-theta V). Each symbol is drawn in proportion to its chance times the potential that it leads to. A particle dies
// once even the worst emissions could not keep its score below the cut.
#pragma once

#include <optional>

#include "chain/chain.hpp"
#include "graph/graph.hpp"

namespace hmmtail {

// Sequences come from the chain, each weighted by the sum over the source's paths if there is a source.
struct LowerTail {
  Graph scorer;
  Chain chain;
  std::optional<Graph> source;
  std::int64_t length;
  double cut;  // in nats
};

// For each population, the log of an unbiased estimate of the total weight of the sequences that score below the cut.
// Population i depends only on `seed` and i.
void estimate_lower_tail(const LowerTail&, double theta, std::size_t populations, int particles, std::uint64_t seed,
                         Job&, double* log_estimates);

}  // namespace hmmtail
