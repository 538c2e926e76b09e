#include "core/job.hpp"

#include <algorithm>
#include <exception>
#include <future>
#include <vector>

#include "core/range.hpp"

namespace hmmtail {
namespace {

struct Abandoned {};  // Unwinds a thread after another one has failed.

}  // namespace

Job::Job(Isa isa, int threads, std::function<void()> poll) : isa_(isa), threads_(threads), poll_(std::move(poll)) {}

void throw_if_stopped(Job& job) {
  if (job.failed_) throw Abandoned{};
  if (std::this_thread::get_id() != job.owner_ || Job::Clock::now() - job.polled_ < Job::poll_interval) return;
  const RangeWatch set_aside;  // The poll may run any code, and NumPy for one clears the flags of the kernel's watch.
  job.poll_();
  job.polled_ = Job::Clock::now();
}

void Job::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next{0};
  std::exception_ptr failure;
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  };
  const auto take_tasks = [&] {
    for (std::size_t i; (i = next++) < count;) {
      throw_if_stopped(*this);
      task(i);
    }
  };

  std::vector<std::future<void>> workers;
  guarded([&] {
    for (std::size_t i = 1; i < std::min<std::size_t>(threads_, count); ++i) {
      workers.push_back(std::async(std::launch::async, [&] { guarded(take_tasks); }));
    }
    take_tasks();
    for (auto& worker : workers) {
      while (worker.wait_for(poll_interval) != std::future_status::ready) throw_if_stopped(*this);
    }
  });
  workers.clear();  // joins
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hmmtail
