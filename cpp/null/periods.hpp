// Finds the periods at which a sequence resembles itself.
//
// The sequence is cut into chunks of 16. Lags 1 to 8 form a band, as do 9 to 16, and so on.
//
//   sum(c, d)    = sum over i in chunk c of similarity(x_i, x_(i + d))
//   excess(c, d) = sum(c, d) - floor(mean of sum(c, .) over the band of d) - toll
//
// The mean takes out what a shared composition explains. A lag scores its best run of chunks, so that a short repeat
// shows in a long sequence. The best lag is taken, and of equals the shortest. Its multiples lose the chunks of that
// run, and the next is taken.
#pragma once

#include <cstdint>

#include "core/isa.hpp"

namespace hmmtail {

// Scores are from 0 to 15, so that a chunk's sum fits a byte.
struct Similarity {
  const std::uint8_t* scores;  // symbols x symbols
  int symbols;
  int unknown;  // against an ambiguous residue, or a place beyond the end
};

struct PeriodSearch {
  // The most chunks whose excess is sure to fit 16 bits.
  static constexpr int chunk = 16, band = 8, longest_sequence = 128 * chunk;
  int shortest, longest;
  int toll;
  int lowest;  // the least score of a lag that is taken; positive
};

struct Periods {
  static constexpr int capacity = 4;
  int count, lags[capacity];
  float identities[capacity];  // in each lag's run, the share of the known pairs that are the same residue
};

HMMTAIL_KERNEL(Periods find_periods(const Similarity&, const PeriodSearch&, const std::uint8_t* codes, int length))

}  // namespace hmmtail
