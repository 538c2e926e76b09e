// Chooses a semiring and a kernel for a batch.
#include "core/groups.hpp"
#include "core/weights.hpp"
#include "grammar/recurrence.hpp"

namespace hmmtail {
namespace {

constexpr double widest_chart = 1e6;  // entries; the sequences of a larger chart go one at a time

template <template <class> class Semiring, class Sweep>
void score_over(const Grammar& grammar, const Sequences<std::uint8_t>& sequences, int lanes, Job& job, double* results,
                Sweep sweep) {
  const Productions& productions = grammar.productions;
  const std::vector<double> rules = lift_all<Semiring>(grammar.rule_weights, productions.count);
  const EmissionTable<Semiring> emissions(grammar.emission_weights, productions.count,
                                          grammar.symbols * grammar.symbols);
  const LiftedGrammar lifted{productions, rules.data(), emissions.view(), grammar.symbols};
  score_in_groups(sequences, lanes, job, results, [&](Group<std::uint8_t>& group) {
    if (0.5 * group.lengths[0] * group.lengths[0] * productions.nonterminals <= widest_chart)
      return sweep(lifted, group);
    for (int i = 0; i < group.count; ++i) {
      Group<std::uint8_t> alone{1, {group.codes[i]}, {group.lengths[i]}, {}};
      sweep(lifted, alone);
      group.results[i] = alone.results[0];
    }
  });
}

template <template <class> class Reference, template <class> class Vector>
void score(const Grammar& grammar, Reduction reduction, const Sequences<std::uint8_t>& sequences, Job& job,
           double* results) {
  if (job.isa() == Isa::reference) {
    return score_over<Reference>(grammar, sequences, 1, job, results, [&](auto& lifted, auto& group) {
      sweep_grammar<Reference, double>(lifted, group, job);
    });
  }
  const auto sweep = HMMTAIL_DISPATCH(job.isa(), sweep_grammar_exact);
  score_over<Vector>(grammar, sequences, vector_bytes_of(job.isa()) / 8, job, results,
                     [&](auto& lifted, auto& group) { sweep(lifted, reduction, group, job); });
}

}  // namespace

void score_grammar(const Grammar& grammar, Reduction reduction, const Sequences<std::uint8_t>& sequences, Job& job,
                   double* results) {
  if (reduction == Reduction::max) score<MaxPlus, MaxPlus>(grammar, reduction, sequences, job, results);
  if (reduction == Reduction::sum) score<LogSum, WideSum>(grammar, reduction, sequences, job, results);
  if (reduction == Reduction::mean) score<LogMean, WideMean>(grammar, reduction, sequences, job, results);
}

}  // namespace hmmtail
