// Weighted context-free grammars whose rules emit on the left, on the right or on both sides.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

// parent -> [left symbol] [first] [second] [right symbol]. A missing child is -1, and `second` needs a `first`.
struct Rule {
  std::int32_t parent, first, second;
  std::int32_t left, right;  // 1 if it emits there
};

// Rules are sorted by parent, and the last nonterminal is the start. If a rule's child can span all that its parent
// does, the child has the lower number.
struct Productions {
  const Rule* rules;
  int count, nonterminals;
  const std::int32_t* shortest;  // the fewest symbols that each nonterminal derives
  const std::int32_t* longest;   // and at least the most
};

// Log weights in nats, already tilted.
struct Grammar {
  Productions productions;
  const double* rule_weights;
  const double* emission_weights;  // rules x left code x right code; a side without a symbol has code 0
  int symbols;
};

// The same, lifted into a semiring.
struct LiftedGrammar {
  Productions productions;
  const double* rule_weights;
  EmissionView emissions;
  int symbols;
};

// CYK for Reduction::max, and Inside for the others. One result for each sequence, in nats.
void score_grammar(const Grammar& grammar, Reduction reduction, const Sequences<std::uint8_t>& sequences, Job& job,
                   double* results);

// Over MaxPlus, WideSum or WideMean.
HMMTAIL_KERNEL(void sweep_grammar_exact(const LiftedGrammar&, Reduction, Group<std::uint8_t>&, Job&))

// When `weights` include each rule's averaged emission, a span's value depends on its length only. Fills `totals`,
// nonterminals x (length + 1), with those log values under Reduction::max or ::sum. The last is log Z.
void weigh_lengths(const Productions& productions, const double* weights, Reduction reduction, std::int64_t length,
                   Job& job, double* totals);

// Fills a count x length matrix by stochastic backtrace of the summed `totals`. `emissions` has a row of weights over
// left code x right code for each rule. Draw i depends only on `seed` and i.
void draw_grammar(const Productions& productions, const double* weights, const double* totals, const double* emissions,
                  int symbols, std::size_t count, std::int64_t length, std::uint64_t seed, Job& job,
                  std::uint8_t* codes);

}  // namespace hmmtail
