// One sequence in each lane, and several rows in each pass over the nodes.
#include "plan7/screen.hpp"

#include "core/buffer.hpp"
#include "core/bytes.hpp"
#include "core/pair.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

#if defined(__AVX512F__)
// Emissions are looked up by one permutation for each row.
struct Emissions {
  static constexpr int rows = 8;  // as many as there are registers for
  static constexpr int codes_together = 4;
  Floats table[2];

  void set(const float* weights, float gain) {
    for (int half = 0; half < 2; ++half) table[half] = load<Floats>(weights + half * float_lanes) * gain;
  }

  // Where in a vector of codes a lane has this one of four rows.
  static int place(int lane, int row) { return 4 * lane + row; }

  struct Codes {
    Ints of_row[rows];
    explicit Codes(const Bytes* packed) {
      for (int r = 0; r < rows; ++r) of_row[r] = bit_cast<Ints>(packed[r / 4]) >> (r % 4 * 8);
    }
  };

  template <int Symbols>
  void find(const Codes& codes, Floats* found) const {
    for (int r = 0; r < rows; ++r) found[r] = look_up<Symbols>(reinterpret_cast<const float*>(table), codes.of_row[r]);
  }
};
#else
// Without a wide permutation, emissions are rounded up to their top 16 bits, and each byte is looked up for four rows
// at once. Two rows then share a lane. The upper one needs no mask, since its neighbour's bits only raise it.
struct Emissions {
  static constexpr int rows = 4;
  static constexpr int codes_together = 2;
  std::uint8_t low[32], high[32];

  void set(const float* weights, float gain) {
    for (int s = 0; s < 32; ++s) {
      const std::uint32_t bits = min(bit_cast<std::uint32_t>(weights[s] * gain) + 0xffff, 0x7f800000u);
      low[s] = bits >> 16, high[s] = bits >> 24;
    }
  }

  static int place(int lane, int row) { return lane / 4 * 16 + row / 2 * 8 + lane % 4 * 2 + row % 2; }

  struct Codes {
    Bytes first, second;  // for each half of the table
    explicit Codes(const Bytes* packed) : first(*packed | bit_cast<Bytes>(*packed > 15)), second(*packed - 16) {}
  };

  template <int Symbols>
  void find(const Codes& codes, Floats* found) const {
    const auto bytes = [&](const std::uint8_t* table) {
      const Bytes first = look_up(byte_table(table), codes.first);
      return Symbols <= 16 ? first : first | look_up(byte_table(table + 16), codes.second);
    };
    Bytes pairs[2];
    interleave(bytes(low), bytes(high), pairs);
    for (int r = 0; r < rows; ++r) found[r] = bit_cast<Floats>(bit_cast<Ints>(pairs[r / 2]) << (r % 2 == 0 ? 16 : 0));
  }
};
#endif

constexpr int rows = Emissions::rows;
constexpr int tile = 64;  // rows between refills of the codes

struct Node {
  Floats p, i;
  Emissions emissions;
};

struct Weights {
  float entry, insert_out, insert_loop, delete_out, exit;
};

template <int Symbols>
__attribute__((noinline)) Floats pass(const ScreenPlan7& profile, Node* node, const Weights* weights,
                                      const Bytes* packed) {
  const Emissions::Codes codes(packed);
  Floats diagonal[rows], d[rows] = {}, hits{};
  for (int r = 0; r < rows; ++r) diagonal[r] = splat<Floats>(profile.first_entry);
  const Node* const first = node;
  for (const ScreenRun *run = profile.run, *last = run + profile.runs; run != last; ++run) {
    for (int r = 0; r < rows; ++r) d[r] *= run->delete_in;
    for (const Node* const end = first + run->end; node != end; ++node, ++weights) {
      const auto each = [](float weight) { return in_register(splat<Floats>(weight)); };
      Floats m[rows];
      node->emissions.find<Symbols>(codes, m);
      const Floats entry = each(weights->entry);
      for (int r = 0; r < rows; ++r) m[r] = m[r] * diagonal[r] + entry;
      const Floats insert_out = each(weights->insert_out), insert_loop = each(weights->insert_loop);
      const Floats delete_out = each(weights->delete_out);
      Floats insert = node->i, sum = m[0];
      diagonal[0] = node->p;
      for (int r = 0; r < rows; ++r) {
        (r + 1 < rows ? diagonal[r + 1] : node->p) = m[r] + d[r] * delete_out + insert * insert_out;
        insert = m[r] + insert * insert_loop;
        d[r] += m[r];
        if (r > 0) sum += m[r];
      }
      node->i = insert;
      hits += sum * weights->exit;
    }
  }
  return hits;
}

void load_tile(const Group<std::uint8_t>& group, std::int64_t row, int filler, Bytes* packed) {
  for (int lane = 0; lane < float_lanes; ++lane) {
    std::uint8_t padded[tile];
    const std::int64_t left = lane < group.count ? group.lengths[lane] - row : 0;
    if (left < tile) {
      std::memset(padded, filler, tile);
      if (left > 0) std::memcpy(padded, group.codes[lane] + row, left);
    }
    const std::uint8_t* codes = left < tile ? padded : group.codes[lane] + row;
    for (int r = 0; r < tile; r += Emissions::codes_together) {
      auto* const place = reinterpret_cast<std::uint8_t*>(packed + r / 4) + Emissions::place(lane, r % 4);
      std::memcpy(place, codes + r, Emissions::codes_together);
    }
  }
}

}  // namespace

void sum_hits(const ScreenPlan7& profile, float gain, Group<std::uint8_t>& group, Job& job) {
  const Buffer<Node> nodes(profile.nodes);
  const Buffer<Weights> weights(profile.nodes);
  for (int k = 0; k < profile.nodes; ++k) {
    const ScreenNode& from = profile.table[k];
    nodes[k].p = splat<Floats>(from.entry);
    nodes[k].emissions.set(from.emission, gain);
    weights[k] = {from.entry, from.insert_out * gain, from.insert_loop * gain, from.delete_out, from.exit};
  }
  InterruptCheck check_interrupt(job);
  Bytes packed[tile / 4];
  Pair hits{};
  for (std::int64_t row = 0, running = group.count;; row += rows) {
    for (; group.lengths[running - 1] <= row; --running) {
      group.results[running - 1] = hits[running - 1];
      if (running == 1) return;
    }
    if (row % tile == 0)
      check_interrupt(std::int64_t(tile) * profile.nodes), load_tile(group, row, profile.filler, packed);
    const auto sweep = profile.symbols <= 16 ? pass<16> : pass<32>;
    hits = hits + widen(sweep(profile, nodes.data(), weights.data(), packed + row % tile / 4));
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
