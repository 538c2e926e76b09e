#pragma once

#include "bindings/common.hpp"
#include "null/predictions.hpp"

namespace hmmtail::bindings {

// hmmtail._core.Experts: a predictor, with the arrays that its view points into.
struct ExpertArrays {
  Array<float> background, rows;
  Array<std::uint8_t> similarity;
  Experts view;
};

// hmmtail._core.Predictions: those of a batch, with what they are made from.
struct BatchPredictions {
  py::object source;  // the experts, or an array with a row for each of the batch's values
  CodeBatch<std::uint8_t> batch;
  std::unique_ptr<Predictions> predictions;

  // They must be of the same sequences, and of so many symbols.
  const Predictions& of(const Sequences<std::uint8_t>& sequences, int symbols) const {
    const auto own = batch.view();
    require(own.count == sequences.count && std::equal(own.lengths, own.lengths + own.count, sequences.lengths) &&
                predictions->stride() == padded_symbols(symbols),
            "the predictions are of other sequences");
    return *predictions;
  }
};

}  // namespace hmmtail::bindings
