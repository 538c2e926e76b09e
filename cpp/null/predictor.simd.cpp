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

inline float sum_of_four(Quad x) {
  x += Quad{x[2], x[3], x[2], x[3]};
  return x[0] + x[1];
}

// Calls work(stride), with a constant for amino acids and for bases, so that their loops unroll.
template <class Work>
void with_stride(int stride, Work work) {
  if (stride == 20) return work(std::integral_constant<int, 20>());
  if (stride == 4) return work(std::integral_constant<int, 4>());
  work(stride);
}

// Calls visit(a vector of the column's type, its first symbol): for whole vectors, and then for quads.
template <class Visit>
__attribute__((always_inline)) inline void for_each_column(int stride, Visit visit) {
  const int wide = stride / float_lanes * float_lanes;
  for (int a = 0; a < wide; a += float_lanes) visit(Floats{}, a);
  for (int a = wide; a < stride; a += 4) visit(Quad{}, a);
}

// Sets the row to column(type, first symbol), normalised.
template <class Make>
__attribute__((always_inline)) inline void fill_normalised(float* row, int stride, Make column) {
  Floats wide{};
  Quad narrow{};
  for_each_column(stride, [&](auto type, int a) {
    const auto values = column(type, a);
    store(row + a, values);
    if constexpr (sizeof type == sizeof narrow) {
      narrow += values;
    } else {
      wide += values;
    }
  });
  const float scale = 1 / (sum_of_four(narrow) + (stride >= float_lanes ? sum_of_lanes(wide) : 0));
  for_each_column(stride, [&](auto type, int a) { store(row + a, load<decltype(type)>(row + a) * scale); });
}

// The weights of five experts, of which four are in a vector.
struct Weights {
  Quad four;
  float fifth;

  void update(Quad likelihoods, float likelihood, float reset, const Weights& prior) {
    four *= likelihoods, fifth *= likelihood;
    const float kept = (1 - reset) / (sum_of_four(four) + fifth);
    four = four * kept + reset * prior.four, fifth = fifth * kept + reset * prior.fifth;
  }
};

// One direction.
template <class Stride>
class CompositionMixture {
 public:
  CompositionMixture(const Experts& experts, Stride stride, float* counts)
      : experts_(experts),
        stride_(stride),
        counts_(counts),
        fade_(of_each(&Expert::fade)),
        pseudocounts_(of_each(&Expert::pseudocounts)),
        prior_(of_each(&Expert::prior)),
        weights_(prior_),
        reset_(experts.reset) {}

  // Gives q(i), and then learns that the residue was x.
  __attribute__((always_inline)) void step(int x, float* q) {
    const Quad scales = 1 / (n_.four + pseudocounts_.four), shares = weights_.four * scales;
    const float scale = 1 / (n_.fifth + pseudocounts_.fifth), share = weights_.fifth * scale;
    const float leaning = sum_of_four(shares * pseudocounts_.four) + share * pseudocounts_.fifth;
    const float f = experts_.background[x];
    const Quad seen = {counts_[x], counts_[stride_ + x], counts_[2 * stride_ + x], counts_[3 * stride_ + x]};
    weights_.update((seen + pseudocounts_.four * f) * scales,
                    (counts_[4 * stride_ + x] + pseudocounts_.fifth * f) * scale, reset_, prior_);
    n_ = {n_.four * fade_.four + 1, n_.fifth * fade_.fifth + 1};
    const float *const background = experts_.background, *const own = experts_.identity + x * stride_;
    for_each_column(stride_, [&](auto type, int a) {
      using Column = decltype(type);
      const auto added = load<Column>(own + a);
      Column sum = leaning * load<Column>(background + a);
      for (int e = 0; e < Experts::composition_count; ++e) {
        const auto counts = load<Column>(counts_ + e * stride_ + a);
        sum += (e < 4 ? shares[e] : share) * counts;
        store(counts_ + e * stride_ + a, (e < 4 ? fade_.four[e] : fade_.fifth) * counts + added);
      }
      store(q + a, sum);
    });
  }

 private:
  Weights of_each(float Expert::* field) const {
    const Expert* const each = experts_.compositions;
    return {Quad{each[0].*field, each[1].*field, each[2].*field, each[3].*field}, each[4].*field};
  }

  const Experts& experts_;
  const Stride stride_;
  float* const counts_;  // experts x stride
  const Weights fade_, pseudocounts_, prior_;
  Weights weights_, n_{};
  const float reset_;
};

// One direction. The fifth expert is the base. An expert without a period has no weight.
template <class Stride>
class RepeatMixture {
 public:
  RepeatMixture(const Experts& experts, const Repeats& repeats, const Periods& periods, Stride stride)
      : experts_(experts), expert_(repeats.expert), stride_(stride), slots_(count_slots(periods) * slot_size(), 0) {
    float* next = slots_.data();
    float kept = 0;  // the share of residues that `spread` expects to recur unchanged
    for (int a = 0; a < experts.symbols; ++a) kept += experts.background[a] * experts.spread[a * stride + a];
    for (int e = 0; e < count; ++e) {
      at_[e] = first_[e] = next, end_[e] = next += max(periods.lags[e], 1) * slot_size();
      prior_.four[e] = e < periods.count ? expert_.prior : 0;
      const float exactness = periods.identities[e] > kept ? (periods.identities[e] - kept) / (1 - kept) : 0;
      sharpness_[e] = exactness * min(float(repeats.longest_sharp) / max(periods.lags[e], 1), 1.0f);
    }
    prior_.fifth = 1 - sum_of_four(prior_.four), weights_ = prior_;
  }

  // Gives q(i), and then learns that the residue was x.
  __attribute__((always_inline)) void step(int x, const float* base, float* q) {
    const auto of_each = [&](int place) { return Quad{at_[0][place], at_[1][place], at_[2][place], at_[3][place]}; };
    const float fade = expert_.fade, pseudocounts = expert_.pseudocounts;
    const Quad n = of_each(stride_), scales = 1 / (n + pseudocounts), shares = weights_.four * scales;
    const float leaning = weights_.fifth + sum_of_four(shares) * pseudocounts;
    weights_.update((of_each(x) + pseudocounts * base[x]) * scales, base[x], experts_.reset, prior_);
    const float *const spread = experts_.spread + x * stride_, *const own = experts_.identity + x * stride_;
    for_each_column(stride_, [&](auto type, int a) {
      using Column = decltype(type);
      const auto added = load<Column>(spread + a), exact = load<Column>(own + a);
      Column sum = leaning * load<Column>(base + a);
      for (int e = 0; e < count; ++e) {
        const auto counts = load<Column>(at_[e] + a);
        sum += shares[e] * counts;
        store(at_[e] + a, fade * counts + (1 - sharpness_[e]) * added + sharpness_[e] * exact);
      }
      store(q + a, sum);
    });
    for (int e = 0; e < count; ++e) at_[e][stride_] = fade * n[e] + 1;
  }

  // To the next residue, whether or not this one was known.
  void advance() {
    for (int e = 0; e < count; ++e) at_[e] = at_[e] + slot_size() == end_[e] ? first_[e] : at_[e] + slot_size();
  }

 private:
  static constexpr int count = Periods::capacity;

  // Each expert has a slot for each phase of its period: the counts, and then n.
  std::size_t slot_size() const { return stride_ + 4; }
  static int count_slots(const Periods& periods) {
    int slots = 0;
    for (const int lag : periods.lags) slots += max(lag, 1);
    return slots;
  }

  const Experts& experts_;
  const Expert expert_;
  const Stride stride_;
  const Buffer<float> slots_;
  float *first_[count], *end_[count], *at_[count];
  float sharpness_[count];
  Weights prior_{}, weights_;
};

template <class Column>
Column square_roots(Column x) {
  for (int lane = 0; lane < int(sizeof x / sizeof x[0]); ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

}  // namespace

void predict_composition(const Experts& experts, const std::uint8_t* codes, std::int64_t length, Job& job,
                         float* predictions) {
  with_stride(experts.stride, [&](auto stride) {
    const int symbols = experts.symbols, size = Experts::composition_count * stride;
    const Buffer<float> counts(2 * size, 0);
    InterruptCheck check_interrupt(job);
    CompositionMixture forward(experts, stride, counts.data()), backward(experts, stride, counts.data() + size);
    for (std::int64_t i = 0; i < length; ++i, check_interrupt(size)) {
      if (codes[i] < symbols) forward.step(codes[i], predictions + i * stride);
    }
    for (std::int64_t i = length - 1; i >= 0; --i, check_interrupt(size)) {
      float* const q = predictions + i * stride;
      if (codes[i] >= symbols) {
        std::memcpy(q, experts.background, stride * sizeof(float));
        continue;
      }
      alignas(64) float after[Experts::max_symbols];
      backward.step(codes[i], after);
      fill_normalised(q, stride, [&](auto type, int a) {
        using Column = decltype(type);
        return load<Column>(q + a) * load<Column>(after + a) / load<Column>(experts.background + a);
      });
    }
  });
}

void predict_repeats(const Experts& experts, const Repeats& repeats, const Periods& periods, const Stretch& stretch,
                     const float* base, float* predictions) {
  with_stride(experts.stride, [&](auto stride) {
    const auto [codes, length, first, end] = stretch;
    const int symbols = experts.symbols;
    alignas(64) float after[Experts::max_symbols];
    RepeatMixture forward(experts, repeats, periods, stride), backward(experts, repeats, periods, stride);
    for (std::int64_t i = 0; i < end; ++i, forward.advance()) {
      if (codes[i] < symbols) forward.step(codes[i], base + i * stride, i >= first ? predictions + i * stride : after);
    }
    for (std::int64_t i = length - 1; i >= first; --i, backward.advance()) {
      if (codes[i] >= symbols) continue;
      const float* const own = base + i * stride;
      backward.step(codes[i], own, after);
      if (i >= end) continue;
      float* const q = predictions + i * stride;
      fill_normalised(q, stride, [&](auto type, int a) {
        using Column = decltype(type);
        const Column product = load<Column>(q + a) * load<Column>(after + a);
        return repeats.halved ? square_roots(product) : product / load<Column>(own + a);
      });
    }
  });
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
