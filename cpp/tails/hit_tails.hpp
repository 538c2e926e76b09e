// The curves that the engine samples by itself, in the middle of a look-up.
#pragma once

#include <algorithm>
#include <optional>

#include "tails/far.hpp"
#include "tails/near.hpp"

namespace hmmtail::tails {

// Not thread-safe. The subject's arrays must outlive it.
struct HitTails {
  explicit HitTails(const Subject& own) : subject(own), cumulants(own) {}

  // Samples more of a part, and at least up to that -ln p. False if the table's layout leaves that part to the caller.
  bool supply(Table& table, std::int64_t length, Part part, double neg_log_p, Job& job) {
    const Layout& layout = table.layout;
    const bool rough = part == Part::rough;
    const std::int64_t shortest = subject.is_local() ? shortest_smooth : shortest_glocal;
    if (rough ? layout.bare_from < INFINITY : part == Part::near && length >= layout.bare_from) {
      if (!near) near.emplace(subject, job);
      table.put(length, part, near->curve(length, rough));
    } else if (rough || part == Part::deep || (part == Part::far && layout.far_knots > 0 && length >= shortest)) {
      neg_log_p = std::max(neg_log_p, table.knots[length].part(part).top() + 1e-3);
      // A neighbouring length may ask for a little less.
      const double from = part == Part::deep ? 0.9 * layout.deep_a_residue * std::min(length, layout.corner) : 0;
      table.put(length, part, far_curve(subject, cumulants, length, from, neg_log_p, rough, job));
    } else {
      return false;
    }
    return true;
  }

  // A shorter target's best alignments lie in a few separate parts of a glocal model, which one saddlepoint misjudges.
  static constexpr std::int64_t shortest_glocal = 36;

  Subject subject;
  Cumulants cumulants;
  std::optional<NearTail> near;
};

}  // namespace hmmtail::tails
