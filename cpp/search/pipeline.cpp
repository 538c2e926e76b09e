#include "search/pipeline.hpp"

#include <cmath>

#include "null/adjuster.hpp"
#include "plan7/prepared.hpp"

namespace hmmtail {
namespace {

constexpr double lowest_screened = 3;  // bits; below this, so much noise passes the screen that it saves nothing
constexpr int highest_units = 240;     // the filter's bytes saturate a little above

int filter_bar(float log_length, float rest) {
  return int(std::ceil(std::clamp((log_length + rest) * FilterPiece::units_a_nat, 0.0f, float(highest_units))));
}

// Calls visit(first, end) for each run of items that have the same key, in parallel.
template <class Key, class Visit>
void for_each_run(std::size_t count, Key key, Job& job, Visit visit) {
  std::vector<std::size_t> firsts;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || key(i) != key(i - 1)) firsts.push_back(i);
  }
  firsts.push_back(count);
  job.for_each(firsts.size() - 1, [&](std::size_t run) { visit(firsts[run], firsts[run + 1]); });
}

}  // namespace

// A profile's tables, each made when a stage first needs it.
class Pipeline::Tables {
 public:
  Tables(const Block& block, std::size_t profile, const PipelineOptions& options)
      : scores(configure(*block.records[profile], block.residues, block.mode)),
        block_(block),
        record_(*block.records[profile]),
        options_(options),
        beta_(1 / options.temperature),
        tilted_(beta_ == 1 ? Plan7Scores{} : scores.tilted(beta_)) {}

  // Under the search's own kind of score.
  const PreparedPlan7& scored(bool single_hit = false) const {
    const bool multihit = block_.multihit && !single_hit;
    return scored_[multihit].get(tilted().view({block_.mode, multihit, beta_}));
  }

  const PreparedPlan7& forward() const {
    return beta_ == 1 ? scored() : forward_.get(scores.view({block_.mode, block_.multihit, 1}));
  }

  // One hit between flanks that weigh nothing.
  const PreparedPlan7& bare() const { return bare_.get(tilted().view({block_.mode, false, 0})); }

  const Adjuster& adjuster(Isa isa) const {
    return adjuster_.get(scored(), Tilted{options_.reduction, beta_}, options_.frequencies, isa);
  }

  const DomainFinder& finder(Isa isa) const {
    return finder_.get(record_, scores.view({block_.mode, block_.multihit, 1}), block_.residues, options_.domains, isa);
  }

  const Plan7Scores scores;

 private:
  const Plan7Scores& tilted() const { return beta_ == 1 ? scores : tilted_; }

  const Block& block_;
  const ProfileRecord& record_;
  const PipelineOptions& options_;
  const double beta_;
  const Plan7Scores tilted_;
  Lazy<PreparedPlan7> scored_[2], forward_, bare_;
  Lazy<Adjuster> adjuster_;
  Lazy<DomainFinder> finder_;
};

// The sequences that one profile still has, longest first.
struct Pipeline::Candidates {
  struct State {
    std::size_t piece;
    double lowest, score;
    int units;  // of the filter
  };

  const std::uint8_t* codes;
  std::vector<std::int64_t> starts{}, lengths{};
  std::vector<State> states{};

  std::size_t size() const { return states.size(); }
  Sequences<std::uint8_t> view() const { return {codes, starts.data(), lengths.data(), size()}; }

  void add(std::int64_t start, std::int64_t length, const State& state) {
    starts.push_back(start), lengths.push_back(length), states.push_back(state);
  }

  template <class Wanted>
  Candidates those(Wanted wanted) const {
    Candidates some{codes};
    for (std::size_t i = 0; i < size(); ++i) {
      if (wanted(i)) some.add(starts[i], lengths[i], states[i]);
    }
    return some;
  }
};

Pipeline::Pipeline(const Block& block, PipelineOptions options)
    : block_(block), options_(std::move(options)), tables_(block.records.size()) {}

Pipeline::~Pipeline() = default;

const Pipeline::Tables& Pipeline::tables(std::size_t profile) const {
  return tables_[profile].get(block_, profile, options_);
}

double Pipeline::to_bits(double evaluated, std::int64_t length) const {
  return (evaluated * options_.temperature - null_length_score(length)) / ln2;
}

// Gaps only raise a score, so a sequence may have passed already.
void Pipeline::filter_with_gaps(std::size_t profile, double margin, Candidates& candidates, Job& job) const {
  const float rest = std::log(block_.records[profile]->nodes / 5.0) + margin;
  std::vector<bool> passed(candidates.size());
  std::vector<int> bars(candidates.size());
  for (std::size_t i = 0; i < bars.size(); ++i) {
    bars[i] = filter_bar(std::log(float(candidates.lengths[i])), rest),
    passed[i] = candidates.states[i].units >= bars[i];
  }
  const Candidates open = candidates.those([&](std::size_t i) { return !passed[i]; });
  std::vector<std::uint8_t> best(open.size());
  constexpr std::size_t together = 64;
  job.for_each((open.size() + together - 1) / together, [&](std::size_t part) {
    const std::size_t first = part * together, count = std::min(together, open.size() - first);
    block_.filter(profile, true, {open.codes, &open.starts[first], &open.lengths[first], count}, job, &best[first]);
  });
  std::size_t next = 0;
  candidates = candidates.those([&](std::size_t i) { return passed[i] || best[next++] >= bars[i]; });
}

void Pipeline::screen(const PreparedPlan7& forward, Candidates& candidates, Job& job) const {
  const auto is_open = [&](std::size_t i) { return candidates.states[i].lowest >= lowest_screened; };
  const Candidates open = candidates.those(is_open);
  std::vector<double> bounds(open.size());
  if (open.size() > 0) bound_plan7(forward, open.view(), job, bounds.data());
  std::size_t next = 0;
  candidates = candidates.those([&](std::size_t i) {
    // The margin is ten times the rounding error that an exact score may have.
    const double bar = candidates.states[i].lowest * ln2 * (1 - 1e-5) + null_length_score(candidates.lengths[i]) - 1e-3;
    return !is_open(i) || bounds[next++] >= bar;
  });
}

// Exact where the screen gives no bound.
void Pipeline::bound_single_hits(const PreparedPlan7& forward, const Candidates& candidates, Job& job, double* nats) {
  bound_plan7(forward, candidates.view(), job, nats);
  const Candidates open = candidates.those([&](std::size_t i) { return nats[i] == HUGE_VAL; });
  std::vector<double> exact(open.size());
  if (open.size() > 0) score_plan7(forward, Reduction::sum, open.view(), job, exact.data());
  for (std::size_t i = 0, next = 0; i < candidates.size(); ++i) {
    if (nats[i] == HUGE_VAL) nats[i] = exact[next++];
  }
}

// Its Forward filter becomes part of the bar on the exact score.
void Pipeline::filter_as_hmmer(std::size_t profile, Candidates& candidates, Job& job,
                               std::vector<Passed>& passed) const {
  if (options_.hmmer.empty() || !options_.hmmer[profile] || candidates.size() == 0) return;
  const HmmerFilters filters(*block_.records[profile], tables(profile).scores.view({}), block_.residues,
                             *options_.hmmer[profile], job.isa());
  std::vector<HmmerFilters::Verdict> verdicts(candidates.size());
  job.for_each(verdicts.size(), [&](std::size_t i) {
    verdicts[i] = filters.judge(candidates.codes + candidates.starts[i], candidates.lengths[i]);
  });
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    Candidates::State& state = candidates.states[i];
    state.lowest = std::max(state.lowest, verdicts[i].forward_bits);
    if (verdicts[i].passed > 0)
      passed.push_back({std::int64_t(profile), std::int64_t(state.piece), verdicts[i].passed});
  }
  candidates = candidates.those([&](std::size_t i) { return verdicts[i].passed == 3; });
}

std::vector<Row> Pipeline::select_for(std::size_t profile, const Database& database, const Bars& bars,
                                      const Predictions* predictions, Job& job, std::vector<Passed>& passed) const {
  std::vector<std::uint8_t> best(database.given.count);
  float rest = -HUGE_VALF;
  if (bars.margins != nullptr) {
    block_.filter_table(profile, job.isa());  // before the threads would each make one
    job.for_each(database.parts.size() - 1, [&](std::size_t part) {
      const std::size_t first = database.parts[part];
      block_.filter(profile, false, database.sorted(first, database.parts[part + 1]), job, &best[first]);
    });
    rest = std::log(block_.records[profile]->nodes / 5.0) + bars.margins[2 * profile];
  }
  Candidates candidates{database.given.codes};
  for (std::size_t run = 0; run + 1 < database.runs.size(); ++run) {
    const int bar = filter_bar(database.log_lengths[run], rest);
    const double lowest = bars.lowest[profile * bars.profile_stride + run * bars.length_stride];
    for (std::size_t i = database.runs[run]; i < database.runs[run + 1]; ++i) {
      if (best[i] >= bar)
        candidates.add(database.starts[i], database.lengths[i], {database.order[i], lowest, 0, best[i]});
    }
  }

  if (bars.margins != nullptr) filter_with_gaps(profile, bars.margins[2 * profile + 1], candidates, job);
  filter_as_hmmer(profile, candidates, job, passed);
  if (bars.margins == nullptr && options_.bounded && !bars.single_hit && candidates.size() > 0)
    screen(tables(profile).forward(), candidates, job);
  if (candidates.size() == 0) return {};

  std::vector<double> evaluated(candidates.size());
  if (bars.single_hit) {
    bound_single_hits(tables(profile).scored(true), candidates, job, evaluated.data());
  } else {
    score_plan7(tables(profile).scored(), options_.reduction, candidates.view(), job, evaluated.data());
  }
  for (std::size_t i = 0; i < candidates.size(); ++i)
    candidates.states[i].score = to_bits(evaluated[i], candidates.lengths[i]);
  candidates =
      candidates.those([&](std::size_t i) { return candidates.states[i].score >= candidates.states[i].lowest; });
  if (candidates.size() == 0) return {};

  if (predictions != nullptr) {
    const auto predict = [&](std::size_t i) { return predictions->of(candidates.states[i].piece, job); };
    tables(profile).adjuster(job.isa()).score(candidates.view(), predict, job, evaluated.data());
  }
  std::vector<Row> rows;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto& [piece, lowest, score, units] = candidates.states[i];
    const double bias =
        predictions && score > impossible ? std::max(score - to_bits(evaluated[i], candidates.lengths[i]), 0.0) : 0;
    rows.push_back({std::int64_t(profile), std::int64_t(piece), score, bias, lowest});
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.piece < b.piece; });
  return rows;
}

Selection Pipeline::select(const Database& database, const Bars& bars, const Predictions* predictions, Job& job) const {
  const std::size_t profiles = block_.records.size();
  Selection selection;
  std::vector<std::vector<Passed>> passed(profiles);
  std::vector<std::vector<Row>> of_each(profiles);
  job.for_each(profiles,
               [&](std::size_t i) { of_each[i] = select_for(i, database, bars, predictions, job, passed[i]); });
  for (const auto& rows : of_each) selection.rows.insert(selection.rows.end(), rows.begin(), rows.end());
  for (const auto& pairs : passed) selection.passed.insert(selection.passed.end(), pairs.begin(), pairs.end());
  return selection;
}

Domains Pipeline::locate(const Sequences<std::uint8_t>& sequences, const Row* rows, std::size_t count, Job& job) const {
  std::vector<Domains> of_each(count);
  for_each_run(
      count, [&](std::size_t i) { return rows[i].model; }, job,
      [&](std::size_t first, std::size_t end) {
        const DomainFinder& finder = tables(rows[first].model).finder(job.isa());
        job.for_each(end - first, [&](std::size_t i) {
          const std::int64_t piece = rows[first + i].piece;
          of_each[first + i] = finder.find(sequences.codes + sequences.starts[piece], sequences.lengths[piece], job);
        });
      });
  Domains all;
  for (std::size_t row = 0; row < count; ++row) {
    for (Domain& domain : of_each[row].domains) domain.row = row, all.domains.push_back(domain);
    for (Readable& alignment : of_each[row].alignments) all.alignments.push_back(std::move(alignment));
  }
  return all;
}

std::vector<Worth> Pipeline::weigh(const Sequences<std::uint8_t>& sequences, const Row* rows, const Domain* domains,
                                   std::size_t count, const Predictions* predictions, Job& job) const {
  std::vector<Worth> worths(count);
  std::vector<std::int64_t> starts(count), sizes(count);
  for (std::size_t i = 0; i < count; ++i) {
    starts[i] = sequences.starts[rows[domains[i].row].piece] + domains[i].envelope_start;
    sizes[i] = domains[i].envelope_end - domains[i].envelope_start;
  }
  const auto model_of = [&](std::size_t i) { return rows[domains[i].row].model; };
  const auto envelopes = [&](std::size_t first, std::size_t end) {
    return Sequences<std::uint8_t>{sequences.codes, &starts[first], &sizes[first], end - first};
  };

  // One hit is placed in the envelope between free flanks, which then get the weights that they have in the sequence.
  const bool forward = options_.reduction == Reduction::sum && options_.temperature == 1;
  for_each_run(count, model_of, job, [&](std::size_t first, std::size_t end) {
    std::vector<double> alone(end - first);
    for (std::size_t i = first; i < end; ++i) alone[i - first] = forward ? domains[i].alone : NAN;
    if (std::any_of(alone.begin(), alone.end(), [](double nats) { return std::isnan(nats); })) {
      std::vector<double> anew(alone.size());
      score_plan7(tables(model_of(first)).bare(), options_.reduction, envelopes(first, end), job, anew.data());
      for (std::size_t i = 0; i < alone.size(); ++i)
        alone[i] = std::isnan(alone[i]) ? anew[i] * options_.temperature : alone[i];
    }
    for (std::size_t i = first; i < end; ++i) {
      const std::int64_t length = sequences.lengths[rows[domains[i].row].piece],
                         outside = length - (domains[i].end - domains[i].start);
      const Flanks flanks = flanks_of({block_.mode, block_.multihit, 1}, length);
      const double flanking = block_.mode == Mode::global ? 0 : 2 * flanks.leave + outside * flanks.loop + flanks.to_c;
      worths[i].score = (alone[i - first] + flanking - null_length_score(length)) / ln2;
    }
  });
  if (predictions == nullptr) return worths;

  for_each_run(
      count, [&](std::size_t i) { return domains[i].row; }, job,
      [&](std::size_t first, std::size_t end) {
        const Tables& own = tables(model_of(first));
        const PredictedRows whole = predictions->of_composition(rows[domains[first].row].piece, job);
        const auto predict = [&](std::size_t i) {
          return borrowed(whole.get() + domains[first + i].envelope_start * predictions->stride());
        };
        std::vector<double> plain(end - first), adjusted(end - first);
        score_plan7(own.scored(), options_.reduction, envelopes(first, end), job, plain.data());
        own.adjuster(job.isa()).score(envelopes(first, end), predict, job, adjusted.data());
        for (std::size_t i = 0; i < plain.size(); ++i) {
          if (plain[i] > impossible)
            worths[first + i].bias = std::max(plain[i] - adjusted[i], 0.0) * options_.temperature / ln2;
        }
      });
  return worths;
}

}  // namespace hmmtail
