// The cores of one search, or of one call. A thread works only while it holds a core, and loops spread over the free
// ones. So tasks on Python's threads and the loops inside them together use all the cores, and no more.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

namespace hmmtail {

class Pool {
 public:
  static constexpr std::chrono::milliseconds patience{100};

  // Workers start when a loop first needs them, and end with the pool. A fork's child must not use its parent's pool.
  explicit Pool(int cores);
  ~Pool();

  void acquire();  // Waits for a free core.
  void seize();    // Takes one at once. If none was free, the next thread to call `give_way` waits instead.
  void release();
  void give_way();

  // Runs task(0) to task(count - 1), started in that order, on the caller's core and any that are or become free. Loops
  // may nest. While others finish, it calls `waiting` now and then. Neither may throw; false from `task` ends the loop.
  void for_each(std::size_t count, const std::function<bool(std::size_t)>& task, const std::function<void()>& waiting);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hmmtail
