#include "decode/clusters.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>
#include <tuple>

namespace hmmtail {
namespace {

// HMMER's values. They are floats, as there, since counts often meet them exactly.
constexpr float least_overlap = 0.8f;    // of the shorter of two hits that belong together
constexpr int most_drift = 4;            // between the diagonals on which they start, or on which they end
constexpr float least_support = 0.25f;   // the share of the paths that have a hit in a domain
constexpr float least_endpoint = 0.02f;  // the share of those that start, or end, where its envelope does

std::int64_t size(Span span) { return span.end - span.start; }

// `slack` positions of their overlap do not count.
bool overlap(Span a, Span b, int slack = 0) {
  const std::int64_t shared = std::min(a.end, b.end) - std::max(a.start, b.start) - slack;
  return float(shared) / float(std::min(size(a), size(b))) >= least_overlap;
}

bool belong_together(const SampledHit& a, const SampledHit& b) {
  const std::int64_t at_start = (a.residues.start - a.nodes.start) - (b.residues.start - b.nodes.start);
  const std::int64_t at_end = (a.residues.end - a.nodes.end) - (b.residues.end - b.nodes.end);
  return std::min(std::abs(at_start), std::abs(at_end)) <= most_drift && overlap(a.residues, b.residues) &&
         overlap(a.nodes, b.nodes, 1);
}

// Single linkage, for hits in order of their starts. It leaves out clusters that are too small to matter.
std::vector<std::vector<SampledHit>> link(const std::vector<SampledHit>& hits) {
  std::vector<std::size_t> parent(hits.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t h) {
    while (parent[h] != h) h = parent[h] = parent[parent[h]];
    return h;
  };
  for (std::size_t a = 0; a < hits.size(); ++a) {
    const std::size_t own = root(a);
    for (std::size_t b = a + 1; b < hits.size() && hits[b].residues.start < hits[a].residues.end; ++b) {
      if (parent[b] != own && belong_together(hits[a], hits[b])) parent[root(b)] = own, parent[b] = own;
    }
  }
  std::vector<int> sizes(hits.size()), places(hits.size());
  for (std::size_t h = 0; h < hits.size(); ++h) ++sizes[root(h)];
  const auto matters = [&](std::size_t h) { return float(sizes[h]) / sampled_paths >= least_support; };
  std::vector<std::vector<SampledHit>> clusters;
  for (std::size_t h = 0; h < hits.size(); ++h) {
    if (matters(h)) places[h] = clusters.size(), clusters.emplace_back().reserve(sizes[h]);
  }
  for (std::size_t h = 0; h < hits.size(); ++h) {
    if (matters(root(h))) clusters[places[root(h)]].push_back(hits[h]);
  }
  return clusters;
}

// The outermost start and end that `enough` hits have; failing that, the commonest.
Span extent(const std::vector<SampledHit>& hits, Span SampledHit::* axis, int enough) {
  Span all = hits[0].*axis;
  for (const SampledHit& hit : hits) all = {std::min(all.start, (hit.*axis).start), std::max(all.end, (hit.*axis).end)};
  std::vector<int> starts(size(all) + 1), ends(size(all) + 1);
  for (const SampledHit& hit : hits) ++starts[(hit.*axis).start - all.start], ++ends[(hit.*axis).end - all.start];
  const auto pick = [&](const std::vector<int>& counts, auto outermost, auto stop) {
    const auto found = std::find_if(outermost, stop, [&](int count) { return count >= enough; });
    return all.start + ((found != stop ? &*found : &*std::max_element(counts.begin(), counts.end())) - counts.data());
  };
  return {pick(starts, starts.begin(), starts.end()), pick(ends, ends.rbegin(), ends.rend())};
}

}  // namespace

void note_hit(SampledHits& hits, const SampledHit& hit) { hits.push_back(hit); }

std::vector<Span> cluster_hits(SampledHits hits) {
  std::sort(hits.begin(), hits.end(), [](const SampledHit& a, const SampledHit& b) {
    return std::tie(a.residues.start, a.path) < std::tie(b.residues.start, b.path);
  });
  struct Candidate {
    Span residues;
    std::size_t support;
    bool beaten;
  };
  std::vector<Candidate> candidates;
  for (const auto& members : link(hits)) {
    std::bitset<sampled_paths> paths;
    for (const SampledHit& hit : members) paths.set(hit.path);
    if (float(paths.count()) / sampled_paths < least_support) continue;
    const int enough = static_cast<int>(std::ceil(float(paths.count()) * least_endpoint));
    const Span residues = extent(members, &SampledHit::residues, enough);
    if (size(residues) > 0 && size(extent(members, &SampledHit::nodes, enough)) > 0) {
      candidates.push_back({residues, paths.count(), false});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.residues.start < b.residues.start; });

  // Of two that share most of their residues, the one with more support stays.
  std::vector<Span> envelopes;
  for (auto a = candidates.begin(); a != candidates.end(); ++a) {
    for (auto b = a + 1; b != candidates.end() && b->residues.start < a->residues.end; ++b) {
      if (overlap(a->residues, b->residues)) (a->support > b->support ? b : a)->beaten = true;
    }
    if (!a->beaten) envelopes.push_back(a->residues);
  }
  return envelopes;
}

}  // namespace hmmtail
