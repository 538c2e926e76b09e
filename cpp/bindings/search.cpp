#include <pybind11/stl.h>

#include "bindings/null.hpp"
#include "search/pipeline.hpp"

namespace hmmtail::bindings {
namespace {

// hmmtail._core.Database: a batch that was checked against an alphabet of so many codes.
struct CheckedDatabase {
  CheckedDatabase(const py::object& given, int codes) : codes(codes), batch(given, codes), database(batch.view()) {}

  int codes;
  CodeBatch<std::uint8_t> batch;
  Database database;
};

std::shared_ptr<Block> make_block(Block::Records records, const Residues& residues, Mode mode, bool multihit) {
  for (const auto& record : records)
    require(record && record->symbols() == residues.symbols(), "the alphabet is not the profile's");
  return std::make_shared<Block>(std::move(records), residues, mode, multihit);
}

// In nats, for tests and benchmarks.
Array<double> filter_scores(const Block& block, std::size_t profile, bool gapped, const py::object& batch,
                            const Engine& engine) {
  require(profile < block.records.size(), "no such profile");
  const CodeBatch<std::uint8_t> codes(batch, block.residues.codes());
  const auto sequences = codes.view();
  return results_of(engine, sequences.count, [&](Job& job, double* results) {
    std::vector<std::uint8_t> best(sequences.count);
    block.filter(profile, gapped, sequences, job, best.data());
    for (const double units : best) *results++ = units / FilterPiece::units_a_nat;
  });
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(py::ssize_t(values.size()), values.data());
}

// hmmtail._core.Pipeline
class BlockPipeline {
 public:
  BlockPipeline(std::shared_ptr<Block> block, Reduction reduction, double temperature, bool bounded,
                std::vector<double> frequencies, bool null2, bool alignments, std::int64_t longest_target,
                std::int64_t hit_length, bool covering, const std::vector<std::optional<FilterLevels>>& hmmer)
      : block_(std::move(block)),
        pipeline_(*block_, {reduction,
                            temperature,
                            bounded,
                            frequencies,
                            {null2, alignments, longest_target, hit_length, covering},
                            hmmer}) {
    require(hmmer.empty() || hmmer.size() == block_->records.size(), "bad number of filters");
    require(int(frequencies.size()) == block_->residues.symbols(), "bad number of frequencies");
  }

  py::tuple select(const CheckedDatabase& checked, const py::array_t<double>& lowest,
                   const std::optional<Array<double>>& margins, bool single_hit, const BatchPredictions* given,
                   const Engine& engine) const {
    const Database& database = checked.database;
    const py::ssize_t profiles = block_->records.size(), lengths = database.runs.size() - 1, size = sizeof(double);
    require(lowest.ndim() == 2 && lowest.shape(0) == profiles && lowest.shape(1) == lengths, "bad shape of bars");
    require(!margins || margins->size() == 2 * profiles, "bad shape of margins");
    const Bars bars{lowest.data(), lowest.strides(0) / size, lowest.strides(1) / size,
                    margins ? margins->data() : nullptr, single_hit};
    const Predictions* const predictions = predictions_of(given, sequences_of(checked));
    const Selection found = run(engine, [&](Job& job) { return pipeline_.select(database, bars, predictions, job); });
    return py::make_tuple(array_of(found.rows), array_of(found.passed));
  }

  py::tuple locate(const CheckedDatabase& checked, const Array<Row>& rows, const Engine& engine) const {
    const auto sequences = sequences_of(checked, rows);
    const Row* const data = rows.data();
    const std::size_t count = rows.size();
    const Domains found = run(engine, [&](Job& job) { return pipeline_.locate(sequences, data, count, job); });
    py::list alignments;
    for (const Readable& each : found.alignments)
      alignments.append(py::make_tuple(each.model, each.between, each.target, each.confidence));
    return py::make_tuple(array_of(found.domains), alignments);
  }

  Array<Worth> weigh(const CheckedDatabase& checked, const Array<Row>& rows, const Array<Domain>& domains,
                     const BatchPredictions* given, const Engine& engine) const {
    const auto sequences = sequences_of(checked, rows);
    const Row* const owners = rows.data();
    const Domain* const data = domains.data();
    const std::size_t count = domains.size();
    for (const Domain* each = data; each != data + count; ++each) {
      require(each->row >= 0 && each->row < rows.size() && each->envelope_start >= 0 &&
                  each->envelope_start <= each->envelope_end &&
                  each->envelope_end <= sequences.lengths[owners[each->row].piece],
              "a domain lies outside its sequence");
    }
    const Predictions* const predictions = predictions_of(given, sequences);
    return array_of(
        run(engine, [&](Job& job) { return pipeline_.weigh(sequences, owners, data, count, predictions, job); }));
  }

 private:
  Sequences<std::uint8_t> sequences_of(const CheckedDatabase& checked) const {
    require(checked.codes <= block_->residues.codes(), "the alphabet is not the profile's");
    return checked.database.given;
  }

  Sequences<std::uint8_t> sequences_of(const CheckedDatabase& checked, const Array<Row>& rows) const {
    const auto sequences = sequences_of(checked);
    for (const Row* row = rows.data(); row != rows.data() + rows.size(); ++row) {
      require(std::size_t(row->model) < block_->records.size() && std::size_t(row->piece) < sequences.count,
              "no such row");
    }
    return sequences;
  }

  const Predictions* predictions_of(const BatchPredictions* given, const Sequences<std::uint8_t>& sequences) const {
    return given ? &given->of(sequences, block_->residues.symbols()) : nullptr;
  }

  std::shared_ptr<Block> block_;
  Pipeline pipeline_;
};

}  // namespace

void bind_search(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Row, model, piece, score, bias, lowest);
  PYBIND11_NUMPY_DTYPE(Passed, model, piece, filters);
  PYBIND11_NUMPY_DTYPE(Worth, score, bias);
  PYBIND11_NUMPY_DTYPE(Domain, row, start, end, model_start, model_end, envelope_start, envelope_end, hmmer_score,
                       hmmer_bias, accuracy, alone, row_score, row_bias, expected, regions, clustered, overlaps,
                       envelopes);
  module.attr("SCORED") = py::dtype::of<Row>(), module.attr("LOCATED") = py::dtype::of<Domain>();
  py::class_<CheckedDatabase>(module, "Database").def(py::init<const py::object&, int>());
  py::class_<Block, std::shared_ptr<Block>>(module, "Block")
      .def(py::init(&make_block))
      .def("filter_scores", &filter_scores)
      .def("part", [](const Block& whole, std::size_t first, std::size_t end) {
        require(first <= end && end <= whole.records.size(), "no such profiles");
        return std::make_shared<Block>(whole, first, end);
      });
  py::class_<BlockPipeline>(module, "Pipeline")
      .def(py::init<std::shared_ptr<Block>, Reduction, double, bool, std::vector<double>, bool, bool, std::int64_t,
                    std::int64_t, bool, const std::vector<std::optional<FilterLevels>>&>())
      .def("select", &BlockPipeline::select)
      .def("locate", &BlockPipeline::locate)
      .def("weigh", &BlockPipeline::weigh);
}

}  // namespace hmmtail::bindings
