#include "plan7/ungapped.hpp"

#include <cmath>

#include "core/groups.hpp"

namespace hmmtail {

void score_ungapped(const Plan7& profile, const Sequences<std::uint8_t>& sequences, Job& job, double* results) {
  const int width = vector_bytes_of(job.isa()), size = (profile.nodes + 2 + width - 1) / width * width;
  std::vector<std::int8_t> scores(std::size_t(profile.symbols) * 2 * size, -128);
  for (std::size_t s = 0; s < std::size_t(profile.symbols); ++s) {
    for (std::size_t k = 0; k < std::size_t(profile.nodes); ++k) {
      const double units = std::clamp(profile.emissions[k * profile.symbols + s] * Ring::units_a_nat, -128.0, 127.0);
      scores[2 * s * size + k] = scores[(2 * s + 1) * size + k] = static_cast<std::int8_t>(std::lround(units));
    }
  }
  const Ring ring{scores.data(), size};
  const auto best = HMMTAIL_DISPATCH(job.isa(), best_ungapped);
  constexpr std::size_t sequences_a_task = 64;
  job.for_each((sequences.count + sequences_a_task - 1) / sequences_a_task, [&](std::size_t t) {
    for (std::size_t i = t * sequences_a_task; i < std::min(sequences.count, (t + 1) * sequences_a_task); ++i) {
      results[i] = best(ring, sequences.codes + sequences.starts[i], sequences.lengths[i], job) / Ring::units_a_nat;
    }
  });
}

}  // namespace hmmtail
