#include "records/record.hpp"

#include <algorithm>

namespace hmmtail {
namespace {

// Whether these are probabilities that sum to at most so many wholes, give or take the rounding of old files.
template <int Count>
bool are_probabilities(const float* values, float wholes) {
  float sums[4] = {}, least[4] = {};
  for (int i = 0; i < Count; ++i) sums[i % 4] += values[i], least[i % 4] = std::min(least[i % 4], values[i]);
  const float total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return least[0] + least[1] + least[2] + least[3] == 0 && total > 0 && total <= 1.02f * wholes;
}

}  // namespace

RecordFault find_fault(const ProfileRecord& record) {
  for (int k = 0; k < record.nodes; ++k) {
    const float* const row = &record.matches[std::size_t(k) * record.symbols()];
    if (!(record.symbols() == 20 ? are_probabilities<20>(row, 1) : are_probabilities<4>(row, 1))) {
      return {"match emissions", k + 1};
    }
    if (!are_probabilities<3>(record.move(k), 1)) return {"match transitions", k};
    if (k > 0 && !are_probabilities<4>(record.move(k) + ProfileRecord::im, 2)) {
      return {"insert and delete transitions", k};
    }
  }
  return {};
}

}  // namespace hmmtail
