// From a profile's probabilities to its scores in one mode, as HMMER configures it.
#pragma once

#include "plan7/plan7.hpp"
#include "records/record.hpp"

namespace hmmtail {

// An alphabet of residues. Its codes are the plain symbols, and then the ambiguous ones and the stop.
struct Residues {
  std::string letters;              // of each code
  std::vector<double> frequencies;  // of each symbol: the background of the scores
  std::vector<double> members;      // codes x symbols: 1 where the code can stand for the symbol

  int symbols() const { return frequencies.size(); }
  int codes() const { return letters.size(); }
  const double* members_of(int code) const { return &members[std::size_t(code) * symbols()]; }
};

// The arrays of a Plan7.
struct Plan7Scores {
  std::vector<double> transitions, emissions;

  Plan7 view(Wiring wiring) const {
    const int nodes = transitions.size() / Move::count;
    return {nodes, int(emissions.size() / nodes), transitions.data(), emissions.data(), wiring};
  }

  // Times a positive inverse temperature.
  Plan7Scores tilted(double beta) const;
};

// An ambiguous code scores the weighted mean of its members' possible scores.
Plan7Scores configure(const ProfileRecord& record, const Residues& residues, Mode mode);

// The null model's term, in nats: a geometric distribution of lengths whose mean is the length itself.
double null_length_score(std::int64_t length);

}  // namespace hmmtail
