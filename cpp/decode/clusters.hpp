// From the hits of sampled paths to envelopes.
#pragma once

#include <vector>

#include "decode/decoder.hpp"

namespace hmmtail {

class SampledHits : public std::vector<SampledHit> {};

// The residues of each domain that enough of the paths agree on, in order of their starts. Neighbours may overlap.
std::vector<Span> cluster_hits(SampledHits hits);

}  // namespace hmmtail
