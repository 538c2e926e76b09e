#pragma once

#include "bindings/common.hpp"
#include "chain/chain.hpp"

namespace hmmtail::bindings {

// The checked arrays of a hmmtail.models.background.Chain.
Chain chain_view(const Array<std::int32_t>& next, const Array<double>& probabilities);

}  // namespace hmmtail::bindings
