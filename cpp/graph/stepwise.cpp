#include "graph/stepwise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/random.hpp"
#include "core/semiring.hpp"

namespace hmmtail {
namespace {

// A graph in one semiring. A particle keeps, for each emitting node, the weight of arriving there next.
template <class S>
class Stepper {
 public:
  using Value = typename S::Value;
  using Values = std::vector<Value>;

  explicit Stepper(const Graph& graph) : graph_(graph), topology_(graph.topology) {
    for (std::int64_t e = 0; e < topology_.first_edge[topology_.nodes]; ++e) {
      edges_.push_back(S::lift(graph.edge_weights[e]));
    }
    for (int v = 0; v < topology_.nodes; ++v) {
      if (topology_.emitter[v] >= 0) emitting_.push_back(v);
    }
    for (int a = 0; a < graph.symbols; ++a) {
      for (const int v : emitting_) emissions_.push_back(S::lift(scores_of(v)[a]));
    }
  }

  std::size_t width() const { return emitting_.size(); }

  // Row r has the weight of finishing from each emitting node with r more symbols. summary(an emitter's scores) gives
  // the score that each of those is taken to have.
  template <class Summary>
  Values completions(std::int64_t length, Summary summary, Job& job) const {
    const int nodes = topology_.nodes;
    Values typical(nodes), after(nodes, S::zero()), row(nodes), table;
    for (const int v : emitting_) typical[v] = S::lift(summary(scores_of(v)));
    InterruptCheck check_interrupt(job);
    for (std::int64_t r = 0; r < length; ++r, row.swap(after), check_interrupt(edges_.size())) {
      std::fill(row.begin(), row.end(), S::zero());
      if (r == 0) row.back() = S::one();
      const auto hand_back = [&](int v, Value weight) {
        for (std::int64_t e = topology_.first_edge[v]; e < topology_.first_edge[v + 1]; ++e) {
          Value& sum = row[topology_.source[e]];
          sum = S::tidy(S::plus(sum, S::times(edges_[e], weight)));
        }
      };
      for (const int v : emitting_) hand_back(v, S::times(typical[v], after[v]));
      for (int v = nodes - 1; v > 0; --v) {
        if (topology_.emitter[v] < 0) hand_back(v, row[v]);
      }
      for (const int v : emitting_) table.push_back(row[v]);
    }
    return table;
  }

  // The arrivals after these and one more symbol; without any, those of the first symbol. `row` is working space.
  void advance(const Value* arrivals, int symbol, Values& row, Value* next) const {
    row.resize(topology_.nodes);
    row[0] = arrivals ? S::zero() : S::one();
    for (std::size_t j = 0; j < width(); ++j) {
      row[emitting_[j]] = arrivals ? S::tidy(S::times(arrivals[j], emissions_[symbol * width() + j])) : S::zero();
    }
    const auto entering = [&](int v) {
      Value sum = S::zero();
      for (std::int64_t e = topology_.first_edge[v]; e < topology_.first_edge[v + 1]; ++e) {
        sum = S::plus(sum, S::times(row[topology_.source[e]], edges_[e]));
      }
      return S::tidy(sum);
    };
    for (int v = 1; v < topology_.nodes - 1; ++v) {
      if (topology_.emitter[v] < 0) row[v] = entering(v);
    }
    for (std::size_t j = 0; j < width(); ++j) next[j] = entering(emitting_[j]);
  }

  // The log weight of all paths, if this symbol comes next and then `remaining` more.
  double outlook(const Value* arrivals, int symbol, const Values& completions, std::int64_t remaining) const {
    const Value *const emitted = &emissions_[symbol * width()], *const rest = &completions[remaining * width()];
    Value sum = S::zero();
    for (std::size_t j = 0; j < width(); ++j) sum = S::plus(sum, S::times(S::times(arrivals[j], emitted[j]), rest[j]));
    return S::read(sum);
  }

 private:
  const double* scores_of(int v) const { return graph_.emission_weights + topology_.emitter[v] * graph_.symbols; }

  const Graph& graph_;
  const Topology& topology_;
  std::vector<int> emitting_;
  Values edges_, emissions_;  // the second is symbols x emitting nodes
};

// The rows of all particles in one graph, which may be absent.
template <class S>
class Rows {
 public:
  Rows(const Stepper<S>* stepper, int particles)
      : stepper_(stepper), width_(stepper ? stepper->width() : 0), rows_(particles * width_), next_(rows_) {
    for (int p = 0; stepper && p < particles; ++p) stepper->advance(nullptr, 0, space_, &rows_[p * width_]);
  }

  const typename S::Value* operator[](int particle) const { return &rows_[particle * width_]; }

  void extend(int particle, int parent, int symbol) {
    if (stepper_) stepper_->advance((*this)[parent], symbol, space_, &next_[particle * width_]);
  }
  void finish_step() { rows_.swap(next_); }

 private:
  const Stepper<S>* stepper_;
  std::size_t width_;
  typename Stepper<S>::Values rows_, next_, space_;
};

class Estimator {
  using Best = MaxPlus<double>;
  using Sum = WideSum<double>;

 public:
  Estimator(const LowerTail& tail, double theta, Job& job)
      : tail_(tail), theta_(theta), symbols_(tail.chain.symbols), job_(job), scorer_(tail.scorer) {
    std::vector<double> shares(symbols_);  // over the contexts, which is exact for independent symbols
    for (int step = 0; step < tail.chain.contexts * symbols_; ++step) {
      shares[step % symbols_] += tail.chain.probabilities[step] / tail.chain.contexts;
      log_chances_.push_back(std::log(tail.chain.probabilities[step]));
    }
    const auto mean = [&](const double* scores) {
      double sum = 0, weight = 0;
      for (int a = 0; a < symbols_; ++a) {
        if (scores[a] > impossible) sum += shares[a] * scores[a], weight += shares[a];
      }
      return weight > 0 ? sum / weight : impossible;
    };
    const auto worst = [&](const double* scores) {
      double least = -impossible;
      for (int a = 0; a < symbols_; ++a) least = shares[a] > 0 ? std::min(least, scores[a]) : least;
      return least;
    };
    const auto mean_weight = [&](const double* scores) {
      LogSum<double>::Value sum{impossible};
      for (int a = 0; a < symbols_; ++a) sum = LogSum<double>::plus(sum, {scores[a] + std::log(shares[a])});
      return sum.part[0];
    };
    typical_ = scorer_.completions(tail.length, mean, job), worst_ = scorer_.completions(tail.length, worst, job);
    if (tail.source) expected_ = source_.emplace(*tail.source).completions(tail.length, mean_weight, job);
  }

  double run(int size, Random random) const {
    struct Particle {
      int context;
      double potential;  // as a log, with the source's part
    };
    std::vector<Particle> particles(size, {0, 0}), next(size);
    std::vector<double> weights(size, 1), logs(size), potentials(size * symbols_), sums(size * symbols_);
    std::vector<int> parents(size);
    Rows<Best> best(&scorer_, size);
    Rows<Sum> summed(source_ ? &*source_ : nullptr, size);
    InterruptCheck check_interrupt(job_);
    double log_scale = 0;
    for (std::int64_t remaining = tail_.length - 1;;
         --remaining, check_interrupt(size * symbols_ * (scorer_.width() + 10))) {
      // Each particle is weighed by all its symbols, before one of them is drawn.
      for (int p = 0; p < size; ++p) {
        double *const own = &potentials[p * symbols_], *const sum = &sums[p * symbols_], top = impossible, total = 0;
        for (int a = 0; a < symbols_; ++a) {
          own[a] = weights[p] > 0 ? potential(best[p], a, remaining) : impossible;
          if (source_ && own[a] > impossible) own[a] += source_->outlook(summed[p], a, expected_, remaining);
          top = std::max(top, sum[a] = own[a] + log_chances_[particles[p].context * symbols_ + a]);
        }
        for (int a = 0; a < symbols_ && top > impossible; ++a) sum[a] = total += std::exp(sum[a] - top);
        weights[p] *= total, logs[p] = top > impossible ? top - particles[p].potential : impossible;
      }
      const double top = *std::max_element(logs.begin(), logs.end());
      if (top == impossible) return impossible;
      double total = 0, squares = 0;
      for (int p = 0; p < size; ++p) total += weights[p] *= std::exp(logs[p] - top);
      log_scale += top + std::log(total / size);
      if (remaining == 0) return log_scale;
      for (double& weight : weights) weight *= size / total, squares += weight * weight;

      std::iota(parents.begin(), parents.end(), 0);
      if (squares > 1.5 * size) resample(weights, random.uniform(), parents);  // under two thirds are effective
      for (int p = 0; p < size; ++p) {
        if (weights[p] == 0) continue;
        const double* const sum = &sums[parents[p] * symbols_];
        const int a = std::upper_bound(sum, sum + symbols_ - 1, random.uniform() * sum[symbols_ - 1]) - sum;
        next[p] = {tail_.chain.next[particles[parents[p]].context * symbols_ + a],
                   potentials[parents[p] * symbols_ + a]};
        best.extend(p, parents[p], a), summed.extend(p, parents[p], a);
      }
      particles.swap(next), best.finish_step(), summed.finish_step();
    }
  }

 private:
  // At the end it is 1 for a score below the cut, and otherwise 0. An outlook far below the cut earns no more.
  double potential(const Best::Value* arrivals, int symbol, std::int64_t remaining) const {
    if (scorer_.outlook(arrivals, symbol, worst_, remaining) >= tail_.cut) return impossible;
    if (remaining == 0 || theta_ == 0) return 0;
    return std::min(theta_ * (tail_.cut - scorer_.outlook(arrivals, symbol, typical_, remaining)), 3.0);
  }

  // Systematically. The weights have the mean 1, and become 1.
  static void resample(std::vector<double>& weights, double offset, std::vector<int>& parents) {
    const int size = weights.size();
    int last = size - 1, parent = 0;
    while (weights[last] == 0) --last;
    double sum = weights[0];
    for (int p = 0; p < size; ++p) {
      while (sum <= p + offset && parent < last) sum += weights[++parent];
      parents[p] = parent;
    }
    std::fill(weights.begin(), weights.end(), 1.0);
  }

  const LowerTail& tail_;
  const double theta_;
  const int symbols_;
  Job& job_;
  const Stepper<Best> scorer_;
  std::optional<Stepper<Sum>> source_;
  Stepper<Best>::Values typical_, worst_;
  Stepper<Sum>::Values expected_;
  std::vector<double> log_chances_;
};

}  // namespace

void estimate_lower_tail(const LowerTail& tail, double theta, std::size_t populations, int particles,
                         std::uint64_t seed, Job& job, double* log_estimates) {
  const Estimator estimator(tail, theta, job);
  job.for_each(populations, [&](std::size_t i) { log_estimates[i] = estimator.run(particles, Random(seed, i)); });
}

}  // namespace hmmtail
