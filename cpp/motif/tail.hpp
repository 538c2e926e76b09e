// The distribution of one window's score under a Markov chain, with bounds that rounding cannot break.
//
// A word's loss is how far it scores below the best word. Words are pooled by the sum of their columns' losses, each
// rounded down to a whole number of steps. A pool remembers its least and greatest true loss, so it is exact if it
// holds one value, and otherwise says just how inexact it is.
#pragma once

#include <vector>

#include "chain/chain.hpp"
#include "motif/motif.hpp"

namespace hmmtail {

struct WordPool {
  double log_probability, least, greatest;
};

// The pools that are not empty, among the first `pools`. They hold every word with a loss below pools * step.
// `losses` has +inf for what is impossible.
std::vector<WordPool> pool_words(const Matrix& losses, const Chain& chain, double step, std::int64_t pools, Job& job);

}  // namespace hmmtail
