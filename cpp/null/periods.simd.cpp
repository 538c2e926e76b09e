#include "null/periods.hpp"

#include "core/buffer.hpp"
#include "core/bytes.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Shorts = std::int16_t __attribute__((vector_size(vector_bytes)));

constexpr int chunk = PeriodSearch::chunk;
constexpr int whole_vectors(int bytes) { return (bytes + vector_bytes - 1) / vector_bytes; }

// rows[a * width + j] = similarity(a, x_j). One more row serves every ambiguous code.
void fill_rows(const Similarity& similarity, const std::uint8_t* codes, int length, int width, std::uint8_t* rows) {
  const int symbols = similarity.symbols;
  const Buffer<Bytes> padded(whole_vectors(length), splat<Bytes>(std::uint8_t(255)));
  std::memcpy(padded.data(), codes, length);
  std::memset(rows, similarity.unknown, std::size_t(symbols + 1) * width);
  for (int a = 0; a < symbols; ++a) {
    for (int first = 0; first < symbols; first += 16) {
      const std::uint8_t count = min(symbols - first, 16);
      std::uint8_t entries[16] = {};
      std::memcpy(entries, similarity.scores + a * symbols + first, count);
      const Bytes table = byte_table(entries);
      Bytes* const row = reinterpret_cast<Bytes*>(rows + a * width);
      for (int v = 0; v < whole_vectors(length); ++v) {
        const Bytes places = padded[v] - std::uint8_t(first);
        row[v] = places < count ? look_up(table, places) : row[v];
      }
    }
  }
}

struct Run {
  int first, end;  // residues
};

float identity_of(Run run, int lag, const std::uint8_t* codes, int length, int symbols) {
  int known = 0, same = 0;
  for (int i = run.first; i < min(run.end, length - lag); ++i) {
    const bool both = max(codes[i], codes[i + lag]) < symbols;
    known += both, same += both & (codes[i] == codes[i + lag]);
  }
  return float(same) / max(known, 1);
}

// The excess of each chunk at each lag. A vector of bytes becomes two of shorts: its even lanes, and its odd ones.
class Excesses {
 public:
  Excesses(const Similarity& similarity, const PeriodSearch& search, const std::uint8_t* codes, int length, int longest)
      : chunks_((length + chunk - 1) / chunk),
        vectors_(2 * whole_vectors(longest)),
        excess_(std::size_t(chunks_) * vectors_, Uninitialized{}) {
    const int width = (whole_vectors(length + chunk) + vectors_ / 2) * vector_bytes;
    const Buffer<std::uint8_t> rows(std::size_t(similarity.symbols + 1) * width, Uninitialized{});
    fill_rows(similarity, codes, length, width, rows.data());
    const Shorts toll = splat<Shorts>(std::int16_t(search.toll));
    for (int c = 0; c < chunks_; ++c) {
      const std::uint8_t* after[chunk];
      for (int j = 0, i = c * chunk; j < chunk; ++j, ++i) {
        after[j] = &rows[min<int>(i < length ? codes[i] : 255, similarity.symbols) * width + i + 1];
      }
      Shorts* const excess = &excess_[c * vectors_];
      const int within = min(vectors_ / 2, whole_vectors(length - c * chunk));
      for (int v = 0; v < within; ++v) {
        Bytes sums{};
        for (int j = 0; j < chunk; ++j) sums += load<Bytes>(after[j] + v * vector_bytes);
        const Shorts pairs = bit_cast<Shorts>(sums), even = pairs & 255, odd = pairs >> 8 & 255;
        Words band = bit_cast<Words>(even + odd);  // a word holds a band
        band += band << 32 | band >> 32, band += band << 16 | band >> 48;
        const Shorts expected = (bit_cast<Shorts>(band) >> 3) + toll;
        excess[2 * v] = even - expected, excess[2 * v + 1] = odd - expected;
      }
      for (int v = 2 * within; v < vectors_; ++v) excess[v] = -toll;
    }
  }

  int vectors() const { return vectors_; }

  // Of a lag's lane, in a row of vectors.
  static int place(int lag) {
    const int byte = (lag - 1) % vector_bytes;
    return lag - 1 - byte + byte % 2 * (vector_bytes / 2) + byte / 2;
  }

  // The score of each lag's best run.
  void score(Shorts* scores) const {
    for (int v = 0; v < vectors_; v += 2) {
      Shorts running[2] = {}, best[2] = {};
      for (int c = 0; c < chunks_; ++c) {
        for (int j = 0; j < 2; ++j) {
          running[j] = max(running[j] + excess_[c * vectors_ + v + j], Shorts{}), best[j] = max(best[j], running[j]);
        }
      }
      scores[v] = best[0], scores[v + 1] = best[1];
    }
  }

  // Clears the lag, and its multiples within the first run that has its score.
  Run take(int lag, int score, int longest) {
    int first = 0, end = 0;
    for (int running = 0; running < score; ++end) {
      if ((running += at(end, lag)) <= 0) running = 0, first = end + 1;
    }
    for (int c = 0; c < chunks_; ++c) at(c, lag) = 0;
    for (int multiple = 2 * lag; multiple <= longest; multiple += lag) {
      for (int c = first; c < end; ++c) at(c, multiple) = 0;
    }
    return {first * chunk, end * chunk};
  }

 private:
  std::int16_t& at(int c, int lag) { return reinterpret_cast<std::int16_t*>(&excess_[c * vectors_])[place(lag)]; }

  int chunks_, vectors_;
  Buffer<Shorts> excess_;
};

}  // namespace

Periods find_periods(const Similarity& similarity, const PeriodSearch& search, const std::uint8_t* codes, int length) {
  Periods periods{};
  const int longest = min(search.longest, length - 1);
  if (longest < search.shortest) return periods;
  Excesses excesses(similarity, search, codes, length, longest);
  const Buffer<Shorts> scores(excesses.vectors(), Uninitialized{});
  while (periods.count < Periods::capacity) {
    excesses.score(scores.data());
    int best = search.lowest - 1, taken = 0;
    for (int lag = search.shortest; lag <= longest; ++lag) {
      const int score = reinterpret_cast<const std::int16_t*>(scores.data())[Excesses::place(lag)];
      if (score > best) best = score, taken = lag;
    }
    if (taken == 0) break;
    const Run run = excesses.take(taken, best, longest);
    periods.identities[periods.count] = identity_of(run, taken, codes, length, similarity.symbols);
    periods.lags[periods.count++] = taken;
  }
  return periods;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
