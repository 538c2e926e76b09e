#include "decode/decode.hpp"

#include <numeric>

#include "bindings/common.hpp"

namespace hmmtail::bindings {
namespace {

// hmmtail._core.Decoder: a profile, with the arrays that its view points into.
struct DecoderArrays {
  Array<double> transitions, emissions, odds;
  DecodedProfile view;
};

DecoderArrays make(const Array<double>& transitions, const Array<double>& emissions, const Array<double>& odds,
                   Mode mode, bool multihit, std::int64_t max_cells) {
  require(transitions.ndim() == 2 && emissions.ndim() == 2 && transitions.shape(1) == Move::count, "bad profile shape");
  const int nodes = transitions.shape(0), symbols = emissions.shape(1);
  require(nodes >= 1 && emissions.shape(0) == nodes && symbols <= Plan7::max_symbols, "bad profile shape");
  require(odds.size() == emissions.size(), "bad profile shape");
  const Plan7 plan7{nodes, symbols, transitions.data(), emissions.data(), {mode, multihit, 1}};
  return {transitions, emissions, odds, {plan7, odds.data(), max_cells}};
}

py::tuple envelopes(const DecoderArrays& profile, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, profile.view.plan7.symbols);
  Array<Survey> surveys(py::ssize_t(codes.view().count));
  Survey* const data = surveys.mutable_data();
  const auto found = run(engine, [&](Job& job) { return find_envelopes(profile.view, codes.view(), job, data); });
  return py::make_tuple(surveys, Array<Envelope>(py::ssize_t(found.size()), found.data()));
}

py::tuple align(const DecoderArrays& profile, const py::object& batch, const Array<std::int64_t>& target_lengths,
                const Array<double>& shifts, const Engine& engine) {
  const int symbols = profile.view.plan7.symbols;
  const CodeBatch<std::uint8_t> codes(batch, symbols);
  const auto envelopes = codes.view();
  require(std::size_t(target_lengths.size()) == envelopes.count, "bad number of lengths");
  require(std::size_t(shifts.size()) == envelopes.count * symbols, "bad shape of shifts");

  const py::ssize_t residues = std::accumulate(envelopes.lengths, envelopes.lengths + envelopes.count, py::ssize_t{0});
  Array<Aligned> results(py::ssize_t(envelopes.count));
  Array<std::int32_t> states(residues);
  Array<float> confidence(residues);
  std::fill_n(states.mutable_data(), residues, 0);
  std::fill_n(confidence.mutable_data(), residues, 0);
  std::vector<AlignmentTask> tasks;
  for (std::size_t i = 0, offset = 0; i < envelopes.count; offset += envelopes.lengths[i++]) {
    tasks.push_back({envelopes.codes + envelopes.starts[i], envelopes.lengths[i], target_lengths.data()[i],
                     shifts.data() + i * symbols, states.mutable_data() + offset, confidence.mutable_data() + offset});
  }
  Aligned* const data = results.mutable_data();
  run(engine, [&](Job& job) { align_envelopes(profile.view, tasks, job, data); });
  return py::make_tuple(results, states, confidence);
}

}  // namespace

void bind_decode(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Survey, forward, backward, expected, sampled_null2, regions, sampled_regions);
  PYBIND11_NUMPY_DTYPE(Envelope, sequence, start, end, null2);
  PYBIND11_NUMPY_DTYPE(Aligned, forward, null2, accuracy, start, end, model_start, model_end);
  py::class_<DecoderArrays>(module, "Decoder").def(py::init(&make)).def("envelopes", &envelopes).def("align", &align);
}

}  // namespace hmmtail::bindings
