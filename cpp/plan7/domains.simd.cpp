#include "plan7/domains.hpp"

#include "plan7/recurrence.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

// Reads MaxPlus's tables, and labels each entry with its node. Adding -0 changes no bit, and so compiles to nothing.
struct Labels : Lifted<Labelled, Doubles> {
  using Plain = Lifted<MaxPlus, Doubles>;
  static Value weight(const double* weights, std::size_t index) {
    const double label = index % Move::count == Move::entry ? int(index / Move::count) : -0.0;
    return {Plain::weight(weights, index).part[0], splat<Doubles>(label)};
  }
  static Value emission(const EmissionView& table, std::size_t node, Codes codes) {
    return {Plain::emission(table, node, codes).part[0], splat<Doubles>(-0.0)};
  }
};

struct Tracer {
  using Value = Labelled<Doubles>::Value;
  Takeovers& takeovers;
  Doubles last_node{};

  Value begin(std::int64_t row, Value b) { return {b.part[0], splat<Doubles>(double(row * Domain::max_nodes))}; }

  void exit(int node, Value e, Value leaving) {
    last_node = leaving.part[0] > e.part[0] ? splat<Doubles>(double(node)) : last_node;
  }

  void end(std::int64_t row, int running, Value c_stays, Value c_new, Value x_stays, Value x_new) {
    for (int lane = 0; lane < running; ++lane) {
      const auto note = [&](bool of_c) {
        note_takeover(takeovers, lane, of_c, c_new.part[1][lane], row, int(last_node[lane]) + 1);
      };
      if (c_new.part[0][lane] > c_stays.part[0][lane]) note(true);
      if (x_new.part[0][lane] > x_stays.part[0][lane]) note(false);
    }
  }
};

}  // namespace

void trace_plan7(const LiftedPlan7& profile, Group<std::uint8_t>& group, Takeovers& takeovers, Job& job) {
  sweep_plan7<Labels>(profile, group, 0, job, Unscaled{}, Tracer{takeovers});
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
