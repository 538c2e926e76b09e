#include "trellis/lifted.hpp"

#include <numeric>
#include <tuple>

#include "core/groups.hpp"
#include "trellis/recurrence.hpp"

namespace hmmtail {
namespace {

constexpr std::size_t table_limit = 1 << 22;  // doubles

template <template <class> class Semiring>
auto lifter() {
  using Value = typename Semiring<double>::Value;
  return std::pair(
      Value::size, +[](double log_weight, double* first_part, int lanes) {
        const Value value = Semiring<double>::lift(log_weight);
        for (int p = 0; p < Value::size; ++p) first_part[p * lanes] = value.part[p];
      });
}

auto lifter(Arithmetic arithmetic, bool reference) {
  if (arithmetic == Arithmetic::plain) return lifter<SumProduct>();
  if (arithmetic == Arithmetic::best) return lifter<MaxPlus>();
  if (arithmetic == Arithmetic::wide) return reference ? lifter<LogSum>() : lifter<WideSum>();
  return reference ? lifter<LogMean>() : lifter<WideMean>();
}

bool sweep_reference(const BlockMatrix& matrix, Arithmetic arithmetic, Sweep& sweep, Job& job) {
  if (arithmetic == Arithmetic::wide) return Recurrence<LogSum, double>(matrix, sweep, job).run();
  if (arithmetic == Arithmetic::best) return Recurrence<MaxPlus, double>(matrix, sweep, job).run();
  return Recurrence<LogMean, double>(matrix, sweep, job).run();
}

}  // namespace

Layout::Layout(const Trellis& trellis, Isa isa)
    : lanes(isa == Isa::reference ? 1 : vector_bytes_of(isa) / 8),
      blocks((trellis.nodes + lanes - 1) / lanes),
      first_term(blocks + 1),
      slot(trellis.edges) {
  // Edges come sorted by source, so a block needs a new term whenever its source changes.
  std::vector<std::int32_t> latest(blocks, -1);
  for (std::size_t e = 0; e < trellis.edges; ++e) {
    const int block = trellis.target[e] / lanes;
    first_term[block + 1] += latest[block] != trellis.source[e];
    latest[block] = trellis.source[e];
    slot[e] = first_term[block + 1] - 1;
  }
  std::partial_sum(first_term.begin(), first_term.end(), first_term.begin());
  source.resize(first_term.back());
  for (std::size_t e = 0; e < trellis.edges; ++e) {
    const std::size_t term = first_term[trellis.target[e] / lanes] + slot[e];
    source[term] = trellis.source[e];
    slot[e] = term * lanes + trellis.target[e] % lanes;
  }
}

LiftedTrellis::LiftedTrellis(const Trellis& trellis, const Layout& layout, const Evidence& evidence,
                             std::int64_t positions, Arithmetic arithmetic, Isa isa)
    : trellis_(trellis),
      layout_(layout),
      evidence_(evidence),
      arithmetic_(arithmetic),
      kernel_(isa == Isa::reference ? sweep_reference : HMMTAIL_DISPATCH(isa, sweep_trellis)),
      exponentiate_(arithmetic == Arithmetic::plain ? HMMTAIL_DISPATCH(isa, exponentiate) : nullptr) {
  std::tie(parts_, lift_) = lifter(arithmetic, isa == Isa::reference);
  const RangeWatch watch;
  weights_ = zeros(layout.source.size()), initial_ = final_ = zeros(layout.blocks);
  for (std::size_t e = 0; e < trellis.edges; ++e) {
    lift_(trellis.weights[e], &weights_[place(layout.slot[e])], layout.lanes);
  }
  for (int v = 0; v < trellis.nodes; ++v) {
    places_.push_back(place(v));
    lift_(trellis.initial[v], &initial_[places_[v]], layout.lanes);
    lift_(trellis.final[v], &final_[places_[v]], layout.lanes);
  }

  const auto* const symbols = dynamic_cast<const Symbols*>(&evidence.observations);
  const std::size_t row = initial_.size();
  if (symbols && !evidence.labels && symbols->symbols() <= positions && symbols->symbols() * row <= table_limit) {
    symbols_ = symbols;
    table_ = zeros(std::size_t(symbols->symbols()) * layout.blocks);
    std::vector<double> tilted(symbols->states());
    for (int symbol = 0; symbol < symbols->symbols(); ++symbol) {
      tilt(symbols->weights_of(symbol), tilted.data());
      lift_states(tilted.data(), &table_[symbol * row]);
    }
  }
  in_range_ = arithmetic != Arithmetic::plain || !watch.lost(this);
}

std::size_t LiftedTrellis::place(std::size_t index) const {
  return index / layout_.lanes * layout_.lanes * parts_ + index % layout_.lanes;
}

std::vector<double> LiftedTrellis::zeros(std::size_t blocks) const {
  const std::size_t block = parts_ * layout_.lanes;
  std::vector<double> values(blocks * block);
  for (int lane = 0; lane < layout_.lanes && blocks > 0; ++lane) lift_(impossible, &values[lane], layout_.lanes);
  for (std::size_t b = 1; b < blocks; ++b) std::copy_n(values.data(), block, &values[b * block]);
  return values;
}

void LiftedTrellis::tilt(const double* weights, double* tilted) const {
  for (int k = 0; k < evidence_.observations.states(); ++k) {
    tilted[k] = weights[k] == impossible ? impossible : evidence_.beta * weights[k];
  }
}

void LiftedTrellis::lift_states(const double* weights, double* row) const {
  const int states = evidence_.observations.states(), lanes = layout_.lanes;
  for (int k = 0; k < states; ++k) lift_(weights[k], row + places_[k], lanes);
  for (int v = states; v < trellis_.nodes; ++v) {
    for (int p = 0; p < parts_; ++p) row[places_[v] + p * lanes] = row[places_[trellis_.state[v]] + p * lanes];
  }
}

double LiftedTrellis::emissions(std::int64_t position, std::int64_t count, const std::int32_t* labels, Space& space,
                                const double** rows) const {
  const std::size_t row = initial_.size();
  if (symbols_) {
    symbols_->look_up(position, count, table_.data(), row, rows);
    return 0;
  }
  // Each position's best is taken out, so an outlier costs no range.
  const int states = evidence_.observations.states();
  if (space.rows.size() < count * row) space.rows = zeros(count * layout_.blocks);
  space.logs.resize(count * states + layout_.lanes);
  double *const weights = space.logs.data(), *const lifted = space.rows.data();
  evidence_.observations.weigh_all(position, count, weights);
  double log_scale = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    double *const own = weights + i * states, best = impossible;
    if (evidence_.beta != 1) tilt(own, own);
    for (int k = 0; labels && k < states; ++k) own[k] = k == labels[i] ? own[k] : impossible;
    for (int k = 0; k < states; ++k) best = max(best, own[k]);
    const double shift = best == impossible ? 0 : best;
    for (int k = 0; k < states; ++k) own[k] -= shift;
    log_scale += shift;
    rows[i] = lifted + i * row;
  }
  if (exponentiate_) {
    std::fill_n(weights + count * states, layout_.lanes, 0.0);
    exponentiate_(weights, count * states);
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const double* const own = weights + i * states;
    for (int v = 0; exponentiate_ && v < trellis_.nodes; ++v) lifted[i * row + v] = own[trellis_.state[v]];
    if (!exponentiate_) lift_states(own, lifted + i * row);
  }
  return log_scale;
}

bool LiftedTrellis::run(Sweep& sweep, Job& job) const {
  const BlockMatrix matrix{layout_.blocks,  layout_.first_term.data(), layout_.source.data(),
                           weights_.data(), initial_.data(),           final_.data()};
  return in_range_ && kernel_(matrix, arithmetic_, sweep, job);
}

}  // namespace hmmtail
