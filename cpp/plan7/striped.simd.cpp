// Range. In local multihit mode J keeps every cell within reach of the row's best, so one scale serves a whole row, and
// it need only ever rise. B and C are doubles, so that their rounding does not build up over millions of rows.
#include "plan7/striped.hpp"

#include "core/buffer.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

// B is held between these powers of two. That leaves room below for the longest delete chain, and above for E.
constexpr double lowest_begin = 0x1p40, highest_begin = 0x1p64;

struct Cell {
  Floats p, i;
};

// A sequence between two rows. Its states are divided by 2^exponent * leave, and C by to_c too.
struct Slot {
  Floats carry, diagonal;  // `diagonal` is the p before each lane's first node
  double begin, c, loop, e_to_begin, exponent;
  Cell* cells;
  const std::uint8_t* codes;
  Floats* discounted;  // the emissions of `ahead` rows
};

constexpr int ahead = 4;  // rows that share the loads of the odds

__attribute__((noinline)) void discount_rows(const StripedPlan7& profile, const StripedDiscount& discount,
                                             const float* predictions, const Slot& slot, std::int64_t first,
                                             std::int64_t length) {
  const int stripes = profile.stripes, symbols = discount.symbols;
  const float* q[ahead];
  const Floats* emissions[ahead];
  for (int r = 0; r < ahead; ++r) {
    const std::int64_t row = min(first + r, length - 1);
    q[r] = predictions + row * symbols;
    emissions[r] = reinterpret_cast<const Floats*>(profile.emissions) + std::size_t(slot.codes[row]) * stripes;
  }
  const Floats floor = splat<Floats>(discount.floor);
  for (int low = 0; low < stripes; low += 2) {
    const int pair[] = {low, min(low + 1, stripes - 1)};
    const auto* const odds = reinterpret_cast<const Floats*>(discount.odds);
    Floats means[ahead][2] = {};
    for (int a = 0; a < symbols; ++a) {
      const Floats own[] = {in_register(odds[pair[0] * symbols + a]), in_register(odds[pair[1] * symbols + a])};
      for (int r = 0; r < ahead; ++r) means[r][0] += q[r][a] * own[0], means[r][1] += q[r][a] * own[1];
    }
    for (int r = 0; r < ahead; ++r) {
      for (int j = 0; j < 2; ++j)
        slot.discounted[r * stripes + pair[j]] = emissions[r][pair[j]] / max(means[r][j], floor);
    }
  }
  for (int r = 0; r < ahead; ++r) {
    if (slot.codes[min(first + r, length - 1)] < symbols) continue;
    std::memcpy(slot.discounted + r * stripes, emissions[r], stripes * sizeof(Floats));
  }
}

template <int Step = 0>
Floats prefix_sum(const StripedPlan7& profile, Floats d) {
  if constexpr (1 << Step < float_lanes) {
    if (Step == profile.steps) return d;
    const Floats span = load<Floats>(profile.spans + Step * float_lanes);
    return prefix_sum<Step + 1>(profile, d + shift_up<1 << Step>(d) * span);
  }
  return d;
}

__attribute__((noinline)) void rescale(Slot& slot, int stripes) {
  const double shift = min(exponent_of(slot.begin / lowest_begin), 120.0), factor = power_of_two(-shift);
  const Floats factors = splat<Floats>(float(factor));
  for (int q = 0; q < stripes; ++q) slot.cells[q].p *= factors, slot.cells[q].i *= factors;
  slot.carry *= factors, slot.diagonal *= factors;
  slot.begin *= factor, slot.c *= factor, slot.exponent += shift;
}

// One row of `Count` sequences, which share the loads of the weights.
template <int Count>
__attribute__((always_inline)) inline void advance(const StripedPlan7& profile, Slot* slot, std::int64_t row) {
  const int stripes = profile.stripes;
  const auto* weights = reinterpret_cast<const Floats*>(profile.weights);
  const Floats* emissions[Count];
  Cell* cells[Count];
  Floats begin[Count], carry[Count], diagonal[Count], d[Count] = {}, ends[Count] = {};
  for (int s = 0; s < Count; ++s) {
    emissions[s] = reinterpret_cast<const Floats*>(profile.emissions) + std::size_t(slot[s].codes[row]) * stripes;
    if (slot[s].discounted != nullptr) emissions[s] = slot[s].discounted + row % ahead * stripes;
    cells[s] = slot[s].cells;
    begin[s] = splat<Floats>(float(slot[s].begin));
    carry[s] = slot[s].carry, diagonal[s] = slot[s].diagonal;
  }
  for (int q = 0; q < stripes; ++q, weights += StripedPlan7::weights_a_stripe) {
    const auto weight = [&](int which) { return Count > 1 ? in_register(weights[which]) : weights[which]; };
    Floats m[Count];
    const Floats entry = weight(StripedPlan7::entry), carry_out = weight(StripedPlan7::carry_out);
    for (int s = 0; s < Count; ++s) {
      m[s] = in_register(emissions[s][q] * (diagonal[s] + begin[s] * entry + carry[s] * carry_out));
      ends[s] += m[s];
      diagonal[s] = cells[s][q].p;
    }
    const Floats insert_out = weight(StripedPlan7::insert_out), delete_out = weight(StripedPlan7::delete_out);
    const Floats insert_loop = weight(StripedPlan7::insert_loop), delete_on = weight(StripedPlan7::delete_on);
    for (int s = 0; s < Count; ++s) {
      const Floats insert = in_register(cells[s][q].i);
      cells[s][q].p = m[s] + insert * insert_out + d[s] * delete_out;
      cells[s][q].i = m[s] + insert * insert_loop;
      d[s] = m[s] + d[s] * delete_on;
    }
  }
  for (int s = 0; s < Count; ++s) {
    Slot& own = slot[s];
    own.carry = prefix_sum(profile, shift_up<1>(d[s]));
    own.diagonal = shift_up<1>(cells[s][stripes - 1].p + own.carry * weights[StripedPlan7::carry_out]);
    const double e = sum_of_lanes(ends[s]);
    own.c = own.c * own.loop + e;
    own.begin = own.begin * own.loop + e * own.e_to_begin;
    if (own.begin > highest_begin) rescale(own, stripes);
  }
}

}  // namespace

bool sweep_plan7_striped(const StripedPlan7& shared, const StripedDiscount* discount, Group<std::uint8_t>& group,
                         Job& job) {
  const StripedPlan7 profile = shared;  // a copy, which the stores to the cells cannot alias
  const RangeWatch watch;
  const Buffer<Cell> cells(std::size_t(profile.stripes) * group.count);
  const Buffer<Floats> discounted(discount ? std::size_t(profile.stripes) * group.count * ahead : 0, Uninitialized{});
  InterruptCheck check_interrupt(job);
  Slot slots[StripedPlan7::slots] = {};
  Flanks flanks[StripedPlan7::slots];
  for (int s = 0; s < group.count; ++s) {
    flanks[s] = flanks_of(profile.wiring, group.lengths[s]);
    Slot& slot = slots[s];
    slot.begin = lowest_begin, slot.exponent = -exponent_of(lowest_begin);
    slot.loop = std::exp(flanks[s].loop), slot.e_to_begin = std::exp(flanks[s].to_j + flanks[s].leave);
    slot.cells = &cells[std::size_t(s) * profile.stripes], slot.codes = group.codes[s];
    if (discount) slot.discounted = &discounted[std::size_t(s) * profile.stripes * ahead];
  }
  std::int64_t row = 0;
  for (int running = group.count; running > 0;) {
    const std::int64_t end = min(row + 256, group.lengths[running - 1]);
    check_interrupt((end - row) * running * profile.stripes);
    for (; row < end; ++row) {
      for (int s = 0; discount && row % ahead == 0 && s < running; ++s) {
        discount_rows(profile, *discount, discount->predictions[s], slots[s], row, group.lengths[s]);
      }
      for (int s = 0; s + 1 < running; s += 2) advance<2>(profile, slots + s, row);
      if (running % 2 != 0) advance<1>(profile, slots + running - 1, row);
    }
    if (watch.lost(slots)) return false;
    if (row < group.lengths[running - 1]) continue;
    const int s = --running;
    group.results[s] = std::log(slots[s].c) + slots[s].exponent * ln2 + 2 * flanks[s].leave + flanks[s].to_c;
  }
  return true;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
