// The filter of a fast scan: the best run of consecutive matches, in saturating bytes.
//
//   S(i, k) = max(0, S(i - 1, k - 1) + score(k, x_i))
//
// Node k = lane * stripes + q lies in vector q, so a row moves each vector to the next, and only the last by a lane.
#pragma once

#include "core/buffer.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail {

struct Ungapped {
  static constexpr double units_a_nat = 8;
  const std::int8_t* scores;  // symbols x stripes vectors
  int stripes;
};

class UngappedTable {
 public:
  UngappedTable(const Plan7& profile, int lanes);

  Ungapped view() const { return {scores_.data(), stripes_}; }

 private:
  int stripes_;
  Buffer<std::int8_t> scores_;
};

// For each sequence, in nats. Scores above 255 units are cut to that.
void score_ungapped(const PreparedPlan7& prepared, const Sequences<std::uint8_t>& sequences, Job& job, double* results);

HMMTAIL_KERNEL(void best_ungapped(const Ungapped&, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
