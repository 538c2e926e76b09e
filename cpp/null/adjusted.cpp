// A sum is tried in plain doubles, and then in a form that cannot lose range.
#include "null/adjusted.hpp"

#include <cmath>

#include "core/groups.hpp"
#include "core/range.hpp"
#include "core/weights.hpp"

namespace hmmtail {
namespace {

template <class Shape>
struct Scorer {
  const Shape& shape;
  const LogWeights& weights;
  const Adjustment& adjustment;
  const Sequences<std::uint8_t>& sequences;
  Job& job;
  double* results;  // NaN until it is known

  template <template <class> class Semiring>
  void pass(Arithmetic arithmetic) {
    if (std::none_of(results, results + sequences.count, [](double result) { return std::isnan(result); })) return;
    const RangeWatch watch;
    const std::vector<double> transitions = lift_all<Semiring>(weights.transitions, weights.transition_count);
    const EmissionTable<Semiring> emissions(weights.emissions, adjustment.emitters, weights.codes);
    const LiftedWeights lifted{arithmetic, transitions.data(), emissions.view()};
    if (arithmetic == Arithmetic::sum_product && watch.lost(&lifted)) return;

    const auto sweep = HMMTAIL_DISPATCH(job.isa(), sweep_adjusted<Shape>);
    for_each_group(sequences, vector_bytes_of(job.isa()) / 8, job, [&](auto& group, const std::size_t* members) {
      if (!std::isnan(results[members[0]]) || !sweep(shape, lifted, adjustment, group, job)) return;
      for (int i = 0; i < group.count; ++i) results[members[i]] = group.results[i];
    });
  }
};

}  // namespace

template <class Shape>
void score_adjusted(const Shape& shape, const LogWeights& weights, const Adjustment& adjustment, Reduction reduction,
                    const Sequences<std::uint8_t>& sequences, Job& job, double* results) {
  std::fill_n(results, sequences.count, NAN);
  Scorer<Shape> scorer{shape, weights, adjustment, sequences, job, results};
  if (reduction == Reduction::max) return scorer.template pass<MaxPlus>(Arithmetic::max_plus);
  if (reduction == Reduction::mean) return scorer.template pass<WideMean>(Arithmetic::wide_mean);
  scorer.template pass<SumProduct>(Arithmetic::sum_product);
  scorer.template pass<WideSum>(Arithmetic::wide_sum);
}

using Codes = Sequences<std::uint8_t>;
template void score_adjusted(const Wiring&, const LogWeights&, const Adjustment&, Reduction, const Codes&, Job&,
                             double*);
template void score_adjusted(const Query&, const LogWeights&, const Adjustment&, Reduction, const Codes&, Job&,
                             double*);

}  // namespace hmmtail
