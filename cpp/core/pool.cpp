#include "core/pool.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace hmmtail {
namespace {

struct Loop {
  std::size_t count;
  const std::function<bool(std::size_t)>& task;
  std::atomic<std::size_t> next{0};
  int workers = 0;
  std::condition_variable finished{};

  // False if no task was left.
  bool step() {
    const std::size_t i = next++;
    if (i < count && !task(i)) next = count;
    return i < count;
  }
};

}  // namespace

struct Pool::State {
  const std::size_t most_workers;
  std::atomic<int> free;
  std::atomic<int> queued{0};  // threads in `acquire`, which go before the workers
  const pid_t process = getpid();
  std::mutex mutex{};
  std::condition_variable core_freed{}, work_offered{};
  std::vector<Loop*> loops{};
  std::vector<std::thread> workers{};
  std::size_t idle = 0;
  bool ending = false;

  // The oldest, whose tasks are the largest and whose result is wanted first.
  Loop* open_loop() const {
    const auto found =
        std::find_if(loops.begin(), loops.end(), [](const Loop* loop) { return loop->next < loop->count; });
    return found == loops.end() ? nullptr : *found;
  }

  // Hands a free core to whoever can use it. Each worker that takes one calls this again. The mutex must be held.
  void offer() {
    if (free <= 0) return;
    if (queued > 0) return core_freed.notify_one();
    if (open_loop() == nullptr) return;
    if (idle > 0) return work_offered.notify_one();
    if (workers.size() == most_workers) return;
    try {
      workers.emplace_back([this] { work(); });
      ++idle;
    } catch (const std::system_error&) {  // The system has no more threads, and the loop's owner does its work.
    }
  }

  void work() {
    std::unique_lock lock(mutex);
    for (;;) {
      Loop* loop = nullptr;
      work_offered.wait(lock, [&] { return ending || (free > 0 && queued == 0 && (loop = open_loop()) != nullptr); });
      if (ending) return;
      --idle, --free, ++loop->workers;
      offer();
      lock.unlock();
      while (queued == 0 && loop->step()) continue;
      lock.lock();
      ++idle, ++free;
      if (--loop->workers == 0) loop->finished.notify_one();
      if (queued > 0) core_freed.notify_one();
    }
  }
};

Pool::Pool(int cores) : state_(new State{std::size_t(cores - 1), cores}) {}

Pool::~Pool() {
  if (getpid() != state_->process) {  // Its threads did not come through the fork, and cannot be joined.
    static_cast<void>(state_.release());
    return;
  }
  {
    const std::lock_guard lock(state_->mutex);
    state_->ending = true;
  }
  state_->work_offered.notify_all();
  for (std::thread& worker : state_->workers) worker.join();
}

void Pool::acquire() {
  std::unique_lock lock(state_->mutex);
  ++state_->queued;
  state_->core_freed.wait(lock, [&] { return state_->free > 0; });
  --state_->queued, --state_->free;
  state_->offer();
}

void Pool::seize() {
  const std::lock_guard lock(state_->mutex);
  --state_->free;
}

void Pool::release() {
  if (getpid() != state_->process) return;
  const std::lock_guard lock(state_->mutex);
  ++state_->free;
  state_->offer();
}

void Pool::give_way() {
  for (int free = state_->free; free < 0;) {
    if (state_->free.compare_exchange_weak(free, free + 1)) return acquire();
  }
}

void Pool::for_each(std::size_t count, const std::function<bool(std::size_t)>& task,
                    const std::function<void()>& waiting) {
  State& state = *state_;
  Loop loop{count, task};
  std::unique_lock lock(state.mutex);
  state.loops.push_back(&loop);
  state.offer();
  lock.unlock();
  while (loop.step()) continue;
  lock.lock();
  state.loops.erase(std::find(state.loops.begin(), state.loops.end(), &loop));
  if (loop.workers == 0) return;
  ++state.free;
  state.offer();
  while (!loop.finished.wait_for(lock, patience, [&] { return loop.workers == 0; })) {
    lock.unlock();
    waiting();
    lock.lock();
  }
  --state.free;
}

}  // namespace hmmtail
