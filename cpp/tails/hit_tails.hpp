// The curves that the engine samples by itself, in the middle of a look-up.
#pragma once

#include <algorithm>
#include <optional>

#include "tails/far.hpp"
#include "tails/near.hpp"

namespace hmmtail::tails {

// Not thread-safe. The subject's arrays must outlive it.
class HitTails {
 public:
  explicit HitTails(const Subject& subject) : far(subject), subject_(subject) {}

  // Samples more of a part, and at least up to that -ln p. False if the table's layout leaves that part to the caller.
  bool supply(Table& table, std::int64_t length, Part part, double neg_log_p, Job& job) {
    const Layout& layout = table.layout;
    if (part == Part::far && layout.far_knots > 0 && length >= shortest) {
      table.put(length, part, far.curve(length, std::max(neg_log_p, table.knots[length].far.top() + 1e-3), job));
    } else if (part == Part::rough || (part == Part::near && length >= layout.bare_from)) {
      if (!near_) near_.emplace(subject_, job);
      table.put(length, part, near_->curve(length));
    } else {
      return false;
    }
    return true;
  }

  FarTail far;

 private:
  static constexpr std::int64_t shortest = 8;  // shorter sequences are so few that their tail has steps

  Subject subject_;
  std::optional<NearTail> near_;
};

}  // namespace hmmtail::tails
