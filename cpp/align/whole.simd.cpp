// The best local score in small integers, with one pair in each lane. For the best path the recurrence shortens to
//
//   H = max(0, H(i - 1, j - 1) + score, E, F)    E(i + 1) = max(E - extend, H - open)    F(j + 1) likewise
//
// Values are raised by scheme.floor, so none is negative. Sums wrap around, but only after a lane's best value has come
// within scheme.headroom of the top, which marks it as lost.
#include "align/recurrence.hpp"
#include "core/bytes.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Shorts = std::int16_t __attribute__((vector_size(vector_bytes)));

Bytes add_wrapping(Bytes a, Bytes b) { return a + b; }

Shorts add_wrapping(Shorts a, Shorts b) {
  using Unsigned = std::uint16_t __attribute__((vector_size(vector_bytes)));
  return bit_cast<Shorts>(bit_cast<Unsigned>(a) + bit_cast<Unsigned>(b));
}

constexpr int rows = 4;    // a sweep of the columns, held in registers
constexpr int block = 64;  // rows whose codes are gathered at once
constexpr int padding = WholeScheme::stride - 1;

// The scores of each query code against the target codes of a row, plus `open`: the recurrence keeps H - open.
template <class Vector>
class RowScores {
 public:
  explicit RowScores(const WholeScheme& scheme) : scheme_(scheme) {}

  Vector operator()(int query, const std::uint8_t* codes) const {
    return from_lanes<Vector>([&](int lane) { return scheme_.scores[query][codes[lane]] + scheme_.open; });
  }

 private:
  const WholeScheme& scheme_;
};

template <>
class RowScores<Bytes> {
 public:
  explicit RowScores(const WholeScheme& scheme) {
    for (int query = 0; query < scheme.symbols; ++query) {
      std::uint8_t entries[WholeScheme::stride];
      for (int code = 0; code < WholeScheme::stride; ++code) entries[code] = scheme.scores[query][code] + scheme.open;
      low_[query] = byte_table(entries), high_[query] = byte_table(entries + 16);
    }
  }

  Bytes operator()(int query, const std::uint8_t* codes) const {
    const Bytes targets = load<Bytes>(codes);
    return targets > 15 ? look_up(high_[query], targets & 15) : look_up(low_[query], targets & 15);
  }

 private:
  Bytes low_[WholeScheme::stride], high_[WholeScheme::stride];
};

template <class Vector, class Lane, int Top, bool OneQuery>
void sweep(const WholeScheme& scheme, PairGroup& group, Job& job) {
  constexpr int lanes = sizeof(Vector) / sizeof(Lane);
  struct Column {
    Vector h, e;  // H - open of the last row, and E of the next
  };
  auto& targets = group.targets;
  const std::uint8_t* const query = group.queries.codes[0];
  const std::int64_t width = widest_query(group);
  const Buffer<Vector> queries(OneQuery ? 0 : width, splat<Vector>(Lane{padding}));
  int symbols = 0;  // past the highest code of any query
  for (int lane = 0; lane < (OneQuery ? 1 : targets.count); ++lane) {
    for (std::int64_t j = 0; j < group.queries.lengths[lane]; ++j) {
      symbols = max(symbols, group.queries.codes[lane][j] + 1);
      if (!OneQuery) queries[j][lane] = group.queries.codes[lane][j];
    }
  }
  const Vector zero = splat<Vector>(Lane(scheme.floor));
  const Vector open = splat<Vector>(Lane(scheme.open)), extend = splat<Vector>(Lane(scheme.extend));
  const RowScores<Vector> row_scores(scheme);
  const Buffer<Column> buffer(width, {zero - open, zero - open});
  Column* const columns = buffer.data();
  Vector best = zero - open;
  InterruptCheck check_interrupt(job);

  for (std::int64_t begin = 0; begin < targets.lengths[0]; begin += block) {
    std::uint8_t codes[block][lanes];
    std::memset(codes, padding, sizeof codes);
    for (int lane = 0; lane < targets.count; ++lane) {
      const std::uint8_t* const target = targets.codes[lane];
      const std::int64_t end = min(begin + block, targets.lengths[lane]);
      for (std::int64_t i = begin; i < end; ++i) codes[i - begin][lane] = target[i];
    }
    for (int i = 0; i < block && begin + i < targets.lengths[0]; i += rows, check_interrupt(width + block)) {
      Vector profile[WholeScheme::stride][rows], left[rows], f[rows], corner = zero - open;
      for (int r = 0; r < rows; ++r) {
        left[r] = f[r] = corner;
        for (int code = 0; code < symbols; ++code) profile[code][r] = row_scores(code, codes[i + r]);
      }
#pragma GCC unroll 2
      for (std::int64_t j = 0; j < width; ++j) {
        Vector picked[rows] = {}, code{};
        for (int c = 0; !OneQuery && c < symbols; ++c, code += 1) {
          const Vector has_code = bit_cast<Vector>(queries[j] == code);
          for (int r = 0; r < rows; ++r) picked[r] |= has_code & profile[c][r];
        }
        const Vector* const scores = OneQuery ? profile[query[j]] : picked;
        Vector diagonal = corner, e = columns[j].e;
        corner = columns[j].h;
        for (int r = 0; r < rows; ++r) {
          const Vector h = max(max(max(add_wrapping(diagonal, scores[r]), zero), f[r]), e) - open;
          best = max(best, h);
          e = max(e - extend, h);
          f[r] = max(f[r] - extend, h);
          diagonal = left[r], left[r] = h;
        }
        columns[j] = {left[rows - 1], e};
      }
    }
  }
  const Vector found = best;
  for (int lane = 0; lane < targets.count; ++lane) {
    const int raised = found[lane] + scheme.open;
    targets.results[lane] = raised + scheme.headroom > Top ? __builtin_huge_val() : raised - scheme.floor;
  }
}

template <class Vector, class Lane, int Top>
void sweep(const WholeScheme& scheme, PairGroup& group, Job& job) {
  (group.one_query ? sweep<Vector, Lane, Top, true> : sweep<Vector, Lane, Top, false>)(scheme, group, job);
}

}  // namespace

void sweep_alignments_whole(const WholeScheme& scheme, int lane_bytes, PairGroup& group, Job& job) {
  if (lane_bytes == 1) sweep<Bytes, std::uint8_t, UINT8_MAX>(scheme, group, job);
  if (lane_bytes == 2) sweep<Shorts, std::int16_t, INT16_MAX>(scheme, group, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
