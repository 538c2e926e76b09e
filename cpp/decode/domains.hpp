// A sequence's domains, with HMMER's bias-corrected scores. docs/which-score.md describes them.
#pragma once

#include <string>

#include "decode/posteriors.hpp"

namespace hmmtail {

struct DomainOptions {
  bool null2;
  bool alignments;
  std::int64_t longest_target;  // domains are scored as if no sequence were longer
  // If positive, the scores are nhmmer's: each domain is aligned against a background that leans to its own
  // composition, which takes the place of null2, and is scored as if in a sequence of this length.
  std::int64_t hit_length;
  // Whether a domain's range must cover what earned its plain score. HMMER's can shrink to one residue of a long run.
  bool covering;
};

// Ranges count from 0 and exclude their end. HMMER's scores are in bits, and have had their bias taken off.
struct Domain {
  std::int64_t row;
  std::int64_t start, end, model_start, model_end, envelope_start, envelope_end;
  double hmmer_score, hmmer_bias;
  double accuracy;  // the mean posterior probability of the states of the envelope's residues
  double alone;     // nats: the summed weight of one hit in the envelope, between free flanks; NaN if it is not known
  // Of the whole sequence. With nhmmer's scores, the first two are the domain's own.
  double row_score, row_bias;
  double expected;                                       // the posterior mean of the number of hits
  std::int64_t regions, clustered, overlaps, envelopes;  // the columns reg, clu, ov and env of HMMER's table
};

// Rows of one length. A confidence is a posterior probability in tenths, or * from 0.95 up.
struct Readable {
  std::string model, between, target, confidence;
};

struct Domains {
  std::vector<Domain> domains;
  std::vector<Readable> alignments;  // none, or one for each
};

// Threads may share it. Its arguments must outlive it.
class DomainFinder {
 public:
  DomainFinder(const ProfileRecord& record, const Plan7& profile, const Residues& residues,
               const DomainOptions& options, Isa isa);
  ~DomainFinder();

  // By position. A possible sequence has at least one. The domains' `row` is not set.
  Domains find(const std::uint8_t* codes, std::int64_t length, Job& job) const;

 private:
  struct Candidate;

  void align(Candidate& candidate, const std::uint8_t* codes, std::int64_t target_length, Job& job) const;
  void score_as_hmmsearch(std::vector<Candidate>& candidates, const Survey& survey, const std::uint8_t* codes,
                          std::int64_t length, Job& job) const;
  void score_as_nhmmer(Candidate& candidate, const std::uint8_t* codes, std::int64_t length, Job& job) const;
  void cover(Candidate& candidate, const std::uint8_t* codes, std::int64_t target_length) const;
  Readable readable(const Candidate& candidate, const std::uint8_t* codes) const;

  const Residues& residues_;
  const DomainOptions options_;
  const Posteriors posteriors_;
  std::unique_ptr<const PreparedPlan7> unihit_;
  std::string consensus_;
};

// The file's, or else each node's likeliest residue: in upper case from a probability of 0.5, or 0.9 for a base.
std::string consensus_of(const ProfileRecord& record, const Residues& residues);

}  // namespace hmmtail
