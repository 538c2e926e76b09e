#include "hmmer/kernels.hpp"

#include "core/saturating.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

constexpr int steps_unasked = 4;
constexpr int most_in_registers = 13;  // stripes; AVX2 has three registers more

__attribute__((always_inline)) inline std::int64_t sweep(Int8s* m, int stripes, const Int8s* emissions,
                                                         const std::uint8_t* codes, std::int64_t i, std::int64_t end,
                                                         Int8s bar) {
  const Int8s zero = splat<Int8s>(std::int8_t(-128));
  for (; i < end; ++i) {
    const Int8s* const e = emissions + codes[i] * stripes;
    const Int8s first = add_saturating(shift_bytes<1>(m[stripes - 1], zero), e[0]);
    Int8s top = first;
#pragma GCC unroll 13
    for (int q = stripes - 1; q > 0; --q) top = max(top, m[q] = add_saturating(m[q - 1], e[q]));
    m[0] = first;
    if (any_above(top, bar)) break;
  }
  return i;
}

template <int Stripes = UngappedRows::fewest_stripes>
std::int64_t dispatch(const UngappedRows& rows, const std::uint8_t* codes, std::int64_t i, std::int64_t end, Int8s bar,
                      Int8s* cells) {
  const auto* const emissions = reinterpret_cast<const Int8s*>(rows.emissions);
  if constexpr (Stripes > most_in_registers) {
    return sweep(cells, rows.stripes, emissions, codes, i, end, bar);
  } else {
    if (rows.stripes > Stripes) return dispatch<Stripes + 1>(rows, codes, i, end, bar, cells);
    Int8s m[Stripes];
#pragma GCC unroll 13
    for (int q = 0; q < Stripes; ++q) m[q] = in_register(cells[q]);
    i = sweep(m, Stripes, emissions, codes, i, end, bar);
#pragma GCC unroll 13
    for (int q = 0; q < Stripes; ++q) cells[q] = in_register(m[q]);
    return i;
  }
}

Int16s words_of(int value) { return splat<Int16s>(std::int16_t(max(-32768, min(32767, value)))); }

}  // namespace

std::int64_t advance_ungapped(const UngappedRows& rows, const std::uint8_t* codes, std::int64_t first, std::int64_t end,
                              int trigger, std::int8_t* cells) {
  const Int8s bar = splat<Int8s>(std::int8_t(max(1, min(256, trigger)) - 1 - 128));
  return dispatch(rows, codes, first, end, bar, reinterpret_cast<Int8s*>(cells));
}

std::int64_t advance_gapped(const GappedRows& rows, const std::uint8_t* codes, std::int64_t first, std::int64_t end,
                            int trigger, int begin_score, std::int16_t* cells) {
  using Rows = GappedRows;
  const int stripes = rows.stripes;
  Int16s *const m = reinterpret_cast<Int16s*>(cells), *const in = m + stripes, *const d = in + stripes;
  const auto *const moves = reinterpret_cast<const Int16s*>(rows.moves), *const emissions =
                                                                             reinterpret_cast<const Int16s*>(
                                                                                 rows.emissions);
  const Int16s none = words_of(-32768), begin = words_of(begin_score), bar = words_of(trigger - 1);
  for (std::int64_t i = first; i < end; ++i) {
    const Int16s *const e = emissions + codes[i] * stripes, *t = moves;
    Int16s m_before = shift_bytes<2>(m[stripes - 1], none), i_before = shift_bytes<2>(in[stripes - 1], none),
           d_before = shift_bytes<2>(d[stripes - 1], none), deleted = none, top = none;
    for (int q = 0; q < stripes; ++q, t += Rows::moves_a_node) {
      const Int16s entered = max(add_saturating(begin, t[Rows::entry]), add_saturating(m_before, t[Rows::mm])),
                   resumed = max(add_saturating(i_before, t[Rows::im]), add_saturating(d_before, t[Rows::dm])),
                   match = add_saturating(max(entered, resumed), e[q]);
      m_before = m[q], i_before = in[q], d_before = d[q];
      top = max(top, m[q] = match), d[q] = deleted;
      in[q] = max(add_saturating(m_before, t[Rows::mi]), add_saturating(i_before, t[Rows::ii]));
      deleted = max(add_saturating(match, t[Rows::md]), add_saturating(deleted, t[Rows::dd]));
    }
    // Deletions run on into the next lane, for as long as any could matter. That is asked only now and then, since a
    // wrongly predicted branch costs as much as several steps.
    deleted = shift_bytes<2>(deleted, none);
    int q = 0;
    do {
#pragma GCC unroll 8
      for (int step = 0; step < steps_unasked; ++step) {
        d[q] = max(d[q], deleted), deleted = add_saturating(deleted, moves[q * Rows::moves_a_node + Rows::dd]);
        if (++q == stripes) q = 0, deleted = shift_bytes<2>(deleted, none);
      }
    } while (any_above(deleted, max(d[q], add_saturating(begin, moves[q * Rows::moves_a_node + Rows::idle]))));
    if (any_above(top, bar)) return i;
  }
  return end;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
