// Strings to codes, in one pass and one allocation.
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

// Maps each byte of each string's UTF-8 through `table`, and drops the code `trailing` from the ends.
py::tuple encode_text(const py::list& strings, const Array<std::uint8_t>& table, int trailing, const Engine& engine) {
  require(table.size() == 256, "the table needs 256 entries");
  const py::tuple held(strings);  // the list may change once the GIL is released
  const py::ssize_t count = held.size();
  std::vector<std::string_view> texts(count);
  Array<std::int64_t> starts(count), lengths(count);
  std::int64_t *const start = starts.mutable_data(), *const length = lengths.mutable_data(), total = 0;
  for (py::ssize_t i = 0; i < count; ++i) {
    py::ssize_t size;
    const char* const bytes = PyUnicode_AsUTF8AndSize(PyTuple_GET_ITEM(held.ptr(), i), &size);
    if (bytes == nullptr) throw py::error_already_set();
    texts[i] = {bytes, std::size_t(size)};
    start[i] = total, total += size;
  }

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

}  // namespace

void bind_text(py::module_& module) { module.def("encode_text", &encode_text); }

}  // namespace hmmtail::bindings
