#include <pybind11/stl.h>

#include <numeric>

#include "bindings/common.hpp"
#include "decode/posteriors.hpp"

namespace hmmtail::bindings {
namespace {

// hmmtail._core.Decoder: a profile in one mode.
struct DecoderOf {
  Plan7Scores scores;
  Residues residues;
  Wiring wiring;
  std::int64_t max_cells;

  Posteriors posteriors(const Job& job) const { return {scores.view(wiring), residues, job.isa(), max_cells}; }
};

DecoderOf make(const ProfileRecord& record, const Residues& residues, Mode mode, bool multihit,
               std::int64_t max_cells) {
  require(residues.symbols() == record.symbols(), "the alphabet is not the profile's");
  return {configure(record, residues, mode),
          residues,
          {mode, multihit, 1},
          max_cells > 0 ? max_cells : Posteriors::usual_cells};
}

// Each sequence's survey, and the starts of its envelopes.
py::tuple survey(const DecoderOf& profile, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, profile.residues.codes());
  const auto sequences = codes.view();
  Array<Survey> surveys(py::ssize_t(sequences.count));
  Survey* const data = surveys.mutable_data();
  std::vector<std::vector<std::int64_t>> starts(sequences.count);
  run(engine, [&](Job& job) {
    const Posteriors posteriors = profile.posteriors(job);
    job.for_each(sequences.count, [&](std::size_t i) {
      for (const Envelope& envelope :
           posteriors.find_envelopes(sequences.codes + sequences.starts[i], sequences.lengths[i], job, data[i])) {
        starts[i].push_back(envelope.start);
      }
    });
  });
  return py::make_tuple(surveys, starts);
}

// One hit in each whole sequence.
py::tuple align(const DecoderOf& profile, const py::object& batch, const Engine& engine) {
  const CodeBatch<std::uint8_t> codes(batch, profile.residues.codes());
  const auto sequences = codes.view();
  const py::ssize_t residues = std::accumulate(sequences.lengths, sequences.lengths + sequences.count, py::ssize_t{0});
  Array<Aligned> results(py::ssize_t(sequences.count));
  Array<std::int32_t> states(residues);
  Array<float> confidence(residues);
  std::fill_n(states.mutable_data(), residues, 0);
  std::fill_n(confidence.mutable_data(), residues, 0);
  std::vector<AlignmentTask> tasks;
  for (std::size_t i = 0, offset = 0; i < sequences.count; offset += sequences.lengths[i++]) {
    tasks.push_back({sequences.codes + sequences.starts[i], sequences.lengths[i], sequences.lengths[i], nullptr,
                     states.mutable_data() + offset, confidence.mutable_data() + offset});
  }
  Aligned* const data = results.mutable_data();
  run(engine, [&](Job& job) {
    const Posteriors posteriors = profile.posteriors(job);
    job.for_each(tasks.size(), [&](std::size_t i) { data[i] = posteriors.align(tasks[i], job); });
  });
  return py::make_tuple(results, states, confidence);
}

}  // namespace

void bind_decode(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Survey, forward, backward, expected, sampled_null2, regions, sampled_regions);
  PYBIND11_NUMPY_DTYPE(Aligned, forward, null2, accuracy, start, end, model_start, model_end);
  py::class_<DecoderOf>(module, "Decoder").def(py::init(&make)).def("survey", &survey).def("align", &align);
}

}  // namespace hmmtail::bindings
