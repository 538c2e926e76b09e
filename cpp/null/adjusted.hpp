// Scores in which an emission earns only what the residue's neighbours did not already predict:
//
//   adjusted log weight(k, i) = log weight(k, x_i) - power * log(max(floor, sum over symbols a of q_i(a) odds(k, a)))
//
// An ambiguous residue keeps its weight. The recurrences are the models' own: they read each row's emissions from a
// table that is filled just before.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

struct Adjustment {
  const std::uint8_t* codes;  // of the batch
  const float* predictions;   // q: a row of `stride` for each of those codes
  const double* odds;         // symbols x emitters; each emitter's mean under the background is 1
  int emitters, symbols, stride;
  double power, floor;
};

// The shapes of model are a Wiring (a profile, whose emitters are its nodes) and a Query.
// A query's emitters are the codes of its residues, and its two transitions open and extend a gap.
struct Query {
  const std::uint8_t* codes;
  std::int64_t length;
};

// Log weights in nats, already tilted.
struct LogWeights {
  const double* transitions;
  std::size_t transition_count;
  const double* emissions;  // emitters x codes
  int codes;
};

// One result for each sequence, in nats.
template <class Shape>
void score_adjusted(const Shape& shape, const LogWeights& weights, const Adjustment& adjustment, Reduction reduction,
                    const Sequences<std::uint8_t>& sequences, Job& job, double* results);

enum class Arithmetic { max_plus, sum_product, wide_sum, wide_mean };

struct LiftedWeights {
  Arithmetic arithmetic;
  const double* transitions;
  EmissionView emissions;
};

// One vector of doubles. False if it lost range, which only sum_product can.
HMMTAIL_KERNEL(template <class Shape>
               bool sweep_adjusted(const Shape&, const LiftedWeights&, const Adjustment&, Group<std::uint8_t>&, Job&))

}  // namespace hmmtail
