// Plain data that passes between the drivers and the kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hmmtail {

// How the paths that emit a sequence combine: the best, the log of the sum, or the Boltzmann mean of the log weight.
enum class Reduction { max, sum, mean };

// Sequence i is codes[starts[i]] to codes[starts[i] + lengths[i] - 1].
template <class Code>
struct Sequences {
  const Code* codes;
  const std::int64_t* starts;
  const std::int64_t* lengths;
  std::size_t count;
};

// The sequences that share one vector sweep, one a lane, longest first, and where their results go.
template <class Code>
struct Group {
  static constexpr int capacity = 64;
  int count;
  const Code* codes[capacity];
  std::int64_t lengths[capacity];
  double results[capacity];
};

// Semiring values for each (emitter, symbol): part p is at parts[p][emitter * symbols + symbol]. Each part is followed
// by `padding` readable entries, so that a row can be loaded into whole registers.
struct EmissionView {
  static constexpr int padding = 32;
  const double* parts[3];
  int symbols;
};

}  // namespace hmmtail
