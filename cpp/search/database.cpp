#include "search/database.hpp"

#include <cmath>

#include "core/groups.hpp"

namespace hmmtail {
namespace {

constexpr std::int64_t part_residues = 1 << 18;  // a fifth of a millisecond in the filter, for a usual profile

}  // namespace

Database::Database(const Sequences<std::uint8_t>& given) : given(given), order(by_length(given)) {
  std::int64_t residues = part_residues;
  for (std::size_t i = 0; i < given.count; ++i) {
    starts.push_back(given.starts[order[i]]), lengths.push_back(given.lengths[order[i]]);
    if (i == 0 || lengths[i] != lengths[i - 1]) runs.push_back(i), log_lengths.push_back(std::log(float(lengths[i])));
    if (residues >= part_residues) parts.push_back(i), residues = 0;
    residues += lengths[i];
  }
  runs.push_back(given.count), parts.push_back(given.count);
}

}  // namespace hmmtail
