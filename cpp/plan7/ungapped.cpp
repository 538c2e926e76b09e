#include "plan7/ungapped.hpp"

#include "plan7/prepared.hpp"

namespace hmmtail {

UngappedTable::UngappedTable(const Plan7& profile, int lanes)
    : stripes_((profile.nodes + lanes - 1) / lanes), scores_(std::size_t(profile.symbols) * stripes_ * lanes, -128) {
  for (int k = 0; k < profile.nodes; ++k) {
    for (int s = 0; s < profile.symbols; ++s) {
      const double units = profile.emissions[std::size_t(k) * profile.symbols + s] * Ungapped::units_a_nat;
      const std::size_t vector = std::size_t(s) * stripes_ + k % stripes_;
      scores_[vector * lanes + k / stripes_] = int(std::clamp(units, -128.0, 127.0) + 128.5) - 128;
    }
  }
}

void score_ungapped(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job,
                    double* results) {
  const Ungapped profile = prepared.ungapped(job.isa()).view();
  // Long sequences come few to a group, so that threads can share them.
  const auto width = [](const std::int64_t* lengths, std::size_t) { return lengths[0] > 10'000 ? 4 : 64; };
  score_in_groups(sequences, width, job, results,
                  [&](auto& group) { HMMTAIL_DISPATCH(job.isa(), best_ungapped)(profile, group, job); });
}

}  // namespace hmmtail
