#include "align/trace.hpp"

#include <algorithm>
#include <vector>

#include "core/semiring.hpp"

namespace hmmtail {

Extent locate_alignment(const Scheme& scheme, Residues query, Residues target, Job& job) {
  struct Path {
    double score;
    std::int64_t origin;  // the cell of its first pair
    Path then(double step) const { return {score + step, origin}; }
  };
  const auto better = [](Path a, Path b) {
    return Path{max(b.score, a.score), b.score > a.score ? b.origin : a.origin};
  };
  const Path none{impossible, 0};
  std::vector<Path> h(query.length, none), e(query.length, none);
  double best = 0;
  Extent extent{};
  Pulse pulse(job);
  for (std::int64_t i = 0; i < target.length; ++i, pulse(query.length + 1)) {
    const double* const scores = scheme.scores + target.codes[i];
    Path diagonal = none, f = none;
    for (std::int64_t j = 0; j < query.length; ++j) {
      const Path m = better({0, i * query.length + j}, diagonal).then(scores[query.codes[j] * scheme.symbols]);
      if (m.score > best) best = m.score, extent = {m.origin / query.length, i + 1, m.origin % query.length, j + 1};
      const Path g = better(m, e[j]);
      diagonal = h[j];
      h[j] = better(g, f);
      e[j] = better(m.then(scheme.open), e[j].then(scheme.extend));
      f = better(g.then(scheme.open), f.then(scheme.extend));
    }
  }
  return extent;
}

std::string trace_alignment(const Scheme& scheme, Residues query, Residues target, Job& job) {
  enum : std::uint8_t { ends_in_i = 1, ends_in_d = 2, extends_i = 4, extends_d = 8 };
  const std::int64_t width = query.length + 1;
  std::vector<std::uint8_t> choices((target.length + 1) * width);
  std::vector<double> h(width, impossible), e(width, impossible);
  Pulse pulse(job);
  for (std::int64_t i = 0; i <= target.length; ++i, pulse(width)) {
    double diagonal = impossible, left = impossible, f = impossible;
    for (std::int64_t j = 0; j < width; ++j) {
      std::uint8_t choice = 0;
      const auto take = [&](double usual, double other, std::uint8_t flag) {
        choice |= other > usual ? flag : 0;
        return max(other, usual);
      };
      double m = i == 0 && j == 0 ? 0 : impossible;
      if (i > 0 && j > 0) m = diagonal + scheme.scores[query.codes[j - 1] * scheme.symbols + target.codes[i - 1]];
      e[j] = take(h[j] + scheme.open, e[j] + scheme.extend, extends_i);
      f = take(left + scheme.open, f + scheme.extend, extends_d);
      diagonal = h[j];
      left = h[j] = take(take(m, e[j], ends_in_i), f, ends_in_d);
      choices[i * width + j] = choice;
    }
  }

  std::string steps;
  bool in_gap = false;
  for (std::int64_t i = target.length, j = query.length; i > 0 || j > 0;) {
    const std::uint8_t choice = choices[i * width + j];
    const char step = in_gap ? steps.back() : choice & ends_in_d ? 'D' : choice & ends_in_i ? 'I' : 'M';
    in_gap = step != 'M' && (choice & (step == 'D' ? extends_d : extends_i));
    steps += step;
    i -= step != 'D', j -= step != 'I';
  }
  std::reverse(steps.begin(), steps.end());
  return steps;
}

}  // namespace hmmtail
