// What the bindings of proposals and of tails share.
#pragma once

#include "bindings/common.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail::bindings {

// A checked view of a profile whose hits can be drawn under these frequencies.
Plan7 hit_profile(const Array<double>& transitions, const Array<double>& emissions, const Wiring& wiring,
                  const Array<double>& frequencies);

}  // namespace hmmtail::bindings
