// Finds the regions of a sequence that hold hits, splits those that hold several, and chooses the kind of number.
#include "decode/decode.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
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

// Tries floats, and then wide numbers.
class Decoders {
 public:
  Decoders(const DecodedProfile& profile, Isa isa)
      : profile_(profile), isa_(isa), floats_(isa == Isa::reference ? nullptr : make(false)) {}

  template <class Work>
  void run(Work work) {
    if (floats_) {
      const bool kept_range = work(*floats_);
      count_fast_attempt(1, kept_range);
      if (kept_range) return;
    }
    std::call_once(made_, [&] { wide_.reset(make(true)); });
    work(*wide_);
  }

 private:
  Decoder* make(bool wide) const { return HMMTAIL_DISPATCH(isa_, new_decoder)(profile_, wide); }

  const DecodedProfile& profile_;
  Isa isa_;
  std::unique_ptr<const Decoder> floats_, wide_;
  std::once_flag made_;
};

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

std::vector<Envelope> envelopes_of(Decoders& decoders, const Sequences<std::uint8_t>& sequences, std::int64_t index,
                                   Job& job, Survey& survey) {
  const std::uint8_t* const codes = sequences.codes + sequences.starts[index];
  const std::int64_t length = sequences.lengths[index];
  std::vector<Occupancy> occupancy(length);
  survey = {};
  decoders.run([&](const Decoder& decoder) { return decoder.survey(codes, length, job, survey, occupancy.data()); });
  if (std::isinf(survey.forward)) return {};
  for (const Occupancy& here : occupancy) survey.expected += here.begin;

  std::vector<Envelope> envelopes;
  for (const Span region : find_regions(occupancy)) {
    ++survey.regions;
    if (!holds_several(occupancy, region)) {
      envelopes.push_back({index, region.start, region.end, NAN});
      continue;
    }
    ++survey.sampled_regions;
    SampledHits hits;
    std::vector<double> null2(region.end - region.start);
    decoders.run([&](const Decoder& decoder) {
      return decoder.sample(codes + region.start, null2.size(), length, job, hits, null2.data());
    });
    for (double& each : null2) survey.sampled_null2 += each = std::log(std::max(1 + each / sampled_paths, 1e-300));
    for (const Span span : cluster_hits(std::move(hits))) {
      const double sum = std::accumulate(null2.begin() + span.start, null2.begin() + span.end, 0.0);
      envelopes.push_back({index, region.start + span.start, region.start + span.end, sum});
    }
  }
  if (envelopes.empty()) {
    const Span region = likeliest_region(occupancy);
    survey.sampled_null2 = 0;
    envelopes.push_back({index, region.start, region.end, NAN});
  }
  return envelopes;
}

}  // namespace

std::vector<Envelope> find_envelopes(const DecodedProfile& profile, const Sequences<std::uint8_t>& sequences, Job& job,
                                     Survey* surveys) {
  Decoders decoders(profile, job.isa());
  std::vector<std::vector<Envelope>> of_each(sequences.count);
  job.for_each(sequences.count,
               [&](std::size_t i) { of_each[i] = envelopes_of(decoders, sequences, i, job, surveys[i]); });
  std::vector<Envelope> envelopes;
  for (const auto& some : of_each) envelopes.insert(envelopes.end(), some.begin(), some.end());
  return envelopes;
}

void align_envelopes(const DecodedProfile& profile, const std::vector<AlignmentTask>& tasks, Job& job,
                     Aligned* results) {
  Decoders decoders(profile, job.isa());
  job.for_each(tasks.size(), [&](std::size_t i) {
    results[i] = {};
    decoders.run([&](const Decoder& decoder) { return decoder.align(tasks[i], job, results[i]); });
  });
}

}  // namespace hmmtail
