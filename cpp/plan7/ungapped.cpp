#include "plan7/ungapped.hpp"

#include "plan7/prepared.hpp"

namespace hmmtail {

RingTable::RingTable(const Plan7& profile, int lanes)
    : size_((profile.nodes + 2 + lanes - 1) / lanes * lanes), scores_(std::size_t(profile.symbols) * 2 * size_, -128) {
  for (std::size_t s = 0; s < std::size_t(profile.symbols); ++s) {
    for (std::size_t k = 0; k < std::size_t(profile.nodes); ++k) {
      const double units = std::clamp(profile.emissions[k * profile.symbols + s] * Ring::units_a_nat, -128.0, 127.0);
      scores_[2 * s * size_ + k] = scores_[(2 * s + 1) * size_ + k] = int(units + 128.5) - 128;
    }
  }
}

void score_ungapped(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job,
                    double* results) {
  const Ring ring = prepared.ring(job.isa()).view();
  const auto best = HMMTAIL_DISPATCH(job.isa(), best_ungapped);
  constexpr std::size_t sequences_a_task = 64;
  job.for_each((sequences.count + sequences_a_task - 1) / sequences_a_task, [&](std::size_t t) {
    for (std::size_t i = t * sequences_a_task; i < std::min(sequences.count, (t + 1) * sequences_a_task); ++i) {
      results[i] = best(ring, sequences.codes + sequences.starts[i], sequences.lengths[i], job) / Ring::units_a_nat;
    }
  });
}

}  // namespace hmmtail
