// How a long loop stays interruptible.
#pragma once

#include <cstdint>

#include "core/isa.hpp"

namespace hmmtail {

class Job;

// Throws if the job was interrupted, or has failed on another thread.
void throw_if_stopped(Job& job);

inline namespace HMMTAIL_ISA {

// Checks after about every 100,000 steps of work.
class InterruptCheck {
 public:
  explicit InterruptCheck(Job& job) : job_(job) {}

  void operator()(std::int64_t steps) {
    if ((steps_ += steps) < 100'000) return;
    steps_ = 0;
    throw_if_stopped(job_);
  }

 private:
  Job& job_;
  std::int64_t steps_ = 0;
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
