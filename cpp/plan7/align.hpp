// The alignment of one domain.
#pragma once

#include <string>

#include "plan7/plan7.hpp"

namespace hmmtail {

// The states, M, I or D, of the best path that enters at the first residue, emits them all, and leaves by the last
// node. It starts with a D for each node that its entry skips, and is empty if there is no path. A byte for each cell.
std::string align_whole(const Plan7& profile, const std::uint8_t* codes, std::size_t length, Job& job);

}  // namespace hmmtail
