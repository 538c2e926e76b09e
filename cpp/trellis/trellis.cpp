// Deals sequences into tasks, and tries plain numbers on each before the arithmetic that cannot lose range.
#include "trellis/trellis.hpp"

#include <numeric>
#include <optional>

#include "trellis/bundles.hpp"
#include "trellis/lifted.hpp"

namespace hmmtail {
namespace {

// The posteriors of the states at consecutive positions of one sequence.
struct Posteriors {
  std::size_t sequence;
  std::int64_t begin, count;
  const double *states, *nodes;  // a row of each for each position
  std::size_t stride;            // of both
};

class Driver {
 public:
  Driver(const Trellis& trellis, const Evidence& evidence, Arithmetic exact, bool try_plain, Job& job, double* scores)
      : layout(trellis, job.isa()), trellis_(trellis), evidence_(evidence), job_(job), scores_(scores) {
    offsets_.resize(evidence.count + 1);
    std::partial_sum(evidence.lengths, evidence.lengths + evidence.count, offsets_.begin() + 1);
    exact_.emplace(trellis, layout, evidence, positions(), exact, job.isa());
    if (try_plain && job.isa() != Isa::reference) {
      plain_.emplace(trellis, layout, evidence, positions(), Arithmetic::plain, job.isa());
    }
  }

  std::int64_t positions() const { return offsets_.back(); }
  std::int64_t offset(std::size_t sequence) const { return offsets_[sequence]; }

  // Enough to share the work, each worth the start of a thread. They depend only on the input, and so do the results.
  std::size_t tasks() const {
    const double work = double(positions()) * (layout.source.size() + 20);
    return std::clamp<double>(work / 500'000, 1, std::clamp<std::size_t>(evidence_.count, 1, 256));
  }

  // Sweeps every sequence. direct(task, sequence, Sweep&) says where its results go, and take(task, Posteriors) gets
  // those. Scores and counts are first tried in bundles.
  template <class Direct, class Take>
  void run(Goal goal, std::size_t tasks, Direct direct, Take take, bool counting = false) {
    std::optional<Bundles> bundles;
    if (plain_ && plain_->in_range() && (goal == Goal::score || counting) && Bundles::suit(trellis_, evidence_)) {
      bundles.emplace(trellis_, layout, evidence_, counting, job_);
    }
    const std::size_t units = bundles ? bundles->size() : evidence_.count;
    const auto members = [&](std::size_t unit) { return bundles ? (*bundles)[unit] : Members{nullptr, unit, 1}; };
    std::vector<std::int64_t> done(units + 1);  // positions before each unit
    for (std::size_t unit = 0; unit < units; ++unit) {
      done[unit + 1] = done[unit];
      for (int j = 0; j < members(unit).count; ++j) done[unit + 1] += evidence_.lengths[members(unit)[j]];
    }
    const auto first_of = [&](std::size_t task) -> std::size_t {  // tasks get equal shares of the positions
      if (task == tasks) return units;
      return std::lower_bound(done.begin(), done.end(), std::int64_t(positions() * task / tasks)) - done.begin();
    };

    job_.for_each(tasks, [&](std::size_t task) {
      auto take_in_task = [&](const Posteriors& posteriors) { take(task, posteriors); };
      std::vector<Reader<decltype(take_in_task)>> readers(Bundle::capacity, {*this, take_in_task});
      const auto sweep_of = [&](std::size_t i) {
        Sweep sweep{goal, &readers[0], evidence_.lengths[i], nullptr, nullptr, nullptr, trellis_.nodes, 0};
        direct(task, i, sweep);
        return sweep;
      };
      InterruptCheck check_interrupt(job_);
      for (std::size_t unit = first_of(task), end = first_of(task + 1); unit < end; ++unit) {
        const Members each = members(unit);
        check_interrupt((done[unit + 1] - done[unit]) * (layout.source.size() + 1) + 100);
        if (each.count > 1) {
          Track* tracks[Bundle::capacity];
          for (int j = 0; j < each.count; ++j) tracks[j] = &readers[j].turn_to(*plain_, each[j]);
          if (bundles->run(each, tracks, sweep_of(each[0]).flows, scores_)) continue;
        }
        for (int j = 0; j < each.count; ++j) {
          Sweep sweep = sweep_of(each[j]);
          const auto run_in = [&](const LiftedTrellis& lifted) {
            readers[0].turn_to(lifted, each[j]);
            return lifted.run(sweep, job_);
          };
          if (sweep.length > 0 && !(plain_ && run_in(*plain_))) run_in(*exact_);
          scores_[each[j]] = sweep.result;
        }
      }
    });
  }

  template <class Direct>
  void run(Goal goal, Direct direct) {
    run(goal, tasks(), [&](std::size_t, std::size_t i, Sweep& sweep) { direct(i, sweep); }, [](auto, auto&) {});
  }

  // Calls take(index among all positions, the states' posteriors).
  template <class Take>
  void each_posterior(Take take) {
    run(
        Goal::posteriors, tasks(), [](auto, auto, auto&) {},
        [&](std::size_t, const Posteriors& p) {
          for (std::int64_t i = 0; i < p.count; ++i) take(offset(p.sequence) + p.begin + i, p.states + i * p.stride);
        });
  }

  const Layout layout;

 private:
  template <class Take>
  class Reader final : public Track {
   public:
    Reader(const Driver& driver, Take& take) : driver_(driver), take_(take) {}

    Track& turn_to(const LiftedTrellis& lifted, std::size_t sequence) {
      if (lifted_ != &lifted) space_.rows.clear();  // its padding is another semiring's zero
      lifted_ = &lifted, sequence_ = sequence;
      return *this;
    }

    double emissions(std::int64_t begin, std::int64_t count, const double** rows) override {
      const Evidence& evidence = driver_.evidence_;
      const std::int32_t* const labels =
          evidence.labels ? evidence.labels + driver_.offset(sequence_) + begin : nullptr;
      return lifted_->emissions(evidence.starts[sequence_] + begin, count, labels, space_, rows);
    }

    void accept(std::int64_t begin, std::int64_t count, const double* nodes) override {
      const Trellis& trellis = driver_.trellis_;
      const std::size_t stride = std::size_t(driver_.layout.blocks) * driver_.layout.lanes;
      const int states = driver_.evidence_.observations.states();
      if (trellis.nodes > states) {
        merged_.assign(nodes, nodes + count * stride);
        for (std::int64_t i = 0; i < count; ++i) {
          for (int v = states; v < trellis.nodes; ++v) merged_[i * stride + trellis.state[v]] += nodes[i * stride + v];
        }
      }
      take_({sequence_, begin, count, trellis.nodes > states ? merged_.data() : nodes, nodes, stride});
    }

   private:
    const Driver& driver_;
    Take& take_;
    const LiftedTrellis* lifted_ = nullptr;
    std::size_t sequence_ = 0;
    LiftedTrellis::Space space_;
    std::vector<double> merged_;
  };

  const Trellis& trellis_;
  const Evidence& evidence_;
  Job& job_;
  double* scores_;
  std::vector<std::int64_t> offsets_;
  std::optional<LiftedTrellis> plain_, exact_;
};

}  // namespace

void score_trellis(const Trellis& trellis, const Evidence& evidence, Reduction reduction, Job& job, double* scores) {
  const Arithmetic exact = reduction == Reduction::sum   ? Arithmetic::wide
                           : reduction == Reduction::max ? Arithmetic::best
                                                         : Arithmetic::mean;
  Driver(trellis, evidence, exact, reduction == Reduction::sum, job, scores).run(Goal::score, [](auto, auto&) {});
}

void best_paths(const Trellis& trellis, const Evidence& evidence, Job& job, double* scores, std::int32_t* states) {
  Driver driver(trellis, evidence, Arithmetic::best, false, job, scores);
  driver.run(Goal::path, [&](std::size_t i, Sweep& sweep) { sweep.path = states + driver.offset(i); });
  std::transform(states, states + driver.positions(), states, [&](std::int32_t node) { return trellis.state[node]; });
}

void likeliest_states(const Trellis& trellis, const Evidence& evidence, Job& job, double* scores,
                      std::int32_t* states) {
  Driver(trellis, evidence, Arithmetic::wide, true, job, scores).each_posterior([&](std::int64_t i, const double* row) {
    states[i] = std::max_element(row, row + evidence.observations.states()) - row;
  });
}

void state_posteriors(const Trellis& trellis, const Evidence& evidence, Job& job, double* scores, double* posteriors) {
  const int states = evidence.observations.states();
  Driver(trellis, evidence, Arithmetic::wide, true, job, scores).each_posterior([&](std::int64_t i, const double* row) {
    const double total = std::accumulate(row, row + states, 0.0);  // 1 but for rounding, which must not pass it
    for (int k = 0; k < states; ++k) posteriors[i * states + k] = row[k] / total;
  });
}

void forward_table(const Trellis& trellis, const Evidence& evidence, bool with_emission, Job& job, double* scores,
                   double* table) {
  Driver driver(trellis, evidence, Arithmetic::wide, false, job, scores);
  driver.run(with_emission ? Goal::forward : Goal::arrivals,
             [&](std::size_t i, Sweep& sweep) { sweep.table = table + driver.offset(i) * trellis.nodes; });
}

void uses_by_sequence(const Trellis& trellis, const Evidence& evidence, Job& job, double* scores, double* posteriors,
                      double* edges) {
  Driver driver(trellis, evidence, Arithmetic::wide, true, job, scores);
  const std::size_t size = driver.layout.source.size() * driver.layout.lanes, states = evidence.observations.states();
  std::vector<double> flows(evidence.count * size + 1);
  driver.run(
      Goal::posteriors, driver.tasks(),
      [&](std::size_t, std::size_t i, Sweep& sweep) { sweep.flows = &flows[i * size]; },
      [&](std::size_t, const Posteriors& p) {
        double* const rows = posteriors + (driver.offset(p.sequence) + p.begin) * states;
        for (std::int64_t i = 0; i < p.count; ++i) std::copy_n(p.states + i * p.stride, states, rows + i * states);
      });
  for (std::size_t i = 0; i < evidence.count; ++i) {
    for (std::size_t e = 0; e < trellis.edges; ++e) *edges++ = flows[i * size + driver.layout.slot[e]];
  }
}

void expected_counts(const Trellis& trellis, const Evidence& evidence, bool best_only, Job& job, double* scores,
                     const Counts& counts) {
  Driver driver(trellis, evidence, best_only ? Arithmetic::best : Arithmetic::wide, !best_only, job, scores);
  const Observations& observations = evidence.observations;

  // Each task sums into a part of its own, and the parts are added in order.
  const std::size_t first = driver.layout.source.size() * driver.layout.lanes, last = first + trellis.nodes,
                    statistics = last + trellis.nodes, size = statistics + observations.statistics();
  const std::size_t tasks = std::clamp<std::size_t>((1 << 23) / size, 1, driver.tasks());
  std::vector<double> parts(tasks * size);
  const auto add = [](const double* from, std::size_t count, double* to) {
    std::transform(from, from + count, to, to, std::plus());
  };
  driver.run(
      best_only ? Goal::path : Goal::posteriors, tasks,
      [&](std::size_t task, std::size_t, Sweep& sweep) { sweep.flows = &parts[task * size]; },
      [&](std::size_t task, const Posteriors& p) {
        double* const part = &parts[task * size];
        if (p.begin == 0) add(p.nodes, trellis.nodes, part + first);
        if (p.begin + p.count == evidence.lengths[p.sequence]) {
          add(p.nodes + (p.count - 1) * p.stride, trellis.nodes, part + last);
        }
        observations.tally(evidence.starts[p.sequence] + p.begin, p.count, p.states, p.stride, part + statistics);
      },
      true);
  for (std::size_t task = 0; task < tasks; ++task) {
    const double* const part = &parts[task * size];
    for (std::size_t e = 0; e < trellis.edges; ++e) counts.edges[e] += part[driver.layout.slot[e]];
    add(part + first, trellis.nodes, counts.initial);
    add(part + last, trellis.nodes, counts.final);
    add(part + statistics, observations.statistics(), counts.statistics);
  }
}

}  // namespace hmmtail
