// Finds the regions of a sequence that hold hits, splits those that hold several, and chooses the kind of number.
#include "decode/posteriors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/job.hpp"
#include "core/range.hpp"
#include "decode/clusters.hpp"

namespace hmmtail {

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

namespace {

// HMMER's values.
constexpr float region_peak = 0.25f;  // the occupancy that some residue of a region reaches
constexpr float region_edge = 0.10f;  // the occupancy below which it ends
constexpr double second_hit = 0.20;   // the expected number of hits both before and after a residue that splits it

// Under null2, an ambiguous residue has the mean odds of those that it stands for, and a stop has odds of 1.
std::vector<double> null2_odds(const Plan7& profile, const Residues& residues) {
  const int symbols = residues.symbols(), codes = residues.codes();
  std::vector<double> odds(std::size_t(profile.nodes) * codes);
  for (std::size_t row = 0; row < odds.size(); row += codes) {
    for (int a = 0; a < symbols; ++a) odds[row + a] = std::exp(profile.emissions[row + a]);
    for (int code = symbols; code < codes; ++code) {
      const double *const members = residues.members_of(code), count = std::accumulate(members, members + symbols, 0.0);
      odds[row + code] = count > 0 ? std::inner_product(members, members + symbols, &odds[row], 0.0) / count : 1;
    }
  }
  return odds;
}

// A region starts at a residue that few hits run into, and ends at one that few run on from.
std::vector<Span> find_regions(const std::vector<Occupancy>& occupancy) {
  std::vector<Span> regions;
  std::int64_t start = 0;
  bool peaked = false;
  for (std::int64_t r = 0; r < std::int64_t(occupancy.size()); ++r) {
    const Occupancy& here = occupancy[r];
    if (!peaked) {
      if (here.inside - here.begin < region_edge) start = r;
      peaked = here.inside >= region_peak;
    } else if (here.inside - here.end < region_edge) {
      regions.push_back({start, r + 1});
      start = r + 1, peaked = false;
    }
  }
  return regions;
}

// The region around the highest occupancy, for a sequence whose hits are too scattered to give any.
Span likeliest_region(const std::vector<Occupancy>& occupancy) {
  const auto peak = std::max_element(occupancy.begin(), occupancy.end(),
                                     [](const Occupancy& a, const Occupancy& b) { return a.inside < b.inside; });
  const auto outside = [&](const Occupancy& here) { return here.inside < peak->inside * region_edge / region_peak; };
  return {occupancy.rend() - std::find_if(std::make_reverse_iterator(peak), occupancy.rend(), outside),
          std::find_if(peak + 1, occupancy.end(), outside) - occupancy.begin()};
}

bool holds_several(const std::vector<Occupancy>& occupancy, Span region) {
  double ended = 0, to_begin = 0;
  for (std::int64_t r = region.start; r < region.end; ++r) to_begin += occupancy[r].begin;
  for (std::int64_t r = region.start; r < region.end; to_begin -= occupancy[r++].begin) {
    if (std::min(ended += occupancy[r].end, to_begin) >= second_hit) return true;
  }
  return false;
}

}  // namespace

Posteriors::Wide::Wide(const DecodedProfile& profile, Isa isa)
    : decoder(HMMTAIL_DISPATCH(isa, new_decoder)(profile, true)) {}

Posteriors::Posteriors(const Plan7& profile, const Residues& residues, Isa isa, std::int64_t max_cells)
    : odds_(null2_odds(profile, residues)),
      profile_{profile, odds_.data(), max_cells},
      isa_(isa),
      floats_(isa == Isa::reference ? nullptr : HMMTAIL_DISPATCH(isa, new_decoder)(profile_, false)) {}

// Tries floats, and then wide numbers.
template <class Work>
void Posteriors::run(Work work) const {
  if (floats_) {
    const bool kept_range = work(*floats_);
    count_fast_attempt(1, kept_range);
    if (kept_range) return;
  }
  work(*wide_.get(profile_, isa_).decoder);
}

std::vector<Envelope> Posteriors::find_envelopes(const std::uint8_t* codes, std::int64_t length, Job& job,
                                                 Survey& survey) const {
  std::vector<Occupancy> occupancy(length);
  survey = {};
  run([&](const Decoder& decoder) { return decoder.survey(codes, length, job, survey, occupancy.data()); });
  if (std::isinf(survey.forward)) return {};
  for (const Occupancy& here : occupancy) survey.expected += here.begin;

  std::vector<Envelope> envelopes;
  for (const Span region : find_regions(occupancy)) {
    ++survey.regions;
    if (!holds_several(occupancy, region)) {
      envelopes.push_back({region.start, region.end, NAN});
      continue;
    }
    ++survey.sampled_regions;
    SampledHits hits;
    std::vector<double> null2(region.end - region.start);
    run([&](const Decoder& decoder) {
      return decoder.sample(codes + region.start, null2.size(), length, job, hits, null2.data());
    });
    for (double& each : null2) survey.sampled_null2 += each = std::log(std::max(1 + each / sampled_paths, 1e-300));
    for (const Span span : cluster_hits(std::move(hits))) {
      const double sum = std::accumulate(null2.begin() + span.start, null2.begin() + span.end, 0.0);
      envelopes.push_back({region.start + span.start, region.start + span.end, sum});
    }
  }
  if (envelopes.empty()) {
    const Span region = likeliest_region(occupancy);
    survey.sampled_null2 = 0;
    envelopes.push_back({region.start, region.end, NAN});
  }
  return envelopes;
}

Aligned Posteriors::align(const AlignmentTask& task, Job& job) const {
  Aligned result{};
  run([&](const Decoder& decoder) { return decoder.align(task, job, result); });
  return result;
}

}  // namespace hmmtail
