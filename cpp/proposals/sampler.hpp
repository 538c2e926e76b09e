// Draws sequences under a tilted Plan7 profile (Eq 12-15), one hit at a time.
//
// With emissions averaged over the background, a hit's weight does not depend on where it lies. So one table, indexed
// by the residues that the hit has emitted, serves every place:
//
//   g(n) = the weight of all hits of n residues
//   E(i) = sum over n of X(i - n) leave g(n) f(n)      X and C as in plan7/recurrence.hpp
//
// The factor f spends more draws on short hits, whose scores decide the near tail. It is (1 + n / c)^-2, divided by
// however much g(n) outweighs every hit of up to c / 16 residues. A draw's probability is then
// Pr(D|B) w(path, D) F(path) / Z, where F is the product of f over its hits.
#pragma once

#include <memory>
#include <vector>

#include "plan7/plan7.hpp"

namespace hmmtail {

// A pool of whole sequences. The caller gives the first two fields.
struct HitDraws {
  std::size_t count;
  std::int64_t length;
  double log_z = 0;                   // -inf if no path has that length; the rest then means nothing
  std::vector<std::uint8_t> codes{};  // count x length
  std::vector<double> log_factors{};  // log F of each draw's path
};

struct BareDesign {
  std::size_t count;     // on average
  double short_hit;      // c
  std::int64_t longest;  // in residues
  int padding;           // residues of noise on each side
};

// Single hits without flanks, laid out as Sequences. The weights of those of n residues sum to g(n), on average.
struct BareHits {
  std::vector<std::uint8_t> codes;
  std::vector<std::int64_t> starts, lengths;  // with the padding
  std::vector<double> weights;
};

class HitSampler {
 public:
  struct Emissions;

  // `frequencies` has profile.symbols entries. The profile's arrays must outlive this.
  HitSampler(const Plan7& profile, const double* frequencies);

  // `short_hit` is c, which may be infinite. The lengths of the draws' last hits are stratified.
  void draw(double short_hit, std::uint64_t seed, Job& job, std::vector<HitDraws>& pools) const;

  BareHits draw_bare(const BareDesign& design, std::uint64_t seed, Job& job) const;

 private:
  Plan7 profile_;
  std::shared_ptr<const Emissions> emissions_;
};

}  // namespace hmmtail
