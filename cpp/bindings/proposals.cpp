#include "bindings/common.hpp"
#include "proposals/sampler.hpp"

namespace hmmtail::bindings {
namespace {

py::tuple draw(const Array<double>& transitions, const Array<double>& emissions, Mode mode, bool multihit, double beta,
               const Array<double>& frequencies, double short_hit, py::ssize_t count, py::ssize_t length,
               std::uint64_t seed, const Engine& engine) {
  require(transitions.ndim() == 2 && emissions.ndim() == 2 && transitions.shape(1) == Move::count, "bad profile shape");
  const int nodes = transitions.shape(0), symbols = emissions.shape(1);
  require(nodes >= 1 && emissions.shape(0) == nodes && frequencies.size() == symbols && symbols <= 256, "bad shape");
  require(length >= 1 && short_hit > 0 && mode != Mode::global, "bad hit sampler");
  const Plan7 profile{nodes, symbols, transitions.data(), emissions.data(), {mode, multihit, beta}};
  Array<std::uint8_t> codes({count, length});
  Array<double> log_factors(count);
  const HitDraws draws{std::size_t(count), length, codes.mutable_data(), log_factors.mutable_data()};
  const double* const background = frequencies.data();
  const double log_z =
      run(engine, [&](Job& job) { return draw_hits(profile, background, short_hit, seed, job, draws); });
  return py::make_tuple(log_z, codes, log_factors);
}

}  // namespace

void bind_proposals(py::module_& module) { module.def("draw_hits", &draw); }

}  // namespace hmmtail::bindings
