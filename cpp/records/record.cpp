#include "records/record.hpp"

#include "core/simd.hpp"

namespace hmmtail {
namespace {

using Quad = float __attribute__((vector_size(16)));

// Whether these are probabilities that sum to at most so many wholes, give or take the rounding of old files.
bool are_probabilities(const float* values, int count, float wholes) {
  Quad sums{}, least{};
  for (int i = 0; i < count; i += 4) sums += load<Quad>(values + i), least = min(least, load<Quad>(values + i));
  const float total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  return (least[0] + least[1]) + (least[2] + least[3]) == 0 && total > 0 && total <= 1.02f * wholes;
}

}  // namespace

RecordFault find_fault(const ProfileRecord& record) {
  const int symbols = record.symbols();
  for (int k = 0; k < record.nodes; ++k) {
    const float *const t = record.move(k), of_match[] = {t[0], t[1], t[2], 0};
    if (!are_probabilities(&record.matches[std::size_t(k) * symbols], symbols, 1)) return {"match emissions", k + 1};
    if (!are_probabilities(of_match, 4, 1)) return {"match transitions", k};
    if (k > 0 && !are_probabilities(t + ProfileRecord::im, 4, 2)) return {"insert and delete transitions", k};
  }
  return {};
}

}  // namespace hmmtail
