#include <cmath>

#include "plan7/prepared.hpp"

namespace hmmtail {
namespace {

// The scale of a run starts low and ends high, and leaves room for entries below it and for the hits of noise above.
constexpr double first_scale = 0x1p-60, lowest_scale = 0x1p-70, highest_scale = 0x1p30;
constexpr double least_delete_on = 0x1p-20;

// A path meets at most eight roundings of 2^-24 for each residue and for each node.
constexpr double rounding = 0x1p-21;

float normal(double weight) { return std::max(weight, 0x1p-120); }

double log_bound(const Wiring& wiring, std::int64_t length, double hits) {
  const Flanks flanks = flanks_of(wiring, length);
  const double flanking = flanks.leave + length * flanks.loop + flanks.to_c;
  if (!wiring.multihit) return flanking + flanks.leave + std::log(hits);
  const double x = hits * std::exp(flanks.leave + flanks.to_j);
  return flanking - flanks.to_j + (x < 30 ? std::log(std::expm1(x)) : x);
}

}  // namespace

ScreenTable::ScreenTable(const ScaledPlan7& profile) : table_(profile.nodes.size()) {
  const int nodes = table_.size();
  std::vector<double> totals(profile.symbols);
  double scale = first_scale;
  for (int k = 0; k < nodes; ++k) {
    const ScaledNode& from = profile.nodes[k];
    const double before = scale, delete_on = std::max(from.delete_on, least_delete_on);
    scale /= delete_on;
    if (k == 0 || scale < lowest_scale || scale > highest_scale) {
      scale = first_scale;
      runs_.push_back({k, normal(delete_on * scale / before)});
    }
    runs_.back().end = k + 1;
    ScreenNode& node = table_[k];
    for (int s = 0; s < profile.symbols; ++s) {
      node.emission[s] = normal(profile.emission(k, s) * scale / before);
      totals[s] += profile.emission(k, s);
    }
    node.entry = normal(k + 1 < nodes ? std::exp(profile.nodes[k + 1].log_entry) * scale : 0);
    node.insert_out = normal(from.insert_out), node.insert_loop = normal(from.insert_loop);
    node.delete_out = normal(from.delete_out / delete_on);
    node.exit = 1 / scale;
    empty_hits_ += node.entry / scale;
  }
  view_ = {nodes,
           profile.symbols,
           int(runs_.size()),
           table_.data(),
           runs_.data(),
           normal(std::exp(profile.nodes[0].log_entry) * first_scale),
           int(std::min_element(totals.begin(), totals.end()) - totals.begin())};
}

void bound_plan7(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job, double* results) {
  const Plan7& profile = prepared.profile();
  if (!shuffles_bytes(job.isa()) || profile.wiring.mode != Mode::local || !prepared.scaled(Reduction::sum).usable) {
    std::fill_n(results, sequences.count, HUGE_VAL);
    return;
  }
  const ScreenTable& table = prepared.screen();
  // A group ends before lengths halve, since all of it runs as long as its longest and gains as much as its shortest.
  const std::size_t lanes = vector_bytes_of(job.isa()) / 4;
  const auto width = [&](const std::int64_t* lengths, std::size_t left) {
    return std::count_if(lengths, lengths + std::min(lanes, left), [&](auto n) { return 2 * n >= lengths[0]; });
  };
  score_in_groups(sequences, width, job, results, [&](Group<std::uint8_t>& group) {
    std::fill_n(group.results, group.count, HUGE_VAL);
    if (std::size_t(group.count) < lanes / 2) return;
    const RangeWatch watch;  // only for its rounding, and to leave no flag raised
    const double gain = std::exp(rounding - flanks_of(profile.wiring, group.lengths[group.count - 1]).loop);
    HMMTAIL_DISPATCH(job.isa(), sum_hits)(table.view(), gain, group, job);
    for (int i = 0; i < group.count; ++i) {
      const double hits =
          group.results[i] * std::exp((profile.nodes + 2) * rounding) - group.lengths[i] * table.empty_hits();
      group.results[i] = hits < HUGE_VAL ? log_bound(profile.wiring, group.lengths[i], hits) : HUGE_VAL;
    }
  });
}

}  // namespace hmmtail
