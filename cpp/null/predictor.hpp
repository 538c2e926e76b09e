// Predicts each residue of a sequence from its neighbours, without that residue: first from their composition, and then
// from the repeats that periods.hpp finds.
//
// A pass in one direction is a mixture of experts. Expert e has a period d, and keeps faded counts of the residues
// that lie d, 2d, ... back:
//
//   counts(e, i + d) = fade counts(e, i) + table(x_i)          n(e, i) is their sum
//   P(e, i)          = (counts(e, i) + pseudocounts base(i)) / (n(e, i) + pseudocounts)
//   q(i)             = sum over e of weight(e, i) P(e, i)
//   weight(e, i + 1) = (1 - reset) weight(e, i) P(e, i)[x_i] / q(i)[x_i] + reset prior(e)
//
// The result is base (forward / base)^g (backward / base)^g, normalised.
//
//   composition: d = 1, the table is the identity, the base is the background, and g = 1.
//   repeats:     the base is the prediction so far, and one more expert predicts just that. With g = 1/2 a family that
//                is itself a repeat keeps a score. The table is (1 - h) spread + h identity. The sharpness h is 0 if
//                the copies are no more alike than `spread` expects, and min(1, longest_sharp / d) if they are the
//                same.
//
// An ambiguous residue keeps its place in a period, but changes no count or weight, and gets the background.
#pragma once

#include "core/interrupt.hpp"
#include "null/periods.hpp"

namespace hmmtail {

struct Expert {
  float fade, pseudocounts, prior;
};

// One round of experts, for the periods in a range.
struct Repeats {
  PeriodSearch search;
  Expert expert;
  int longest_sharp;
  bool halved;  // whether g is 1/2, or 1
};

struct Experts {
  static constexpr int composition_count = 5, most_rounds = 2, max_symbols = 256;
  int symbols, stride;  // the stride is a multiple of 4; the columns beyond the symbols have a negligible probability
  const float* background;         // positive
  const float *identity, *spread;  // symbols x stride; each row is a distribution
  Similarity similarity;
  float reset;
  Expert compositions[composition_count];
  int rounds;
  Repeats repeats[most_rounds];
};

// Part of a sequence. Its residues from `first` to `end` are predicted, and the others are only their neighbours.
struct Stretch {
  const std::uint8_t* codes;
  std::int64_t length, first, end;
};

// Fills length x stride probabilities.
HMMTAIL_KERNEL(void predict_composition(const Experts&, const std::uint8_t* codes, std::int64_t length, Job&, float*))

// `base` and `predictions` have a row for each of the stretch's codes, and do not overlap.
HMMTAIL_KERNEL(void predict_repeats(const Experts&, const Repeats&, const Periods&, const Stretch&, const float* base,
                                    float* predictions))

}  // namespace hmmtail
