// What passes between the trellis driver and its kernels.
//
// A row holds one semiring value for each node. It is cut into blocks of as many nodes as a vector has lanes, and a
// block stores its values part by part, so that it loads as one vector value.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/interrupt.hpp"

namespace hmmtail {

// The semiring of a sweep: SumProduct, WideSum, MaxPlus or WideMean.
enum class Arithmetic { plain, wide, best, mean };

// The transition matrix without its empty pieces. Block b is entered by terms first_term[b] to first_term[b + 1] - 1.
// A term is a source node and a block of weights, so a dense model fills every lane and a sparse one skips its zeros.
struct BlockMatrix {
  int blocks;
  const std::int64_t* first_term;
  const std::uint32_t* source;    // of each term
  const double* weights;          // a block for each term
  const double *initial, *final;  // rows
};

// One sequence, as a kernel sees it. Positions count from 0.
class Track {
 public:
  // Points rows[i] at the emissions of position begin + i, until the next call. Returns the log of the factor that
  // was taken out of them all.
  virtual double emissions(std::int64_t begin, std::int64_t count, const double** rows) = 0;

  // Takes the posterior probabilities of the nodes at these positions, in rows of plain doubles.
  virtual void accept(std::int64_t begin, std::int64_t count, const double* posteriors) = 0;

 protected:
  ~Track() = default;
};

enum class Goal {
  score,
  path,        // the best one, to `path`; or if `flows` is given, counted as the posteriors are
  posteriors,  // to Track::accept; and the expected uses of each term's edges are added to `flows`, if it is given
  forward,     // log F, to `table`
  arrivals,    // log A, to `table`
};

struct Sweep {
  Goal goal;
  Track* track;
  std::int64_t length;  // at least 1
  std::int32_t* path;   // a node for each position
  double* flows;        // terms x lanes
  double* table;        // length x columns
  int columns;
  double result;  // in nats. If it is -inf there is no path, and there are no posteriors.
};

// False if it lost range, which only Arithmetic::plain can. It has then written nothing.
HMMTAIL_KERNEL(bool sweep_trellis(const BlockMatrix&, Arithmetic, Sweep&, Job&))

// exp of each log weight, none above 0, in place and to a few ulps. It raises the underflow flag where std::exp would.
// The values must be readable up to a whole vector.
HMMTAIL_KERNEL(void exponentiate(double* values, std::size_t count))

}  // namespace hmmtail
