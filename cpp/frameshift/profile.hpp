// What can be asked of a profile with frameshifts.
#pragma once

#include <string>
#include <vector>

#include "frameshift/frameshift.hpp"

namespace hmmtail {

// Threads may share it.
class CodonProfile {
 public:
  // It copies the weights.
  explicit CodonProfile(const CodonOdds<double>& odds);
  CodonProfile(const CodonProfile&) = delete;

  // The log of each sequence's sum over paths. `predictions` is null, or has a row of `stride` for each of the codes.
  void sum(const Sequences<std::uint8_t>& sequences, const float* predictions, int stride, Job& job,
           double* results) const;

  void locate(const Sequences<std::uint8_t>& sequences, Job& job, CodonLocation* found) const;

  // The best path through all of these bases, from the match state of the range's first node to that of its last. A
  // step is I or D, or for a match its number of bases: 2, 3 or 4. Empty if there is no such path.
  std::string align(const std::uint8_t* codes, std::int64_t length, int model_start, int model_end, Job& job) const;

  const CodonOdds<double>& odds() const { return doubles_.view; }

 private:
  template <class T>
  struct Copy {
    explicit Copy(const CodonOdds<double>& odds)
        : transitions(odds.transitions, odds.transitions + odds.nodes * Move::count),
          emissions(odds.emissions, odds.emissions + odds.nodes * odds.row),
          shares(odds.shares, odds.shares + odds.nodes * odds.amino_acids),
          view{odds.nodes, transitions.data(), emissions.data(), T(odds.shift), shares.data(), T(odds.floor)} {}

    std::vector<T> transitions, emissions, shares;
    CodonOdds<T> view;
  };

  Copy<float> floats_;
  Copy<double> doubles_;
  std::vector<double> log_transitions_, log_emissions_;
};

}  // namespace hmmtail
