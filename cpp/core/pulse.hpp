// How a long loop stays interruptible.
#pragma once

#include <cstdint>

#include "core/isa.hpp"

namespace hmmtail {

class Job;

// Throws if the job was interrupted, or has failed on another thread.
void check_in(Job& job);

inline namespace HMMTAIL_ISA {

// Checks in after about every 100,000 steps of work.
class Pulse {
 public:
  explicit Pulse(Job& job) : job_(job) {}

  void operator()(std::int64_t steps) {
    if ((steps_ += steps) < 100'000) return;
    steps_ = 0;
    check_in(job_);
  }

 private:
  Job& job_;
  std::int64_t steps_ = 0;
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
