// The seam between the drivers, which use standard containers, and the kernels, which may not (see core/isa.hpp).
#pragma once

#include "decode/decode.hpp"

namespace hmmtail {

// The posterior probabilities that a hit begins with a residue, holds it, and ends with it.
struct Occupancy {
  float begin, inside, end;
};

// One hit of one sampled path, from its first match to its last.
struct SampledHit {
  int path;
  Span residues, nodes;
};

constexpr int sampled_paths = 200;

class SampledHits;
void note_hit(SampledHits& hits, const SampledHit& hit);

// A profile's tables in one kind of number. Threads may share it. A call returns false if that kind lacks the range.
class Decoder {
 public:
  Decoder();
  virtual ~Decoder();

  // Sets the two totals of the survey and, unless they are -inf, each residue's occupancy.
  virtual bool survey(const std::uint8_t* codes, std::int64_t length, Job& job, Survey& survey,
                      Occupancy* occupancy) const = 0;

  // Draws paths through a region, and adds each residue's odds under each path's null2, less 1, to `excess`.
  virtual bool sample(const std::uint8_t* codes, std::int64_t length, std::int64_t target_length, Job& job,
                      SampledHits& hits, double* excess) const = 0;

  virtual bool align(const AlignmentTask& task, Job& job, Aligned& result) const = 0;
};

// In wide numbers, or else in floats; null if those do not suit the profile. The caller owns the result.
HMMTAIL_KERNEL(Decoder* new_decoder(const DecodedProfile&, bool wide))

}  // namespace hmmtail
