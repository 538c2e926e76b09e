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
      : profile_(profile),
        lattice_(lattice),
        forward_(forward),
        codes_(codes),
        hits_(hits),
        excess_(excess),
        places_(profile.plan7.nodes),
        paths_(sampled_paths) {
    const int width = lattice.stripes.width;
    for (int k = 0; k < profile.plan7.nodes; ++k) places_[k] = {k % width, k / width};
    for (int p = 0; p < sampled_paths; ++p) paths_[p].hit.path = p, paths_[p].row = lattice.length;
  }

  // Traces each path back until it has reached this row, which must be the one above Forward's block, or N.
  void trace_to(std::int64_t row) {
    for (int p = 0; p < sampled_paths; ++p) {
      Path& path = paths_[p];
      const std::int64_t from = path.row;
      while (path.state != State::n && (path.row > row || path.state == State::b)) step(path);
      lattice_.check_interrupt(from - path.row);
    }
  }

 private:
  enum class State { c, j, e, m, i, d, b, n };
  using Scalar = typename S::Scalar;
  struct Place {
    int q, lane;
  };
  struct Path {
    State state;
    std::int64_t row;
    int node;
    SampledHit hit;
    double odds[Plan7::max_symbols];  // summed over the hit's states so far
  };

  void step(Path& path) {
    const std::int64_t i = path.row;
    const int k = path.node;
    const ForwardStates& now = forward_[i];
    switch (path.state) {
      case State::c:
        return stay_or_end(path, forward_[i - 1].c, now.e * lattice_.to_c);
      case State::j:
        return stay_or_end(path, forward_[i - 1].j, now.e * lattice_.to_j);
      case State::e:
        return choose_exit(path);
      case State::m: {
        if (path.hit.residues.end == 0) path.hit.residues.end = i, path.hit.nodes.end = k + 1;
        emit(path);
        const ForwardStates& above = forward_[i - 1];
        const Scalar none = S::get(S::zero(), 0);
        Scalar ways[] = {S::narrow(above.b * two_to(-above.scale)) * move(k, Move::entry), none, none, none};
        if (k > 0) {
          ways[1] = via(i - 1, k - 1, &Cell<S>::m, Move::mm);
          ways[2] = via(i - 1, k - 1, &Cell<S>::i, Move::im);
          ways[3] = via(i - 1, k - 1, &Cell<S>::d, Move::dm);
        }
        constexpr State states[] = {State::b, State::m, State::i, State::d};
        path.state = states[choose(ways)];
        if (path.state == State::b) return begin(path);
        --path.node;
        return;
      }
      case State::i: {
        emit(path);
        const Scalar ways[] = {via(i - 1, k, &Cell<S>::m, Move::mi), via(i - 1, k, &Cell<S>::i, Move::ii)};
        path.state = choose(ways) ? State::i : State::m;
        return;
      }
      case State::d: {
        const Scalar ways[] = {via(i, k - 1, &Cell<S>::m, Move::md), via(i, k - 1, &Cell<S>::d, Move::dd)};
        path.state = choose(ways) ? State::d : State::m;
        --path.node;
        return;
      }
      default: {
        const Wide ways[] = {now.n, now.j};
        path.state = choose(ways) ? State::j : State::n;
      }
    }
  }

  void stay_or_end(Path& path, Wide above, Wide ending) {
    const Wide ways[] = {above * lattice_.loop, ending};
    if (choose(ways)) {
      path.state = State::e;
    } else {
      --path.row;
    }
  }

  // HMMER lists the nodes as its four lanes hold them: four M states, then their D states.
  void choose_exit(Path& path) {
    const int nodes = profile_.plan7.nodes, quarter = max((nodes + 3) / 4, 2);
    const ForwardStates& now = forward_[path.row];
    const Scalar per_total = S::narrow(inverse(now.e) * two_to(now.scale));
    path.hit.residues.end = 0;
    for (double& odds : path.odds) odds = 0;
    constexpr State exits[] = {State::m, State::d};
    double rest = roll();
    for (int q = 0; q < quarter; ++q) {
      for (const State state : exits) {
        for (int k = q; k < nodes; k += quarter) {
          const double share =
              plain(via(path.row, k, state == State::m ? &Cell<S>::m : &Cell<S>::d, Stripes<S>::exit) * per_total);
          if (share > 0) path.state = state, path.node = k;
          if ((rest -= share) < 0) return;
        }
      }
    }
    if (path.state == State::e) path.state = State::n;  // every cell was flushed
  }

  // As in HMMER's sampled null2, an inserted residue counts towards its node's match state.
  void emit(Path& path) {
    const int symbols = profile_.plan7.symbols;
    const double* const odds = profile_.odds + std::size_t(path.node) * symbols;
    for (int code = 0; code < symbols; ++code) path.odds[code] += odds[code];
    --path.row;
  }

  // Likewise, null2 leaves a hit's first residue out.
  void begin(Path& path) {
    SampledHit& hit = path.hit;
    hit.residues.start = path.row, hit.nodes.start = path.node;
    const double share = 1.0 / double(hit.residues.end - hit.residues.start);
    for (std::int64_t r = hit.residues.start + 1; r < hit.residues.end; ++r) {
      excess_[r] += path.odds[codes_[r]] * share - 1;
    }
    note_hit(hits_, hit);
  }

  Scalar move(int k, int move) const { return S::get(lattice_.stripes.moves(places_[k].q)[move], places_[k].lane); }

  // The weight of leaving a state of row i and node k by a move.
  Scalar via(std::int64_t i, int k, typename S::Vector Cell<S>::* state, int by) const {
    return S::get(forward_.row(i)[places_[k].q].*state, places_[k].lane) * move(k, by);
  }

  // An index, in proportion to its weight; 0 if all are zero.
  template <class Weight, int Count>
  int choose(const Weight (&ways)[Count]) {
    double weights[Count], total = 0;
    for (int w = 0; w < Count; ++w) total += weights[w] = relative(ways[w], ways);
    double rest = roll() * total;
    int chosen = 0;
    for (int w = 0; w < Count && rest >= 0; rest -= weights[w++]) chosen = weights[w] > 0 ? w : chosen;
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

  // In [0, 1), from Marsaglia's congruential generator.
  double roll() { return (random_ = random_ * 69069 + 1) * 0x1p-32; }

  const DecodedProfile& profile_;
  Lattice<S>& lattice_;
  const Forward<S>& forward_;
  const std::uint8_t* codes_;
  SampledHits& hits_;
  double* excess_;
  Buffer<Place> places_;
  Buffer<Path> paths_;
  std::uint32_t random_ = 1265258399;  // the state that HMMER's seed of 42 gives
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
