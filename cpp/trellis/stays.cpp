// A stay in state k that began at position s has the value (entry + emissions so far) + log P_k(its length).
//
// Every stay that is open in a state gains the same emissions. And for a ladder of copies log P is concave in the
// length, so a later stay that has overtaken an earlier one stays ahead. The open stays therefore form a queue in the
// order in which they will lead, and a sequence takes O(L log L) steps for each state, not O(L^2).
#include "trellis/stays.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "core/semiring.hpp"

namespace hmmtail {
namespace {

double log_add(double a, double b) { return LogSum<double>::plus({a}, {b}).part[0]; }

double log_choose(std::int64_t n, std::int64_t k) {
  return k == 0 ? 0 : log_factorial(n) - log_factorial(k) - log_factorial(n - k);
}

// The log probabilities of one state's stays.
class Lengths {
 public:
  explicit Lengths(const StayLengths& given)
      : given_(given), loop_(std::log(given.stay)), leave_(std::log1p(-given.stay)) {}

  bool concave() const { return given_.listed.empty(); }
  std::int64_t copies() const { return given_.copies; }

  double exactly(std::int64_t steps) const {
    if (!concave()) return steps <= copies() ? given_.listed[steps - 1] : impossible;
    const std::int64_t loops = steps - copies(), r = given_.looping;
    return loops < 0 ? impossible : log_choose(loops + r - 1, r - 1) + power(loop_, loops) + r * leave_;
  }

  double at_least(std::int64_t steps) const {
    double sum = impossible;
    if (!concave()) {
      for (std::int64_t m = steps; m <= copies(); ++m) sum = log_add(sum, exactly(m));
      return sum;
    }
    if (steps <= copies()) return 0;
    const std::int64_t trials = steps - 1 - copies() + given_.looping;  // of which fewer than `looping` advanced
    for (std::int64_t j = 0; j < given_.looping; ++j) {
      sum = log_add(sum, log_choose(trials, j) + power(leave_, j) + power(loop_, trials - j));
    }
    return sum;
  }

 private:
  static double power(double log_base, std::int64_t n) { return n == 0 ? 0 : n * log_base; }

  const StayLengths& given_;
  double loop_, leave_;
};

// The stays of the paths that may still win, as a tree. A path is known by its last stay.
class Paths {
 public:
  static constexpr std::int64_t none = -1;
  struct Stay {
    std::int64_t begin, before;
    std::int32_t state, holders;
  };

  const Stay& operator[](std::int64_t path) const { return stays_[path]; }

  std::int64_t extend(std::int64_t before, std::int32_t state, std::int64_t begin) {
    if (before != none) ++stays_[before].holders;
    if (free_.empty()) free_.push_back(stays_.size()), stays_.emplace_back();
    const std::int64_t path = free_.back();
    free_.pop_back();
    stays_[path] = {begin, before, state, 1};
    return path;
  }

  std::int64_t hold(std::int64_t path) { return ++stays_[path].holders, path; }

  void release(std::int64_t path) {
    for (; path != none && --stays_[path].holders == 0; path = stays_[path].before) free_.push_back(path);
  }

 private:
  std::vector<Stay> stays_;
  std::vector<std::int64_t> free_;
};

struct Best {
  double value = impossible;
  std::int64_t path = Paths::none;
};

// The stays that are open in one state. `end` is the position after a stay's last.
class OpenStays {
 public:
  OpenStays(const StayLengths& lengths, std::int64_t length, Paths& paths)
      : lengths_(lengths), paths_(paths), length_(length), cut_(lengths.cut) {
    to_the_end_ = cut_ ? lengths_.at_least(length + 1) : impossible;
  }

  // Called at every position in turn, with the best way into the state there.
  void open(Best entry, std::int32_t state, std::int64_t begin) {
    to_the_end_ = log_add(cut_ ? to_the_end_ : impossible, lengths_.exactly(length_ - begin));
    if (entry.value == impossible) return;
    Open stay{entry.value - gained_, begin, begin + lengths_.copies(), paths_.extend(entry.path, state, begin)};
    if (entry.value + to_the_end_ > last_.value) {
      paths_.release(last_.path);
      last_ = {entry.value + to_the_end_, paths_.hold(stay.path)};
    }
    while (lengths_.concave() && !queue_.empty()) {
      stay.leads_from = overtaking(stay, queue_.back());
      if (stay.leads_from > length_) return paths_.release(stay.path);
      if (stay.leads_from > queue_.back().leads_from) break;
      paths_.release(queue_.back().path), queue_.pop_back();
    }
    queue_.push_back(stay);
  }

  // Adds an emission's log weight to every open stay.
  void gain(double weight) {
    last_.value += weight;
    if (std::abs(weight) < 1e6 && std::abs(gained_) < 1e6) return void(gained_ += weight);
    for (Open& stay : queue_) stay.value = stay.value + gained_ + weight;  // or new stays would lose their digits
    gained_ = 0;
    while (weight == impossible && !queue_.empty()) drop_first();
  }

  // The best stay that ends here.
  Best close(std::int64_t end) {
    if (lengths_.concave()) {
      while (queue_.size() > 1 && queue_[1].leads_from <= end) drop_first();
    } else if (!queue_.empty() && end - queue_[0].begin > lengths_.copies()) {
      drop_first();
    }
    Best best;
    for (const Open& stay : queue_) {
      if (const double value = value_at(stay, end) + gained_; value > best.value) best = {value, stay.path};
      if (lengths_.concave()) break;
    }
    return best;
  }

  // The best stay that lasts to the end of the sequence.
  Best last() const { return last_; }

  // The most that any open stay has, apart from its length. In a queue of leaders that is the last one.
  double top() const {
    double top = queue_.empty() ? impossible : queue_.back().value;
    for (std::size_t i = 0; !lengths_.concave() && i < queue_.size(); ++i) top = std::max(top, queue_[i].value);
    return std::max(top + gained_, last_.value);
  }

 private:
  struct Open {
    double value;  // less gained_, and without its length
    std::int64_t begin, leads_from, path;
  };

  double value_at(const Open& stay, std::int64_t end) const { return stay.value + lengths_.exactly(end - stay.begin); }

  void drop_first() { paths_.release(queue_.front().path), queue_.pop_front(); }

  // The first end at which `later` is worth more than `earlier`, or one beyond the sequence. By doubling, then halving.
  std::int64_t overtaking(const Open& later, const Open& earlier) const {
    const auto ahead = [&](std::int64_t end) {
      const double theirs = value_at(earlier, end);
      return theirs == impossible || value_at(later, end) > theirs;
    };
    std::int64_t low = later.begin + lengths_.copies(), high = low;
    if (low > length_ || !ahead(length_)) return length_ + 1;
    for (std::int64_t step = 1; !ahead(high); step *= 2) low = high + 1, high = std::min(high + step, length_);
    while (low < high) {
      const std::int64_t middle = (low + high) / 2;
      ahead(middle) ? high = middle : low = middle + 1;
    }
    return high;
  }

  Lengths lengths_;
  Paths& paths_;
  std::int64_t length_;
  bool cut_;
  double gained_ = 0, to_the_end_;  // the second is the log probability that a stay begun here is the last
  std::deque<Open> queue_;
  Best last_;
};

bool decode(const SemiMarkov& model, const Observations& observations, std::int64_t start, std::int64_t length,
            Job& job, std::int32_t* states) {
  const int count = observations.states();
  Paths paths;
  InterruptCheck check_interrupt(job);
  std::vector<OpenStays> open;
  for (const StayLengths& lengths : model.lengths) open.emplace_back(lengths, length, paths);
  std::vector<Best> entries(count), exits(count);
  std::vector<double> weights(count);
  for (int k = 0; k < count; ++k) entries[k].value = model.initial[k];

  for (std::int64_t i = 0; i < length; ++i, check_interrupt(count * (count + 100))) {
    for (int k = 0; k < count; ++k) open[k].open(entries[k], k, i);
    for (const Best& exit : exits) paths.release(exit.path);

    // Values are kept near 0, so that an outlier does not absorb the small weights that follow it.
    observations.weigh(start + i, weights.data());
    int leader = 0;
    double top = impossible;
    for (int k = 0; k < count; ++k) {
      if (const double value = open[k].top() + weights[k]; value > top) top = value, leader = k;
    }
    if (top == impossible) return false;
    const double shift = open[leader].top();
    for (int k = 0; k < count; ++k) {
      open[k].gain(weights[k] - weights[leader] - shift);
      exits[k] = open[k].close(i + 1);
      if (exits[k].path != Paths::none) paths.hold(exits[k].path);
    }
    std::fill(entries.begin(), entries.end(), Best{});
    for (int j = 0; j < count; ++j) {
      for (int k = 0; k < count; ++k) {
        const double value = exits[j].value + model.moves[j * count + k];
        if (value > entries[k].value) entries[k] = {value, exits[j].path};
      }
    }
  }

  Best best;
  for (int k = 0; k < count; ++k) {
    if (const double value = open[k].last().value + model.final[k]; value > best.value) {
      best = {value, open[k].last().path};
    }
  }
  for (std::int64_t end = length, path = best.path; path != Paths::none; path = paths[path].before) {
    std::fill(states + paths[path].begin, states + end, paths[path].state);
    end = paths[path].begin;
  }
  return best.value > impossible;
}

}  // namespace

void best_stays(const SemiMarkov& model, const Evidence& evidence, Job& job, double* scores, std::int32_t* states) {
  std::vector<std::int64_t> offsets(evidence.count + 1);
  std::partial_sum(evidence.lengths, evidence.lengths + evidence.count, offsets.begin() + 1);
  job.for_each(evidence.count, [&](std::size_t i) {
    const std::int64_t length = evidence.lengths[i];
    const bool found =
        length == 0 || decode(model, evidence.observations, evidence.starts[i], length, job, states + offsets[i]);
    scores[i] = found ? 0 : impossible;
  });
}

}  // namespace hmmtail
