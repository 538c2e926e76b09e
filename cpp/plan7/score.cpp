// Chooses a semiring and a kernel for a batch. A sum is tried in floats, then in doubles, and then in a form that
// cannot lose range; each is some three times slower than the last.
#include <mutex>
#include <optional>

#include "core/groups.hpp"
#include "core/range.hpp"
#include "core/weights.hpp"
#include "plan7/fast_table.hpp"
#include "plan7/recurrence.hpp"

namespace hmmtail {
namespace {

using Codes = Sequences<std::uint8_t>;

template <template <class> class Semiring>
class Weights {
 public:
  explicit Weights(const Plan7& profile)
      : nodes_(profile.nodes),
        wiring_(profile.wiring),
        transitions_(lift_all<Semiring>(profile.transitions, std::size_t(nodes_) * Move::count)),
        emissions_(profile.emissions, nodes_, profile.symbols) {}

  LiftedPlan7 view() const { return {nodes_, transitions_.data(), emissions_.view(), wiring_}; }

 private:
  int nodes_;
  Wiring wiring_;
  std::vector<double> transitions_;
  EmissionTable<Semiring> emissions_;
};

// Plain numbers, if every one of them fits in a double.
struct PlainWeights {
  explicit PlainWeights(const Plan7& profile) {
    const RangeWatch watch;
    weights.emplace(profile);
    if (watch.lost(this)) weights.reset();
  }
  std::optional<Weights<SumProduct>> weights;
};

// A value that is built on first use, by whichever thread needs it.
template <class T>
class Lazy {
 public:
  template <class... Arguments>
  const T& get(const Arguments&... arguments) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!value_) value_.emplace(arguments...);
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<T> value_;
};

// The emissions as plain numbers; none if one of them is out of a double's range.
std::vector<double> emission_factors(const Plan7& profile) {
  const RangeWatch watch;
  std::vector<double> factors = lift_all<SumProduct>(profile.emissions, std::size_t(profile.nodes) * profile.symbols);
  if (watch.lost(factors.data())) factors.clear();
  return factors;
}

// In local multihit mode J keeps every cell within reach of the row's best, so one scale serves the whole row.
int usual_block_size(const Plan7& profile) {
  const bool one_scale = profile.wiring.mode == Mode::local && profile.wiring.multihit;
  return one_scale ? profile.nodes : std::clamp(int(20 / std::max(profile.wiring.beta, 0.5)), 4, 32);
}

constexpr int small_block_size = 4;  // slower, but keeps its range down to a temperature of about 0.2

template <template <class> class Semiring>
void score_by_reference(const Plan7& profile, const Codes& sequences, Job& job, double* results) {
  const Weights<Semiring> weights(profile);
  score_in_groups(sequences, 1, job, results,
                  [&](auto& group) { sweep_plan7_group<Lifted<Semiring, double>>(weights.view(), group, job); });
}

template <template <class> class Semiring>
void score_by_vectors(const Plan7& profile, Reduction reduction, const Codes& sequences, Job& job, double* results) {
  const auto fast = HMMTAIL_DISPATCH(job.isa(), sweep_plan7_fast);
  const auto exact = HMMTAIL_DISPATCH(job.isa(), sweep_plan7_exact);
  // A glocal entry is often negligible, which only a fused multiply-add can show without raising a flag. In global mode
  // nothing replenishes the first nodes, and they soon sink out of a float's range.
  const Mode mode = profile.wiring.mode;
  const bool has_fast =
      reduction == Reduction::sum ? mode != Mode::global : reduction == Reduction::max && mode == Mode::local;
  const std::vector<double> factors = has_fast ? emission_factors(profile) : std::vector<double>();
  Lazy<FastTable> usual, small;
  Lazy<PlainWeights> plain;
  Lazy<Weights<Semiring>> weights;
  const auto in_doubles = [&](Group<std::uint8_t>& group) {
    if (reduction != Reduction::sum || !plain.get(profile).weights) return false;
    const LiftedPlan7 view = plain.get(profile).weights->view();
    for (int first = 0; first < group.count; first += vector_bytes_of(job.isa()) / 8) {
      if (!HMMTAIL_DISPATCH(job.isa(), sweep_plan7_scaled)(view, group, first, job)) return false;
    }
    return true;
  };

  score_in_groups(sequences, vector_bytes_of(job.isa()) / 2, job, results, [&](auto& group) {
    const auto attempt = [&](Lazy<FastTable>& lazy, int block_size) {
      const FastTable& table = lazy.get(profile, reduction, block_size, factors.data(), profile.symbols);
      return table.usable() && fast(table.view(), reduction, group, job);
    };
    const bool done =
        !factors.empty() && (attempt(usual, usual_block_size(profile)) || attempt(small, small_block_size));
    if (has_fast) count_fast_attempt(group.count, done);
    if (!done && !in_doubles(group)) exact(weights.get(profile).view(), reduction, group, job);
  });
}

// nodes x count: the emission factors averaged over each composition.
std::vector<double> average_factors(const Plan7& profile, const std::vector<double>& factors,
                                    const std::vector<const double*>& compositions) {
  const std::size_t count = compositions.size();
  std::vector<double> by_symbol(profile.symbols * count), averages(profile.nodes * count, 0.0);
  for (std::size_t j = 0; j < count; ++j) {
    for (int s = 0; s < profile.symbols; ++s) by_symbol[s * count + j] = compositions[j][s];
  }
  for (int k = 0; k < profile.nodes; ++k) {
    for (int s = 0; s < profile.symbols; ++s) {
      const double factor = factors[std::size_t(k) * profile.symbols + s];
      for (std::size_t j = 0; j < count; ++j) averages[k * count + j] += factor * by_symbol[s * count + j];
    }
  }
  return averages;
}

// The same in log space, for emissions whose factors do not fit in a double.
std::vector<double> average_weights(const Plan7& profile, const std::vector<const double*>& compositions) {
  std::vector<double> averages;
  for (int k = 0; k < profile.nodes; ++k) {
    for (const double* composition : compositions) {
      auto sum = LogSum<double>::zero();
      for (int s = 0; s < profile.symbols; ++s) {
        const double weight = profile.emissions[std::size_t(k) * profile.symbols + s];
        sum = LogSum<double>::plus(sum, {weight + std::log(composition[s])});
      }
      averages.push_back(sum.part[0]);
    }
  }
  return averages;
}

}  // namespace

Flanks flanks_of(const Wiring& wiring, std::int64_t length) {
  if (wiring.mode == Mode::global) return {impossible, 0, 0, impossible};
  const double loops = wiring.multihit ? 3 : 2, rows = static_cast<double>(std::max<std::int64_t>(length, 1));
  const double half = wiring.beta * -ln2;
  return {wiring.beta * -std::log1p(loops / rows), wiring.beta * -std::log1p(rows / loops), wiring.multihit ? half : 0,
          wiring.multihit ? half : impossible};
}

void score_plan7(const Plan7& profile, Reduction reduction, const Codes& sequences, Job& job, double* results) {
  const bool reference = job.isa() == Isa::reference;
  switch (reduction) {
    case Reduction::max:
      return reference ? score_by_reference<MaxPlus>(profile, sequences, job, results)
                       : score_by_vectors<MaxPlus>(profile, reduction, sequences, job, results);
    case Reduction::sum:
      return reference ? score_by_reference<LogSum>(profile, sequences, job, results)
                       : score_by_vectors<WideSum>(profile, reduction, sequences, job, results);
    case Reduction::mean:
      return reference ? score_by_reference<LogMean>(profile, sequences, job, results)
                       : score_by_vectors<WideMean>(profile, reduction, sequences, job, results);
  }
}

// Z(T) is the score of a run of one symbol whose emissions are the averages. So each lane gets a symbol of its own.
void average_plan7(const Plan7& profile, const double* compositions, const std::int64_t* lengths, std::size_t count,
                   Job& job, double* results) {
  const std::size_t width = std::min(16, vector_bytes_of(job.isa()) / 2);
  const std::vector<std::size_t> order = by_length(Codes{nullptr, nullptr, lengths, count});
  const std::vector<double> factors = emission_factors(profile);
  std::optional<FastTable> shared;
  if (job.isa() != Isa::reference && !factors.empty()) {
    shared.emplace(profile, Reduction::sum, usual_block_size(profile), factors.data(), profile.symbols);
  }

  job.for_each((count + width - 1) / width, [&](std::size_t g) {
    const std::size_t* members = &order[g * width];
    Group<std::uint8_t> group;
    group.count = static_cast<int>(std::min(width, count - g * width));
    std::vector<std::vector<std::uint8_t>> runs;
    std::vector<const double*> rows;
    for (int j = 0; j < group.count; ++j) {
      group.lengths[j] = lengths[members[j]];
      group.codes[j] = runs.emplace_back(group.lengths[j], j).data();
      rows.push_back(compositions + members[j] * profile.symbols);
    }

    std::optional<FastTable> table = shared;
    if (table) table->set_emissions(average_factors(profile, factors, rows).data(), group.count);
    const auto fast = HMMTAIL_DISPATCH(job.isa(), sweep_plan7_fast);
    if (!table || !table->usable() || !fast(table->view(), Reduction::sum, group, job)) {
      const std::vector<double> averages = average_weights(profile, rows);
      const Plan7 averaged{profile.nodes, group.count, profile.transitions, averages.data(), profile.wiring};
      if (job.isa() == Isa::reference) {
        sweep_plan7_group<Lifted<LogSum, double>>(Weights<LogSum>(averaged).view(), group, job);
      } else {
        HMMTAIL_DISPATCH(job.isa(), sweep_plan7_exact)(Weights<WideSum>(averaged).view(), Reduction::sum, group, job);
      }
    }
    for (int j = 0; j < group.count; ++j) results[members[j]] = group.results[j];
  });
}

}  // namespace hmmtail
