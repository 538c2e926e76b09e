#include "null/predictions.hpp"

#include "core/job.hpp"

namespace hmmtail {
namespace {

std::atomic<std::int64_t> budget{10 << 20};  // floats: half a million amino acids

}  // namespace

Predictions::Predictions(const Experts& experts, const Sequences<std::uint8_t>& sequences)
    : experts_(&experts), stride_(experts.stride), sequences_(sequences), kept_(sequences.count) {}

Predictions::Predictions(const float* rows, int stride, const Sequences<std::uint8_t>& sequences)
    : given_(rows), stride_(stride), sequences_(sequences) {}

Predictions::~Predictions() {
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    if (kept_[i] != nullptr) delete[] kept_[i].load(), budget += sequences_.lengths[i] * stride_;
  }
}

PredictedRows Predictions::of(std::size_t sequence, Job& job) const {
  const std::int64_t start = sequences_.starts[sequence], length = sequences_.lengths[sequence],
                     size = length * stride_;
  if (experts_ == nullptr) return borrowed(given_ + start * stride_);
  if (const float* const rows = kept_[sequence]) return borrowed(rows);
  std::unique_ptr<float[]> rows(new float[size]);
  HMMTAIL_DISPATCH(job.isa(), predict_residues)(*experts_, sequences_.codes + start, length, job, rows.get());
  float* none = nullptr;
  if ((budget -= size) >= 0 && kept_[sequence].compare_exchange_strong(none, rows.get()))
    return borrowed(rows.release());
  budget += size;
  return rows;
}

}  // namespace hmmtail
