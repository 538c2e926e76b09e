// Deals sequences of like length into the lanes of the dense kernel. For drivers, not kernels.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/buffer.hpp"
#include "trellis/dense.hpp"
#include "trellis/lifted.hpp"

namespace hmmtail {

// Sequences order[first] to order[first + count - 1]. Without an order, they are in their own.
struct Members {
  const std::size_t* order;
  std::size_t first;
  int count;

  std::size_t operator[](int j) const { return order ? order[first + j] : first + j; }
};

// Every sequence is in one bundle. One that is better swept with a lane for each node is alone in it.
class Bundles {
 public:
  static bool suit(const Trellis&, const Evidence&);

  Bundles(const Trellis&, const Layout&, const Evidence&, bool counting, Job&);

  std::size_t size() const { return bundles_.size(); }
  Members operator[](std::size_t bundle) const { return bundles_[bundle]; }

  // Writes the members' scores and, if counting, adds to the flows of the layout. False if it lost range.
  bool run(Members, Track* const* tracks, double* flows, double* scores);

 private:
  using Space = std::unique_ptr<Buffer<double>>;
  Space borrow();

  const Trellis& trellis_;
  const Layout& layout_;
  const Evidence& evidence_;
  Job& job_;
  std::vector<double> by_source_, by_target_, initial_, final_;
  std::vector<std::size_t> order_;
  std::vector<Members> bundles_;
  std::size_t space_size_ = 0;
  std::vector<Space> idle_;  // fresh memory would cost as much as a small model's sweep
  std::mutex lending_;
};

}  // namespace hmmtail
