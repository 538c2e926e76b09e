// The cumulant function K(t) = ln E exp(t score) at any length, for a fixed series of t. The score is a log weight.
//
// A tilted profile's exact log Z is nearly K. What it lacks is ln E exp(t score - log Z(D)) over draws from that tilt.
// That is small, varies little between draws, and grows in proportion to the residues in hits. So a few short draws
// at a few values of t serve every length.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "proposals/normalizers.hpp"
#include "tails/subject.hpp"

namespace hmmtail::tails {

// Not thread-safe. It keeps what it has drawn, which changes no result.
class Cumulants {
 public:
  struct Step {
    double t, transition;  // the tilts of emissions and of transitions
    int below, above;      // the nearest steps that have pools of their own
  };
  struct Estimate {
    double value, error;
  };
  struct Sum {
    double log_z, in_hits;  // the second is the mean number of residues in hits
  };

  explicit Cumulants(const Subject& subject);

  const std::vector<Step>& steps() const { return steps_; }

  // Not finite if the model cannot emit the length, or its weights leave a double's range. `rough` takes fewer draws,
  // and has larger errors.
  Estimate at(int step, std::int64_t length, bool rough, Job& job);

  // K at a neighbour of `centre`, to find the derivatives there. Where a pool of its own would be dear, it comes from
  // the mean and the variance of the scores in the centre's.
  double beside(int centre, int step, std::int64_t length, bool rough, Job& job);

  // By how much K may be too low, in a target that is far too short for a glocal model. A cold pool keeps to the nodes
  // with the best path, and seldom finds those that score as high by many ways of deleting the rest.
  double unseen(int step, std::int64_t length) const;

  Sum sum_at(int step, std::int64_t length, Job& job);

  // Beyond the longest pool, what a way out of a flank loses with the length is known, and gets the tilt t. This is
  // what that adds to its log weight in `sum_at`.
  double leaving(int step, std::int64_t length) const;

  // Frees the tilted profiles, which take a kilobyte for each node and step.
  void release();

 private:
  struct Proposal;
  struct Workspace;
  struct Hits {
    int rows = 0;
    std::vector<double> logs;
  };

  // Of a pool, with y = t score - log Z(D) at its own t.
  struct Moments {
    Estimate k;
    double slope, variance;  // K' = mean(score) + cov(score, y), and K'' = var(score)
  };

  using Pool = std::tuple<int, std::int64_t, std::size_t>;  // a step, a length, and the number of draws

  // Whether log Z is K, without a pool.
  bool is_exact(int step) const { return subject_.reduction == Reduction::sum && steps_[step].t == 1; }

  Pool pool_of(int step, std::int64_t length, bool rough) const;
  std::vector<std::int64_t> shared_lengths(double t, std::int64_t length) const;
  void draw_pools(int step, const std::vector<std::int64_t>& lengths, bool rough, Job& job);
  std::vector<std::int64_t> pool_lengths(int step, std::int64_t length, bool rough, Job& job);
  Estimate from_pools(int step, int below, int above, const std::vector<std::int64_t>& lengths, std::int64_t length,
                      bool rough, Job& job);
  Estimate lacking(int step, int below, int above, std::int64_t pool_length, bool rough, Job& job);

  Subject subject_;
  std::vector<Step> steps_;
  std::map<int, Hits> hits_;                                  // by group of steps
  std::map<std::pair<int, std::int64_t>, Normalizers> sums_;  // by group and length
  std::map<Pool, Moments> pools_;
  std::shared_ptr<Workspace> workspace_;
};

}  // namespace hmmtail::tails
