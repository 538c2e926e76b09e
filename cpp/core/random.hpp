// Random numbers that are the same on every platform and for every number of threads.
#pragma once

#include <cstdint>
#include <vector>

namespace hmmtail {

// The SplitMix64 generator (Steele, Lea and Flood 2014). Each draw has a stream of its own.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream * increment)) {}

  std::uint64_t bits() { return mix(state_ += increment); }

  // In [0, 1).
  double uniform() { return static_cast<std::int64_t>(bits() >> 11) * 0x1p-53; }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

// Draws from any row of a matrix of non-negative weights in constant time, by Walker's alias method.
class AliasTables {
 public:
  AliasTables(const double* weights, std::size_t rows, int symbols);

  int draw(std::size_t row, Random& random) const {
    const double position = random.uniform() * symbols_;
    const int slot = static_cast<int>(position);
    const Slot& entry = slots_[row * symbols_ + slot];
    const int keep = -static_cast<int>(position - slot < entry.cut);  // a mask: the branch would be unpredictable
    return (slot & keep) | (entry.alias & ~keep);
  }

  // Many draws from one row. Each takes 32 bits, which leave every probability right to 5e-10.
  void fill(std::size_t row, Random& random, std::uint8_t* codes, std::int64_t count) const;

 private:
  struct Slot {
    double cut;
    int alias;
    std::uint32_t whole_cut;  // cut * 2^32
  };
  std::vector<Slot> slots_;
  int symbols_;
};

}  // namespace hmmtail
