// The kernel in floats for many sequences in any mode, and its tables. The recurrence is that of scaled.hpp.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

// Two cache lines, which the kernel also loads whole as its lookup table.
struct alignas(64) LanesNode {
  float emission[Plan7::max_symbols];
  float entry;  // divided by 2^entry_exponent of the node's block
  float insert_out, delete_out, insert_loop, delete_on;
  float unused[2];
};

// Nodes are in blocks, and in each lane each block has a scale of its own.
struct LanesPlan7 {
  static constexpr int entry_headroom = 30;  // each entry is at most 2^-30
  int nodes, block_size, blocks;
  const LanesNode* table;
  const float* by_symbol;         // the emissions again: symbols x nodes, and then three to spare
  const double* entry_exponents;  // of each block
  Wiring wiring;
  int filler;  // a symbol for lanes without a sequence, which should keep them in range
};

// Up to two vectors of floats, over max-times or sum-product. False if it lost range.
HMMTAIL_KERNEL(bool sweep_plan7_lanes(const LanesPlan7&, Reduction, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
