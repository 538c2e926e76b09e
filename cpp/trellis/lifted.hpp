// A trellis and its emissions in one semiring, laid out as the kernels read them. For drivers, not kernels.
#pragma once

#include <vector>

#include "trellis/sweep.hpp"
#include "trellis/trellis.hpp"

namespace hmmtail {

// Which edges share a term of the BlockMatrix.
struct Layout {
  Layout(const Trellis& trellis, Isa isa);

  int lanes, blocks;
  std::vector<std::int64_t> first_term;
  std::vector<std::uint32_t> source;  // of each term
  std::vector<std::size_t> slot;      // of each edge: term * lanes + lane
};

class LiftedTrellis {
 public:
  struct Space {
    std::vector<double> rows, logs;
  };

  // The evidence has `positions` in all.
  LiftedTrellis(const Trellis&, const Layout&, const Evidence&, std::int64_t positions, Arithmetic, Isa);

  bool in_range() const { return in_range_; }

  // False if it lost range.
  bool run(Sweep& sweep, Job& job) const;

  // Track::emissions, for positions of the observations and their labels, if any. The rows may lie in `space`.
  double emissions(std::int64_t position, std::int64_t count, const std::int32_t* labels, Space& space,
                   const double** rows) const;

 private:
  // Where the first part of a row's value `index` lies. The others follow a block's lanes apart.
  std::size_t place(std::size_t index) const;
  std::vector<double> zeros(std::size_t blocks) const;
  void tilt(const double* weights, double* tilted) const;
  void lift_states(const double* weights, double* row) const;

  const Trellis& trellis_;
  const Layout& layout_;
  const Evidence& evidence_;
  Arithmetic arithmetic_;
  int parts_;
  void (*lift_)(double log_weight, double* first_part, int lanes);
  bool (*kernel_)(const BlockMatrix&, Arithmetic, Sweep&, Job&);
  void (*exponentiate_)(double*, std::size_t);  // for plain numbers, a quicker lift_
  std::vector<std::size_t> places_;             // of each node
  std::vector<double> weights_, initial_, final_;
  const Symbols* symbols_ = nullptr;  // if their rows are in the table
  std::vector<double> table_;
  bool in_range_;
};

}  // namespace hmmtail
