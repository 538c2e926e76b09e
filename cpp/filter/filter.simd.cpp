#include "filter/filter.hpp"

#include "core/buffer.hpp"
#include "core/saturating.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Scores = Int8s;
using Pairs = std::uint16_t __attribute__((vector_size(vector_bytes)));
using Codes = Sequences<std::uint8_t>;

constexpr std::int8_t zero = -128;  // so that saturation takes the max with 0
constexpr int rows = FilterPiece::rows;
constexpr std::int64_t stretch = 1 << 16;     // residues between checks for an interrupt
constexpr std::int64_t worth_summing = 8000;  // residues; a step is then 1.6 times as fast, on a Zen 5

// Moved up by one pair, with `zero` entering.
Scores next_lane(Scores scores) { return shift_bytes<2>(scores, splat<Scores>(zero)); }

// The larger of each pair, in both its bytes.
Scores max_of_pairs(Scores scores) {
  const Pairs pairs = bit_cast<Pairs>(scores);
  return max(scores, bit_cast<Scores>(pairs << 8 | pairs >> 8));
}

void raise(std::uint8_t& best, Scores scores) {
  using Part = std::int8_t __attribute__((vector_size(16)));
  Part parts[vector_bytes / 16];
  std::memcpy(parts, &scores, sizeof scores);
  for (const Part part : parts) parts[0] = max(parts[0], part);
  std::int8_t top = zero;
  for (int lane = 0; lane < 16; ++lane) top = max<std::int8_t>(top, parts[0][lane]);
  best = max<int>(best, top - zero);
}

// The scores of two residues, as a function of the stripe: added at each step, or else once for every pair of codes.
template <int Stripes, bool Summed>
struct Emissions {
  const Scores* table;

  auto operator()(unsigned x, unsigned y) const {
    if constexpr (Summed) {
      return [both = table + (x * rows + y) * Stripes](int q) { return both[q]; };
    } else {
      return [a = table + x * Stripes, b = table + (rows + y) * Stripes](int q) { return a[q] + b[q]; };
    }
  }
};

template <int Stripes>
struct Ungapped {
  Scores h[Stripes], best;

  void start() {
    best = splat<Scores>(zero);
    for (int q = 0; q < Stripes; ++q) h[q] = best;
  }

  template <class Emit>
  __attribute__((always_inline)) void step(Emit emit, const Scores*) {
    const Scores first = add_saturating(next_lane(h[Stripes - 1]), emit(0));
    Scores top = first;
#pragma GCC unroll 24
    for (int q = Stripes - 1; q > 0; --q) top = max(top, h[q] = add_saturating(h[q - 1], emit(q)));
    h[0] = first, best = max(best, in_register(top));
  }
};

template <int Stripes>
struct Gapped {
  Scores h[Stripes], w[Stripes], best;

  void start() {
    best = splat<Scores>(zero);
    for (int q = 0; q < Stripes; ++q) h[q] = w[q] = best;
  }

  template <class Emit>
  __attribute__((always_inline)) void step(Emit emit, const Scores* gaps) {
    const Scores h_before = next_lane(h[Stripes - 1]);
    const Scores w_before[] = {next_lane(w[Stripes - 2]), next_lane(w[Stripes - 1])};
    Scores top = splat<Scores>(zero);
#pragma GCC unroll 24
    for (int q = Stripes - 1; q >= 0; --q) {
      const Scores m = add_saturating(q > 0 ? h[q - 1] : h_before, emit(q));
      const Scores g = max(w[q], max(q > 0 ? w[q - 1] : w_before[1], q > 1 ? w[q - 2] : w_before[q]));
      top = max(top, m), h[q] = max(m, g);
      w[q] = max_of_pairs(max(add_saturating(m, gaps[q]), add_saturating(g, gaps[Stripes + q])));
    }
    best = max(best, in_register(top));
  }
};

// `Slots` sequences take turns as far as the shortest, since a narrow profile's step waits for the one before.
template <class State, int Slots, class Emit>
__attribute__((always_inline)) inline void sweep(Emit emit, const Scores* gaps, const Codes& sequences,
                                                 std::size_t first, InterruptCheck& check_interrupt,
                                                 std::uint8_t* best) {
  State states[Slots];
  const std::uint8_t* codes[Slots];
  std::int64_t shortest = INT64_MAX, i = 0;
#pragma GCC unroll 4
  for (int s = 0; s < Slots; ++s) {
    states[s].start();
    codes[s] = sequences.codes + sequences.starts[first + s], shortest = min(shortest, sequences.lengths[first + s]);
  }
  for (;; check_interrupt(stretch)) {
    for (const std::int64_t end = min(shortest - 1, i + stretch); i < end; i += 2) {
#pragma GCC unroll 4
      for (int s = 0; s < Slots; ++s) states[s].step(emit(codes[s][i], codes[s][i + 1]), gaps);
    }
    if (i + 1 >= shortest) break;
  }
#pragma GCC unroll 4
  for (int s = 0; s < Slots; ++s) {
    const std::int64_t length = sequences.lengths[first + s];
    for (std::int64_t j = i; j < length; j += 2) {
      states[s].step(emit(codes[s][j], j + 1 < length ? codes[s][j + 1] : FilterPiece::no_residue), gaps);
    }
    raise(best[first + s], states[s].best);
  }
}

template <class State, int Slots, class Emit>
__attribute__((noinline)) void sweep_all(Emit emit, const Scores* gaps, const Codes& sequences, Job& job,
                                         std::uint8_t* best) {
  InterruptCheck check_interrupt(job);
  std::size_t first = 0;
  for (; Slots > 1 && first + Slots <= sequences.count; first += Slots) {
    sweep<State, Slots>(emit, gaps, sequences, first, check_interrupt, best);
  }
  for (; first < sequences.count; ++first) sweep<State, 1>(emit, gaps, sequences, first, check_interrupt, best);
}

template <int Stripes = 2>
void dispatch(const FilterPiece& piece, bool gapped, const Codes& sequences, Job& job, std::uint8_t* best) {
  if constexpr (Stripes < FilterPiece::most_nodes / vector_bytes) {
    if (piece.stripes > Stripes) return dispatch<Stripes + 1>(piece, gapped, sequences, job, best);
  }
  const auto* const table = reinterpret_cast<const Scores*>(piece.table);
  const Scores* const gaps = table + 2 * rows * Stripes;
  const Emissions<Stripes, false> apart{table};
  if (gapped) return sweep_all<Gapped<Stripes>, Stripes <= 2 ? 2 : 1>(apart, gaps, sequences, job, best);
  std::int64_t residues = 0;
  for (std::size_t i = 0; i < sequences.count && residues < worth_summing; ++i) residues += sequences.lengths[i];
  if (residues < worth_summing) {  // A library's tables are then in main memory, and residues ask for rows in no order.
    for (int byte = 0; byte < 2 * rows * Stripes * vector_bytes; byte += 64) __builtin_prefetch(piece.table + byte);
    return sweep_all<Ungapped<Stripes>, 1>(apart, gaps, sequences, job, best);
  }
  const Buffer<Scores> sums(rows * rows * Stripes, Uninitialized{});
  for (int pair = 0; pair < rows * rows; ++pair) {
    for (int q = 0; q < Stripes; ++q) sums[pair * Stripes + q] = apart(pair / rows, pair % rows)(q);
  }
  const Emissions<Stripes, true> summed{sums.data()};
  sweep_all<Ungapped<Stripes>, Stripes <= 2 ? 4 : Stripes <= 5 ? 2 : 1>(summed, gaps, sequences, job, best);
}

}  // namespace

void filter_ungapped(const FilterPiece& piece, const Codes& sequences, Job& job, std::uint8_t* best) {
  dispatch(piece, false, sequences, job, best);
}

void filter_gapped(const FilterPiece& piece, const Codes& sequences, Job& job, std::uint8_t* best) {
  dispatch(piece, true, sequences, job, best);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
