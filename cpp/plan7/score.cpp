// Chooses a semiring and a kernel for a batch. A sum is tried in floats, then in doubles, and then in a form that
// cannot lose range; each is some three times slower than the last.
#include "plan7/prepared.hpp"
#include "plan7/recurrence.hpp"

namespace hmmtail {
namespace {

using Codes = Sequences<std::uint8_t>;
using CodeGroup = Group<std::uint8_t>;

template <template <class> class Semiring>
void score_by_reference(const PreparedPlan7& prepared, const Codes& sequences, Job& job, double* results) {
  const LiftedPlan7 profile = prepared.lifted<Semiring>().view();
  score_in_groups(sequences, 1, job, results,
                  [&](auto& group) { sweep_plan7_group<Lifted<Semiring, double>>(profile, group, job); });
}

// A glocal entry is often negligible, which only a fused multiply-add can show without raising a flag. In global mode
// nothing replenishes the first nodes, and they soon sink out of a float's range.
bool suits_floats(Mode mode, Reduction reduction) {
  return reduction == Reduction::sum ? mode != Mode::global : reduction == Reduction::max && mode == Mode::local;
}

// Whether these sequences are quicker one by one than side by side, where each lasts as long as the longest. The costs
// are in cycles, fitted to profiles of 36 to 803 nodes on a Zen 5.
bool suits_stripes(const Plan7& profile, Isa isa, const std::int64_t* lengths, int count) {
  const int lanes = vector_bytes_of(isa) / 4;
  const bool permutes = isa == Isa::avx512 || (isa == Isa::avx2 && profile.symbols <= 16);  // see look_up in simd.hpp
  const double a_node = (permutes ? 9.5 : 12.5) * (count > lanes ? 1 : 0.6);
  const double residues = std::accumulate(lengths, lengths + count, 0.0);
  return residues * (4.3 * ((profile.nodes + lanes - 1) / lanes) + 28) < lengths[0] * (a_node * profile.nodes + 100);
}

bool in_stripes(const PreparedPlan7& prepared, CodeGroup& group, Job& job) {
  const StripedTable& table = prepared.striped(job.isa());
  return table.serves(group.lengths[0]) &&
         HMMTAIL_DISPATCH(job.isa(), sweep_plan7_striped)(table.view(), nullptr, group, job);
}

bool in_floats(const PreparedPlan7& prepared, Reduction reduction, CodeGroup& group, Job& job) {
  const auto attempt = [&](bool small_blocks) {
    const LanesTable& table = prepared.lanes(reduction, small_blocks);
    return table.usable() && HMMTAIL_DISPATCH(job.isa(), sweep_plan7_lanes)(table.view(), reduction, group, job);
  };
  return prepared.scaled(reduction).usable && (attempt(false) || attempt(true));
}

bool in_doubles(const PreparedPlan7& prepared, CodeGroup& group, Job& job) {
  const auto& table = prepared.lifted<SumProduct>();
  if (!table.kept_range()) return false;
  for (int first = 0; first < group.count; first += vector_bytes_of(job.isa()) / 8) {
    if (!HMMTAIL_DISPATCH(job.isa(), sweep_plan7_scaled)(table.view(), group, first, job)) return false;
  }
  return true;
}

template <template <class> class Semiring>
void score_by_vectors(const PreparedPlan7& prepared, Reduction reduction, const Codes& sequences, Job& job,
                      double* results) {
  const bool floats = suits_floats(prepared.profile().wiring.mode, reduction);
  const bool has_stripes = reduction == Reduction::sum && prepared.has_one_scale() && prepared.scaled(reduction).usable;
  const auto striped = [&](const std::int64_t* lengths, int count) {
    return has_stripes && suits_stripes(prepared.profile(), job.isa(), lengths, count);
  };
  const auto width = [&](const std::int64_t* lengths, std::size_t left) {
    const int count = std::min<std::size_t>(vector_bytes_of(job.isa()) / 2, left);
    return striped(lengths, count) && prepared.striped(job.isa()).serves(lengths[0]) ? StripedPlan7::slots : count;
  };
  score_in_groups(sequences, width, job, results, [&](auto& group) {
    const bool done = (group.count <= StripedPlan7::slots && striped(group.lengths, group.count) &&
                       in_stripes(prepared, group, job)) ||
                      (floats && in_floats(prepared, reduction, group, job));
    if (floats) count_fast_attempt(group.count, done);
    if (done || (reduction == Reduction::sum && in_doubles(prepared, group, job))) return;
    HMMTAIL_DISPATCH(job.isa(), sweep_plan7_exact)(prepared.lifted<Semiring>().view(), reduction, group, job);
  });
}

}  // namespace

Flanks flanks_of(const Wiring& wiring, std::int64_t length) {
  if (wiring.mode == Mode::global) return {impossible, 0, 0, impossible};
  const double loops = wiring.multihit ? 3 : 2, rows = static_cast<double>(std::max<std::int64_t>(length, 1));
  const double half = wiring.beta * -ln2;
  return {wiring.beta * -std::log1p(loops / rows), wiring.beta * -std::log1p(rows / loops), wiring.multihit ? half : 0,
          wiring.multihit ? half : impossible};
}

void score_plan7(const PreparedPlan7& prepared, Reduction reduction, const Codes& sequences, Job& job,
                 double* results) {
  const bool reference = job.isa() == Isa::reference;
  switch (reduction) {
    case Reduction::max:
      return reference ? score_by_reference<MaxPlus>(prepared, sequences, job, results)
                       : score_by_vectors<MaxPlus>(prepared, reduction, sequences, job, results);
    case Reduction::sum:
      return reference ? score_by_reference<LogSum>(prepared, sequences, job, results)
                       : score_by_vectors<WideSum>(prepared, reduction, sequences, job, results);
    case Reduction::mean:
      return reference ? score_by_reference<LogMean>(prepared, sequences, job, results)
                       : score_by_vectors<WideMean>(prepared, reduction, sequences, job, results);
  }
}

}  // namespace hmmtail
