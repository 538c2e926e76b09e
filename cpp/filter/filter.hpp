// The filter: best local alignments in saturating bytes, two residues (x, y) a step. With e the match scores,
//
//   m(k) = max(0, h(k - 2) + e(k - 1, x) + e(k, y)),   where h is of the step before, and the result is the best m.
//
// Without gaps, h = m. With them, nodes 2j and 2j + 1 share one gap state w(j), which each step moves on by zero to two
// such pairs. That covers insertions and deletions alike, and no cell waits for another of its own step:
//
//   g(j) = max(w(j), w(j - 1), w(j - 2)) of the step before
//   h(k) = max(m(k), g(j))
//   w(j) = max(m(k) + open(k), g(j) + extend(k)), over both k
//
// Pair j = lane * stripes + q is a 16-bit lane of vector q. Results are the same on every instruction set.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

// A long profile is filtered in overlapping pieces, each of which fits in registers.
struct FilterPiece {
  static constexpr int units_a_nat = 8;
  static constexpr int most_nodes = 384;
  static constexpr int rows = 26, no_residue = 25;  // one for each code, and one to pair with an odd last residue

  int stripes;  // at least two
  // Rows of `stripes` vectors: e(k - 1, x) for each code, e(k, y) for each code, open, extend. An e is within +-63.
  const std::int8_t* table;
};

// Each raises best[i] to sequence i's score, in units. Sequences of similar lengths should follow each other.
HMMTAIL_KERNEL(void filter_ungapped(const FilterPiece&, const Sequences<std::uint8_t>&, Job&, std::uint8_t* best))
HMMTAIL_KERNEL(void filter_gapped(const FilterPiece&, const Sequences<std::uint8_t>&, Job&, std::uint8_t* best))

}  // namespace hmmtail
