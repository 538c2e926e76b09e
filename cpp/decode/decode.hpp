// Posterior decoding of Plan7 profiles: where a sequence's domains lie, and how each is aligned. The definitions are
// those of HMMER 3 (Eddy 2011, and its user's guide), on which curated cut-offs depend.
//
// Ranges count from 0 and exclude their end. Scores are in nats, without the null model's term.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

// An untilted profile, with what null2 needs. Null2 is the mean of the emissions of the states that a domain uses.
struct DecodedProfile {
  Plan7 plan7;
  const double* odds;      // nodes x symbols: what each match state adds to that mean, as odds against the background
  std::int64_t max_cells;  // of a matrix that is kept whole; a larger one is recomputed in blocks of rows
};

struct Span {
  std::int64_t start, end;
};

// A stretch of a sequence that holds one domain.
struct Envelope {
  std::int64_t start, end;
  double null2;  // the log odds of its residues under null2, if its region was sampled; otherwise NaN
};

// What decoding says of a whole sequence.
struct Survey {
  double forward, backward;  // equal but for rounding
  double expected;           // the posterior mean of the number of hits
  double sampled_null2;      // the log odds under null2 of all the residues in sampled regions
  std::int64_t regions, sampled_regions;
};

// The alignment of maximum expected accuracy within an envelope.
struct Aligned {
  double forward;   // of all the ways to place one hit in it; -inf if there is none, and then nothing else is set
  double null2;     // the log odds of its residues under null2
  double accuracy;  // the expected number of its residues that are in the right state
  std::int64_t start, end, model_start, model_end;  // from the first match to the last
};

// One envelope to align, and where the result for each of its residues goes.
struct AlignmentTask {
  const std::uint8_t* codes;
  std::int64_t length;
  std::int64_t target_length;  // which the N and C loops follow
  const double* shifts;        // for each code, nats to add to its match emissions
  std::int32_t* states;        // k for node k's match state, counting from 1; -k for its insert state; 0 for N and C
  float* confidence;           // the posterior probability of that state
};

}  // namespace hmmtail
