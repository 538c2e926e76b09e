// One call into the engine: its instruction set, its threads and its means of being interrupted.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "core/interrupt.hpp"
#include "core/isa.hpp"
#include "core/pool.hpp"

namespace hmmtail {

class Job {
 public:
  // `poll` is called now and then, only on the thread that made the job, and throws to stop it. That thread must hold a
  // core of `pool`. Without one, the job has its own for `threads`, so no thread outlives it and the process may fork.
  Job(Isa isa, int threads, std::function<void()> poll, Pool* pool = nullptr);

  Isa isa() const { return isa_; }

  // Runs task(0) to task(count - 1), started in that order, and rethrows the job's first failure. Calls may nest.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  friend void throw_if_stopped(Job& job);
  using Clock = std::chrono::steady_clock;

  void poll();

  Isa isa_;
  std::function<void()> poll_;
  std::optional<Pool> own_pool_;
  Pool* pool_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point polled_ = Clock::now();
  std::once_flag first_failure_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};  // once `failure_` is set
};

}  // namespace hmmtail
