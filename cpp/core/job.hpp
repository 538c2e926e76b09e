// One call into the engine: its instruction set, its threads and its means of being interrupted.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

#include "core/interrupt.hpp"
#include "core/isa.hpp"

namespace hmmtail {

class Job {
 public:
  // `poll` is called now and then, only on the thread that made the job, and throws to stop it.
  Job(Isa isa, int threads, std::function<void()> poll);

  Isa isa() const { return isa_; }
  int threads() const { return threads_; }

  // Runs task(0) to task(count - 1), started in that order, and rethrows the first failure. No thread outlives the
  // call, so the process may fork at any other time.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  friend void throw_if_stopped(Job& job);
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds poll_interval{100};

  Isa isa_;
  int threads_;
  std::function<void()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point polled_ = Clock::now();
  std::atomic<bool> failed_{false};
};

}  // namespace hmmtail
