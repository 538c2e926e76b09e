// The predictions of predictor.hpp for a batch of sequences, made when they are first asked for.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "core/views.hpp"
#include "null/predictor.hpp"

namespace hmmtail {

constexpr int padded_symbols(int symbols) { return (symbols + 3) / 4 * 4; }

// Fills length x stride probabilities: from the composition, and then from each round of repeats.
void predict_residues(const Experts&, const std::uint8_t* codes, std::int64_t length, Job&, float* predictions);

// A row of `padded_symbols` probabilities for each residue.
using PredictedRows = std::shared_ptr<const float[]>;

// Rows that something else keeps alive.
inline PredictedRows borrowed(const float* rows) { return {PredictedRows(), rows}; }

// The same biased proteins are candidates for many profiles, so their rows are kept, within one budget for the whole
// process. Threads may share it. The experts and the sequences must outlive it.
class Predictions {
 public:
  Predictions(const Experts& experts, const Sequences<std::uint8_t>& sequences);
  // With rows that were made before, one for each of the batch's codes.
  Predictions(const float* rows, int stride, const Sequences<std::uint8_t>& sequences);
  ~Predictions();

  PredictedRows of(std::size_t sequence, Job& job) const;
  // Without the repeats, unless the rows were given. These are not kept.
  PredictedRows of_composition(std::size_t sequence, Job& job) const;
  int stride() const { return stride_; }

 private:
  const Experts* experts_ = nullptr;
  const float* given_ = nullptr;
  int stride_;
  Sequences<std::uint8_t> sequences_;
  mutable std::vector<std::atomic<float*>> kept_;
};

}  // namespace hmmtail
