#include "core/job.hpp"

#include "core/range.hpp"

namespace hmmtail {

Job::Job(Isa isa, int threads, std::function<void()> poll, Pool* pool)
    : isa_(isa), poll_(std::move(poll)), pool_(pool) {
  if (pool != nullptr || threads == 1) return;
  pool_ = &own_pool_.emplace(threads);
  pool_->seize();
}

void Job::poll() {
  if (std::this_thread::get_id() != owner_ || Clock::now() - polled_ < Pool::patience) return;
  const RangeWatch set_aside;  // The poll may run any code, and NumPy for one clears the flags of the kernel's watch.
  poll_();
  polled_ = Clock::now();
}

void throw_if_stopped(Job& job) {
  if (job.failed_) std::rethrow_exception(job.failure_);
  if (job.pool_ != nullptr && !job.own_pool_) job.pool_->give_way();
  job.poll();
}

void Job::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  const auto checked = [&](std::size_t i) { throw_if_stopped(*this), task(i); };
  if (pool_ == nullptr || count < 2) {
    for (std::size_t i = 0; i < count; ++i) checked(i);
    return;
  }
  const auto succeeds = [&](const auto& work) {
    try {
      return work(), true;
    } catch (...) {
      std::call_once(first_failure_, [&] { failure_ = std::current_exception(), failed_ = true; });
      return false;
    }
  };
  pool_->for_each(
      count, [&](std::size_t i) { return succeeds([&] { checked(i); }); }, [&] { succeeds([&] { poll(); }); });
  if (failed_) std::rethrow_exception(failure_);
}

}  // namespace hmmtail
