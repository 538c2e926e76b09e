#include "trellis/bundles.hpp"

#include <cmath>

#include "core/groups.hpp"

namespace hmmtail {
namespace {

constexpr int most_nodes = 256;              // beyond which the matrices leave the cache
constexpr std::size_t most_space = 1 << 23;  // doubles, for each thread

}  // namespace

// The kernel divides an edge's uses by its weight, so no weight may be near the bottom of the range.
bool Bundles::suit(const Trellis& trellis, const Evidence& evidence) {
  const auto moderate = [](double weight) { return std::abs(weight) < 600; };
  return evidence.count > 1 && trellis.nodes <= most_nodes &&
         8 * trellis.edges >= std::size_t(trellis.nodes) * trellis.nodes &&
         std::all_of(trellis.weights, trellis.weights + trellis.edges, moderate);
}

Bundles::Bundles(const Trellis& trellis, const Layout& layout, const Evidence& evidence, bool counting, Job& job)
    : trellis_(trellis),
      layout_(layout),
      evidence_(evidence),
      job_(job),
      by_source_(trellis.nodes * trellis.nodes),
      by_target_(by_source_),
      order_(by_length(Sequences<char>{nullptr, evidence.starts, evidence.lengths, evidence.count})) {
  const int nodes = trellis.nodes;
  for (std::size_t e = 0; e < trellis.edges; ++e) {
    const int u = trellis.source[e], v = trellis.target[e];
    by_source_[u * nodes + v] = by_target_[v * nodes + u] = std::exp(trellis.weights[e]);
  }
  for (int v = 0; v < nodes; ++v) {
    initial_.push_back(std::exp(trellis.initial[v])), final_.push_back(std::exp(trellis.final[v]));
  }

  // A bundle must fill half of its lanes.
  const auto length = [&](std::size_t rank) { return rank < order_.size() ? evidence.lengths[order_[rank]] : 0; };
  for (std::size_t first = 0; first < order_.size(); first += bundles_.back().count) {
    int count = 0;
    std::int64_t positions = 0;
    while (count < layout.lanes && length(first + count) > 0) positions += length(first + count++);
    const std::size_t space = counting ? 2 * nodes * layout.lanes * length(first) : 0;
    const bool shared = count > 1 && 2 * positions >= layout.lanes * length(first) && space <= most_space;
    bundles_.push_back({order_.data(), first, shared ? count : 1});
    if (shared) space_size_ = std::max(space_size_, space);
  }
}

Bundles::Space Bundles::borrow() {
  if (const std::lock_guard lock(lending_); !idle_.empty()) {
    Space space = std::move(idle_.back());
    idle_.pop_back();
    return space;
  }
  return std::make_unique<Buffer<double>>(space_size_);
}

bool Bundles::run(Members members, Track* const* tracks, double* flows, double* scores) {
  Space space = borrow();
  std::vector<double> quotients(flows ? by_source_.size() : 0);
  Bundle bundle{members.count, {}, {}, {}, flows ? quotients.data() : nullptr, space->data()};
  for (int j = 0; j < members.count; ++j)
    bundle.tracks[j] = tracks[j], bundle.lengths[j] = evidence_.lengths[members[j]];
  const DenseMatrix matrix{trellis_.nodes, by_source_.data(), by_target_.data(), initial_.data(), final_.data()};
  const bool kept_range = HMMTAIL_DISPATCH(job_.isa(), sweep_dense)(matrix, bundle, job_);
  for (int j = 0; kept_range && j < members.count; ++j) scores[members[j]] = bundle.results[j];
  for (std::size_t e = 0; kept_range && flows && e < trellis_.edges; ++e) {
    const int entry = trellis_.source[e] * trellis_.nodes + trellis_.target[e];
    flows[layout_.slot[e]] += quotients[entry] * by_source_[entry];
  }
  const std::lock_guard lock(lending_);
  idle_.push_back(std::move(space));
  return kept_range;
}

}  // namespace hmmtail
