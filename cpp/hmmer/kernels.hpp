// The rows of HMMER's integer filters, up to the first in which a match state reaches a trigger. Until then the score
// of entering cannot change, so no row needs its maximum. The caller deals with that row, and calls again.
//
// Node k, from 0, is lane k / stripes of vector k % stripes. Results are the same on every instruction set.
#pragma once

#include "core/isa.hpp"
#include "core/views.hpp"

namespace hmmtail {

// m(k) = max(0, m(k - 1) of the row before + e(k, x)): the score above that of entering. A cell holds m - 128.
struct UngappedRows {
  static constexpr int fewest_stripes = 3;  // with fewer, each row waits for the shift of the one before
  int stripes;
  const std::int8_t* emissions;  // codes x stripes vectors
};

// Plan7's Viterbi recurrence. The cells are `stripes` vectors of M, then of I, then of D.
struct GappedRows {
  // Four moves into a node and four out of it. A D state that is `idle` above B's score, or less, loses to entering.
  enum { entry, mm, im, dm, mi, ii, md, dd, idle, moves_a_node };
  int stripes;
  const std::int16_t *emissions, *moves;  // codes x stripes vectors; stripes x moves_a_node vectors
};

// Each takes the residues from `first` on, and returns the one whose row reached the trigger, or else `end`.
HMMTAIL_KERNEL(std::int64_t advance_ungapped(const UngappedRows&, const std::uint8_t* codes, std::int64_t first,
                                             std::int64_t end, int trigger, std::int8_t* cells))
HMMTAIL_KERNEL(std::int64_t advance_gapped(const GappedRows&, const std::uint8_t* codes, std::int64_t first,
                                           std::int64_t end, int trigger, int begin_score, std::int16_t* cells))

}  // namespace hmmtail
