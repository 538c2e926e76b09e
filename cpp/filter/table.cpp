#include "filter/table.hpp"

#include <algorithm>
#include <cstring>

#include "core/semiring.hpp"

namespace hmmtail {
namespace {

constexpr int overlap = 64;  // nodes; longer than the ungapped stretch that a weak hit rests on
constexpr int rows = FilterPiece::rows, stride = FilterPiece::most_nodes - overlap;

// A gap opens for this many nats more than in the profile, and each step costs as much as so many residues. On a
// quarter of Pfam against UniProt, the share of noise that passes changes little from 0.5 to 1.5 nats, or from 0.8 to 2
// residues.
constexpr float further_opening = 1, extension = 1.2;
constexpr std::int8_t ambiguous = -4, stop = -63;  // units; the first is a typical node's mean

using Quad = float __attribute__((vector_size(16)));
using Whole = std::int32_t __attribute__((vector_size(16)));

// To 0.03 units: the bits of a float are its log2 but for a bulge within each octave, which a parabola mends.
Quad log_units(Quad x) {
  const Whole bits = bit_cast<Whole>(x);
  const Quad within = __builtin_convertvector(bits & 0x7fffff, Quad) * 0x1p-23f;
  const Quad log2 = __builtin_convertvector(bits - (127 << 23), Quad) * 0x1p-23f + 0.3466f * within * (1 - within);
  return log2 * float(ln2 * FilterPiece::units_a_nat);
}

// The nearest whole numbers within these limits, as bytes.
Whole rounded(Quad units, float least, float most) {
  return bit_cast<Whole>(min(max(units, splat<Quad>(least)), splat<Quad>(most)) + 0x1.8p23f) & 255;
}

// Two nodes' bytes, in their 16-bit lane.
void store_pair(std::int8_t* lane, int both) {
  const std::uint16_t pair = both;
  std::memcpy(lane, &pair, sizeof pair);
}

}  // namespace

FilterTable::FilterTable(const ProfileRecord& record, const Residues& residues, int width)
    : pieces_(std::max((record.nodes - overlap + stride - 1) / stride, 1)),
      piece_nodes_((record.nodes + (pieces_ - 1) * (overlap + 1)) / pieces_),
      stripes_(std::max((piece_nodes_ + width - 1) / width, 2)),
      piece_bytes_(std::size_t(2 * rows + 2) * stripes_ * width),
      bytes_(pieces_ * piece_bytes_) {
  using Record = ProfileRecord;
  const int symbols = residues.symbols(), row = stripes_ * width;
  Quad background[Plan7::max_symbols / 4];
  for (int a = 0; a < symbols; a += 4) {
    const double* const f = &residues.frequencies[a];
    background[a / 4] = log_units(Quad{float(f[0]), float(f[1]), float(f[2]), float(f[3])});
  }

  // What lies beyond the last node scores nothing, and so changes no result.
  for (int piece = 0; piece < pieces_; ++piece) {
    std::int8_t *const first = bytes_.data() + piece * piece_bytes_, *const second = first + rows * row;
    std::int8_t *const open = second + rows * row, *const extend = open + row;
    for (int code = symbols; code < residues.codes(); ++code) {
      const std::int8_t score = residues.letters[code] == '*' ? stop : ambiguous;
      std::memset(first + code * row, score, row), std::memset(second + code * row, score, row);
    }
    const int start = std::min(piece * (piece_nodes_ - overlap), record.nodes - piece_nodes_);
    const auto gaps_after = [&](int k) {
      const float *const t = record.move(std::min(k + 1, record.nodes)), *const next =
                                                                             record.move(std::min(k + 2, record.nodes));
      return std::pair(t[Record::mi] * t[Record::im] + t[Record::md] * next[Record::dm],
                       std::max(t[Record::ii], t[Record::dd]));
    };
    Whole before[Plan7::max_symbols / 4] = {};
    for (int k = 0, q = 0, lane = 0; k < piece_nodes_; k += 2) {
      const int place = q * width + 2 * lane, has_odd = k + 1 < piece_nodes_, odd_mask = has_odd ? 0xffff : 0xff;
      const float* const matches = &record.matches[(start + k) * symbols];
      for (int a = 0; a < symbols; a += 4) {
        const auto scores = [&](int node) {
          return rounded(log_units(load<Quad>(matches + node * symbols + a)) - background[a / 4], -63, 63);
        };
        const Whole even = scores(0), odd = scores(has_odd);
        const Whole firsts = (before[a / 4] | even << 8) & odd_mask, seconds = (even | odd << 8) & odd_mask;
        for (int j = 0; j < 4; ++j)
          store_pair(first + (a + j) * row + place, firsts[j]), store_pair(second + (a + j) * row + place, seconds[j]);
        before[a / 4] = odd;
      }
      const auto even = gaps_after(start + k), odd = gaps_after(start + k + 1);
      constexpr float further = further_opening * FilterPiece::units_a_nat;
      const Quad logs = log_units(Quad{even.first, odd.first, even.second, odd.second});
      const Whole costs = rounded(logs * Quad{1, 1, extension, extension} - Quad{further, further, 0, 0}, -128, -1);
      store_pair(open + place, costs[0] | costs[1] << 8), store_pair(extend + place, costs[2] | costs[3] << 8);
      if (++q == stripes_) q = 0, ++lane;
    }
  }
}

}  // namespace hmmtail
