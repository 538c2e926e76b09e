#include "align/trace.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/groups.hpp"
#include "core/semiring.hpp"

namespace hmmtail {

void locate_alignments(const Scheme& scheme, Residues query, const Sequences<std::uint8_t>& targets, Job& job,
                       Extent* extents) {
  const std::vector<std::size_t> order = by_length(targets);
  const std::size_t lanes = vector_bytes_of(job.isa()) / 8;
  const auto locate = HMMTAIL_DISPATCH(job.isa(), locate_in_lanes);
  job.for_each((order.size() + lanes - 1) / lanes, [&](std::size_t g) {
    const std::size_t* const members = &order[g * lanes];
    std::vector<Residues> group;
    for (std::size_t lane = 0; lane < std::min(lanes, order.size() - g * lanes); ++lane) {
      group.push_back({targets.codes + targets.starts[members[lane]], targets.lengths[members[lane]]});
    }
    std::vector<Extent> found(group.size());
    locate(scheme, query, group.data(), int(group.size()), job, found.data());
    for (std::size_t lane = 0; lane < group.size(); ++lane) extents[members[lane]] = found[lane];
  });
}

std::string trace_alignment(const Scheme& scheme, Residues query, Residues target, Job& job) {
  enum : std::uint8_t { ends_in_i = 1, ends_in_d = 2, extends_i = 4, extends_d = 8 };
  const std::int64_t width = query.length + 1;
  const std::unique_ptr<std::uint8_t[]> choices(new std::uint8_t[(target.length + 1) * width]);
  std::vector<double> h(width, impossible), e(width, impossible);
  InterruptCheck check_interrupt(job);
  for (std::int64_t i = 0; i <= target.length; ++i, check_interrupt(width)) {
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
