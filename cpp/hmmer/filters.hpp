// HMMER's MSV, bias and Viterbi filters (Eddy 2011), with its rounding, so that the same targets pass.
//
// Scores are in nats, without the null model's term. The integer filters count nothing for the N, J and C loops, and
// take off 3 nats in their place. A filter's p-value is from the profile's STATS lines.
#pragma once

#include "core/buffer.hpp"
#include "core/lazy.hpp"
#include "hmmer/kernels.hpp"
#include "plan7/configure.hpp"

namespace hmmtail {

// The highest p-values that pass; from 1 up, a filter is off.
struct FilterLevels {
  double msv, viterbi, forward;
  bool bias;
};

// The location and slope of a profile's MSV, Viterbi and Forward scores, in bits. Without STATS lines, typical ones.
std::array<float, 6> filter_statistics(const ProfileRecord& record);

// A stretch of a target that ends at a node, counted from 1.
struct Seed {
  std::int64_t start, length;
  int node;
};

// Threads may share it. Its arguments must outlive it.
class HmmerFilters {
 public:
  struct Verdict {
    int passed;           // how many of MSV, bias and Viterbi
    double forward_bits;  // if all three: the Forward score, with the null model's term, that passes the last filter
  };

  HmmerFilters(const ProfileRecord& record, const Plan7& local, const Residues& residues, const FilterLevels& levels,
               Isa isa);
  ~HmmerFilters();

  // As hmmsearch judges a target.
  Verdict judge(const std::uint8_t* codes, std::int64_t length) const;

  // The least scores that pass, over those of the null model and the bias.
  double msv_bar() const { return gumbel_bar(0, levels_.msv); }
  double viterbi_bar() const { return gumbel_bar(2, levels_.viterbi); }
  double forward_bar() const;

  // The best chain of ungapped hits; infinite if its bytes overflow. Any score below `least` may be given as -inf.
  double msv(const std::uint8_t* codes, std::int64_t length, double least) const;

  // The log odds under a model that moves between the background and the profile's mean composition; 0 if that is off.
  double bias(const std::uint8_t* codes, std::int64_t length) const;

  // The ungapped hits that would alone give a target of `scored_length` this score. Each is followed to its best end.
  std::vector<Seed> ungapped_seeds(const std::uint8_t* codes, std::int64_t length, std::int64_t scored_length,
                                   double least) const;

  // Up to `most` residues at which a path would give such a target this score. Paths start afresh after each.
  std::vector<Seed> gapped_seeds(const std::uint8_t* codes, std::int64_t length, std::int64_t scored_length,
                                 double least, std::size_t most) const;

 private:
  struct Words;

  double gumbel_bar(int statistic, double p) const;
  int entering_bytes(std::int64_t length) const;
  int byte_score(int node, int code) const { return bytes_[code * row_ + place(node)]; }
  int place(int node) const { return node % stripes_ * width_ + node / stripes_; }

  const std::array<float, 6> statistics_;
  const Plan7 profile_;
  const FilterLevels levels_;
  const Isa isa_;
  const int width_, stripes_, row_;
  Buffer<std::int8_t> bytes_;
  int highest_byte_ = 0;
  float biased_odds_[Plan7::max_symbols];
  Lazy<Words> words_;
};

}  // namespace hmmtail
