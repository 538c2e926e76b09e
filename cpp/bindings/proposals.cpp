#include "bindings/proposals.hpp"

#include "proposals/sampler.hpp"

namespace hmmtail::bindings {
namespace {

py::tuple draw(const Array<double>& transitions, const Array<double>& emissions, Mode mode, bool multihit, double beta,
               const Array<double>& frequencies, double short_hit, py::ssize_t count, py::ssize_t length,
               std::uint64_t seed, const Engine& engine) {
  const Plan7 profile = hit_profile(transitions, emissions, {mode, multihit, beta}, frequencies);
  require(length >= 1 && short_hit > 0, "bad hit sampler");
  std::vector<HitDraws> pools{{std::size_t(count), length}};
  const double* const background = frequencies.data();
  run(engine, [&](Job& job) { HitSampler(profile, background).draw(short_hit, seed, job, pools); });
  return py::make_tuple(pools[0].log_z, Array<std::uint8_t>({count, length}, pools[0].codes.data()),
                        Array<double>(count, pools[0].log_factors.data()));
}

}  // namespace

Plan7 hit_profile(const Array<double>& transitions, const Array<double>& emissions, const Wiring& wiring,
                  const Array<double>& frequencies) {
  require(transitions.ndim() == 2 && emissions.ndim() == 2 && transitions.shape(1) == Move::count, "bad profile shape");
  const int nodes = transitions.shape(0), symbols = emissions.shape(1);
  require(nodes >= 1 && emissions.shape(0) == nodes && frequencies.size() == symbols && symbols <= 256, "bad shape");
  require(wiring.mode != Mode::global, "bad mode");
  return {nodes, symbols, transitions.data(), emissions.data(), wiring};
}

void bind_proposals(py::module_& module) { module.def("draw_hits", &draw); }

}  // namespace hmmtail::bindings
