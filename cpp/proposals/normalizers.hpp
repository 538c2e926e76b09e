// log Z of a profile under several tilts at once, at any length, in a few microseconds a length.
//
// One pass gives g(n), the weight of all hits of n residues (see sampler.hpp). A length then only has to place hits.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

// Factors on the log weights of transitions and of emissions. All are above 0.
struct Tilts {
  static constexpr int count = 8;
  double transition[count], emission[count];
  double leaving[count];  // nats that are added to each way out of a flank
  bool one_hit[count];    // whether to leave out the paths with more
};

// Longer hits need so many insertions that they count for nothing.
constexpr std::int64_t longest_hit(std::int64_t nodes) { return nodes + nodes / 2 + 24; }

// log_hits[(n - 1) * Tilts::count + tilt] = log2 g(n), for n up to `rows`; far below any other value where it is zero.
HMMTAIL_KERNEL(void weigh_hits(const Plan7&, const double* frequencies, const Tilts&, int rows, Job&, double* log_hits))

// For each tilt: log Z, and the mean number of residues that lie in hits.
struct Normalizers {
  double log_z[Tilts::count], in_hits[Tilts::count];
};

// The part of Z with one hit is exact. So is that with more, up to a length of 80; beyond, lengths are binned, which
// can raise log Z by about 1% of what the tilt adds to it.
HMMTAIL_KERNEL(Normalizers place_hits(const double* log_hits, int rows, const Tilts&, const Wiring&,
                                      std::int64_t length))

}  // namespace hmmtail
