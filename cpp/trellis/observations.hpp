// A batch's values together with the emissions that weigh them. Positions index the batch's values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hmmtail {

class Observations {
 public:
  explicit Observations(int states) : states_(states) {}
  virtual ~Observations() = default;

  int states() const { return states_; }

  // The log weight of one value in each state, in nats.
  virtual void weigh(std::int64_t position, double* weights) const = 0;

  // The same for consecutive values, as count x states.
  virtual void weigh_all(std::int64_t position, std::int64_t count, double* weights) const {
    for (std::int64_t i = 0; i < count; ++i) weigh(position + i, weights + i * states_);
  }

  // Adds `count` values to the sufficient statistics. The posteriors of each one's states begin `stride` apart.
  virtual void tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
                     double* statistics) const = 0;
  virtual std::size_t statistics() const = 0;

 protected:
  int states_;
};

// Categorical emissions. Their rows can be lifted once for each symbol, rather than once for each position.
class Symbols : public Observations {
 public:
  // `weights` and the statistics are symbols x states.
  Symbols(int states, int symbols, const double* weights)
      : Observations(states), symbols_(symbols), weights_(weights) {}

  int symbols() const { return symbols_; }
  const double* weights_of(std::size_t symbol) const { return weights_ + symbol * states_; }
  std::size_t statistics() const override { return std::size_t(symbols_) * states_; }

  // Points rows[i] at the row of `table` for the symbol at position + i.
  virtual void look_up(std::int64_t position, std::int64_t count, const double* table, std::size_t stride,
                       const double** rows) const = 0;

 private:
  int symbols_;
  const double* weights_;
};

template <class Code>
class CodedSymbols final : public Symbols {
 public:
  CodedSymbols(int states, int symbols, const double* weights, const Code* codes)
      : Symbols(states, symbols, weights), codes_(codes) {}

  void weigh(std::int64_t position, double* weights) const override {
    std::copy_n(weights_of(codes_[position]), states_, weights);
  }

  void look_up(std::int64_t position, std::int64_t count, const double* table, std::size_t stride,
               const double** rows) const override {
    for (std::int64_t i = 0; i < count; ++i) rows[i] = table + codes_[position + i] * stride;
  }

  void tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
             double* statistics) const override {
    const Code* const codes = codes_ + position;
    const auto add = [&](auto states) {
      for (std::int64_t i = 0; i < count; ++i, posteriors += stride) {
        double* __restrict const counts = statistics + std::size_t(codes[i]) * states;
        for (int k = 0; k < states; ++k) counts[k] += posteriors[k];
      }
    };
    states_ == 2 ? add(std::integral_constant<int, 2>{}) : add(states_);  // a loop of two is mostly overhead
  }

 private:
  const Code* codes_;
};

// Rows of `features` numbers, where NaN is a missing one and is integrated out.
//
// A state's statistics are its weight; then for each feature the weight with which it was seen; then the weighted sums
// of x - mean; then those of their squares or, if `full`, of all their products. Moments about the mean do not cancel.
class Numbers : public Observations {
 public:
  struct Data {
    int states, features;
    const double* values;
    const double* means;  // states x features
  };

  void tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
             double* statistics) const override;
  std::size_t statistics() const override { return states_ * (1 + 2 * features_ + second_moments()); }

 protected:
  Numbers(const Data& data, bool full)
      : Observations(data.states), features_(data.features), values_(data.values), means_(data.means), full_(full) {}

  const double* row(std::int64_t position) const { return values_ + position * features_; }
  std::size_t second_moments() const { return full_ ? features_ * features_ : features_; }

  // Adds to state k's sums, which follow its weight. Here the features are independent.
  virtual void add_moments(const double* x, int k, double posterior, double* sums) const;

  std::size_t features_;
  const double *values_, *means_;
  bool full_;
};

// log weight = peak - |W (x - mean)|^2 / 2. Each state's W is a diagonal, or if `full` a lower triangular matrix.
class Gaussians final : public Numbers {
 public:
  Gaussians(const Data& data, bool full, const double* whiteners, const double* peaks)
      : Numbers(data, full), whiteners_(whiteners), peaks_(peaks) {}

  void weigh(std::int64_t position, double* weights) const override;
  void weigh_all(std::int64_t position, std::int64_t count, double* weights) const override;

 private:
  void add_moments(const double* x, int k, double posterior, double* sums) const override;

  const double *whiteners_, *peaks_;
};

// Independent counts. `log_means` is -inf where a mean is 0.
class Poissons final : public Numbers {
 public:
  Poissons(const Data& data, const double* log_means) : Numbers(data, false), log_means_(log_means) {}

  void weigh(std::int64_t position, double* weights) const override;

 private:
  const double* log_means_;
};

// Each state is the sum, over as many consecutive states of `components` as fall to it, of (share x weight)^power.
// The statistics are the components'.
class Mixtures final : public Observations {
 public:
  Mixtures(int states, const Observations& components, const double* log_shares, double power)
      : Observations(states), components_(components), log_shares_(log_shares), power_(power) {}

  void weigh(std::int64_t position, double* weights) const override;
  void weigh_all(std::int64_t position, std::int64_t count, double* weights) const override;
  void tally(std::int64_t position, std::int64_t count, const double* posteriors, std::size_t stride,
             double* statistics) const override;
  std::size_t statistics() const override { return components_.statistics(); }

 private:
  static constexpr std::int64_t together = 64;  // values, whose components' weights are held

  // Writes the states' log weights; or without `weights`, gives each component's fraction of its state's weight, until
  // the thread's next call.
  double* split(std::int64_t position, std::int64_t count, double* weights) const;

  const Observations& components_;
  const double* log_shares_;
  double power_;
};

double log_factorial(double n);

}  // namespace hmmtail
