#include "null/predictor.hpp"

#include <type_traits>

#include "core/buffer.hpp"
#include "core/simd.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Quad = float __attribute__((vector_size(16)));

template <class Vector>
inline void store(void* address, Vector vector) {
  std::memcpy(address, &vector, sizeof vector);
}

// One direction. The symbols are dealt into columns: whole vectors, and then quads.
class Mixture {
 public:
  explicit Mixture(const Experts& experts)
      : experts_(experts),
        slots_(count_slots(experts, first_)),
        wide_(experts.symbols / float_lanes * float_lanes),
        counts_(std::size_t(slots_) * experts.stride, 0) {
    for (int v = 0; v < vectors; ++v) weight_[v] = part(experts.prior, v);
  }

  // Gives q(i), in `stride` floats, and then learns that the residue was x.
  void step(int x, float* q) {
    const int used = (experts_.count + float_lanes - 1) / float_lanes;
    Floats scale[vectors], on_background{}, on_first{};  // 1 / (n + pseudocounts), and the weight of each base
    for (int v = 0; v < used; ++v) {
      scale[v] = 1 / (n_[v] + part(experts_.pseudocounts, v));
      const Floats share = weight_[v] * scale[v], leaning = share * part(experts_.pseudocounts, v);
      on_background += follows_composition(v) ? leaning : Floats{};
      on_first += follows_composition(v) ? Floats{} : leaning;
      store(share_ + v * float_lanes, share);
      store(slot_ + v * float_lanes, load<Ints>(first_ + v * float_lanes) + phase_[v]);
    }
    const float first_scale = scale[0][0], through_first = sum_of_lanes(on_first) * first_scale;
    const float base = sum_of_lanes(on_background) + through_first * experts_.pseudocounts[0];
    share_[0] += through_first;

    for (int a = 0; a < wide_; a += float_lanes) consult<Floats>(a, x, base, q);
    for (int a = wide_; a < experts_.stride; a += 4) consult<Quad>(a, x, base, q);

    const float f = experts_.background[x], first = (seen_[0] + experts_.pseudocounts[0] * f) * first_scale;
    Floats total{};
    for (int v = 0; v < used; ++v) {
      const Floats bases = follows_composition(v) ? splat<Floats>(f) : splat<Floats>(first);
      weight_[v] *= (part(seen_, v) + part(experts_.pseudocounts, v) * bases) * scale[v];
      total += weight_[v];
    }
    const float kept = (1 - experts_.reset) / sum_of_lanes(total);
    for (int v = 0; v < used; ++v) {
      weight_[v] = weight_[v] * kept + experts_.reset * part(experts_.prior, v);
      const Ints wraps = phase_[v] + 1 == load<Ints>(experts_.period + v * float_lanes);
      n_[v] = wraps ? n_[v] * part(experts_.fade, v) + 1 : n_[v];
      phase_[v] = wraps ? Ints{} : phase_[v] + 1;
    }
  }

 private:
  static constexpr int vectors = Experts::capacity / float_lanes;

  // The column of symbols that starts at `a`: adds up the experts' predictions, notes their counts of x, and adds x.
  template <class Column>
  void consult(int a, int x, float base, float* q) {
    Column* __restrict const counts = reinterpret_cast<Column*>(counts_.data() + std::size_t(a) * slots_);
    Column sums[4] = {base * load<Column>(experts_.background + a)};  // four shorten the dependency chain
    const bool holds_x = x >= a && x - a < int(sizeof(Column) / sizeof(float));
    const auto add_block = [&](int first, auto width, Column row) {
      constexpr int size = decltype(width)::value;
      Column *at[size], next[size];
      for (int j = 0; j < size; ++j) {
        at[j] = counts + slot_[first + j];
        if (holds_x) seen_[first + j] = reinterpret_cast<const float*>(at[j])[x - a];
        sums[j % 4] += share_[first + j] * *at[j];
        next[j] = experts_.fade[first + j] * *at[j] + row;
      }
      for (int j = 0; j < size; ++j) *at[j] = next[j];
    };
    const int at = x * experts_.stride + a, compositions = experts_.compositions, count = experts_.count;
    const auto own = load<Column>(experts_.identity + at), spread = load<Column>(experts_.spread + at);
    int e = 0;
    for (; e < compositions; ++e) add_block(e, std::integral_constant<int, 1>(), own);
    for (; e + 8 <= count; e += 8) add_block(e, std::integral_constant<int, 8>(), spread);
    for (; e < count; ++e) add_block(e, std::integral_constant<int, 1>(), spread);
    store(q + a, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  Ints follows_composition(int v) const {
    return from_lanes<Ints>([](int lane) { return lane; }) < experts_.compositions - v * float_lanes;
  }
  static Floats part(const float* values, int v) { return load<Floats>(values + v * float_lanes); }
  // Each expert has a slot for each phase of its period, from first[e] on.
  static int count_slots(const Experts& experts, std::int32_t* first) {
    int slots = 0;
    for (int e = 0; e < experts.count; ++e) first[e] = slots, slots += experts.period[e];
    return slots;
  }

  const Experts& experts_;
  alignas(64) std::int32_t first_[Experts::capacity] = {}, slot_[Experts::capacity] = {};
  alignas(64) float share_[Experts::capacity] = {}, seen_[Experts::capacity] = {};
  int slots_, wide_;
  Buffer<float> counts_;  // column by column, and within each by slot
  Floats weight_[vectors], n_[vectors] = {};
  Ints phase_[vectors] = {};
};

}  // namespace

void predict_residues(const Experts& experts, const std::uint8_t* codes, std::int64_t length, Job& job,
                      float* predictions) {
  const int symbols = experts.symbols, stride = experts.stride;
  InterruptCheck check_interrupt(job);
  Mixture forward(experts), backward(experts);
  for (std::int64_t i = 0; i < length; ++i, check_interrupt(experts.count)) {
    if (codes[i] < symbols) forward.step(codes[i], predictions + i * stride);
  }
  for (std::int64_t i = length - 1; i >= 0; --i, check_interrupt(experts.count)) {
    float* const q = predictions + i * stride;
    if (codes[i] >= symbols) {
      std::memcpy(q, experts.background, stride * sizeof(float));
      continue;
    }
    alignas(64) float after[Experts::max_symbols];
    backward.step(codes[i], after);
    Quad product[Experts::max_symbols / 4], sum{};
    for (int a = 0; a < stride; a += 4) {
      sum += product[a / 4] = load<Quad>(q + a) * load<Quad>(after + a) / load<Quad>(experts.background + a);
    }
    const float scale = 1 / ((sum[0] + sum[2]) + (sum[1] + sum[3]));
    for (int a = 0; a < stride; a += 4) store(q + a, product[a / 4] * scale);
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
