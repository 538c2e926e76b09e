#include "decode/accuracy.hpp"
#include "decode/sampling.hpp"

namespace hmmtail {
namespace HMMTAIL_ISA {
namespace {

template <class S>
class DecoderOver final : public Decoder {
 public:
  explicit DecoderOver(const DecodedProfile& profile)
      : profile_(profile),
        tables_(profile.plan7),
        possible_(profile.plan7, [](double nats) { return nats > impossible ? 0 : impossible; }) {}

  bool survey(const std::uint8_t* codes, std::int64_t length, Job& job, Survey& survey,
              Occupancy* occupancy) const override {
    [[maybe_unused]] const FlushToZero flush;
    Lattice<S> lattice(tables_, profile_.plan7, flanks_of(profile_.plan7.wiring, length), codes, length, nullptr, job);
    const Forward<S> forward(lattice, nullptr);
    if (forward.too_small()) return false;
    survey.forward = survey.backward = log_of(forward.total());
    if (survey.forward == impossible) return true;

    Backward<S> backward(lattice, forward);
    const BackwardStates& now = backward.states;
    for (std::int64_t i = length; i > 0 && backward.kept_range(); --i) {
      const ForwardStates& above = forward[i - 1];
      occupancy[i - 1].end = backward.posterior(forward[i].e, now.e);
      occupancy[i - 1].inside = 1 - backward.posterior((above.n + above.j) * now.x + above.c * now.c, lattice.loop);
      backward.step(i);
      occupancy[i - 1].begin = backward.posterior(above.b, now.b);
    }
    survey.backward = log_of(now.x);
    return backward.kept_range();
  }

  bool sample(const std::uint8_t* codes, std::int64_t length, std::int64_t target_length, Job& job, SampledHits& hits,
              double* excess) const override {
    [[maybe_unused]] const FlushToZero flush;
    const Flanks flanks = flanks_of(profile_.plan7.wiring, target_length);
    Lattice<S> lattice(tables_, profile_.plan7, flanks, codes, length, nullptr, job);
    const Blocks blocks = Blocks::of(profile_, length);
    Forward<S> forward(lattice, &blocks);
    if (forward.too_small()) return false;
    for (std::int64_t i = 0; i < length; ++i) {
      if (forward[i].floored) return false;  // without Backward, there is no telling whether that mattered
    }
    if (is_zero(forward.total())) return true;

    PathSampler<S> sampler(profile_, lattice, forward, codes, hits, excess);
    for (std::int64_t block = blocks.count() - 1; block >= 0; --block) {
      forward.load(block);
      sampler.trace_to(blocks.above(block));
    }
    return true;
  }

  bool align(const AlignmentTask& task, Job& job, Aligned& result) const override {
    [[maybe_unused]] const FlushToZero flush;
    const Flanks flanks = flanks_of({profile_.plan7.wiring.mode, false, 1}, task.target_length);
    Lattice<S> lattice(tables_, profile_.plan7, flanks, task.codes, task.length, task.shifts, job);
    const Blocks blocks = Blocks::of(profile_, task.length);
    Forward<S> forward(lattice, &blocks);
    if (forward.too_small()) return false;
    result.forward = log_of(forward.total());
    return result.forward == impossible ||
           Aligner<S>(profile_, possible_, lattice, forward, blocks).align(task, result);
  }

 private:
  const DecodedProfile profile_;
  const Tables<S> tables_;
  const Stripes<typename Aligner<S>::Best> possible_;
};

bool suits_floats(const Plan7& profile) {
  for (int k = 0; k < profile.nodes; ++k) {
    if (profile.transitions[std::size_t(k) * Move::count + Move::entry] < least_entry * ln2) return false;
  }
  return profile.wiring.mode == Mode::local;
}

}  // namespace

Decoder* new_decoder(const DecodedProfile& profile, bool wide) {
  if (wide) return new DecoderOver<WideSums>(profile);
  return suits_floats(profile.plan7) ? new DecoderOver<ScaledSums>(profile) : nullptr;
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
