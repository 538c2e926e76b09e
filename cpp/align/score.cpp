// Chooses kernels for a batch: the narrowest numbers first, then wider ones for the pairs that overflowed.
#include <optional>

#include "align/recurrence.hpp"
#include "core/groups.hpp"
#include "core/weights.hpp"

namespace hmmtail {
namespace {

template <template <class> class Semiring>
class Weights {
 public:
  explicit Weights(const Scheme& scheme) : symbols_(scheme.symbols) {
    std::vector<double> logs;
    for (int target = 0; target < symbols_; ++target) {
      for (int query = 0; query < symbols_; ++query) logs.push_back(scheme.scores[query * symbols_ + target]);
      logs.push_back(impossible);
    }
    const double gaps[] = {scheme.open, scheme.extend};
    scores_ = lift_all<Semiring>(logs.data(), logs.size());
    gaps_ = lift_all<Semiring>(gaps, 2);
  }

  LiftedScheme view() const { return {scores_.data(), symbols_, gaps_.data()}; }

 private:
  int symbols_;
  std::vector<double> scores_, gaps_;
};

std::optional<WholeScheme> as_whole(const Scheme& scheme) {
  const auto whole = [](double x) { return x == std::floor(x) && std::abs(x) <= 4096; };
  if (scheme.symbols >= WholeScheme::stride || !whole(scheme.open) || !whole(scheme.extend)) return {};
  if (scheme.extend > 0 || scheme.open > scheme.extend) return {};
  WholeScheme result{{}, scheme.symbols, int(-scheme.open), int(-scheme.extend), int(-scheme.open - scheme.extend), 0};
  for (int i = 0; i < scheme.symbols * scheme.symbols; ++i) {
    if (!whole(scheme.scores[i])) return {};
    const int score = result.scores[i / scheme.symbols][i % scheme.symbols] = std::int16_t(scheme.scores[i]);
    result.floor = std::max(result.floor, -score);
    result.headroom = std::max(result.headroom, score);
  }
  return result;
}

struct Scorer {
  const Scheme& scheme;
  const Sequences<std::uint8_t>&queries, &targets;
  Job& job;
  double* results;
  std::vector<std::size_t> pending = by_length(targets);

  // Sweeps the pending pairs in groups of `width`. Those whose results are not finite stay pending.
  template <class Sweep>
  void pass(std::size_t width, Sweep sweep) {
    job.for_each((pending.size() + width - 1) / width, [&](std::size_t g) {
      const std::size_t* const members = &pending[g * width];
      const int count = int(std::min(width, pending.size() - g * width));
      const auto deal = [&](const Sequences<std::uint8_t>& from, Group<std::uint8_t>& to) {
        to.count = count;
        for (int lane = 0; lane < count; ++lane) {
          const std::size_t i = from.count == 1 ? 0 : members[lane];
          to.codes[lane] = from.codes + from.starts[i], to.lengths[lane] = from.lengths[i];
        }
      };
      PairGroup group;
      group.one_query = queries.count == 1;
      deal(queries, group.queries), deal(targets, group.targets);
      sweep(group);
      for (int lane = 0; lane < count; ++lane) results[members[lane]] = group.targets.results[lane];
    });
    const auto settled = [&](std::size_t i) { return std::isfinite(results[i]); };
    pending.erase(std::remove_if(pending.begin(), pending.end(), settled), pending.end());
  }

  void small_integers() {
    const std::optional<WholeScheme> whole = as_whole(scheme);
    if (!whole) return;
    const auto sweep = HMMTAIL_DISPATCH(job.isa(), sweep_alignments_whole);
    for (int bytes = whole->floor + whole->headroom < 128 ? 1 : 2; bytes <= 2; ++bytes) {
      pass(vector_bytes_of(job.isa()) / bytes, [&](PairGroup& group) { sweep(*whole, bytes, group, job); });
    }
  }

  // Unless gaps gain weight, underflow does no harm: what it loses would be added to `one` before the next pair.
  template <template <class> class Plain>
  void plain_numbers(Reduction reduction) {
    if (scheme.open > 0 || scheme.extend > 0) return;
    const Weights<Plain> weights(scheme);
    const auto sweep = HMMTAIL_DISPATCH(job.isa(), sweep_alignments_fast);
    pass(vector_bytes_of(job.isa()) / 8, [&](PairGroup& group) { sweep(weights.view(), reduction, group, job); });
  }

  template <template <class> class Reference, template <class> class Vector>
  void exact(Reduction reduction) {
    if (job.isa() == Isa::reference) {
      const Weights<Reference> weights(scheme);
      return pass(1, [&](PairGroup& group) { sweep_alignments<Reference, double>(weights.view(), group, job); });
    }
    const Weights<Vector> weights(scheme);
    const auto sweep = HMMTAIL_DISPATCH(job.isa(), sweep_alignments_exact);
    pass(vector_bytes_of(job.isa()) / 8, [&](PairGroup& group) { sweep(weights.view(), reduction, group, job); });
  }
};

}  // namespace

void score_alignments(const Scheme& scheme, Reduction reduction, const Sequences<std::uint8_t>& queries,
                      const Sequences<std::uint8_t>& targets, Job& job, double* results) {
  Scorer scorer{scheme, queries, targets, job, results};
  const bool shortcuts = job.isa() != Isa::reference;
  switch (reduction) {
    case Reduction::max:
      if (shortcuts) scorer.small_integers();
      return scorer.exact<MaxPlus, MaxPlus>(reduction);
    case Reduction::sum:
      if (shortcuts) scorer.plain_numbers<SumProduct>(reduction);
      return scorer.exact<LogSum, WideSum>(reduction);
    case Reduction::mean:
      if (shortcuts) scorer.plain_numbers<PlainMean>(reduction);
      return scorer.exact<LogMean, WideMean>(reduction);
  }
}

}  // namespace hmmtail
