// The stages of a search, for a block of profiles. Each sees only what the one before has left:
//
// - select: our filter, without gaps and with them; HMMER's; without ours, the screen; the exact and adjusted scores
// - locate: posterior decoding
// - weigh: each domain's own score and bias
//
// Python looks up p-values and applies cut-offs between these calls. Scores are in bits, with the null model's term.
#pragma once

#include "decode/domains.hpp"
#include "hmmer/filters.hpp"
#include "null/predictions.hpp"
#include "search/database.hpp"
#include "search/library.hpp"

namespace hmmtail {

struct PipelineOptions {
  Reduction reduction;
  double temperature;
  bool bounded;  // whether the local Forward score is never below this kind, so that the screen may run
  std::vector<double> frequencies;  // of the noise, for the adjusted score
  DomainOptions domains;
  std::vector<std::optional<FilterLevels>> hmmer;  // for each profile, or empty: HMMER's filters, if they apply
};

// What `select` asks of a sequence.
struct Bars {
  // The least score, for each profile and each of the database's lengths. A stride is 0 where they do not differ.
  const double* lowest;
  std::ptrdiff_t profile_stride, length_stride;
  // For each profile, two margins in nats; or null, for no filter. Noise has about nodes x length x exp(-s) / 5
  // ungapped runs that score s, so about exp(-margin) of it passes the first. The second is on the same scale, with
  // gaps.
  const double* margins;
  // Whether the score is the unihit Forward one, whatever the block's mode. The screen's bound is then so close that it
  // stands in for it.
  bool single_hit;
};

struct Row {
  std::int64_t model, piece;  // indexes in the block and in the database
  double score, bias;
  double lowest;  // its bar
};

// A pair that passed HMMER's MSV filter, and how many of that one, the bias filter and the Viterbi filter it passed.
struct Passed {
  std::int64_t model, piece, filters;
};

struct Selection {
  std::vector<Row> rows;  // by profile, and then by sequence
  std::vector<Passed> passed;
};

struct Worth {
  double score, bias;
};

// It keeps the tables of the profiles that have had a candidate. Threads may share it. The block must outlive it.
class Pipeline {
 public:
  Pipeline(const Block& block, PipelineOptions options);
  ~Pipeline();

  // Without predictions, no score is adjusted.
  Selection select(const Database& database, const Bars& bars, const Predictions* predictions, Job& job) const;

  // The domains of these rows, in their order.
  Domains locate(const Sequences<std::uint8_t>& sequences, const Row* rows, std::size_t count, Job& job) const;

  // The score that each domain's sequence would have if that were its only hit, and the bias of its own residues, as
  // the sequence's composition predicts them. Once the sequence is a hit, a copy does not pay for resembling the
  // others.
  std::vector<Worth> weigh(const Sequences<std::uint8_t>& sequences, const Row* rows, const Domain* domains,
                           std::size_t count, const Predictions* predictions, Job& job) const;

 private:
  class Tables;
  struct Candidates;

  const Tables& tables(std::size_t profile) const;
  std::vector<Row> select_for(std::size_t profile, const Database& database, const Bars& bars,
                              const Predictions* predictions, Job& job, std::vector<Passed>& passed) const;
  void filter_with_gaps(std::size_t profile, double margin, Candidates& candidates, Job& job) const;
  void filter_as_hmmer(std::size_t profile, Candidates& candidates, Job& job, std::vector<Passed>& passed) const;
  void screen(const PreparedPlan7& forward, Candidates& candidates, Job& job) const;
  static void bound_single_hits(const PreparedPlan7& forward, const Candidates& candidates, Job& job, double* nats);
  double to_bits(double evaluated, std::int64_t length) const;

  const Block& block_;
  const PipelineOptions options_;
  std::vector<Lazy<Tables>> tables_;
};

}  // namespace hmmtail
