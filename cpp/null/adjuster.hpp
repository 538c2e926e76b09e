// A model with the odds by which predictions discount its emissions. It gives the scores of adjusted.hpp.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "null/adjusted.hpp"
#include "null/predictions.hpp"

namespace hmmtail {

// Where q makes an emitter's residues less likely its score rises, by at most so many nats. Without a limit, a q that
// overshoots in very biased sequence made 10 to 60 times too many hits at p = 0.01. Limits from 0.1 to 0.7 were tried.
constexpr double largest_rise = 0.36;

// Log weights in nats, already tilted.
struct LogWeights {
  const double* transitions;
  std::size_t transition_count;
  const double* emissions;  // emitters x codes
  int emitters, codes;
};

// How a score is made of log weights.
struct Tilted {
  Reduction reduction;
  double beta;              // by which the weights were multiplied
  double natural_beta = 1;  // at which the model's scores are log odds
};

// The rows of predictions for the sequence of each index. Threads may call it.
using Predict = std::function<PredictedRows(std::size_t)>;

// Threads may share it. The weights must outlive it.
class Adjuster {
 public:
  // `frequencies` are the background's.
  Adjuster(const Query& query, const LogWeights& weights, Tilted tilted, const std::vector<double>& frequencies);
  Adjuster(const PreparedPlan7& profile, Tilted tilted, const std::vector<double>& frequencies, Isa isa);

  // One result for each sequence, in nats.
  void score(const Sequences<std::uint8_t>& sequences, const Predict& predict, Job& job, double* results) const;

 private:
  Adjuster(const LogWeights& weights, Tilted tilted, const std::vector<double>& frequencies);

  bool in_stripes(const float* const* predictions, Group<std::uint8_t>& group, Job& job) const;
  template <template <class> class Semiring>
  bool in_lanes(Arithmetic arithmetic, const float* const* predictions, Group<std::uint8_t>& group, Job& job) const;

  const PreparedPlan7* profile_ = nullptr;
  Query query_{};
  LogWeights weights_;
  Reduction reduction_;
  int symbols_;
  double power_, floor_;
  std::vector<double> odds_;
  std::optional<Buffer<float>> striped_odds_;  // where the striped kernel serves
};

}  // namespace hmmtail
