#include "null/predictor.hpp"

#include "core/buffer.hpp"
#include "core/simd.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {
namespace {

using Quad = float __attribute__((vector_size(16)));

inline float sum_of_lanes(Floats values) {
  Quad sum{};
  for (int lane = 0; lane < float_lanes; lane += 4) sum += load<Quad>(reinterpret_cast<const float*>(&values) + lane);
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

// One direction. `Symbols` is the size of the alphabet, or 0 if that is not known when compiling.
template <int Symbols>
class Mixture {
 public:
  explicit Mixture(const Experts& experts)
      : experts_(experts), counts_(std::size_t(sum_of_periods(experts)) * symbols(), 0), own_(symbols() * symbols()) {
    for (int e = 0, slots = 0; e < Experts::capacity; slots += experts.period[e++]) first_[e] = slots;
    for (int v = 0; v < vectors; ++v) weight_[v] = part(experts.prior, v);
    // A count that faded to a subnormal number would be slow, so none is ever quite zero.
    for (int i = 0; i < symbols() * symbols(); ++i) own_[i] = i % (symbols() + 1) ? 1e-12f : 1;
  }

  // Gives q(i), and then learns that the residue was x.
  void step(int x, float* __restrict q) {
    const int used = (experts_.count + float_lanes - 1) / float_lanes;
    Floats scale[vectors], leaning{};  // 1 / (n + pseudocounts), and the weight of the pseudocounts
    alignas(64) float share[Experts::capacity], seen[Experts::capacity] = {};
    alignas(64) std::int32_t slot[Experts::capacity];
    for (int v = 0; v < used; ++v) {
      scale[v] = 1 / (n_[v] + part(experts_.pseudocounts, v));
      const Floats shares = weight_[v] * scale[v];
      const Ints slots = (load<Ints>(first_ + v * float_lanes) + phase_[v]) * symbols();
      std::memcpy(share + v * float_lanes, &shares, sizeof shares);
      std::memcpy(slot + v * float_lanes, &slots, sizeof slots);
      leaning += shares * part(experts_.pseudocounts, v);
    }

    float on_background = 0;
    for (int e = 0; e < experts_.compositions; ++e) on_background += share[e] * experts_.pseudocounts[e];
    const float on_first = sum_of_lanes(leaning) - on_background, first_scale = scale[0][0];
    const float f = experts_.background[x], first = (counts_[x] + experts_.pseudocounts[0] * f) * first_scale;
    share[0] += on_first * first_scale;
    on_background += on_first * first_scale * experts_.pseudocounts[0];

    // Two sums halve the dependency chain.
    float even[width], odd[width];
    for (int a = 0; a < symbols(); ++a) even[a] = on_background * experts_.background[a], odd[a] = 0;
    const auto consult = [&](int e, const float* __restrict table, float* __restrict sum) {
      float* __restrict counts = counts_.data() + slot[e];
      const float weight = share[e], fade = experts_.fade[e];
      seen[e] = counts[x];
      for (int a = 0; a < symbols(); ++a) sum[a] += weight * counts[a], counts[a] = fade * counts[a] + table[a];
    };
    int e = 0;
    for (; e < experts_.compositions; ++e) consult(e, own_.data() + x * symbols(), odd);
    const float* const spread = experts_.spread + x * symbols();
    for (; e + 1 < experts_.count; e += 2) consult(e, spread, even), consult(e + 1, spread, odd);
    if (e < experts_.count) consult(e, spread, even);
    for (int a = 0; a < symbols(); ++a) q[a] = even[a] + odd[a];

    const float kept = (1 - experts_.reset) / q[x];
    for (int v = 0; v < used; ++v) {
      const Ints index = from_lanes<Ints>([](int lane) { return lane; }) + v * float_lanes;
      const Floats base = index < experts_.compositions ? splat<Floats>(f) : splat<Floats>(first);
      const Floats chance = (part(seen, v) + part(experts_.pseudocounts, v) * base) * scale[v];
      weight_[v] = weight_[v] * chance * kept + experts_.reset * part(experts_.prior, v);
      const Ints wraps = phase_[v] + 1 == load<Ints>(experts_.period + v * float_lanes);
      n_[v] = wraps ? n_[v] * part(experts_.fade, v) + 1 : n_[v];
      phase_[v] = wraps ? Ints{} : phase_[v] + 1;
    }
  }

  int symbols() const { return Symbols ? Symbols : experts_.symbols; }
  static constexpr int width = Symbols ? Symbols : Experts::max_symbols;

 private:
  static constexpr int vectors = Experts::capacity / float_lanes;
  static Floats part(const float* values, int v) { return load<Floats>(values + v * float_lanes); }
  static int sum_of_periods(const Experts& experts) {
    int sum = 0;
    for (int e = 0; e < experts.count; ++e) sum += experts.period[e];
    return sum;
  }

  const Experts& experts_;
  Buffer<float> counts_;  // for each expert, a slot for each phase of its period
  Buffer<float> own_;     // the identity table
  std::int32_t first_[Experts::capacity];
  Floats weight_[vectors], n_[vectors] = {};
  Ints phase_[vectors] = {};
};

template <int Symbols>
void predict(const Experts& experts, const std::uint8_t* codes, std::int64_t length, Job& job, float* predictions) {
  Mixture<Symbols> forward(experts), backward(experts);
  const int symbols = forward.symbols();
  Pulse pulse(job);
  for (std::int64_t i = 0; i < length; ++i, pulse(experts.count)) {
    if (codes[i] < symbols) forward.step(codes[i], predictions + i * symbols);
  }
  for (std::int64_t i = length - 1; i >= 0; --i, pulse(experts.count)) {
    float* const q = predictions + i * symbols;
    if (codes[i] >= symbols) {
      std::memcpy(q, experts.background, symbols * sizeof(float));
      continue;
    }
    float product[Mixture<Symbols>::width], sum = 0;
    backward.step(codes[i], product);
    for (int a = 0; a < symbols; ++a) product[a] *= q[a] / experts.background[a];
    for (int a = 0; a < symbols; ++a) sum += product[a];
    for (int a = 0; a < symbols; ++a) q[a] = product[a] * (1 / sum);
  }
}

}  // namespace

void predict_residues(const Experts& experts, const std::uint8_t* codes, std::int64_t length, Job& job,
                      float* predictions) {
  (experts.symbols == 4    ? predict<4>
   : experts.symbols == 20 ? predict<20>
                           : predict<0>)(experts, codes, length, job, predictions);
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
