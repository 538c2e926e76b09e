// Predicts each residue of a sequence from its neighbours, without that residue.
//
// A pass in one direction is a mixture of experts. Expert e has a period d, and keeps faded counts of the residues
// that lie d, 2d, ... back:
//
//   counts(e, i + d) = fade counts(e, i) + table(x_i)          n(e, i) is their sum
//   P(e, i)          = (counts(e, i) + pseudocounts base) / (n(e, i) + pseudocounts)
//   q(i)             = sum over e of weight(e, i) P(e, i)
//   weight(e, i + 1) = (1 - reset) weight(e, i) P(e, i)[x_i] / q(i)[x_i] + reset prior(e)
//
// The first experts follow the composition: their table is the identity, and their base is the background f. The
// others follow repeats: their table is `spread`, and their base is the prediction of expert 0.
// The result is the product of both directions over f, normalised. Ambiguous residues are passed over, and get f.
#pragma once

#include "core/interrupt.hpp"
#include "core/views.hpp"

namespace hmmtail {

struct Experts {
  static constexpr int capacity = 64, max_symbols = 256;
  int symbols, stride;  // the stride is a multiple of 4; the columns beyond the symbols have a negligible probability
  int count, compositions;
  const float* background;         // positive
  const float *identity, *spread;  // symbols x stride; each row is a distribution
  float reset;
  std::int32_t period[capacity];  // beyond `count`: period 1, one pseudocount and no prior weight
  float fade[capacity], pseudocounts[capacity], prior[capacity];
};

// Fills length x stride probabilities.
HMMTAIL_KERNEL(void predict_residues(const Experts&, const std::uint8_t* codes, std::int64_t length, Job&, float*))

}  // namespace hmmtail
