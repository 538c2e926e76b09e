// A local Plan7 profile of protein, on DNA whose codons may lack a base or have one too many.
//
// A sequence of n bases is given as n codes: code i is the amino acid of the codon that starts at base i. The last two
// are not read. Results are in nats, and hold no term for the flanks.
#pragma once

#include "plan7/plan7.hpp"

namespace hmmtail {

// Plain weights, not their logs, in floats or doubles.
template <class T>
struct CodonOdds {
  static constexpr int row = 32;  // of `emissions`, so that one can be loaded into whole registers
  int nodes;
  const T* transitions;  // nodes x Move::count
  const T* emissions;    // nodes x row: of a whole codon
  T shift;               // of two bases in its place, and of four

  // As in null/adjusted.hpp, an adjusted emission is divided by max(floor, sum over a of q(a) shares(k, a)).
  static constexpr int amino_acids = 20;
  const T* shares;  // nodes x amino_acids
  T floor;
};

// A location is where the weight of the paths lies. Ranges count from 0, and exclude their end.
struct CodonLocation {
  double log_odds;  // of all the sequence's paths
  std::int64_t start, end, model_start, model_end;
};

// The q of each codon of each sequence of a group.
struct CodonPredictions {
  const float* rows[Group<std::uint8_t>::capacity];
  int stride;
};

// The sum over paths, adjusted unless there are no predictions. It is infinite or NaN where it does not fit the type.
HMMTAIL_KERNEL(template <class T>
               void sum_codons(const CodonOdds<T>&, const CodonPredictions*, Group<std::uint8_t>&, Job&))

// One vector of doubles, of which the same holds.
HMMTAIL_KERNEL(void locate_codons(const CodonOdds<double>&, const Group<std::uint8_t>&, Job&, CodonLocation*))

}  // namespace hmmtail
