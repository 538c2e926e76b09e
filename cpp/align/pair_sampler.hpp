// Z(T) and draws for two random sequences, with no matrix to trace back.
//
// Once emissions are averaged, every pair weighs the same, and between two pairs each sequence has a gap or none
// whatever the other does. So, given the number k of pairs, the two sequences are laid out independently:
//
//   Z = 1 + sum over k of pair^k * W(k, first length) * W(k, second length)
//   W(k, L) = sum over g of choose(k - 1, g) * V(g, L - k)
//   V(g, r) = extend * V(g, r - 1) + open * V(g - 1, r - 1),    V(0, r) = r + 1
//
// where V(g, r) weighs the ways to share r unpaired residues among g gaps and the two flanks.
#pragma once

#include <array>
#include <vector>

#include "core/interrupt.hpp"
#include "core/random.hpp"

namespace hmmtail {

// A distribution over 0, 1, ... from log weights. It keeps only the range that a 53-bit uniform number can reach.
class Discrete {
 public:
  Discrete() = default;
  explicit Discrete(const std::vector<double>& log_weights);

  double log_total() const { return log_total_; }
  std::int64_t draw(Random& random) const;

 private:
  std::int64_t first_ = 0;
  std::vector<double> cumulative_;
  double log_total_ = 0;
};

class PairSampler {
 public:
  // Finite log weights: of an averaged pair, of a gap's first residue, and of each further one.
  PairSampler(double pair, double open, double extend, std::array<std::int64_t, 2> lengths, Job& job);

  double log_z() const { return pairs_.log_total(); }
  std::int64_t length() const { return lengths_[0] + lengths_[1]; }

  // Fills a count x length() matrix with both sequences of each draw, end to end. `joint` weighs the symbols x symbols
  // of a pair, and `single` the symbols of an unpaired residue. Draw i depends only on `seed` and i.
  void draw(const double* joint, const double* single, int symbols, std::size_t count, std::uint64_t seed, Job& job,
            std::uint8_t* codes) const;

 private:
  // The places in one sequence of its paired residues.
  std::vector<std::int64_t> lay_out(int side, std::int64_t pairs, Random& random) const;

  double extend_;
  std::array<std::int64_t, 2> lengths_;
  std::vector<double> log_factorial_;
  std::array<std::vector<Discrete>, 2> gaps_;  // g, for each k
  Discrete pairs_;                             // k
};

}  // namespace hmmtail
