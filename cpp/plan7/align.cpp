#include "plan7/align.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/semiring.hpp"

namespace hmmtail {

std::string align_whole(const Plan7& profile, const std::uint8_t* codes, std::size_t length, Job& job) {
  enum State { m, i, d };
  using Cell = std::array<double, 3>;
  constexpr Cell nothing{impossible, impossible, impossible};
  const std::size_t nodes = profile.nodes;
  std::vector<Cell> above(nodes, nothing), row(nodes, nothing);
  std::vector<std::uint8_t> from(length * nodes);  // two bits for each state: the state before it
  Pulse pulse(job);

  for (std::size_t r = 0; r < length; ++r, pulse(nodes)) {
    std::swap(above, row);
    for (std::size_t k = 0; k < nodes; ++k) {
      const auto choose = [&](State state, Cell ways) {
        const auto best = std::max_element(ways.begin(), ways.end());
        from[r * nodes + k] |= (best - ways.begin()) << 2 * state;
        row[k][state] = *best;
      };
      const double* const t = profile.transitions + k * Move::count;
      choose(i, {above[k][m] + t[Move::mi], above[k][i] + t[Move::ii], impossible});
      row[k][m] = row[k][d] = impossible;
      if (k > 0) {
        const double* const u = t - Move::count;
        choose(m, {above[k - 1][m] + u[Move::mm], above[k - 1][i] + u[Move::im], above[k - 1][d] + u[Move::dm]});
        choose(d, {row[k - 1][m] + u[Move::md], impossible, row[k - 1][d] + u[Move::dd]});
      }
      row[k][m] = (r == 0 ? t[Move::entry] : row[k][m]) + profile.emissions[k * profile.symbols + codes[r]];
    }
  }

  int state = row.back()[m] >= row.back()[d] ? m : d;
  if (row.back()[state] == impossible) return "";
  std::string states;
  std::size_t k = nodes;
  for (std::size_t r = length; r > 0;) {
    states += "MID"[state];
    const int before = from[(r - 1) * nodes + k - 1] >> 2 * state & 3;
    r -= state != d, k -= state != i;
    state = before;
  }
  states.append(k, 'D');
  return {states.rbegin(), states.rend()};
}

}  // namespace hmmtail
