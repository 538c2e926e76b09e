// FASTA text to its records, and strings to codes, each in one pass.
#include <string_view>
#include <vector>

#include "bindings/common.hpp"

namespace hmmtail::bindings {
namespace {

constexpr std::uint8_t dropped = 254, unknown = 255;

// Returns the number of codes written, or -1 if a byte is unknown.
std::int64_t translate(std::string_view text, const std::uint8_t* table, std::uint8_t* codes) {
  std::uint8_t highest = 0;
  for (std::size_t i = 0; i < text.size(); ++i) codes[i] = table[std::uint8_t(text[i])];
  for (std::size_t i = 0; i < text.size(); ++i) highest = std::max(highest, codes[i]);
  if (highest == unknown) return -1;
  return highest == dropped ? std::remove(codes, codes + text.size(), dropped) - codes : text.size();
}

// Maps each byte through `table`, and drops the code `trailing` from the ends.
py::tuple encode(const std::vector<std::string_view>& texts, const Array<std::uint8_t>& table, int trailing,
                 const Engine& engine) {
  require(table.size() == 256, "the table needs 256 entries");
  const py::ssize_t count = texts.size();
  Array<std::int64_t> starts(count), lengths(count);
  std::int64_t *const start = starts.mutable_data(), *const length = lengths.mutable_data(), total = 0;
  for (py::ssize_t i = 0; i < count; ++i) start[i] = total, total += texts[i].size();

  Array<std::uint8_t> values(total);
  std::uint8_t* const codes = values.mutable_data();
  const std::uint8_t* const map = table.data();
  run(engine, [&](Job& job) {
    constexpr py::ssize_t strings_a_task = 1024;
    job.for_each((count + strings_a_task - 1) / strings_a_task, [&](py::ssize_t task) {
      for (py::ssize_t i = task * strings_a_task; i < std::min(count, (task + 1) * strings_a_task); ++i) {
        length[i] = translate(texts[i], map, codes + start[i]);
        while (length[i] > 0 && codes[start[i] + length[i] - 1] == trailing) --length[i];
      }
    });
  });
  return py::make_tuple(values, starts, lengths);
}

py::tuple encode_text(const py::list& strings, const Array<std::uint8_t>& table, int trailing, const Engine& engine) {
  const py::tuple held(strings);  // the list may change once the GIL is released
  std::vector<std::string_view> texts;
  for (const py::handle string : held) {
    py::ssize_t size;
    const char* const bytes = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
    if (bytes == nullptr) throw py::error_already_set();
    texts.emplace_back(bytes, size);
  }
  return encode(texts, table, trailing, engine);
}

py::tuple encode_bytes(const py::object& batch, const Array<std::uint8_t>& table, int trailing, const Engine& engine) {
  const CodeBatch<std::uint8_t> checked(batch, 256);
  const auto bytes = checked.view();
  std::vector<std::string_view> texts(bytes.count);
  for (std::size_t i = 0; i < bytes.count; ++i)
    texts[i] = {reinterpret_cast<const char*>(bytes.codes) + bytes.starts[i], std::size_t(bytes.lengths[i])};
  return encode(texts, table, trailing, engine);
}

// Texts end to end.
struct Joined {
  std::unique_ptr<std::string> bytes = std::make_unique<std::string>();
  std::vector<std::int64_t> lengths;

  void extend_last(std::string_view text) { *bytes += text, lengths.back() += text.size(); }

  py::tuple release() {
    const std::string* const held = bytes.release();
    const py::capsule owner(held, [](void* text) { delete static_cast<std::string*>(text); });
    return py::make_tuple(Array<std::uint8_t>(held->size(), reinterpret_cast<const std::uint8_t*>(held->data()), owner),
                          Array<std::int64_t>(lengths.size(), lengths.data()));
  }
};

// The header lines, and the lines below each but for those that start with one of `comments`. With `keep_lines`, those
// keep their ends.
py::tuple split_fasta(std::string_view text, bool keep_lines, std::string_view comments) {
  Joined headers, residues;
  {
    const py::gil_scoped_release released;
    residues.bytes->reserve(text.size());
    for (std::size_t start = 0, end; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      if (text[start] == '>') {
        headers.lengths.push_back(0), residues.lengths.push_back(0);
        headers.extend_last(text.substr(start, end - start));
      } else if (comments.find(text[start]) == comments.npos && !residues.lengths.empty()) {
        residues.extend_last(text.substr(start, end - start + keep_lines));
      }
    }
  }
  return py::make_tuple(headers.release(), residues.release());
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("encode_text", &encode_text).def("encode_bytes", &encode_bytes).def("split_fasta", &split_fasta);
}

}  // namespace hmmtail::bindings
