// A score of a Plan7 profile, and the noise under which its tail is wanted.
#pragma once

#include <cmath>

#include "plan7/plan7.hpp"

namespace hmmtail::tails {

struct Subject {
  Plan7 profile;              // in nats, on the scale where the scores are log-odds
  const double* frequencies;  // of the noise's independent residues
  Reduction reduction;        // max or sum
  bool is_log_odds;           // whether it is the sum, and the noise is the profile's own background
  double stiffness;           // the tilt of transitions that suits draws whose emissions have a tilt of 1
  double unit;                // those nats in one unit of the scores that users see
  bool null_length;           // whether users' scores are against a geometric length, whose mean is the length itself
  double lattice;  // the step between users' scores, of which a tail includes the one that is asked; 0 if none
  std::uint64_t seed;

  bool is_local() const { return profile.wiring.mode == Mode::local; }

  // Means over the nodes, in nats: the emissions' relative entropy, and the entropy of the transitions out of M.
  // They need a profile of log-odds, and only shape proposals.
  double information() const;
  double gap_entropy() const;

  // What to add to a log weight before dividing by `unit`.
  double offset(std::int64_t length) const {
    return null_length ? length * std::log1p(1.0 / length) + std::log1p(double(length)) : 0;
  }
};

}  // namespace hmmtail::tails
