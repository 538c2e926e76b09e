// A tilt in each lane. Logs are to base 2.
#include "proposals/normalizers.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Wide = WideSum<Doubles>;

constexpr double nothing = -1e30;  // the log of zero, which stays finite in sums and products

Doubles each(double value) { return splat<Doubles>(value); }
Doubles rounded(Doubles x) { return in_register(x + 0x1.8p52) - 0x1.8p52; }
double bits_of(double nats) { return max(nats / ln2, nothing); }

// To 1e-9, by Taylor's series. It is 0 below 2^-1000.
Doubles two_to_the(Doubles x) {
  const Doubles held = min(max(x, each(-1000)), each(1000)), whole = rounded(held), u = (held - whole) * ln2;
  Doubles series = each(1.0 / 40320);
  for (const double factorial : {5040, 720, 120, 24, 6, 2, 1, 1}) series = series * u + 1 / factorial;
  return x > -1000 ? series * power_of_two(whole) : each(0);
}

// To 1e-7, by the series of artanh.
Doubles log_of(Doubles x) {
  const Doubles mantissa = mantissa_of(x), z = (mantissa - M_SQRT2) / (mantissa + M_SQRT2), square = z * z;
  const Doubles series = ((square / 7 + 0.2) * square + 1.0 / 3) * square + 1;
  return x > 0 ? exponent_of(x) + 0.5 + 2 / ln2 * z * series : each(nothing);
}

// The log of a match state's mean weight under the background (Eq 12).
Doubles log_mean(const double* scores, const double* frequencies, int symbols, Doubles tilt) {
  double top = impossible;
  for (int s = 0; s < symbols; ++s) top = frequencies[s] > 0 ? max(top, scores[s]) : top;
  if (top == impossible) return each(nothing);
  Doubles total{};
  for (int s = 0; s < symbols; ++s) total += frequencies[s] * two_to_the(tilt * bits_of(min(scores[s] - top, 0.0)));
  return log_of(total) + tilt * (top / ln2);
}

// The recurrence of plan7/recurrence.hpp, a node at a time, where row n has emitted n residues of the hit. Each row has
// a power of two of its own, which is renewed before any value can have left a double's range.
class HitSums {
  struct Row {
    Doubles onward, deleted, exits;  // what the last node passes to M(n + 1) and to D(n); E since the last renewal
    Doubles exponent, from_above;
    Wide::Value total;
  };

 public:
  HitSums(int rows, int period) : rows_(rows, Row{{}, {}, {}, {}, each(1), Wide::zero()}), steepest_(700.0 / period) {}

  // Brings the first `used` rows near 1. `entry` is the log of what is about to enter the first.
  void renew(int used, Doubles entry) {
    Doubles above = rounded(max(entry, each(-1e9)));
    for (int n = 0; n < used; ++n) {
      Row& row = rows_[n];
      const Wide::Value exits = Wide::tidy({row.exits, row.exits > 0 ? row.exponent : each(Wide::bottom)});
      row.total = Wide::tidy(Wide::plus(row.total, exits)), row.exits = each(0);
      const Doubles level = row.onward + row.deleted, lowest = above - (n ? std::floor(steepest_) : 0);
      const Doubles exponent = level > 0 ? max(row.exponent + exponent_of(level), lowest) : above;
      const Doubles factor = power_of_two(min(max(row.exponent - exponent, each(-1000)), each(1000)));
      row.onward *= factor, row.deleted *= factor;
      row.from_above = power_of_two(max(above - exponent, each(-1000)));
      row.exponent = above = exponent;
    }
  }

  void add_node(int used, const Doubles* log_moves, Doubles log_emission, bool exits) {
    Doubles t[Move::count];
    for (int move = Move::mm; move < Move::count; ++move) t[move] = two_to_the(log_moves[move]);
    const Doubles emission = two_to_the(log_emission), to_e = each(exits);
    Doubles m = two_to_the(log_moves[Move::entry] - rows_[0].exponent) * emission, i{};
    for (int n = 0; n < used; ++n) {
      Row& row = rows_[n];
      const Doubles d = row.deleted, diagonal = row.onward, down = rows_[min(n + 1, used - 1)].from_above;
      row.exits += (m + d) * to_e;
      row.onward = m * t[Move::mm] + i * t[Move::im] + d * t[Move::dm];
      row.deleted = m * t[Move::md] + d * t[Move::dd];
      i = i * (t[Move::ii] * down) + m * (t[Move::mi] * down);
      m = diagonal * down * emission;
    }
  }

  Doubles log_total(int n) const { return max(log_of(rows_[n].total.part[0]) + rows_[n].total.part[1], each(nothing)); }

 private:
  Buffer<Row> rows_;
  double steepest_;  // how far a row's exponent may lie below that of the row above
};

// The weights of one length. A hit's weight includes its entry from a flank, and its exit to C.
struct Placing {
  const double* log_hits;
  int rows;
  double length;
  Doubles log_loop, log_entry;

  Doubles log_hit(int n) const { return load<Doubles>(log_hits + std::size_t(n - 1) * Tilts::count) + log_entry; }
};

struct Placed {
  Doubles log_z, in_hits;
};

// A hit of n residues has length - n + 1 places.
Placed place_one(const Placing& p) {
  Doubles top = each(nothing), total{}, residues{};
  for (int n = 1; n <= p.rows; ++n) top = max(top, p.log_hit(n) - double(n) * p.log_loop);
  for (int n = 1; n <= p.rows; ++n) {
    const Doubles term = two_to_the(p.log_hit(n) - double(n) * p.log_loop - top) * (p.length - n + 1);
    total += term, residues += term * double(n);
  }
  return {top + log_of(total) + p.length * p.log_loop, total > 0 ? residues / total : each(0)};
}

// The growth of Z for each residue, at which a flank and then a hit have a total weight of 1; by Newton's method from
// below. It is kept a little above the loop's, so that a flank's weight converges.
Doubles growth_of(const Placing& p) {
  Doubles growth = p.log_loop + 1 / p.length;
  for (int n = 1; n <= p.rows; ++n) growth = max(growth, p.log_hit(n) / double(n));
  for (int step = 0; step < 16; ++step) {
    Doubles total = each(1e-300), residues{};
    for (int n = 1; n <= p.rows; ++n) {
      const Doubles term = two_to_the(p.log_hit(n) - double(n) * growth);
      total += term, residues += term * double(n);
    }
    const Doubles ends = 1 - two_to_the(p.log_loop - growth), excess = max(log_of(total / ends), each(0));
    growth += excess / (residues / total + 1 / ends - 1 + 1e-9);
    bool settled = true;
    for (int lane = 0; lane < double_lanes; ++lane) settled &= excess[lane] < 0.1;
    if (settled) break;
  }
  return growth;
}

// Two hits or more. With the growth divided out, the lengths of flanks and hits are distributions, and so can be put
// into bins of equal mean. Their renewal sum is then read at the last bin.
Placed place_several(const Placing& p) {
  constexpr int most_bins = 80;
  const int bins = int(min<double>(p.length, most_bins));
  const double width = p.length / bins;
  const Doubles growth = growth_of(p), ends = 1 - two_to_the(p.log_loop - growth);
  // A flank weighs width stays^j in bin j, and has the rest of its weight in the first.
  const Doubles stays = two_to_the((p.log_loop - growth) * width), first = 1 / ends - width * stays / (1 - stays);

  // Each weight has a twin, in which every term is multiplied by its residues in hits.
  struct Bin {
    Doubles weight, residues;
  } cycle[most_bins + 2] = {}, any[most_bins + 1];
  Doubles total{};
  for (int n = 1; n <= p.rows; ++n) {
    const Doubles log_term = p.log_hit(n) - double(n) * growth;
    const Doubles term = log_term > -450 ? two_to_the(log_term) : each(0);
    const int bin = int(n / width);
    const Doubles upper = term * (n / width - bin), lower = term - upper;
    cycle[bin].weight += lower, cycle[bin].residues += lower * double(n);
    cycle[bin + 1].weight += upper, cycle[bin + 1].residues += upper * double(n);
    total += term;
  }
  const Doubles scale = 1 / max(total / ends, each(1));  // for what Newton's method left over
  const auto flanked = [&](Bin own, Bin& earlier) {
    const Bin sum{own.weight * first + earlier.weight * width, own.residues * first + earlier.residues * width};
    earlier = {(earlier.weight + own.weight) * stays, (earlier.residues + own.residues) * stays};
    return sum;
  };
  Bin earlier_hits{}, earlier_ends{}, last{};
  for (int j = 0; j <= bins; ++j) {
    Bin sum = cycle[j] = flanked({cycle[j].weight * scale, cycle[j].residues * scale}, earlier_hits);
    Doubles more{};
    for (int i = 1; i <= j; ++i) {
      sum.weight += cycle[i].weight * any[j - i].weight;
      sum.residues += cycle[i].residues * any[j - i].weight, more += cycle[i].weight * any[j - i].residues;
    }
    any[j].weight = sum.weight / (1 - cycle[0].weight);
    any[j].residues = (sum.residues + more + cycle[0].residues * any[j].weight) / (1 - cycle[0].weight);
    last = flanked({any[j].weight - cycle[j].weight, any[j].residues - cycle[j].residues}, earlier_ends);
  }
  return {log_of(last.weight / width) + p.length * growth,
          last.weight > 0 ? min(last.residues / last.weight, each(p.length)) : each(0)};
}

// The best of the ways with two hits or more of equal length, which is a lower bound. It serves where the length suits
// no number of hits, so that the bins' weights are out of range.
Placed place_evenly(const Placing& p) {
  Placed best{each(nothing), {}};
  for (int n = 1; n <= p.rows && 2 * n <= p.length; ++n) {
    const double hits = std::floor(p.length / n);
    const Doubles log_z = hits * p.log_hit(n) + (p.length - hits * n) * p.log_loop;
    best = {max(log_z, best.log_z), log_z > best.log_z ? each(hits * n) : best.in_hits};
  }
  return best;
}

Placed larger_of(const Placed& a, const Placed& b) {
  return {max(a.log_z, b.log_z), a.log_z > b.log_z ? a.in_hits : b.in_hits};
}

}  // namespace

void weigh_hits(const Plan7& profile, const double* frequencies, const Tilts& tilts, int rows, Job& job,
                double* log_hits) {
  InterruptCheck check_interrupt(job);
  const int period = int(max(min(48 / tilts.emission[Tilts::count - 1], 16.0), 1.0));  // nodes between renewals
  for (int first = 0; first < Tilts::count; first += double_lanes) {
    const Doubles transition = load<Doubles>(tilts.transition + first),
                  emission = load<Doubles>(tilts.emission + first);
    HitSums sums(rows, period);
    for (int k = 0, used = 0; k < profile.nodes; ++k, check_interrupt(used)) {
      const auto move = [&](int node, int which) {
        return bits_of(profile.transitions[std::size_t(node) * Move::count + which]);
      };
      if (k % period == 0) {
        double entry = nothing;
        for (int node = k; node < min(k + period, profile.nodes); ++node) entry = max(entry, move(node, Move::entry));
        used = int(min<std::int64_t>(rows, longest_hit(k + period)));
        sums.renew(used, transition * entry);
      }
      Doubles log_moves[Move::count];
      for (int which = 0; which < Move::count; ++which) log_moves[which] = transition * move(k, which);
      const double* const scores = profile.emissions + std::size_t(k) * profile.symbols;
      sums.add_node(used, log_moves, log_mean(scores, frequencies, profile.symbols, emission),
                    profile.wiring.mode == Mode::local || k + 1 == profile.nodes);
    }
    sums.renew(rows, each(nothing));
    for (int n = 0; n < rows; ++n) {
      const Doubles logs = sums.log_total(n);
      std::memcpy(log_hits + std::size_t(n) * Tilts::count + first, &logs, sizeof logs);
    }
  }
}

Normalizers place_hits(const double* log_hits, int rows, const Tilts& tilts, const Wiring& wiring,
                       std::int64_t length) {
  const Flanks flanks = flanks_of(wiring, length);
  Normalizers found;
  for (int first = 0; first < Tilts::count; first += double_lanes) {
    const Doubles tilt = load<Doubles>(tilts.transition + first) / ln2;
    const Doubles leave = tilt * flanks.leave + load<Doubles>(tilts.leaving + first) / ln2;
    const Placing placing{log_hits + first, int(min<std::int64_t>(rows, length)), double(length), tilt * flanks.loop,
                          leave + tilt * flanks.to_c};
    const Placed one = place_one(placing);
    Placed several{each(nothing), {}};
    if (wiring.multihit) several = larger_of(place_several(placing), place_evenly(placing));  // to_j is to_c
    for (int lane = 0; lane < double_lanes; ++lane) {
      if (tilts.one_hit[first + lane]) several.log_z[lane] = nothing;
    }
    const Doubles top = max(one.log_z, several.log_z);
    const Doubles a = two_to_the(one.log_z - top), b = two_to_the(several.log_z - top);
    for (int lane = 0; lane < double_lanes; ++lane) {
      const double log_z = top[lane] + std::log2(a[lane] + b[lane]) + leave[lane];
      found.log_z[first + lane] = log_z < nothing / 1e9 ? impossible : log_z * ln2;
      found.in_hits[first + lane] = ((a * one.in_hits + b * several.in_hits) / (a + b))[lane];
    }
  }
  return found;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
