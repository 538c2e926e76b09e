// Markov chains over symbols: backgrounds, and proposals fitted to the tail.
#pragma once

#include "core/job.hpp"
#include "core/views.hpp"

namespace hmmtail {

// A chain starts in context 0. In context c it emits symbol s with probabilities[c * symbols + s], and then moves to
// context next[c * symbols + s].
struct Chain {
  int contexts, symbols;
  const std::int32_t* next;
  const double* probabilities;
};

// Fills a count x length matrix. Draw i depends only on `seed` and i.
template <class Code>
void draw_chain(const Chain& chain, std::size_t count, std::int64_t length, std::uint64_t seed, Job& job, Code* codes);

// The natural log of each sequence's probability. A code past the alphabet counts as 1 and restarts the chain.
template <class Code>
void score_chain(const Chain& chain, const Sequences<Code>& sequences, Job& job, double* results);

// Adds each sequence's weight to counts[c * symbols + s] for every step that it takes. Ignores `probabilities`.
template <class Code>
void count_chain(const Chain& chain, const Sequences<Code>& sequences, const double* weights, Job& job, double* counts);

}  // namespace hmmtail
