// Forward and the expected counts for many sequences of a small, dense trellis, with one sequence in each lane.
//
// It restates the recurrence of recurrence.hpp in plain numbers, where every step is a product of matrices.
#pragma once

#include "trellis/sweep.hpp"

namespace hmmtail {

// Plain probabilities.
struct DenseMatrix {
  int nodes;
  const double *by_source, *by_target;  // nodes x nodes, and its transpose
  const double *initial, *final;
};

// The sequences of one sweep, longest first. None is empty.
struct Bundle {
  static constexpr int capacity = 8;
  int count;
  Track* tracks[capacity];
  std::int64_t lengths[capacity];
  double results[capacity];  // in nats

  // If given, the tracks get their posteriors, and entry (u, v) gains the uses of that edge divided by its weight.
  double* flows;
  double* space;  // if so, 2 x nodes x lanes doubles for each position of the longest, aligned as a vector
};

// False if it lost range. It has then written nothing.
HMMTAIL_KERNEL(bool sweep_dense(const DenseMatrix&, Bundle&, Job&))

}  // namespace hmmtail
