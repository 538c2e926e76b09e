#include "null/predictions.hpp"

#include "core/job.hpp"

namespace hmmtail {
namespace {

std::atomic<std::int64_t> budget{10 << 20};  // floats: half a million amino acids

// Periods are chosen afresh in stretches of four times the longest, which overlap by half. Each predicts its middle.
void add_repeats(const Experts& experts, const Repeats& repeats, const std::uint8_t* codes, std::int64_t length,
                 Job& job, float* predictions) {
  const std::int64_t margin = repeats.search.longest, stride = experts.stride;
  std::vector<float> base;
  InterruptCheck check_interrupt(job);
  for (std::int64_t start = 0, done = 0; done < length; start += 2 * margin, check_interrupt(margin * margin)) {
    const std::int64_t size = std::min(4 * margin, length - start);
    const Stretch stretch{codes + start, size, done - start, start + size == length ? size : 3 * margin};
    done = start + stretch.end;
    const Periods periods =
        HMMTAIL_DISPATCH(job.isa(), find_periods)(experts.similarity, repeats.search, stretch.codes, size);
    if (periods.count == 0) continue;
    if (base.empty()) base.assign(predictions, predictions + length * stride);
    HMMTAIL_DISPATCH(job.isa(), predict_repeats)
    (experts, repeats, periods, stretch, &base[start * stride], predictions + start * stride);
  }
}

}  // namespace

void predict_residues(const Experts& experts, const std::uint8_t* codes, std::int64_t length, Job& job,
                      float* predictions) {
  HMMTAIL_DISPATCH(job.isa(), predict_composition)(experts, codes, length, job, predictions);
  for (int i = 0; i < experts.rounds; ++i) add_repeats(experts, experts.repeats[i], codes, length, job, predictions);
}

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
  predict_residues(*experts_, sequences_.codes + start, length, job, rows.get());
  float* none = nullptr;
  if ((budget -= size) >= 0 && kept_[sequence].compare_exchange_strong(none, rows.get()))
    return borrowed(rows.release());
  budget += size;
  return rows;
}

PredictedRows Predictions::of_composition(std::size_t sequence, Job& job) const {
  if (experts_ == nullptr) return of(sequence, job);
  const std::int64_t start = sequences_.starts[sequence], length = sequences_.lengths[sequence];
  std::unique_ptr<float[]> rows(new float[length * stride_]);
  HMMTAIL_DISPATCH(job.isa(), predict_composition)(*experts_, sequences_.codes + start, length, job, rows.get());
  return rows;
}

}  // namespace hmmtail
