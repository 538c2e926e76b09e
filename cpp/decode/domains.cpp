#include "decode/domains.hpp"

#include <cctype>
#include <cmath>

#include "plan7/prepared.hpp"

namespace hmmtail {
namespace {

constexpr double log_omega = -8 * ln2;      // HMMER's prior probability of null2
constexpr std::int64_t nhmmer_margin = 20;  // bases by which nhmmer lets an envelope pass its alignment

// For each code, the nats that a match gains when the background leans to the composition of an envelope. The profile's
// background keeps a quarter of the weight, or up to a half in a short window.
std::vector<double> composition_shifts(const Residues& residues, const std::uint8_t* codes, std::int64_t length,
                                       std::int64_t window) {
  const int symbols = residues.symbols();
  std::vector<double> of_codes(residues.codes()), leaning(symbols, 1e-9), shifts(residues.codes());
  for (std::int64_t i = 0; i < length; ++i) ++of_codes[codes[i]];
  for (int code = 0; code < residues.codes(); ++code) {
    const double *const members = residues.members_of(code), count = std::accumulate(members, members + symbols, 0.0);
    for (int a = 0; a < symbols; ++a) leaning[a] += of_codes[code] * members[a] / std::max(count, 1.0);
  }
  const double total = std::accumulate(leaning.begin(), leaning.end(), 0.0),
               kept = 25.0 / std::clamp<std::int64_t>(window, 50, 100);
  for (int a = 0; a < symbols; ++a) leaning[a] = kept * residues.frequencies[a] + (1 - kept) * leaning[a] / total;
  for (int code = 0; code < residues.codes(); ++code) {
    double weight = 1e-300;
    for (int a = 0; a < symbols; ++a) {
      const double share = leaning[a] * residues.members_of(code)[a];
      shifts[code] += share * std::log(residues.frequencies[a] / leaning[a]), weight += share;
    }
    shifts[code] /= weight;
  }
  return shifts;
}

}  // namespace

std::string consensus_of(const ProfileRecord& record, const Residues& residues) {
  std::string consensus = record.consensus;
  for (int k = consensus.size(), symbols = record.symbols(); k < record.nodes; ++k) {
    const float *const row = &record.matches[k * symbols], *const best = std::max_element(row, row + symbols);
    const char letter = residues.letters[best - row];
    consensus += *best >= (symbols == 20 ? 0.5f : 0.9f) ? letter : std::tolower(letter);
  }
  return consensus;
}

struct DomainFinder::Candidate {
  Envelope envelope;
  Aligned aligned{};
  std::vector<double> shifts{};
  std::vector<std::int32_t> states{};
  std::vector<float> confidence{};
  double score = 0, bias = 0, row_score = 0, row_bias = 0, alone = NAN;  // nats

  std::int64_t size() const { return envelope.end - envelope.start; }
  std::int64_t start() const { return envelope.start + aligned.start; }
  std::int64_t end() const { return envelope.start + aligned.end; }
};

DomainFinder::DomainFinder(const ProfileRecord& record, const Plan7& profile, const Residues& residues,
                           const DomainOptions& options, Isa isa)
    : residues_(residues), options_(options), posteriors_(profile, residues, isa) {
  Plan7 unihit = profile;
  unihit.wiring.multihit = false;
  if (options.hit_length > 0) unihit_ = std::make_unique<PreparedPlan7>(unihit);
  if (options.alignments) consensus_ = consensus_of(record, residues);
}

DomainFinder::~DomainFinder() = default;

void DomainFinder::align(Candidate& candidate, const std::uint8_t* codes, std::int64_t target_length, Job& job) const {
  candidate.states.assign(candidate.size(), 0), candidate.confidence.assign(candidate.size(), 0);
  const double* const shifts = candidate.shifts.empty() ? nullptr : candidate.shifts.data();
  candidate.aligned = posteriors_.align({codes + candidate.envelope.start, candidate.size(), target_length, shifts,
                                         candidate.states.data(), candidate.confidence.data()},
                                        job);
}

// In a run, a hit fits about as well in many places, so that no residue is likely to be in any one state and the most
// accurate alignment leaves nearly all of them out. If its matches earn under half of what the envelope does, it takes
// the rest of the envelope as inserts.
void DomainFinder::cover(Candidate& candidate, const std::uint8_t* codes, std::int64_t target_length) const {
  const Plan7& profile = posteriors_.profile();
  if (profile.wiring.mode != Mode::local) return;
  double earned = 0;
  for (std::int64_t i = candidate.aligned.start; i < candidate.aligned.end; ++i) {
    const int node = candidate.states[i] - 1;
    if (node >= 0) earned += profile.emissions[node * profile.symbols + codes[candidate.envelope.start + i]];
  }
  const Flanks flanks = flanks_of({Mode::local, false, 1}, target_length);
  if (2 * earned >= candidate.aligned.forward - 2 * flanks.leave - candidate.size() * flanks.loop) return;
  candidate.aligned.start = 0, candidate.aligned.end = candidate.size();
  std::replace(candidate.states.begin(), candidate.states.end(), 0, -1);
}

void DomainFinder::score_as_hmmsearch(std::vector<Candidate>& candidates, const Survey& survey,
                                      const std::uint8_t* codes, std::int64_t length, Job& job) const {
  const std::int64_t scored = std::min(length, options_.longest_target);
  job.for_each(candidates.size(), [&](std::size_t i) {
    align(candidates[i], codes, scored, job);
    if (options_.covering) cover(candidates[i], codes, scored);
  });

  // Residues outside an envelope are emitted by N, J or C, at the multihit model's rate.
  const Wiring& wiring = posteriors_.profile().wiring;
  const double loop = -std::log1p(3.0 / std::max<std::int64_t>(scored, 1)), null = null_length_score(scored);
  const Flanks unihit = flanks_of({wiring.mode, false, 1}, scored);
  const auto bias_of = [&](double odds) {
    return options_.null2 ? LogSum<double>::plus({0}, {log_omega + odds}).part[0] : 0;
  };
  double whole_odds = survey.sampled_null2, parts = 0, parts_odds = 0, parts_size = 0;
  for (Candidate& each : candidates) {
    const bool sampled = !std::isnan(each.envelope.null2);
    const double forward = each.aligned.forward, odds = !options_.null2 ? 0
                                                        : sampled       ? each.envelope.null2
                                                                        : each.aligned.null2;
    each.bias = bias_of(odds), each.score = forward + (scored - each.size()) * loop - null - each.bias;
    const std::int64_t outside = each.size() - (each.end() - each.start());
    each.alone = forward - 2 * unihit.leave - (outside > 0 ? outside * unihit.loop : 0);
    if (!sampled) whole_odds += odds;
    if (forward > odds) parts += forward, parts_odds += odds, parts_size += each.size();
  }

  // A target scores as a whole, or as the sum of its domains that beat null2, whichever is more.
  const double whole = survey.forward - null_length_score(length) - bias_of(whole_odds);
  parts += (scored - parts_size) * loop - null - bias_of(parts_odds);
  const bool by_parts = wiring.multihit && parts_size > 0 && parts > whole;
  for (Candidate& each : candidates) {
    each.row_score = by_parts ? parts : whole, each.row_bias = bias_of(by_parts ? parts_odds : whole_odds);
  }
}

void DomainFinder::score_as_nhmmer(Candidate& candidate, const std::uint8_t* codes, std::int64_t length,
                                   Job& job) const {
  Envelope& envelope = candidate.envelope;
  const Envelope found = envelope;
  const auto align_in_envelope = [&] {
    if (options_.null2)
      candidate.shifts = composition_shifts(residues_, codes + envelope.start, candidate.size(), length);
    align(candidate, codes, candidate.size(), job);
  };
  align_in_envelope();
  const std::int64_t start = std::max(candidate.start() - nhmmer_margin, envelope.start);
  const std::int64_t end = std::min(candidate.end() + nhmmer_margin, envelope.end), size = end - start;
  if (size < candidate.size()) envelope.start = start, envelope.end = end, align_in_envelope();
  double plain;
  score_plan7(*unihit_, Reduction::sum, {codes, &start, &size, 1}, job, &plain);
  const double corrected = std::min(plain, candidate.aligned.forward);

  // The N and C states' weights for the envelope's length give way to those for the longest hit.
  const double matched = candidate.end() - candidate.start(), window = options_.hit_length;
  const std::int64_t span = std::max(size, options_.hit_length);
  candidate.score = corrected + 2 * std::log((size + 2) / (window + 2)) + (size - matched) * std::log1p(2.0 / size) -
                    (span - matched) * std::log1p(2 / window) - null_length_score(span);
  candidate.bias = corrected > impossible ? plain - corrected : 0;
  candidate.row_score = candidate.score, candidate.row_bias = candidate.bias;
  if (!options_.covering) return;
  envelope = found, candidate.shifts.clear();
  align(candidate, codes, candidate.size(), job), cover(candidate, codes, candidate.size());
}

Readable DomainFinder::readable(const Candidate& candidate, const std::uint8_t* codes) const {
  const Plan7& profile = posteriors_.profile();
  const bool local = profile.wiring.mode == Mode::local;
  Readable rows;
  const auto add = [&](char model, char between, char target, char confidence) {
    rows.model += model, rows.between += between, rows.target += target, rows.confidence += confidence;
  };
  int next = local ? candidate.aligned.model_start : 0;
  const auto delete_to = [&](int node) {
    while (next < node) add(consensus_[next++], ' ', '-', '.');
  };
  for (std::int64_t i = candidate.aligned.start; i < candidate.aligned.end; ++i) {
    const int code = codes[candidate.envelope.start + i], node = std::abs(candidate.states[i]) - 1;
    const char letter = residues_.letters[code],
               mark = "0123456789*"[int(std::clamp(candidate.confidence[i] * 10.0 + 0.5, 0.0, 10.0))];
    if (candidate.states[i] < 0) {
      add('.', ' ', std::tolower(letter), mark);
      continue;
    }
    delete_to(node);
    const double score =
        profile.emissions[node * profile.symbols + code] + (candidate.shifts.empty() ? 0 : candidate.shifts[code]);
    const char own = consensus_[next++];
    add(own, std::tolower(letter) == std::tolower(own) ? own : score > 0 ? '+' : ' ', letter, mark);
  }
  if (!local) delete_to(profile.nodes);
  return rows;
}

Domains DomainFinder::find(const std::uint8_t* codes, std::int64_t length, Job& job) const {
  Survey survey;
  std::vector<Candidate> candidates;
  std::int64_t overlaps = 0;
  for (const Envelope& envelope : posteriors_.find_envelopes(codes, length, job, survey))
    candidates.push_back({envelope});
  if (options_.hit_length > 0) {
    job.for_each(candidates.size(), [&](std::size_t i) { score_as_nhmmer(candidates[i], codes, length, job); });
  } else {
    score_as_hmmsearch(candidates, survey, codes, length, job);
  }

  // Of overlapping envelopes that hold the same alignment, the better stays.
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](std::size_t i) { return std::pair(candidates[i].start(), candidates[i].end()); };
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(place(a), -candidates[a].score) < std::pair(place(b), -candidates[b].score);
  });
  std::vector<bool> repeated(order.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    repeated[order[i]] = place(order[i]) == place(order[i - 1]);
    overlaps += candidates[i].envelope.start < candidates[i - 1].envelope.end;
  }

  const Plan7& profile = posteriors_.profile();
  const bool local = profile.wiring.mode == Mode::local;  // otherwise a hit deletes the nodes beyond its matches
  Domains found;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& each = candidates[i];
    if (repeated[i] || each.aligned.forward == impossible) continue;
    found.domains.push_back({0, each.start(), each.end(), local ? each.aligned.model_start : 0,
                             local ? each.aligned.model_end : profile.nodes, each.envelope.start, each.envelope.end,
                             each.score / ln2, each.bias / ln2,
                             each.aligned.accuracy / std::max<std::int64_t>(each.size(), 1), each.alone,
                             each.row_score / ln2, each.row_bias / ln2, survey.expected, survey.regions,
                             survey.sampled_regions, overlaps, std::int64_t(candidates.size())});
    if (options_.alignments) found.alignments.push_back(readable(each, codes));
  }
  return found;
}

}  // namespace hmmtail
