// The exact Plan7 kernel for many sequences: one sequence in each lane, cells in floats, the recurrence of scaled.hpp.
//
// Range. Across one glocal row, values span thousands of bits, but they change smoothly from node to node. So each
// block of nodes has its own power of two in each lane, and is rescaled when the d that leaves it drifts from 1.
// The flank states are doubles with their own exponents, so their rounding does not build up over millions of rows.
// Scaling is exact, and a RangeWatch catches whatever it misses.
#include "plan7/lanes.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/pair.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

template <Reduction R, class T>
T plus(T a, T b) {
  if constexpr (R == Reduction::max) {
    return max(a, b);
  } else {
    return a + b;
  }
}

// The scale of one block of nodes, and the factors that carry values into and out of it.
struct Block {
  Pair exponent, from_x, to_e;
  Floats from_left, level;  // `level` is the last d to leave the block
};

// X or C: value * 2^exponent, and the factor that brings E to that scale.
struct Flank {
  Pair value, exponent, from_e;

  void rescale(Pair e_exponent, double weight) {
    Pair wanted = if_positive(value, exponent + exponent_of(value), e_exponent);
    if (weight > 0) wanted = max(wanted, e_exponent);
    value = value * two_to(exponent - wanted, 1022);
    exponent = wanted;
    from_e = all(weight) * two_to(e_exponent - exponent);
  }
};

template <Reduction R, bool Local, int Vectors>
class Sweep {
  static constexpr int tile = 64;   // rows between refills of `codes_`
  static constexpr int strip = 64;  // nodes whose emissions are transposed at once
  struct Cell {
    Floats p[Vectors], i[Vectors];
  };
  struct Lane {
    Flank x, c;
    Pair loop, leave;
  };

 public:
  Sweep(const LanesPlan7& profile, Group<std::uint8_t>& group)
      : profile_(profile), group_(group), cells_(profile.nodes), blocks_(std::size_t(profile.blocks) * Vectors) {
    Flanks flanks{};
    double loop = 0, leave = 0;
    for (int s = 0; s < Vectors * float_lanes; ++s) {
      if (s == 0 || (s < group.count && group.lengths[s] != group.lengths[s - 1])) {
        flanks = flanks_of(profile.wiring, group.lengths[s]);
        loop = std::exp(flanks.loop), leave = std::exp(flanks.leave);
      }
      lanes_[s / float_lanes].loop.set(s % float_lanes, s < group.count ? loop : idle_loop());
      lanes_[s / float_lanes].leave.set(s % float_lanes, leave);
    }
    to_c_ = std::exp(flanks.to_c), to_j_ = std::exp(flanks.to_j);
    for (int v = 0; v < Vectors; ++v) {
      lanes_[v].x.value = all(1);
      for (int b = 0; b < profile.blocks; ++b) {
        block(b, v).exponent =
            all(profile.entry_exponents[b] - LanesPlan7::entry_headroom) + exponent_of(lanes_[v].leave);
      }
      refresh(v);
    }
  }

  bool run(Job& job, const RangeWatch& watch) {
    InterruptCheck check_interrupt(job);
    int running = group_.count;
    for (std::int64_t i = 0;;) {
      for (; group_.lengths[running - 1] == i; --running) {
        finish(running - 1);
        if (running == 1) return !watch.lost(&group_);
      }
      if (i % tile == 0) {
        if (i > 0 && watch.lost(cells_.data())) return false;
        check_interrupt(std::int64_t(tile) * profile_.nodes);
        load_tile(i, running);
      }
      const int from = i % tile, to = static_cast<int>(min<std::int64_t>(tile, from + group_.lengths[running - 1] - i));
      highest_code_ < 8 ? rows<8>(from, to) : rows<32>(from, to);
      i += to - from;
    }
  }

 private:
  Block& block(int b, int v) const { return blocks_[std::size_t(b) * Vectors + v]; }

  // A short sequence's loop would sink its lane long before the others end.
  double idle_loop() const { return profile_.wiring.mode == Mode::global ? 0 : 1; }

  void finish(int s) {
    Lane& vector = lanes_[s / float_lanes];
    const int lane = s % float_lanes;
    group_.results[s] = std::log(vector.c.value[lane] * vector.leave[lane]) + vector.c.exponent[lane] * ln2;
    vector.loop.set(lane, idle_loop());
  }

  // Transposes the next rows' codes, four rows to a 32-bit lane.
  void load_tile(std::int64_t row, int running) {
    using Bytes = std::uint8_t __attribute__((vector_size(16)));
    Bytes highest{};
    for (int s = 0; s < Vectors * float_lanes; ++s) {
      std::uint8_t padded[tile];
      const std::int64_t left = s < running ? group_.lengths[s] - row : 0;
      if (left < tile) {
        std::memset(padded, profile_.filler, tile);
        if (left > 0) std::memcpy(padded, group_.codes[s] + row, left);
      }
      const std::uint8_t* codes = left < tile ? padded : group_.codes[s] + row;
      for (int j = 0; j < tile; j += 16) highest = max(highest, load<Bytes>(codes + j));
      for (int j = 0; j < tile; j += 4) std::memcpy(&codes_[j / 4][s], codes + j, 4);
    }
    highest_code_ = 0;
    for (int j = 0; j < 16; ++j) highest_code_ = max<int>(highest_code_, highest[j]);
  }

  template <int Symbols>
  __attribute__((noinline)) void rows(int from, int to) {
    for (int r = from; r < to; ++r) {
      Ints codes[Vectors];
      Floats diagonal[Vectors] = {}, d[Vectors] = {}, lowest = splat<Floats>(1.0f), highest = lowest;
      Pair e[Vectors] = {};
      for (int v = 0; v < Vectors; ++v) codes[v] = load<Ints>(&codes_[r / 4][v * float_lanes]) >> (r % 4 * 8);
      constexpr bool permutes = Symbols <= permuted_symbols;
      const float* by_lane[Vectors * float_lanes];
      for (int s = 0; !permutes && s < Vectors * float_lanes; ++s) {
        by_lane[s] = profile_.by_symbol + (codes_[r / 4][s] >> (r % 4 * 8) & 31) * profile_.nodes;
      }

      const LanesNode* node = profile_.table;
      Cell* cell = cells_.data();
      for (int b = 0; b < profile_.blocks; ++b) {
        Floats begin[Vectors], ends[Vectors] = {};
        for (int v = 0; v < Vectors; ++v) {
          // An entry too small for a float is raised to the smallest one. Its product with node->entry is then below
          // 2^-156: lost in the fused sum with any normal number, and flagged as an underflow otherwise.
          const Pair x = lanes_[v].x.value;
          begin[v] = narrow(max(x * block(b, v).from_x, min(x, all(0x1p-126))));
          diagonal[v] *= block(b, v).from_left;
          d[v] *= block(b, v).from_left;
        }
        const int block_end = min(profile_.nodes, (b + 1) * profile_.block_size);
        for (int first = b * profile_.block_size; first < block_end; first += permutes ? profile_.nodes : strip) {
          const int count = permutes ? block_end - first : min(strip, block_end - first);
          Floats emissions[strip][Vectors];
          for (int v = 0; !permutes && v < Vectors; ++v) {
            const float* rows[float_lanes];  // a copy, which can stay in registers
            for (int lane = 0; lane < float_lanes; ++lane) rows[lane] = by_lane[v * float_lanes + lane];
            for (int k = 0; k < count; k += 4) transpose_four(rows, first + k, &emissions[k][v], Vectors);
          }
          for (int k = 0; k < count; ++k, ++node, ++cell) {
            const auto each = [](float weight) { return in_register(splat<Floats>(weight)); };
            const Floats entry = each(node->entry), insert_out = each(node->insert_out);
            const Floats delete_out = each(node->delete_out), insert_loop = each(node->insert_loop);
            const Floats delete_on = each(node->delete_on);
            Floats emission[Vectors];
            for (int v = 0; v < Vectors; ++v) {
              if constexpr (permutes) {
                emission[v] = look_up<Symbols>(reinterpret_cast<const float*>(node), codes[v]);
              } else {
                emission[v] = emissions[k][v];
              }
            }
            for (int v = 0; v < Vectors; ++v) {
              const Floats m = in_register(emission[v] * plus<R>(diagonal[v], begin[v] * entry));
              const Floats insert = in_register(cell->i[v]);
              diagonal[v] = cell->p[v];
              cell->p[v] = plus<R>(plus<R>(m, insert * insert_out), d[v] * delete_out);
              cell->i[v] = plus<R>(m, insert * insert_loop);
              d[v] = plus<R>(m, d[v] * delete_on);
              if constexpr (Local) ends[v] = plus<R>(ends[v], m);
            }
          }
        }
        for (int v = 0; v < Vectors; ++v) {
          if constexpr (Local) e[v] = plus<R>(e[v], widen(ends[v]) * block(b, v).to_e);
          block(b, v).level = d[v];
          lowest = min(lowest, d[v]), highest = max(highest, d[v]);
        }
      }

      for (int v = 0; v < Vectors; ++v) {
        if constexpr (!Local) e[v] = widen(d[v]);
        Lane& lane = lanes_[v];
        lane.c.value = plus<R>(lane.c.value * lane.loop, e[v] * lane.c.from_e);
        lane.x.value = plus<R>(lane.x.value * lane.loop, e[v] * lane.x.from_e);
      }
      if (drifted(lowest, highest, 0x1p32f)) rescale();
    }
  }

  static bool drifted(Floats lowest, Floats highest, float limit) {
    return any((lowest < 1 / limit) | (highest > limit));
  }

  // Also rescales the blocks that are well on their way, to make the next call later.
  __attribute__((noinline)) void rescale() {
    for (int v = 0; v < Vectors; ++v) {
      for (int b = 0; b < profile_.blocks; ++b) {
        Block& scale = block(b, v);
        if (!drifted(scale.level, scale.level, 0x1p16f)) continue;
        const Pair level = widen(scale.level), shift = if_positive(level, exponent_of(level), all(0));
        const Floats factor = narrow(two_to(all(0) - shift));
        scale.exponent = scale.exponent + shift;
        for (int k = b * profile_.block_size; k < min(profile_.nodes, (b + 1) * profile_.block_size); ++k) {
          cells_[k].p[v] *= factor;
          cells_[k].i[v] *= factor;
        }
      }
      refresh(v);
    }
  }

  // Derives every factor from the blocks' exponents.
  void refresh(int v) {
    Lane& lane = lanes_[v];
    Pair e_exponent = block(profile_.blocks - 1, v).exponent;
    for (int b = 0; Local && b < profile_.blocks; ++b) e_exponent = max(e_exponent, block(b, v).exponent);
    lane.c.rescale(e_exponent, to_c_);
    lane.x.rescale(e_exponent, to_j_);
    for (int b = 0; b < profile_.blocks; ++b) {
      Block& scale = block(b, v);
      scale.from_x = lane.leave * two_to(lane.x.exponent + all(profile_.entry_exponents[b]) - scale.exponent);
      if (b > 0) scale.from_left = narrow(two_to(block(b - 1, v).exponent - scale.exponent));
      if (Local) scale.to_e = two_to(scale.exponent - e_exponent);
    }
  }

  const LanesPlan7& profile_;
  Group<std::uint8_t>& group_;
  Buffer<Cell> cells_;
  Buffer<Block> blocks_;
  Lane lanes_[Vectors] = {};
  double to_c_, to_j_;
  alignas(64) std::int32_t codes_[tile / 4][Vectors * float_lanes];
  int highest_code_ = 0;
};

template <Reduction R, bool Local>
bool sweep(const LanesPlan7& profile, Group<std::uint8_t>& group, Job& job) {
  const RangeWatch watch;
  // Two vectors hide the latency of the delete chain.
  return group.count > float_lanes ? Sweep<R, Local, 2>(profile, group).run(job, watch)
                                   : Sweep<R, Local, 1>(profile, group).run(job, watch);
}

}  // namespace

bool sweep_plan7_lanes(const LanesPlan7& profile, Reduction reduction, Group<std::uint8_t>& group, Job& job) {
  if (reduction == Reduction::max) return sweep<Reduction::max, true>(profile, group, job);
  return profile.wiring.mode == Mode::local ? sweep<Reduction::sum, true>(profile, group, job)
                                            : sweep<Reduction::sum, false>(profile, group, job);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
