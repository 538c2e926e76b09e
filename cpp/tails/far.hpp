// The far tail at any length, from the cumulant function K(t) = ln E exp(t score).
//
// A tilted profile's exact log Z is nearly K. What it lacks is ln E exp(t score - log Z(D)) over draws from that tilt.
// That is small, varies little between draws, and grows in proportion to the residues in hits. So a few short draws
// at a few values of t serve every length. The tail at the score K'(t) is then the saddlepoint approximation
//
//   -ln p = t K' - K + ln(t sqrt(2 pi K''))
#pragma once

#include <array>
#include <map>

#include "proposals/normalizers.hpp"
#include "tails/subject.hpp"
#include "tails/table.hpp"

namespace hmmtail::tails {

// Not thread-safe. It keeps what it has drawn, which changes no result.
class FarTail {
 public:
  explicit FarTail(const Subject& subject);

  // At least up to that -ln p, unless it ends. A longer curve starts with the shorter. That of a local profile's sum
  // starts at the usual score of the profile's own hits.
  Curve curve(std::int64_t length, double neg_log_p, Job& job);

  // For each value of t: itself, the tilt of transitions, log Z, the residues in hits, K, and its error.
  std::vector<std::array<double, 6>> cumulants(std::int64_t length, Job& job);

 private:
  struct Step {
    double t, transition;  // the tilts of emissions and of transitions
    int below, above;      // the nearest steps that have pools of their own
  };
  struct Estimate {
    double value, error;
  };
  struct Sum {
    double log_z, in_hits;
  };
  struct Hits {
    int rows = 0;
    std::vector<double> logs;
  };

  Sum sum_at(int step, std::int64_t length, Job& job);
  std::vector<std::int64_t> pool_lengths(std::int64_t length) const;
  void draw_pools(int step, const std::vector<std::int64_t>& lengths, Job& job);
  Estimate lacking(int step, std::int64_t pool_length) const;
  Estimate cumulant(int step, std::int64_t length, Job& job);

  Subject subject_;
  std::vector<Step> steps_;
  std::map<int, Hits> hits_;                                  // by group of steps
  std::map<std::pair<int, std::int64_t>, Normalizers> sums_;  // by group and length
  std::map<std::pair<int, std::int64_t>, Estimate> pools_;    // what log Z lacks, by step and length
};

}  // namespace hmmtail::tails
