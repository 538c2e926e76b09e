#include "filter/table.hpp"

#include <algorithm>
#include <cstring>

namespace hmmtail {
namespace {

constexpr int overlap = 64;  // nodes; longer than the ungapped stretch that a weak hit rests on
constexpr int rows = FilterPiece::rows, stride = FilterPiece::most_nodes - overlap;
constexpr int fine = 16;  // steps of a unit

// A gap opens for this many nats more than in the profile, and each step costs as much as so many residues. On a
// quarter of Pfam against UniProt, the share of noise that passes changes little from 0.5 to 1.5 nats, or from 0.8 to 2
// residues.
constexpr double further_opening = 1, extension = 1.2;
constexpr std::int8_t ambiguous = -4, stop = -63;  // units; the first is a typical node's mean

// The log in fine steps, by a float's exponent and the top seven bits of its mantissa.
class Logs {
 public:
  Logs() {
    for (int i = 0; i < size; ++i) {
      const double middle = std::ldexp(1 + (i % 128 + 0.5) / 128, i / 128 + least_exponent);
      steps_[i] = std::lround(std::log(middle) * FilterPiece::units_a_nat * fine);
    }
  }

  int operator()(float x) const {
    std::int32_t bits;
    std::memcpy(&bits, &x, sizeof bits);
    return steps_[std::clamp((bits >> 16) - (127 + least_exponent) * 128, 0, size - 1)];
  }

 private:
  static constexpr int least_exponent = -30, size = 32 * 128;
  std::int16_t steps_[size];
};

std::int8_t units(int steps, int least, int most) { return std::clamp((steps + fine / 2) >> 4, least, most); }

}  // namespace

FilterTable::FilterTable(const ProfileRecord& record, const Residues& residues, int width)
    : pieces_(std::max((record.nodes - overlap + stride - 1) / stride, 1)),
      piece_nodes_((record.nodes + (pieces_ - 1) * (overlap + 1)) / pieces_),
      stripes_(std::max((piece_nodes_ + width - 1) / width, 2)),
      piece_bytes_(std::size_t(2 * rows + 2) * stripes_ * width),
      bytes_(pieces_ * piece_bytes_) {
  static const Logs log;
  const int symbols = residues.symbols(), row = stripes_ * width;
  int background[Plan7::max_symbols], places[FilterPiece::most_nodes];
  for (int a = 0; a < symbols; ++a) background[a] = log(residues.frequencies[a]);
  for (int k = 0, q = 0, lane = 0; k < piece_nodes_; k += 2) {
    places[k] = q * width + 2 * lane, places[k + 1] = places[k] + 1;
    if (++q == stripes_) q = 0, ++lane;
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
    for (int k = 0; k < piece_nodes_; ++k) {
      const float* const matches = &record.matches[(start + k) * symbols];
      std::int8_t *const here = second + places[k], *const next = k + 1 < piece_nodes_ ? first + places[k + 1] : here;
      for (int a = 0; a < symbols; ++a) here[a * row] = next[a * row] = units(log(matches[a]) - background[a], -63, 63);

      using Record = ProfileRecord;
      const float *const t = record.move(start + k + 1), *const after =
                                                             record.move(std::min(start + k + 2, record.nodes));
      const float gap = t[Record::mi] * t[Record::im] + t[Record::md] * after[Record::dm];
      open[places[k]] = units(log(gap) - int(further_opening * FilterPiece::units_a_nat * fine), -128, -1);
      extend[places[k]] = units(int(log(std::max(t[Record::ii], t[Record::dd])) * extension), -128, -1);
    }
  }
}

}  // namespace hmmtail
