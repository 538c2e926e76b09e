// Saved calibrations are keyed by a digest of these scores, so the order of the arithmetic should stay as it is.
#include "plan7/configure.hpp"

#include <algorithm>

#include "core/semiring.hpp"

namespace hmmtail {
namespace {

using Record = ProfileRecord;

// Each node's match state is entered in proportion to how often a path through the whole model uses it.
void set_local_entries(const Record& record, double* transitions) {
  std::vector<double> used(record.nodes);
  double occupancy = double(record.move(0)[Record::mm]) + record.move(0)[Record::mi], total = 0;
  for (int k = 0; k < record.nodes; ++k) {
    const float* const t = record.move(k);
    if (k > 0) occupancy = occupancy * (double(t[Record::mm]) + t[Record::mi]) + (1 - occupancy) * t[Record::dm];
    used[k] = std::max(occupancy, 0.0), total += used[k] * (record.nodes - k);
  }
  for (int k = 0; k < record.nodes; ++k) transitions[k * Move::count] = std::log(used[k] / std::max(total, 1e-300));
}

// B enters node k + 1 by way of the first k delete states.
void set_glocal_entries(const Record& record, double* transitions) {
  const double skip = std::min<double>(record.move(0)[Record::md], 1);
  transitions[Move::entry] = std::log(1 - skip);
  double deleted = 0;
  for (int k = 1; k < record.nodes; ++k) {
    const double* const before = transitions + (k - 1) * Move::count;
    transitions[k * Move::count] = std::log(skip) + deleted + before[Move::dm];
    deleted += before[Move::dd];
  }
}

double mean_score(const double* scores, const double* members, const std::vector<double>& frequencies) {
  double sum = 0, total = 0;
  for (std::size_t a = 0; a < frequencies.size(); ++a) {
    if (members[a] > 0 && scores[a] > impossible) sum += frequencies[a] * scores[a], total += frequencies[a];
  }
  return total > 0 ? sum / total : impossible;
}

}  // namespace

Plan7Scores configure(const Record& record, const Residues& residues, Mode mode) {
  const int nodes = record.nodes, symbols = residues.symbols(), codes = residues.codes();
  Plan7Scores scores{std::vector<double>(nodes * Move::count, impossible), std::vector<double>(nodes * codes)};
  for (int k = 0; k < nodes; ++k) {
    double* const row = &scores.emissions[k * codes];
    for (int a = 0; a < symbols; ++a) row[a] = std::log(record.matches[k * symbols + a] / residues.frequencies[a]);
    for (int code = symbols; code < codes; ++code) {
      row[code] = mean_score(row, residues.members_of(code), residues.frequencies);
    }
    for (int t = 0; t < Record::transitions && k + 1 < nodes; ++t) {
      scores.transitions[k * Move::count + Move::mm + t] = std::log(double(record.move(k + 1)[t]));
    }
  }
  (mode == Mode::local ? set_local_entries : set_glocal_entries)(record, scores.transitions.data());
  return scores;
}

Plan7Scores Plan7Scores::tilted(double beta) const {
  Plan7Scores result = *this;
  for (double& score : result.transitions) score *= beta;
  for (double& score : result.emissions) score *= beta;
  return result;
}

double null_length_score(std::int64_t length) {
  return -length * std::log1p(1.0 / std::max<std::int64_t>(length, 1)) - std::log1p(length);
}

}  // namespace hmmtail
