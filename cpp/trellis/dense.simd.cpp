// With A, F and P as in recurrence.hpp, and G(i, v) = P(i, v) / A(i, v):
//
//   P(i - 1, u) = F(i - 1, u) * sum over v of weight(u, v) * G(i, v)
//   uses(u, v) = weight(u, v) * sum over i of F(i - 1, u) * G(i, v)
//
// Only the forward pass can lose range. A lane whose sequence has ended emits zeros.
#include "trellis/dense.hpp"

#include <type_traits>
#include <utility>

#include "core/buffer.hpp"
#include "core/range.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

constexpr int lanes = double_lanes;
constexpr int stretch = 64;               // rows that go to and from the tracks at once
constexpr int tile = lanes == 8 ? 4 : 2;  // 4 x tile sums and their factors fit the registers

// Calls visit(size, first) on blocks that cover 0 to count - 1. Each size is a constant: Most, or a smaller power of 2.
template <int Most, class Visit>
inline __attribute__((always_inline)) void in_blocks(int count, Visit visit, int first = 0) {
  for (; first + Most <= count; first += Most) visit(std::integral_constant<int, Most>{}, first);
  if constexpr (Most > 1) in_blocks<Most / 2>(count, visit, first);
}

// Calls take(v, the sum over u of row[u] * matrix(u, v)) for each v.
template <class Take>
inline __attribute__((always_inline)) void multiply(const Doubles* row, const double* matrix, int nodes, Take take) {
  in_blocks<8>(nodes, [&](auto size, int first) {
    Doubles sums[size()];
    for (int j = 0; j < size(); ++j) sums[j] = row[0] * matrix[first + j];
    for (int u = 1; u < nodes; ++u) {
      for (int j = 0; j < size(); ++j) sums[j] += row[u] * matrix[u * nodes + first + j];
    }
    for (int j = 0; j < size(); ++j) take(first + j, sums[j]);
  });
}

// totals(u, v) += the sum over rows r of left(r, u) * right(r, v).
void add_products(const Doubles* left, const Doubles* right, int rows, int nodes, Doubles* totals) {
  in_blocks<4>(nodes, [&](auto height, int u) {
    in_blocks<tile>(nodes, [&](auto width, int v) {
      constexpr int h = decltype(height)::value, w = decltype(width)::value;
      Doubles sums[h][w] = {};
      for (int r = 0; r < rows; ++r) {
        for (int a = 0; a < h; ++a) {
          for (int b = 0; b < w; ++b) sums[a][b] += left[r * nodes + u + a] * right[r * nodes + v + b];
        }
      }
      for (int a = 0; a < h; ++a) {
        for (int b = 0; b < w; ++b) totals[(u + a) * nodes + v + b] += sums[a][b];
      }
    });
  });
}

// `Nodes` is their number where the compiler should know it, and otherwise 0.
template <int Nodes>
class DenseSweep {
 public:
  DenseSweep(const DenseMatrix& matrix, Bundle& bundle, Job& job)
      : matrix_(matrix), bundle_(bundle), check_interrupt_(job), length_(bundle.lengths[0]), scratch_(3 * nodes()) {}

  bool run() {
    if (!fill()) return false;
    if (bundle_.flows) flow_back();
    return true;
  }

 private:
  int nodes() const { return Nodes ? Nodes : matrix_.nodes; }

  // A score keeps only two rows of F, and one of A.
  Doubles* forward(std::int64_t i) const { return bundle_.flows ? kept(i) : &scratch_[i % 2 * nodes()]; }
  Doubles* arrivals(std::int64_t i) const { return bundle_.flows ? kept(length_ + i) : &scratch_[2 * nodes()]; }
  Doubles* kept(std::int64_t row) const { return reinterpret_cast<Doubles*>(bundle_.space) + row * nodes(); }

  int rows_of(int lane, std::int64_t begin) const {
    return lane < bundle_.count ? max<std::int64_t>(min<std::int64_t>(stretch, bundle_.lengths[lane] - begin), 0) : 0;
  }

  bool fill() {
    const RangeWatch watch;
    const Buffer<double> zeros(nodes());
    const double* emitted[lanes][stretch];
    double log_scales[lanes] = {};
    Doubles exponents{};
    int open = bundle_.count;
    for (std::int64_t begin = 0; begin < length_; begin += stretch) {
      for (int lane = 0; lane < lanes; ++lane) {
        const int rows = rows_of(lane, begin);
        if (rows) log_scales[lane] += bundle_.tracks[lane]->emissions(begin, rows, emitted[lane]);
        for (int r = rows; r < stretch; ++r) emitted[lane][r] = zeros.data();
      }
      for (int r = 0, rows = rows_of(0, begin); r < rows; ++r) {
        const std::int64_t i = begin + r;
        Doubles *const row = forward(i), *const arriving = arrivals(i);
        const auto enter = [&](int v, Doubles sum) {
          arriving[v] = sum;
          row[v] = sum * gather(emitted, r, v, std::make_integer_sequence<int, lanes>{});
        };
        if (i == 0) {
          for (int v = 0; v < nodes(); ++v) enter(v, splat<Doubles>(matrix_.initial[v]));
        } else {
          multiply(forward(i - 1), matrix_.by_source, nodes(), enter);
        }
        if (r % 8 == 0) exponents += rescale(row);
        for (; open > 0 && bundle_.lengths[open - 1] == i + 1; --open) {
          const int lane = open - 1;
          for (int v = 0; v < nodes(); ++v) totals_[lane] += row[v][lane] * matrix_.final[v];
          log_scales[lane] += exponents[lane] * ln2;
        }
      }
      if (watch.lost(this)) return false;
      check_interrupt_(stretch * nodes() * nodes());
    }
    for (int lane = 0; lane < bundle_.count; ++lane) bundle_.results[lane] = std::log(totals_[lane]) + log_scales[lane];
    return true;
  }

  template <int... Lane>
  static Doubles gather(const double* const (*rows)[stretch], int r, int v, std::integer_sequence<int, Lane...>) {
    return Doubles{rows[Lane][r][v]...};
  }

  // Brings each lane's largest value near 2^200, and returns the exponent that it took out.
  Doubles rescale(Doubles* row) const {
    Doubles top = row[0];
    for (int v = 1; v < nodes(); ++v) top = max(top, row[v]);
    const Doubles shift = max(exponent_of(top) - 200, splat<Doubles>(-1000.0));
    for (int v = 0; v < nodes(); ++v) row[v] *= power_of_two(-shift);
    return shift;
  }

  // G overwrites A.
  void flow_back() {
    const int width = (nodes() + lanes - 1) / lanes * lanes;  // of a track's rows
    const Buffer<Doubles> posteriors((stretch + 1) * nodes()), uses(nodes() * nodes());
    const Buffer<double> of_lane(stretch * width);
    int open = 0;
    for (std::int64_t begin = (length_ - 1) / stretch * stretch; begin >= 0; begin -= stretch) {
      const int rows = rows_of(0, begin);
      Doubles* row = &posteriors[rows * nodes()];  // P has a row -1, the last of the stretch before
      std::memcpy(row, posteriors.data(), nodes() * sizeof(Doubles));
      for (std::int64_t i = begin + rows - 1; i >= begin; --i, row -= nodes()) {
        for (; open < bundle_.count && bundle_.lengths[open] == i + 1; ++open) {
          for (int v = 0; v < nodes() && totals_[open] > 0; ++v) {
            row[v][open] = forward(i)[v][open] * matrix_.final[v] / totals_[open];
          }
        }
        if (i == 0) break;
        Doubles* const ratios = arrivals(i);
        const Doubles* const previous = forward(i - 1);
        for (int v = 0; v < nodes(); ++v) ratios[v] = row[v] * (1 / max(ratios[v], splat<Doubles>(0x1p-1022)));
        multiply(ratios, matrix_.by_target, nodes(), [&](int u, Doubles sum) { row[u - nodes()] = previous[u] * sum; });
      }
      const std::int64_t first = max<std::int64_t>(begin, 1);
      add_products(forward(first - 1), arrivals(first), begin + rows - first, nodes(), uses.data());
      for (int lane = 0; lane < open; ++lane) {
        const int own = rows_of(lane, begin);
        for (int r = 0; r < own; ++r) {
          for (int v = 0; v < nodes(); ++v) of_lane[r * width + v] = posteriors[(r + 1) * nodes() + v][lane];
        }
        bundle_.tracks[lane]->accept(begin, own, of_lane.data());
      }
      check_interrupt_(stretch * nodes() * nodes());
    }
    for (int e = 0; e < nodes() * nodes(); ++e) {
      for (int lane = 0; lane < lanes; ++lane) bundle_.flows[e] += uses[e][lane];
    }
  }

  const DenseMatrix matrix_;
  Bundle& bundle_;
  InterruptCheck check_interrupt_;
  const std::int64_t length_;
  Buffer<Doubles> scratch_;
  double totals_[lanes] = {};  // without the factors that were taken out
};

}  // namespace

bool sweep_dense(const DenseMatrix& matrix, Bundle& bundle, Job& job) {
  if (matrix.nodes == 2) return DenseSweep<2>(matrix, bundle, job).run();
  if (matrix.nodes == 3) return DenseSweep<3>(matrix, bundle, job).run();
  return DenseSweep<0>(matrix, bundle, job).run();
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
