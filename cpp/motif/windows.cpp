#include "motif/windows.hpp"

#include <algorithm>
#include <numeric>

#include "core/job.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

double window_score(const Matrix& matrix, const std::uint8_t* codes) {
  double score = 0;
  for (int column = 0; column < matrix.width; ++column) score += matrix.scores[column * matrix.symbols + codes[column]];
  return score;
}

template <class S>
double combine_windows(const std::vector<Matrix>& matrices, const std::uint8_t* codes, std::int64_t length, Job& job) {
  auto total = S::zero();
  InterruptCheck check_interrupt(job);
  for (const Matrix& matrix : matrices) {
    for (std::int64_t start = 0; start + matrix.width <= length; ++start, check_interrupt(matrix.width)) {
      total = S::plus(total, S::lift(window_score(matrix, codes + start)));
    }
  }
  return S::read(total);
}

}  // namespace

void score_windows(const std::vector<Matrix>& matrices, Reduction reduction, const Sequences<std::uint8_t>& sequences,
                   Job& job, double* results) {
  const auto combine = reduction == Reduction::max   ? combine_windows<MaxPlus<double>>
                       : reduction == Reduction::sum ? combine_windows<WideSum<double>>
                                                     : combine_windows<WideMean<double>>;
  constexpr std::size_t together = 16;
  job.for_each((sequences.count + together - 1) / together, [&](std::size_t g) {
    for (std::size_t i = g * together; i < std::min(sequences.count, (g + 1) * together); ++i) {
      results[i] = combine(matrices, sequences.codes + sequences.starts[i], sequences.lengths[i], job);
    }
  });
}

SiteFinder::SiteFinder(const std::vector<Matrix>& matrices, const double* thresholds) : symbols_(matrices[0].symbols) {
  for (const Matrix& matrix : matrices) {
    patterns_.push_back(prepare(matrix, *thresholds++));
    widest_ = std::max(widest_, matrix.width);
  }
}

SiteFinder::Pattern SiteFinder::prepare(const Matrix& matrix, double threshold) const {
  Pattern pattern{{matrix.scores, matrix.scores + matrix.width * symbols_}, matrix.width, threshold, {}, {}};
  std::vector<double> tops;
  double size = std::abs(threshold) + 1;
  for (int column = 0; column < matrix.width; ++column) {
    tops.push_back(*std::max_element(matrix.scores + column * symbols_, matrix.scores + (column + 1) * symbols_));
    size += std::abs(tops.back());
  }
  // Losses round down, and the budget is widened by more than any rounding error, so no site fails the filter.
  const double budget = std::max(std::accumulate(tops.begin(), tops.end(), 0.0) - threshold, 0.0) + 1e-9 * size;
  const auto loss = [&](int column, int code) {
    return column < matrix.width ? tops[column] - matrix.scores[column * symbols_ + code] : 0.0;
  };
  for (int column = 0; column < matrix.width; column += has_pairs() ? 2 : 1) {
    double least[16];
    std::fill_n(least, 16, -impossible);
    for (int a = 0; a < symbols_; ++a) {
      if (!has_pairs()) least[a % 16] = std::min(least[a % 16], loss(column, a));
      for (int b = 0; has_pairs() && b < 4; ++b) least[a * 4 + b] = loss(column, a) + loss(column + 1, b % symbols_);
    }
    for (const double each : least) {
      pattern.losses.push_back(std::uint8_t(std::min<double>(each / budget * SiteFilter::limit, SiteFilter::limit)));
    }
    pattern.offsets.push_back(column);
  }
  return pattern;
}

std::vector<Site> SiteFinder::find(const std::uint8_t* codes, std::int64_t length, std::int64_t starts,
                                   Job& job) const {
  constexpr int block = 1 << 14, slack = 256;  // a block's words stay in the first cache for all the matrices
  const auto filter = HMMTAIL_DISPATCH(job.isa(), filter_windows);
  std::vector<std::vector<Site>> found((starts + block - 1) / block);
  job.for_each(found.size(), [&](std::size_t b) {
    const std::int64_t begin = b * block;
    const std::uint8_t* const text = codes + begin;
    const int size = int(std::min<std::int64_t>(length - begin, block + widest_));
    std::vector<std::uint8_t> buffer(size + slack);
    std::uint8_t* const words = buffer.data();
    if (has_pairs()) {
      for (int i = 0; i + 1 < size; ++i) words[i] = (text[i] & 3) * 4 + (text[i + 1] & 3);
      words[size - 1] = (text[size - 1] & 3) * 4;
    } else {
      for (int i = 0; i < size; ++i) words[i] = text[i] % 16;
    }

    int passed[block + slack];
    InterruptCheck check_interrupt(job);
    for (std::size_t p = 0; p < patterns_.size(); ++p) {
      const Pattern& pattern = patterns_[p];
      const int count = int(std::min<std::int64_t>({block, starts - begin, size - pattern.width + 1}));
      const SiteFilter view{pattern.losses.data(), pattern.offsets.data(), int(pattern.offsets.size())};
      const int candidates = filter(view, words, count, passed);
      for (int c = 0; c < candidates && passed[c] < count; ++c) {
        const std::uint8_t* const window = text + passed[c];
        if (std::any_of(window, window + pattern.width, [&](int code) { return code >= symbols_; })) continue;
        const double score = window_score({pattern.scores.data(), pattern.width, symbols_}, window);
        if (score >= pattern.threshold) found[b].push_back({begin + passed[c], std::int64_t(p), score});
      }
      check_interrupt(std::int64_t(pattern.width) * (candidates + block / 64));
    }
    std::stable_sort(found[b].begin(), found[b].end(), [](const Site& x, const Site& y) { return x.start < y.start; });
  });
  std::vector<Site> sites;
  for (const auto& part : found) sites.insert(sites.end(), part.begin(), part.end());
  return sites;
}

}  // namespace hmmtail
