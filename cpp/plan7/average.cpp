// Z(T) is the score of a run of one symbol whose emissions are the averages. So each lane gets a symbol of its own.
#include "plan7/prepared.hpp"
#include "plan7/recurrence.hpp"

namespace hmmtail {
namespace {

// nodes x count: the emission factors averaged over each composition.
std::vector<double> average_factors(const Plan7& profile, const std::vector<double>& factors,
                                    const std::vector<const double*>& compositions) {
  const std::size_t count = compositions.size();
  std::vector<double> by_symbol(profile.symbols * count), averages(profile.nodes * count, 0.0);
  for (std::size_t j = 0; j < count; ++j) {
    for (int s = 0; s < profile.symbols; ++s) by_symbol[s * count + j] = compositions[j][s];
  }
  for (int k = 0; k < profile.nodes; ++k) {
    for (int s = 0; s < profile.symbols; ++s) {
      const double factor = factors[std::size_t(k) * profile.symbols + s];
      for (std::size_t j = 0; j < count; ++j) averages[k * count + j] += factor * by_symbol[s * count + j];
    }
  }
  return averages;
}

// The same in log space, for emissions whose factors do not fit in a double.
std::vector<double> average_weights(const Plan7& profile, const std::vector<const double*>& compositions) {
  std::vector<double> averages;
  for (int k = 0; k < profile.nodes; ++k) {
    for (const double* composition : compositions) {
      auto sum = LogSum<double>::zero();
      for (int s = 0; s < profile.symbols; ++s) {
        const double weight = profile.emissions[std::size_t(k) * profile.symbols + s];
        sum = LogSum<double>::plus(sum, {weight + std::log(composition[s])});
      }
      averages.push_back(sum.part[0]);
    }
  }
  return averages;
}

bool in_floats(const PreparedPlan7& prepared, const std::vector<const double*>& compositions,
               Group<std::uint8_t>& group, Job& job) {
  if (job.isa() == Isa::reference || !prepared.scaled(Reduction::sum).usable) return false;
  ScaledPlan7 averaged = prepared.scaled(Reduction::sum);
  averaged.factors = average_factors(prepared.profile(), averaged.factors, compositions);
  averaged.symbols = group.count;
  const LanesTable table(averaged, prepared.block_size());
  return table.usable() && HMMTAIL_DISPATCH(job.isa(), sweep_plan7_lanes)(table.view(), Reduction::sum, group, job);
}

}  // namespace

void average_plan7(const PreparedPlan7& prepared, const double* compositions, const std::int64_t* lengths,
                   std::size_t count, Job& job, double* results) {
  const Plan7& profile = prepared.profile();
  const std::size_t width = std::min(16, vector_bytes_of(job.isa()) / 2);
  const std::vector<std::size_t> order = by_length(Sequences<std::uint8_t>{nullptr, nullptr, lengths, count});
  job.for_each((count + width - 1) / width, [&](std::size_t g) {
    const std::size_t* members = &order[g * width];
    Group<std::uint8_t> group;
    group.count = static_cast<int>(std::min(width, count - g * width));
    std::vector<std::vector<std::uint8_t>> runs;
    std::vector<const double*> rows;
    for (int j = 0; j < group.count; ++j) {
      group.lengths[j] = lengths[members[j]];
      group.codes[j] = runs.emplace_back(group.lengths[j], j).data();
      rows.push_back(compositions + members[j] * profile.symbols);
    }

    if (!in_floats(prepared, rows, group, job)) {
      const std::vector<double> averages = average_weights(profile, rows);
      const Plan7 averaged{profile.nodes, group.count, profile.transitions, averages.data(), profile.wiring};
      if (job.isa() == Isa::reference) {
        sweep_plan7_group<Lifted<LogSum, double>>(LiftedTable<LogSum>(averaged).view(), group, job);
      } else {
        HMMTAIL_DISPATCH(job.isa(), sweep_plan7_exact)(LiftedTable<WideSum>(averaged).view(), Reduction::sum, group,
                                                       job);
      }
    }
    for (int j = 0; j < group.count; ++j) results[members[j]] = group.results[j];
  });
}

}  // namespace hmmtail
