// A sum is tried in floats if the model suits, then in doubles, and then in a form that cannot lose range.
#include "null/adjuster.hpp"

#include <cmath>

#include "plan7/prepared.hpp"

namespace hmmtail {
namespace {

LogWeights weights_of(const Plan7& profile) {
  return {profile.transitions, std::size_t(profile.nodes) * Move::count, profile.emissions, profile.nodes,
          profile.symbols};
}

}  // namespace

// The odds are exp(beta score) over their mean, at the model's natural beta or else at a lower one that it is summed
// at.
Adjuster::Adjuster(const LogWeights& weights, Tilted tilted, const std::vector<double>& frequencies)
    : weights_(weights),
      reduction_(tilted.reduction),
      symbols_(frequencies.size()),
      odds_(std::size_t(symbols_) * weights.emitters) {
  const double beta = reduction_ == Reduction::max ? tilted.natural_beta : std::min(tilted.natural_beta, tilted.beta);
  power_ = tilted.beta / beta, floor_ = std::exp(-largest_rise * beta / tilted.natural_beta);
  for (std::size_t k = 0, emitters = weights.emitters; k < emitters; ++k) {
    const double *const row = weights.emissions + k * weights.codes, top = *std::max_element(row, row + symbols_);
    double mean = 0;
    for (int a = 0; a < symbols_; ++a) {
      mean += frequencies[a] * (odds_[a * emitters + k] = top > impossible ? std::exp((row[a] - top) / power_) : 1);
    }
    for (int a = 0; a < symbols_; ++a) odds_[a * emitters + k] /= mean;
  }
}

Adjuster::Adjuster(const Query& query, const LogWeights& weights, Tilted tilted, const std::vector<double>& frequencies)
    : Adjuster(weights, tilted, frequencies) {
  query_ = query;
}

Adjuster::Adjuster(const PreparedPlan7& profile, Tilted tilted, const std::vector<double>& frequencies, Isa isa)
    : Adjuster(weights_of(profile.profile()), tilted, frequencies) {
  profile_ = &profile;
  if (isa == Isa::reference || reduction_ != Reduction::sum || power_ != 1 || !profile.has_one_scale() ||
      !profile.scaled(reduction_).usable) {
    return;
  }
  const int lanes = vector_bytes_of(isa) / 4, stripes = profile.striped(isa).view().stripes, nodes = weights_.emitters;
  float* const striped = striped_odds_.emplace(std::size_t(stripes) * symbols_ * lanes).data();
  for (int k = 0; k < nodes; ++k) {
    float* const column = striped + std::size_t(k % stripes) * symbols_ * lanes + k / stripes;
    for (int a = 0; a < symbols_; ++a) column[a * lanes] = odds_[std::size_t(a) * nodes + k];
  }
}

bool Adjuster::in_stripes(const float* const* predictions, Group<std::uint8_t>& group, Job& job) const {
  const StripedTable& table = profile_->striped(job.isa());
  const StripedDiscount discount{striped_odds_->data(), predictions, symbols_, float(floor_)};
  return table.serves(group.lengths[0]) &&
         HMMTAIL_DISPATCH(job.isa(), sweep_plan7_striped)(table.view(), &discount, group, job);
}

template <template <class> class Semiring>
bool Adjuster::in_lanes(Arithmetic arithmetic, const float* const* predictions, Group<std::uint8_t>& group,
                        Job& job) const {
  const Adjustment adjustment{predictions, odds_.data(), weights_.emitters, symbols_, padded_symbols(symbols_),
                              power_,      floor_};
  if (profile_ != nullptr) {
    const auto& table = profile_->lifted<Semiring>();
    const LiftedPlan7 lifted = table.view();
    return (arithmetic != Arithmetic::sum_product || table.kept_range()) &&
           HMMTAIL_DISPATCH(job.isa(), sweep_adjusted<Wiring>)(
               lifted.wiring, {arithmetic, lifted.transitions, lifted.emissions}, adjustment, group, job);
  }
  const RangeWatch watch;
  const std::vector<double> transitions = lift_all<Semiring>(weights_.transitions, weights_.transition_count);
  const EmissionTable<Semiring> emissions(weights_.emissions, weights_.emitters, weights_.codes);
  const LiftedWeights lifted{arithmetic, transitions.data(), emissions.view()};
  return (arithmetic != Arithmetic::sum_product || !watch.lost(&lifted)) &&
         HMMTAIL_DISPATCH(job.isa(), sweep_adjusted<Query>)(query_, lifted, adjustment, group, job);
}

void Adjuster::score(const Sequences<std::uint8_t>& sequences, const Predict& predict, Job& job,
                     double* results) const {
  const int width = striped_odds_ ? 2 : vector_bytes_of(job.isa()) / 8;
  for_each_group(sequences, width, job, [&](Group<std::uint8_t>& group, const std::size_t* members) {
    PredictedRows held[8];
    const float* rows[8];
    for (int i = 0; i < group.count; ++i) held[i] = predict(members[i]), rows[i] = held[i].get();
    if (reduction_ == Reduction::max) {
      in_lanes<MaxPlus>(Arithmetic::max_plus, rows, group, job);
    } else if (reduction_ == Reduction::mean) {
      in_lanes<WideMean>(Arithmetic::wide_mean, rows, group, job);
    } else if (!(striped_odds_ && in_stripes(rows, group, job)) &&
               !in_lanes<SumProduct>(Arithmetic::sum_product, rows, group, job)) {
      in_lanes<WideSum>(Arithmetic::wide_sum, rows, group, job);
    }
    for (int i = 0; i < group.count; ++i) results[members[i]] = group.results[i];
  });
}

}  // namespace hmmtail
