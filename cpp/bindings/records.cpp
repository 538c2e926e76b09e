#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "plan7/configure.hpp"
#include "records/node_lines.hpp"

namespace hmmtail::bindings {
namespace {

using Record = ProfileRecord;

bool is_ascii(const Record& record) {
  const auto fields = {&record.name,      &record.accession, &record.description, &record.consensus,
                       &record.structure, &record.reference, &record.mask};
  return std::all_of(fields.begin(), fields.end(), [](const std::string* text) {
    return std::all_of(text->begin(), text->end(), [](unsigned char c) { return c < 128; });
  });
}

// The whole records at the start of some bytes, the bytes that they take, and whether any that follow can be read.
// A record that needs the careful reader comes as its bytes.
py::tuple read_records(const py::buffer& buffer, bool binary) {
  const py::buffer_info bytes = buffer.request();
  const std::string_view all(static_cast<const char*>(bytes.ptr), bytes.size * bytes.itemsize);
  std::vector<FirstRecord> found;
  std::size_t used = 0;
  FirstRecord next{};
  {
    const py::gil_scoped_release released;
    while ((next = (binary ? read_binary_record : read_text_record)(all.substr(used))).size + 1 > 1) {
      if (next.record && (find_fault(*next.record).what || !is_ascii(*next.record))) next.record = nullptr;
      used += next.size, found.push_back(next);
    }
  }
  py::list records;
  std::size_t start = 0;
  for (const auto& [size, record] : found) {
    records.append(record ? py::cast(record) : py::bytes(all.data() + start, size));
    start += size;
  }
  return py::make_tuple(records, used, next.size == 0);
}

std::shared_ptr<Record> of_bytes(std::string_view bytes) {
  const FirstRecord first = (bytes.substr(0, 5) == "HMMER" ? read_text_record : read_binary_record)(bytes);
  require(first.record != nullptr, "not a profile's record");
  return first.record;
}

// A row for each record: its nodes, the location and slope of its Forward scores, and its six cut-offs.
Array<double> record_columns(const std::vector<std::shared_ptr<Record>>& records) {
  Array<double> columns({records.size(), std::size_t(9)});
  double* cell = columns.mutable_data();
  for (const auto& record : records) {
    *cell++ = record->nodes, *cell++ = record->statistics[4], *cell++ = record->statistics[5];
    for (const float cutoff : record->cutoffs) *cell++ = std::round(cutoff * 100.0) / 100;  // as files print them
  }
  return columns;
}

Residues residues_of(std::string letters, const std::vector<double>& frequencies, const Array<double>& members) {
  require(letters.size() <= Plan7::max_symbols && std::size_t(members.size()) == letters.size() * frequencies.size(),
          "bad alphabet shape");
  return {std::move(letters), frequencies, {members.data(), members.data() + members.size()}};
}

// The emissions get a last row of zeros, for the states that emit the background.
py::tuple arrays_of(const Plan7Scores& scores) {
  const Plan7 view = scores.view({});
  Array<double> emissions({view.nodes + 1, view.symbols});
  std::fill_n(std::copy(scores.emissions.begin(), scores.emissions.end(), emissions.mutable_data()), view.symbols, 0);
  return py::make_tuple(Array<double>({view.nodes, int(Move::count)}, view.transitions), emissions);
}

py::tuple scores_of(const Record& record, const Residues& residues, Mode mode) {
  require(residues.symbols() == record.symbols(), "the alphabet is not the profile's");
  return arrays_of(configure(record, residues, mode));
}

}  // namespace

void bind_records(py::module_& module) {
  py::class_<Residues>(module, "Residues").def(py::init(&residues_of));
  py::class_<Record, std::shared_ptr<Record>>(module, "ProfileRecord")
      .def(py::init(&of_bytes))
      .def("__reduce__",
           [](const py::object& self) {
             return py::make_tuple(py::type::of(self), py::make_tuple(self.attr("source")));
           })
      .def_property_readonly("source", [](const Record& record) { return py::bytes(record.source); })
      .def_readonly("name", &Record::name)
      .def_readonly("accession", &Record::accession)
      .def_readonly("description", &Record::description)
      .def_readonly("saved_mode", &Record::saved_mode)
      .def_readonly("structure", &Record::structure)
      .def_readonly("reference", &Record::reference)
      .def_readonly("mask", &Record::mask)
      .def_readonly("molecule", &Record::molecule)
      .def_readonly("nodes", &Record::nodes)
      .def_readonly("max_length", &Record::max_length)
      .def_readonly("statistics", &Record::statistics)
      .def_property_readonly("moves",
                             [](const Record& record) {
                               return Array<float>({record.nodes + 1, int(Record::transitions)}, record.moves.data());
                             })
      .def_property_readonly(
          "has_zeros",
          [](const Record& record) { return *std::min_element(record.matches.begin(), record.matches.end()) == 0; })
      .def("fault",
           [](const Record& record) {
             const RecordFault fault = find_fault(record);
             return fault.what ? py::object(py::make_tuple(fault.what, fault.node)) : py::none();
           })
      .def("scores", &scores_of);
  module.def("read_records", &read_records);
  module.def("record_columns", &record_columns);
  module.def("skip_same_record", &skip_same_record);
  module.def("check_node_lines", [](std::string_view body, int symbols, bool hmmer2) {
    const NodeLines lines = check_node_lines(body, symbols, hmmer2);
    return py::make_tuple(lines.count, lines.wrong);
  });
}

}  // namespace hmmtail::bindings
