#pragma once

#include "bindings/common.hpp"
#include "plan7/plan7.hpp"

namespace hmmtail::bindings {

// hmmtail._core.Plan7: a tilted profile, with the arrays that its view points into.
struct Plan7Arrays {
  Array<double> transitions, emissions;
  Plan7 view;
};

}  // namespace hmmtail::bindings
