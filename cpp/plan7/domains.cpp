#include "plan7/domains.hpp"

#include <optional>

#include "core/groups.hpp"
#include "core/weights.hpp"

namespace hmmtail {

class Takeovers {
 public:
  explicit Takeovers(int members) : of_x(members), of_c(members) {}

  std::vector<Domain> path(int member) const {
    std::vector<Domain> hits;
    if (of_c[member]) hits.push_back(*of_c[member]);
    for (auto hit = of_x[member].rbegin(); !hits.empty() && hit != of_x[member].rend(); ++hit) {
      if (hit->end <= hits.back().start) hits.push_back(*hit);
    }
    return {hits.rbegin(), hits.rend()};
  }

  std::vector<std::vector<Domain>> of_x;
  std::vector<std::optional<Domain>> of_c;
};

void note_takeover(Takeovers& takeovers, int member, bool of_c, double label, std::int64_t end, int model_end) {
  const auto origin = static_cast<std::int64_t>(label);
  const Domain hit{0, origin / Domain::max_nodes, end, origin % Domain::max_nodes, model_end};
  if (of_c) {
    takeovers.of_c[member] = hit;
  } else {
    takeovers.of_x[member].push_back(hit);
  }
}

std::vector<Domain> find_domains(const Plan7& profile, const Sequences<std::uint8_t>& sequences, Job& job) {
  const EmissionTable<MaxPlus> emissions(profile.emissions, profile.nodes, profile.symbols);
  const LiftedPlan7 lifted{profile.nodes, profile.transitions, emissions.view(), profile.wiring};

  std::vector<std::vector<Domain>> paths(sequences.count);
  for_each_group(sequences, vector_bytes_of(job.isa()) / 8, job, [&](auto& group, const std::size_t* members) {
    Takeovers takeovers(group.count);
    HMMTAIL_DISPATCH(job.isa(), trace_plan7)(lifted, group, takeovers, job);
    for (int i = 0; i < group.count; ++i) paths[members[i]] = takeovers.path(i);
  });

  std::vector<Domain> domains;
  for (std::size_t i = 0; i < sequences.count; ++i) {
    for (Domain domain : paths[i]) domain.sequence = i, domains.push_back(domain);
  }
  return domains;
}

}  // namespace hmmtail
