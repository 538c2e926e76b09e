// Paths drawn from the posterior, by tracing back through Forward.
//
// The envelopes of a region with several domains depend a little on the paths drawn. So the random numbers, and the
// order in which each choice lists its alternatives, are those of HMMER at its default seed: the envelopes then come
// out the same, unless rounding tips a choice.
#pragma once

#include "decode/lattice.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

template <class S>
class PathSampler {
 public:
  PathSampler(const DecodedProfile& profile, Lattice<S>& lattice, const Forward<S>& forward, const std::uint8_t* codes,
              SampledHits& hits, double* excess)
      : lattice_(lattice),
        forward_(forward),
        codes_(codes),
        hits_(hits),
        excess_(excess),
        quarter_(max((profile.plan7.nodes + 3) / 4, 2)),
        nodes_(4 * quarter_ + 1),
        rows_(lattice.length + 1),
        paths_(sampled_paths) {
    const int width = lattice.stripes.width, symbols = profile.plan7.symbols;
    for (int k = -1; k < 4 * quarter_; ++k) {
      Node& own = node(k);
      const bool real = k >= 0 && k < profile.plan7.nodes;
      if (real) own.q = k % width, own.lane = k / width;
      for (int move = 0; move <= exit; ++move)
        own.moves[move] = S::get(real ? lattice.stripes.moves(own.q)[move] : S::zero(), own.lane);
      for (int code = 0; real && code < symbols; ++code)
        own.odds.set(code, profile.odds[std::size_t(k) * symbols + code]);
    }
    for (std::int64_t i = 0; i <= lattice.length; ++i) {
      const ForwardStates &now = forward[i], &above = forward[max<std::int64_t>(i - 1, 0)];
      rows_[i] = {share_of_first(above.c * lattice.loop, now.e * lattice.to_c),
                  share_of_first(above.j * lattice.loop, now.e * lattice.to_j), share_of_first(now.n, now.j),
                  S::narrow(above.b * two_to(-above.scale)), S::narrow(inverse(now.e) * two_to(now.scale))};
    }
    for (int p = 0; p < sampled_paths; ++p) paths_[p].hit.path = p, paths_[p].row = lattice.length;
  }

  // Traces each path back until it has reached this row, which must be the one above Forward's block, or N.
  void trace_to(std::int64_t top) {
    for (int p = 0; p < sampled_paths; ++p) {
      Path& path = paths_[p];
      const std::int64_t from = path.row;
      while (path.state != State::n && (path.row > top || path.state == State::b)) {
        switch (path.state) {
          case State::c:
            stay_or_end(path, &Row::stay_c, top);
            break;
          case State::j:
            stay_or_end(path, &Row::stay_j, top);
            break;
          case State::e:
            choose_exit(path);
            break;
          case State::b:
            path.state = roll(random_) < rows_[path.row].from_n ? State::n : State::j;
            break;
          default:
            follow_hit(path, top);
        }
      }
      lattice_.check_interrupt(from - path.row);
    }
  }

 private:
  enum class State { c, j, e, m, i, d, b, n };
  using Scalar = typename S::Scalar;
  static constexpr int exit = Stripes<S>::exit;

  // For each code.
  struct Odds {
    Floats parts[32 / float_lanes];

    float get(int code) const { return parts[code / float_lanes][code % float_lanes]; }
    void set(int code, float value) { std::memcpy(reinterpret_cast<char*>(parts) + 4 * code, &value, 4); }
    void operator+=(const Odds& other) {
      for (int p = 0; p < 32 / float_lanes; ++p) parts[p] += other.parts[p];
    }
  };
  struct Node {
    Odds odds;
    Scalar moves[exit + 1];
    int q, lane;
  };
  struct Row {
    double stay_c, stay_j, from_n;  // probabilities
    Scalar begin, per_exit;         // B of the row above, and 1 / E, on the scales of their rows' cells
  };
  struct Path {
    Odds odds;  // summed over the hit's states so far
    State state;
    std::int64_t row;
    int node;
    SampledHit hit;
  };

  // Those before the first and after the last have no moves.
  Node& node(int k) const { return nodes_[k + 1]; }

  void stay_or_end(Path& path, double Row::* stay, std::int64_t top) {
    std::uint32_t random = random_;
    std::int64_t i = path.row;
    while (i > top && roll(random) < rows_[i].*stay) --i;
    if (i > top) path.state = State::e;
    path.row = i, random_ = random;
  }

  // HMMER lists the nodes as its four lanes hold them: four M states, then their D states.
  void choose_exit(Path& path) {
    const Cell<S>* const cells = forward_.row(path.row);
    const Scalar per_exit = rows_[path.row].per_exit;
    path.hit.residues.end = 0, path.odds = {};
    const auto share = [&](int q, int way) {
      return plain(via(cells, node(q + way % 4 * quarter_), way < 4 ? &Cell<S>::m : &Cell<S>::d, exit) * per_exit);
    };
    double rest = roll(random_);
    int chosen = -1;  // the last four nodes that have any weight, should rounding leave a rest
    double before = 0;
    for (int q = 0; q < quarter_ && rest >= 0; ++q) {
      const double sum = ((share(q, 0) + share(q, 1)) + (share(q, 2) + share(q, 3))) +
                         ((share(q, 4) + share(q, 5)) + (share(q, 6) + share(q, 7)));
      if (sum > 0) chosen = q, before = rest;
      rest -= sum;
    }
    path.state = State::n;  // if every cell was flushed
    for (int way = 0; chosen >= 0 && way < 8 && before >= 0; before -= share(chosen, way++)) {
      if (share(chosen, way) > 0) path.state = way < 4 ? State::m : State::d, path.node = chosen + way % 4 * quarter_;
    }
  }

  // Through M, I and D states. As in HMMER's sampled null2, an inserted residue counts towards its node's match state.
  void follow_hit(Path& path, std::int64_t top) {
    std::uint32_t random = random_;
    std::int64_t i = path.row;
    int k = path.node;
    State state = path.state;
    Odds odds = path.odds;
    while (i > top && state != State::b) {
      const Node &own = node(k), &left = node(k - 1);
      if (state == State::d) {
        const Cell<S>* const cells = forward_.row(i);
        const Scalar ways[] = {via(cells, left, &Cell<S>::m, Move::md), via(cells, left, &Cell<S>::d, Move::dd)};
        if (choose(ways, random) == 0) state = State::m;
        --k;
        continue;
      }
      const Cell<S>* const above = forward_.row(i - 1);
      odds += own.odds;
      if (state == State::i) {
        const Scalar ways[] = {via(above, own, &Cell<S>::m, Move::mi), via(above, own, &Cell<S>::i, Move::ii)};
        if (choose(ways, random) == 0) state = State::m;
      } else {
        if (path.hit.residues.end == 0) path.hit.residues.end = i, path.hit.nodes.end = k + 1;
        const Scalar ways[] = {rows_[i].begin * own.moves[Move::entry], via(above, left, &Cell<S>::m, Move::mm),
                               via(above, left, &Cell<S>::i, Move::im), via(above, left, &Cell<S>::d, Move::dm)};
        const int way = choose(ways, random);
        if (way != 1) state = way == 0 ? State::b : way == 2 ? State::i : State::d;
        if (way != 0) --k;
      }
      --i;
    }
    path.row = i, path.node = k, path.state = state, path.odds = odds, random_ = random;
    if (state == State::b) begin(path);
  }

  // Likewise, null2 leaves a hit's first residue out.
  void begin(Path& path) {
    SampledHit& hit = path.hit;
    hit.residues.start = path.row, hit.nodes.start = path.node;
    const double share = 1.0 / double(hit.residues.end - hit.residues.start);
    double excess[Plan7::max_symbols];
    for (int code = 0; code < Plan7::max_symbols; ++code) excess[code] = path.odds.get(code) * share - 1;
    for (std::int64_t r = hit.residues.start + 1; r < hit.residues.end; ++r) excess_[r] += excess[codes_[r]];
    note_hit(hits_, hit);
  }

  // The weight of leaving a state of a row and a node by a move.
  static Scalar via(const Cell<S>* row, const Node& from, typename S::Vector Cell<S>::* state, int move) {
    return S::get(row[from.q].*state, from.lane) * from.moves[move];
  }

  // An index, in proportion to its weight; 0 if all are zero. It branches, so that the next step need not wait for it.
  template <int Count>
  __attribute__((always_inline)) static int choose(const Scalar (&ways)[Count], std::uint32_t& random) {
    double sums[Count], total = 0;
    for (int w = 0; w < Count; ++w) sums[w] = total += relative(ways[w], ways);
    const double point = roll(random) * total;
    if (__builtin_expect(point >= sums[0] && point < sums[1], Count > 2)) return 1;
    int chosen = 0;
    while (chosen + 1 < Count && point >= sums[chosen] && total > sums[chosen]) ++chosen;
    return chosen;
  }

  template <class Weight, int Count>
  static double relative(Weight weight, const Weight (&all)[Count]) {
    if constexpr (std::is_same_v<Weight, Wide>) {
      double top = WideSum<double>::bottom / 2;
      for (const Wide& other : all) top = max(top, other.value.part[1]);
      return plain(weight * two_to(-top));
    } else {
      return plain(weight);
    }
  }

  // 1 if both are zero.
  static double share_of_first(Wide first, Wide second) {
    const Wide both[] = {first, second};
    const double a = relative(first, both), b = relative(second, both);
    return b > 0 ? a / (a + b) : 1;
  }

  // In [0, 1), from Marsaglia's congruential generator.
  static double roll(std::uint32_t& random) { return (random = random * 69069 + 1) * 0x1p-32; }

  Lattice<S>& lattice_;
  const Forward<S>& forward_;
  const std::uint8_t* codes_;
  SampledHits& hits_;
  double* excess_;
  const int quarter_;
  Buffer<Node> nodes_;
  Buffer<Row> rows_;
  Buffer<Path> paths_;
  std::uint32_t random_ = 1265258399;  // the state that HMMER's seed of 42 gives
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
