// Local alignment with affine gaps (Smith-Waterman).
//
// An alignment is empty, or starts and ends with a pair of residues. Between two pairs it may skip residues of the
// target and then residues of the query, so each set of pairs is exactly one path.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

// Log weights, already tilted. A gap of k residues weighs open + (k - 1) * extend.
struct Scheme {
  const double* scores;  // query code x target code; all finite
  int symbols;
  double open, extend;
};

// One result for each target, against the only query or against the query of the same index.
void score_alignments(const Scheme& scheme, Reduction reduction, const Sequences<std::uint8_t>& queries,
                      const Sequences<std::uint8_t>& targets, Job& job, double* results);

// What one vector sweep aligns. The results go to `targets`.
struct PairGroup {
  bool one_query;
  Group<std::uint8_t> queries, targets;
};

// A scheme lifted into a semiring.
struct LiftedScheme {
  const double* scores;  // target code x (query code + 1); the last column is zero, and pads short queries
  int symbols;
  const double* gaps;  // open, extend
};

// A scheme of whole numbers, with gap costs such that 0 <= extend <= open.
struct WholeScheme {
  static constexpr int stride = 32;     // more than the codes; the last one scores 0, and pads short sequences
  std::int16_t scores[stride][stride];  // query code x target code
  int symbols, open, extend;
  int floor;     // how far below zero a term of the recurrence can fall
  int headroom;  // the best score of a pair, or 0
};

// Over MaxPlus, WideSum or WideMean.
HMMTAIL_KERNEL(void sweep_alignments_exact(const LiftedScheme&, Reduction, PairGroup&, Job&))

// Over SumProduct or PlainMean. A result is not finite if its lane overflowed.
HMMTAIL_KERNEL(void sweep_alignments_fast(const LiftedScheme&, Reduction, PairGroup&, Job&))

// The best scores, in lanes of 1 or 2 bytes. A result is not finite if its lane overflowed.
HMMTAIL_KERNEL(void sweep_alignments_whole(const WholeScheme&, int lane_bytes, PairGroup&, Job&))

}  // namespace hmmtail
