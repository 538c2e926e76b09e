// Backwards: a path that is in node v at position i came from u with a chance proportional to F(i - 1, u) weight(u, v).
// A task's draws move together, so they share the chances of each node that they visit.
#include "trellis/paths.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/random.hpp"

namespace hmmtail {

void draw_paths(const Trellis& trellis, const double* forward, std::int64_t length, std::size_t count,
                std::uint64_t seed, Job& job, std::int32_t* nodes) {
  // The edges by target. The end of the sequence is one more node.
  const int end = trellis.nodes;
  std::vector<std::size_t> first(end + 2);
  for (std::size_t e = 0; e < trellis.edges; ++e) ++first[trellis.target[e] + 1];
  first[end + 1] = end;
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<std::int32_t> source(first.back());
  std::vector<double> weight(first.back());
  std::vector<std::size_t> free(first);
  const auto add = [&](int u, int v, double log_weight) { source[free[v]] = u, weight[free[v]++] = log_weight; };
  for (std::size_t e = 0; e < trellis.edges; ++e) add(trellis.source[e], trellis.target[e], trellis.weights[e]);
  for (int u = 0; u < end; ++u) add(u, end, trellis.final[u]);

  constexpr std::size_t together = 128;
  job.for_each((count + together - 1) / together, [&](std::size_t task) {
    const std::size_t begin = task * together, draws = std::min(together, count - begin);
    std::vector<Random> randoms;
    for (std::size_t d = 0; d < draws; ++d) randoms.emplace_back(seed, begin + d);
    std::vector<std::int32_t> current(draws, end);
    std::vector<std::int64_t> summed_at(end + 1, -1);
    std::vector<double> sums(weight.size());  // running, over the edges of each node
    InterruptCheck check_interrupt(job);
    for (std::int64_t i = length - 1; i >= 0; --i, check_interrupt(draws * 10)) {
      const double* const row = forward + i * end;
      for (std::size_t d = 0; d < draws; ++d) {
        const std::size_t low = first[current[d]], high = first[current[d] + 1];
        if (summed_at[current[d]] != i) {
          summed_at[current[d]] = i;
          for (std::size_t e = low; e < high; ++e) sums[e] = row[source[e]] + weight[e];
          const double top = *std::max_element(&sums[low], sums.data() + high);
          double sum = 0;
          for (std::size_t e = low; e < high; ++e) sums[e] = sum += std::exp(sums[e] - top);
        }
        const double* const chosen =
            std::upper_bound(&sums[low], &sums[high - 1], randoms[d].uniform() * sums[high - 1]);
        nodes[(begin + d) * length + i] = current[d] = source[chosen - sums.data()];
      }
    }
  });
}

}  // namespace hmmtail
