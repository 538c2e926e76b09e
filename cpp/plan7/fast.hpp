// The tables of the fast Plan7 kernel.
//
// It stores each node's states multiplied by constants, chosen so that three transitions and the exit become 1. With
// w(k) the weight of all ways from M(k) to E in local mode, and 1 otherwise:
//
//   m(k)   = M(k) w(k)                  = emission(k, x) * (p(k-1) of the last row + B entry(k))
//   p(k)   = onward(k) w(k) / tMM(k)    = m(k) + i(k) insert_out(k) + d(k) delete_out(k)
//   i(k)   = I(k) w(k) / tMI(k)           becomes m(k) + i(k) insert_loop(k) for the next row
//   d(k+1) = D(k+1) w(k) / tMD(k)       = m(k) + d(k) delete_on(k)
//
// E is the sum of m(k) in local mode, and otherwise the d after the last node.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

// Two cache lines, which the kernel also loads whole as its lookup table.
struct alignas(64) FastNode {
  float emission[Plan7::max_symbols];
  float entry;  // divided by 2^entry_exponent of the node's block
  float insert_out, delete_out, insert_loop, delete_on;
  float unused[2];
};

// Nodes are in blocks, and in each lane each block has a scale of its own.
struct FastPlan7 {
  static constexpr int entry_headroom = 30;  // each entry is at most 2^-30
  int nodes, block_size, blocks;
  const FastNode* table;
  const float* by_symbol;         // the emissions again: symbols x nodes, and then three to spare
  const double* entry_exponents;  // of each block
  Wiring wiring;
  int filler;  // a symbol for lanes without a sequence, which should keep them in range
};

// Up to two vectors of floats, over max-times or sum-product. False if it lost range.
HMMTAIL_KERNEL(bool sweep_plan7_fast(const FastPlan7&, Reduction, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
