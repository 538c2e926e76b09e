// The prefilter: the best run of consecutive matches, in saturating bytes.
//
//   S(i, k) = max(0, S(i - 1, k - 1) + score(k, x_i))
//
// Each lane follows one diagonal, so S never leaves its register. The nodes form a ring, closed by at least two that
// reset any S; the table holds each symbol's ring twice over, and a row loads it one byte further on than the last.
#pragma once

#include "core/buffer.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail {

struct Ring {
  static constexpr double units_a_nat = 8;
  const std::int8_t* scores;  // symbols x (2 * size)
  int size;                   // a multiple of the vector width
};

class RingTable {
 public:
  RingTable(const Plan7& profile, int lanes);

  Ring view() const { return {scores_.data(), size_}; }

 private:
  int size_;
  Buffer<std::int8_t> scores_;
};

// For each sequence, in nats. Scores above 255 units are cut to that.
void score_ungapped(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job, double* results);

// In units.
HMMTAIL_KERNEL(int best_ungapped(const Ring&, const std::uint8_t* codes, std::int64_t length, Job&))

}  // namespace hmmtail
