// The scores of a sequence's windows: all combined, or those that reach a threshold.
#pragma once

#include <vector>

#include "motif/motif.hpp"

namespace hmmtail {

// One result for each sequence, over every window under each of the matrices.
void score_windows(const std::vector<Matrix>& matrices, Reduction reduction, const Sequences<std::uint8_t>& sequences,
                   Job& job, double* results);

struct Site {
  std::int64_t start, matrix;
  double score;
};

// Finds the windows that reach their matrix's threshold and hold no ambiguous code. All matrices share an alphabet.
class SiteFinder {
 public:
  // Thresholds are finite.
  SiteFinder(const std::vector<Matrix>& matrices, const double* thresholds);

  // The sites that start among the first `starts` of `length` codes, by start and then by matrix.
  std::vector<Site> find(const std::uint8_t* codes, std::int64_t length, std::int64_t starts, Job& job) const;

 private:
  struct Pattern {
    std::vector<double> scores;
    int width;
    double threshold;
    std::vector<std::uint8_t> losses;
    std::vector<int> offsets;
  };

  // A word is four bits: two symbols of a small alphabet, or the low bits of one symbol.
  bool has_pairs() const { return symbols_ <= 4; }
  Pattern prepare(const Matrix& matrix, double threshold) const;

  int symbols_, widest_ = 0;
  std::vector<Pattern> patterns_;
};

}  // namespace hmmtail
