// Builds the tables of striped.hpp.
#pragma once

#include "core/buffer.hpp"
#include "plan7/scaled.hpp"
#include "plan7/striped.hpp"

namespace hmmtail {

class StripedTable {
 public:
  StripedTable(const ScaledPlan7& profile, int lanes);

  // Whether the weights fit in floats, well enough for sequences of up to this length.
  bool serves(std::int64_t length) const;

  const StripedPlan7& view() const { return view_; }

 private:
  int stripes_;
  Buffer<float> weights_, emissions_, spans_;
  StripedPlan7 view_;
  double least_log_leave_;
};

}  // namespace hmmtail
