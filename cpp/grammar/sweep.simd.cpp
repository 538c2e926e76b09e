// The grammar recurrence with one sequence in each lane, in doubles.
#include "grammar/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

// A lone sequence needs no lanes, and its chart is then that much smaller.
template <template <class> class Semiring>
void sweep(const LiftedGrammar& grammar, Group<std::uint8_t>& group, Job& job) {
  (group.count == 1 ? sweep_grammar<Semiring, double> : sweep_grammar<Semiring, Doubles>)(grammar, group, job);
}

}  // namespace

void sweep_grammar_exact(const LiftedGrammar& grammar, Reduction reduction, Group<std::uint8_t>& group, Job& job) {
  if (reduction == Reduction::max) sweep<MaxPlus>(grammar, group, job);
  if (reduction == Reduction::sum) sweep<WideSum>(grammar, group, job);
  if (reduction == Reduction::mean) sweep<WideMean>(grammar, group, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
