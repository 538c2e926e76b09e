// The best path's recurrence with one target in each lane, in which each value remembers the cell of its first pair.
#include "align/trace.hpp"
#include "core/buffer.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

struct Path {
  Doubles score, origin;  // a cell's number is exact in a double
  Path then(Doubles step) const { return {score + step, origin}; }
};

inline Path better(Path a, Path b) { return {max(b.score, a.score), b.score > a.score ? b.origin : a.origin}; }

}  // namespace

void locate_in_lanes(const Scheme& scheme, Residues query, const Residues* targets, int count, Job& job,
                     Extent* extents) {
  struct Column {
    Path h, e;
  };
  const Path none{splat<Doubles>(impossible), Doubles{}};
  const Doubles open = splat<Doubles>(scheme.open), extend = splat<Doubles>(scheme.extend);
  const Buffer<Column> columns(query.length, {none, none});
  const Buffer<Doubles> profile(scheme.symbols);
  Path best{};
  Doubles cell{}, last{};
  InterruptCheck check_interrupt(job);
  for (std::int64_t i = 0;; ++i, check_interrupt(query.length + scheme.symbols)) {
    for (; count > 0 && targets[count - 1].length == i; --count) {
      const auto from = std::int64_t(best.origin[count - 1]), to = std::int64_t(last[count - 1]), width = query.length;
      extents[count - 1] =
          best.score[count - 1] > 0 ? Extent{from / width, to / width + 1, from % width, to % width + 1} : Extent{};
    }
    if (count == 0) return;

    for (int code = 0; code < scheme.symbols; ++code) {
      const double* const scores = scheme.scores + code * scheme.symbols;
      profile[code] = from_lanes<Doubles>([&](int lane) { return scores[targets[lane < count ? lane : 0].codes[i]]; });
    }
    Path diagonal = none, f = none, top = best;
    Doubles end = last;
    for (std::int64_t j = 0; j < query.length; ++j, cell += 1) {
      const Path m = better({Doubles{}, cell}, diagonal).then(profile[query.codes[j]]);
      const Path e{columns[j].e.score, columns[j].e.origin};  // GCC copies a whole Path through the stack
      end = m.score > top.score ? cell : end;
      top = better(top, m);
      const Path g = better(m, e);
      diagonal = columns[j].h;
      columns[j] = {better(g, f), better(m.then(open), e.then(extend))};
      f = better(g.then(open), f.then(extend));
    }
    best = top, last = end;
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
