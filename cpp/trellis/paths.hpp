// Random paths of a trellis, by their weights, from its forward table.
#pragma once

#include "trellis/trellis.hpp"

namespace hmmtail {

// `forward` is length x nodes, as forward_table gives it with emissions, and some path must have a weight.
// Writes count x length nodes. They do not depend on the number of threads.
void draw_paths(const Trellis&, const double* forward, std::int64_t length, std::size_t count, std::uint64_t seed, Job&,
                std::int32_t* nodes);

}  // namespace hmmtail
