// The two kinds of noise in DNA: independent bases, and genes of other families.
#pragma once

#include "frameshift/frameshift.hpp"

namespace hmmtail {

struct RandomDna {
  const double* frequencies;  // of the four bases
  const std::uint8_t* code;   // of each of the 64 codons
};

// Fills count x length bases. Each row has one path of the profile in it, which starts at a multiple of `step`. A row D
// has the probability Pr(D) Z(D) / Z, where Z(D) is the sum over those paths. Returns an estimate of log Z, whose only
// error is in the share of paths that fit. Inserts must end, and some path must fit.
double draw_codon_hits(const CodonOdds<double>& odds, const RandomDna& noise, int step, std::size_t count,
                       std::int64_t length, std::uint64_t seed, Job& job, std::uint8_t* bases);

// The odds that a gene goes on from a place, against random DNA. ratios[i] has those of the codon that lies i bases
// further on. The gene ends after a codon with the chance `end`, and is read with frameshifts:
//
//   G(i) = (1 - end) (G(i-3) (1 - 2 shift) ratios[i-3] + (G(i-2) + G(i-4)) shift),   from G(0) = 1
double gene_odds(const double* ratios, int length, double shift, double end);

// Copies one frame's codes, with `mask` wherever the odds of a gene on the left, times those on the right, reach `bar`.
// Those are G above, without frameshifts and for all places in one pass each way; `ratios` is by code. A side's odds
// are held to `most`, so that what lies far off does not outweigh what is near.
void mask_genes(const std::uint8_t* codes, std::int64_t length, const double* ratios, double end, double most,
                double bar, std::uint8_t mask, std::uint8_t* masked);

}  // namespace hmmtail
