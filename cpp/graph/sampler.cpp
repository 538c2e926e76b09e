#include "graph/sampler.hpp"

#include <algorithm>

#include "core/job.hpp"
#include "core/range.hpp"
#include "core/weights.hpp"
#include "graph/recurrence.hpp"

namespace hmmtail {
namespace {

// Rows are plain doubles with a power of two each (SumProduct), or carry their own exponents (WideSum).
template <template <class> class Semiring>
class Sampler final : public PathSampler {
  using S = Lifted<Semiring, double>;
  using Value = typename S::Value;
  static constexpr bool scaled = Value::size == 1;

  // Consecutive rows. Row r was computed from row r - 1 and then multiplied by factors[r].
  struct Block {
    std::unique_ptr<Value[]> values;
    std::vector<double> factors;
  };

  struct Walker {
    Random random;
    int node;
  };

 public:
  Sampler(const Topology& topology, const double* edge_weights, std::int64_t length, std::size_t memory)
      : nodes_(topology.nodes),
        emitter_(topology.emitter, topology.emitter + nodes_),
        first_edge_(topology.first_edge, topology.first_edge + nodes_ + 1),
        source_(topology.source, topology.source + first_edge_.back()),
        weights_(lift_all<Semiring>(edge_weights, source_.size())),
        length_(length) {
    const auto affordable = static_cast<std::int64_t>(memory / (sizeof(Value) * nodes_ + sizeof(double)));
    stride_ = std::clamp<std::int64_t>(std::max<std::int64_t>(affordable, std::sqrt(length)), 1, length);
  }

  // Computes the matrix, keeping the first row of each block and the whole of the last block. False if it lost range.
  bool fill(Job& job, const RangeWatch& watch) {
    last_ = make_block();
    const std::vector<Value> nothing(nodes_, S::zero());
    step(nothing.data(), row(last_, 0), S::one());
    double exponent = 0;
    for (std::int64_t begin = 0; begin < length_; begin += stride_) {
      if (begin > 0) std::copy_n(row(last_, stride_), nodes_, row(last_, 0));
      checkpoints_.insert(checkpoints_.end(), row(last_, 0), row(last_, 1));
      const std::int64_t rows = std::min(stride_, length_ - begin);
      for (std::int64_t r = 1; r <= rows; ++r) {
        exponent -= extend(last_, r);
        if (r % 16 == 0 || r == rows) {
          if (scaled && watch.lost(row(last_, r))) return false;
          throw_if_stopped(job);
        }
      }
      log_z_ = S::read(row(last_, rows)[nodes_ - 1]) + exponent * ln2;
    }
    return true;
  }

  std::int64_t length() const override { return length_; }
  double log_z() const override { return log_z_; }
  void draw(std::size_t count, std::uint64_t seed, Job& job, std::uint8_t* codes) const override {
    backtrace(count, seed, job, codes);
  }
  void draw(std::size_t count, std::uint64_t seed, Job& job, std::int32_t* codes) const override {
    backtrace(count, seed, job, codes);
  }

  std::unique_ptr<AliasTables> symbols;

 private:
  Block make_block() const {
    return {std::unique_ptr<Value[]>(new Value[(stride_ + 1) * nodes_]), std::vector<double>(stride_ + 1, 1.0)};
  }

  Value* row(const Block& block, std::int64_t r) const { return &block.values[r * nodes_]; }

  void step(const Value* previous, Value* next, Value start) const {
    const Topology topology{nodes_, emitter_.data(), first_edge_.data(), source_.data()};
    advance<S>(topology, weights_.data(), previous, next, start, [](int, Value sum) { return sum; });
  }

  // Computes row r of a block, and returns log2 of its factor.
  double extend(Block& block, std::int64_t r) const {
    Value* const values = row(block, r);
    step(row(block, r - 1), values, S::zero());
    if (!scaled || r % 8 != 0) return 0;
    double top = 0;
    for (int v = 0; v < nodes_; ++v) top = std::max(top, values[v].part[0]);
    const double shift = std::min(300 - exponent_of(top), 1000.0);
    block.factors[r] = power_of_two(shift);
    for (int v = 0; v < nodes_; ++v) values[v].part[0] *= block.factors[r];
    return shift;
  }

  // The source of a random edge into `node`, by its share of `total`.
  int predecessor(int node, const Value* from, Value total, Random& random) const {
    const std::int64_t first = first_edge_[node], end = first_edge_[node + 1];
    if (end - first == 1) return source_[first];
    const auto size = [&](std::int64_t e) {
      const Value term = S::times(from[source_[e]], S::weight(weights_.data(), e));
      if constexpr (scaled) {
        return term.part[0];
      } else {
        return S::scaled(term, total.part[1]);
      }
    };
    for (;;) {  // Rounding can leave a sliver of the total unclaimed; then draw again.
      double rest = (1 - random.uniform()) * total.part[0];
      for (std::int64_t e = first; e < end; ++e) {
        if ((rest -= size(e)) <= 0) return source_[e];
      }
    }
  }

  // Takes a walker from row r to row r - 1, and returns the symbol that it emits on the way.
  int step_back(const Block& block, std::int64_t r, Walker& walker) const {
    const Value* const values = row(block, r);
    int node = walker.node;
    while (emitter_[node] < 0) node = predecessor(node, values, values[node], walker.random);
    Value total = values[node];
    if (scaled && r % 8 == 0) total.part[0] /= block.factors[r];
    walker.node = predecessor(node, values - nodes_, total, walker.random);
    return symbols ? symbols->draw(emitter_[node], walker.random) : emitter_[node];
  }

  template <class Code>
  void backtrace(std::size_t count, std::uint64_t seed, Job& job, Code* codes) const {
    std::vector<Walker> walkers;
    walkers.reserve(count);
    for (std::size_t i = 0; i < count; ++i) walkers.push_back({Random(seed, i), nodes_ - 1});

    const std::int64_t blocks = checkpoints_.size() / nodes_;
    Block recomputed = blocks > 1 ? make_block() : Block{};
    for (std::int64_t b = blocks - 1; b >= 0; --b) {
      const std::int64_t begin = b * stride_, rows = std::min(stride_, length_ - begin);
      if (b < blocks - 1) {
        InterruptCheck check_interrupt(job);
        std::copy_n(&checkpoints_[b * nodes_], nodes_, row(recomputed, 0));
        for (std::int64_t r = 1; r <= rows; ++r) extend(recomputed, r), check_interrupt(source_.size());
      }
      // Walkers advance together, a row at a time: they share its cache lines, and hide each other's latency.
      const Block& block = b < blocks - 1 ? recomputed : last_;
      constexpr std::size_t together = 64;
      job.for_each((count + together - 1) / together, [&](std::size_t g) {
        InterruptCheck check_interrupt(job);
        for (std::int64_t r = rows; r >= 1; --r, check_interrupt(together)) {
          for (std::size_t i = g * together; i < std::min(count, (g + 1) * together); ++i) {
            codes[i * length_ + begin + r - 1] = static_cast<Code>(step_back(block, r, walkers[i]));
          }
        }
      });
    }
  }

  int nodes_;
  std::vector<std::int32_t> emitter_;
  std::vector<std::int64_t> first_edge_;
  std::vector<std::int32_t> source_;
  std::vector<double> weights_;
  std::int64_t length_, stride_;
  std::vector<Value> checkpoints_;
  Block last_;
  double log_z_ = impossible;
};

}  // namespace

std::unique_ptr<PathSampler> PathSampler::make(const Topology& topology, const double* edge_weights,
                                               std::unique_ptr<AliasTables> symbols, std::int64_t length,
                                               std::size_t memory, Job& job) {
  const RangeWatch watch;
  if (job.isa() != Isa::reference) {
    auto plain = std::make_unique<Sampler<SumProduct>>(topology, edge_weights, length, memory);
    if (plain->fill(job, watch)) {
      plain->symbols = std::move(symbols);
      return plain;
    }
  }
  auto wide = std::make_unique<Sampler<WideSum>>(topology, edge_weights, length, memory);
  wide->fill(job, watch);
  wide->symbols = std::move(symbols);
  return wide;
}

}  // namespace hmmtail
