// Scores in which an emission earns only what the residue's neighbours did not already predict:
//
//   adjusted log weight(k, i) = log weight(k, x_i) - power * log(max(floor, sum over symbols a of q_i(a) odds(k, a)))
//
// With f the background, odds(k, a) is exp(beta score) over its mean under f. Noise that follows q then has the mean of
// exp(beta score) that the background has, and so about the same tail.
//
// An ambiguous residue keeps its weight. The recurrences are the models' own: they read each row's emissions from a
// table that is filled just before.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

struct Adjustment {
  const float* const* predictions;  // q: for each sequence of the group, a row of `stride` for each residue
  const double* odds;               // symbols x emitters; each emitter's mean under the background is 1
  int emitters, symbols, stride;
  double power, floor;
};

// The shapes of model are a Wiring (a profile, whose emitters are its nodes) and a Query.
// A query's emitters are the codes of its residues, and its two transitions open and extend a gap.
struct Query {
  const std::uint8_t* codes;
  std::int64_t length;
};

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
