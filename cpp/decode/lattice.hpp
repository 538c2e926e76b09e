// Forward and Backward over one sequence. Row i has emitted i residues.
//
// Range. In floats, a row's scale rises with the best paths, and far weaker ones would be flushed to zero although they
// may win later. So what B gives a Forward row, and E a Backward row, is raised to a floor. In local mode B reaches
// every match state and every one reaches E, so the floor puts in more than flushing takes out. The sums are then upper
// bounds, and their excess is at most the posterior probability of entering or leaving where a floor was used. If that
// is not negligible, the work is done again in wide numbers.
#pragma once

#include "decode/decoder.hpp"
#include "decode/stripes.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// Powers of two, relative to a row's scale. With entries above 2^least_entry, cells stay below 2^40, and a floor adds
// at least 2^-90 to each; a flush takes 2^-126, or as much of the largest cell.
constexpr double least_entry = -30;
constexpr double forward_ceiling = 30, forward_floor = -60;    // for E, and for B
constexpr double backward_ceiling = 10, backward_floor = -80;  // for B, and for E
constexpr double rescale_by = 20;                              // how far below its ceiling a row is put
constexpr double least_total = -50, most_weight = 90;          // beyond these, products of cells could be flushed
constexpr double negligible = 1e-6;

// The rows 1 to `length`, cut into blocks of which one is in memory at a time.
struct Blocks {
  std::int64_t length, height;

  static Blocks of(const DecodedProfile& profile, std::int64_t length) {
    const auto root = static_cast<std::int64_t>(__builtin_sqrt(double(length)));  // as many rows as checkpoints
    return {length, max<std::int64_t>(min(max(profile.max_cells / profile.plan7.nodes, root), length), 1)};
  }
  std::int64_t count() const { return (length + height - 1) / height; }
  std::int64_t above(std::int64_t block) const { return block * height; }  // the row before its first
  std::int64_t last(std::int64_t block) const { return min(above(block + 1), length); }
};

template <class T>
inline void copy(const T* from, int count, T* to) {
  std::memcpy(to, from, count * sizeof(T));
}

// A profile's transitions and match emissions.
template <class S>
struct Tables {
  explicit Tables(const Plan7& profile)
      : stripes(profile, [](double nats) { return nats; }),
        emissions(std::size_t(profile.symbols) * stripes.width, S::zero()) {
    for (int k = 0; k < profile.nodes; ++k) {
      for (int code = 0; code < profile.symbols; ++code) {
        S::set(emissions[std::size_t(code) * stripes.width + k % stripes.width], k / stripes.width,
               S::lift(profile.emissions[std::size_t(k) * profile.symbols + code]));
      }
    }
  }
  Stripes<S> stripes;
  Buffer<typename S::Vector> emissions;
};

// A sequence under a profile: what both directions read.
template <class S>
struct Lattice {
  Lattice(const Tables<S>& tables, const Plan7& profile, const Flanks& flanks, const std::uint8_t* codes,
          std::int64_t length, const double* shifts, Job& job)
      : stripes(tables.stripes),
        length(length),
        loop(wide_from_log(flanks.loop)),
        leave(wide_from_log(flanks.leave)),
        to_c(wide_from_log(flanks.to_c)),
        to_j(wide_from_log(flanks.to_j)),
        check_interrupt(job),
        emissions_(tables.emissions.data()),
        codes_(codes) {
    for (int code = 0; code < profile.symbols; ++code) factors_[code] = S::lift(shifts ? shifts[code] : 0);
  }

  // The match emissions of row i, as a function of the vector's index.
  auto emissions(std::int64_t i) const {
    const int code = codes_[i - 1];
    return [row = emissions_ + std::size_t(code) * stripes.width, factor = S::spread(factors_[code])](int q) {
      return row[q] * factor;
    };
  }

  // Returns the new scale of a row, which is left alone unless `size`, its E or B, has passed the ceiling.
  double rescale(Cell<S>* row, double scale, Wide size, double ceiling) const {
    const double excess = size.value.part[1] - scale - ceiling;
    if (!S::scaled || excess < 0) return scale;
    const auto factor = S::spread(S::narrow(two_to(-excess - rescale_by)));
    for (int q = 0; q < stripes.width; ++q) row[q] = {row[q].m * factor, row[q].i * factor, row[q].d * factor};
    return scale + excess + rescale_by;
  }

  // Raises a value to the floor, and says whether it did.
  static bool raise(Wide& value, double floor) {
    if (!S::scaled || value.value.part[1] >= floor) return false;
    value = two_to(floor);
    return true;
  }

  const Stripes<S>& stripes;
  const std::int64_t length;
  const Wide loop, leave, to_c, to_j;
  InterruptCheck check_interrupt;

 private:
  const typename S::Vector* emissions_;
  const std::uint8_t* codes_;
  typename S::Scalar factors_[Plan7::max_symbols];
};

// The states of a row that belong to no node. A cell's true value is 2^scale times what is stored.
struct ForwardStates {
  Wide n, j, c, b, e;
  double scale;
  bool floored;
};

// Keeps every row's ForwardStates, and the cells of one block and of the row above it.
template <class S>
class Forward {
 public:
  // Without `blocks`, it keeps no cells.
  Forward(Lattice<S>& lattice, const Blocks* blocks)
      : lattice_(lattice),
        blocks_(blocks ? *blocks : Blocks{lattice.length, max<std::int64_t>(lattice.length, 1)}),
        width_(lattice.stripes.width),
        stride_(blocks ? width_ : 0),
        states_(lattice.length + 1),
        cells_(blocks_.height * stride_ + width_),
        checkpoints_(blocks_.count() * width_, {S::zero(), S::zero(), S::zero()}) {
    const Wide zero = wide_from_log(impossible);
    states_[0] = {two_to(0), zero, zero, lattice.leave, zero, 0, false};
    for (std::int64_t block = 0; block < blocks_.count(); ++block) {
      if (block > 0) copy(row(blocks_.above(block)), width_, &checkpoints_[block * width_]);
      load(block);
    }
  }

  Wide total() const { return tidy(states_[lattice_.length].c * lattice_.leave); }
  const ForwardStates& operator[](std::int64_t i) const { return states_[i]; }
  Cell<S>* row(std::int64_t i) const { return &cells_[(i - blocks_.above(block_)) * stride_]; }

  // Whether the total is too small for floats to be trusted with it, or to show that it is zero.
  bool too_small() const {
    const ForwardStates& last = states_[lattice_.length];
    return S::scaled && last.c.value.part[1] - last.scale < least_total;
  }

  void load(std::int64_t block) {
    if (block == block_) return;
    block_ = block;
    copy(&checkpoints_[block * width_], width_, cells_.data());
    for (std::int64_t i = blocks_.above(block) + 1; i <= blocks_.last(block); ++i) step(i);
  }

 private:
  void step(std::int64_t i) {
    const ForwardStates& above = states_[i - 1];
    ForwardStates& now = states_[i];
    const auto b = S::spread(S::narrow(above.b * two_to(-above.scale)));
    now.e = S::widen(lattice_.stripes.forward(row(i - 1), row(i), b, lattice_.emissions(i))) * two_to(above.scale);
    now.scale = lattice_.rescale(row(i), above.scale, now.e, forward_ceiling);
    now.n = tidy(above.n * lattice_.loop);
    now.j = tidy(above.j * lattice_.loop + now.e * lattice_.to_j);
    now.c = tidy(above.c * lattice_.loop + now.e * lattice_.to_c);
    now.b = tidy((now.n + now.j) * lattice_.leave);
    now.floored = Lattice<S>::raise(now.b, now.scale + forward_floor);
    lattice_.check_interrupt(width_ * S::lanes);
  }

  Lattice<S>& lattice_;
  const Blocks blocks_;
  const int width_, stride_;
  Buffer<ForwardStates> states_;
  Buffer<Cell<S>> cells_, checkpoints_;
  std::int64_t block_ = -1;
};

// The same for Backward, where N and J are equal: `x`.
struct BackwardStates {
  Wide x, c, b, e;
  double scale;
  bool floored;
};

// One row of Backward, which starts as the last and moves up, and the posteriors that it gives with Forward.
template <class S>
class Backward {
 public:
  Backward(Lattice<S>& lattice, const Forward<S>& forward)
      : row(lattice.stripes.width, {S::zero(), S::zero(), S::zero()}),
        lattice_(lattice),
        forward_(forward),
        per_total_(inverse(forward.total())) {
    const Wide zero = wide_from_log(impossible);
    states = {zero, lattice.leave, zero, zero, 0, false};
    finish(lattice.length);
  }

  // From row i to row i - 1.
  void step(std::int64_t i) {
    const auto emit = [emission = lattice_.emissions(i)](int q, Cell<S>& cell) { cell.m = cell.m * emission(q); };
    states.b = S::widen(lattice_.stripes.emit_backward(row.data(), emit)) * two_to(states.scale);
    states.scale = lattice_.rescale(row.data(), states.scale, states.b, backward_ceiling);
    states.x = tidy(states.x * lattice_.loop + states.b * lattice_.leave);
    states.c = tidy(states.c * lattice_.loop);
    finish(i - 1);
  }

  // The probability of a state, from its Forward and Backward values.
  double posterior(Wide forward, Wide backward) const { return plain(forward * backward * per_total_); }

  // What turns the product of two cells of row i, where it now is, into a probability.
  Wide cell_weight(std::int64_t i) const { return per_total_ * two_to(forward_[i].scale + states.scale); }

  bool kept_range() const { return doubt_ < negligible; }

  Buffer<Cell<S>> row;
  BackwardStates states;

 private:
  void finish(std::int64_t i) {
    states.e = tidy(states.c * lattice_.to_c + states.x * lattice_.to_j);
    states.floored = Lattice<S>::raise(states.e, states.scale + backward_floor);
    lattice_.stripes.backward(row.data(), row.data(), S::spread(S::narrow(states.e * two_to(-states.scale))));
    lattice_.check_interrupt(lattice_.stripes.width * S::lanes);
    if (!S::scaled) return;
    const double weight = cell_weight(i).value.part[1];
    if (weight > most_weight || weight < -120) doubt_ = 1;
    if (doubt_ < negligible && forward_[i].floored) doubt_ += posterior(forward_[i].b, states.b);
    if (doubt_ < negligible && states.floored) doubt_ += posterior(forward_[i].e, states.e);
  }

  Lattice<S>& lattice_;
  const Forward<S>& forward_;
  const Wide per_total_;
  double doubt_ = 0;
};

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
