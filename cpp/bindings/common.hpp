// What every binding shares. Python validates users' input and words the messages; the checks here only keep a fault
// in that layer from reading outside an array.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>

#include "core/job.hpp"
#include "core/views.hpp"

namespace hmmtail::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

struct Engine {
  Isa isa;
  int threads;
  py::function throw_if_stopped;  // raises to stop the call
  std::shared_ptr<Pool> pool;     // of the search that the call is part of, if any
};

inline void require(bool condition, const char* what) {
  if (!condition) throw py::value_error(std::string("hmmtail._core: ") + what);
}

// Whether low <= value < high throughout.
template <class T>
bool all_within(const T* values, std::size_t count, std::int64_t low, std::int64_t high) {
  if (count == 0) return true;
  T least = values[0], most = values[0];
  for (std::size_t i = 0; i < count; ++i) {
    const T value = values[i];  // not std::min and std::max, of which GCC makes no vector code here
    least = value < least ? value : least, most = value > most ? value : most;
  }
  return least >= low && most < high;
}

// Runs work(Job&) without the GIL, and lets Ctrl-C stop it.
template <class Work>
auto run(const Engine& engine, Work work) {
  const auto poll = [&] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    engine.throw_if_stopped();
  };
  Job job(engine.isa, engine.threads, poll, engine.pool.get());
  const py::gil_scoped_release released;
  return work(job);
}

// The arrays of a hmmtail.models.batch.Batch, kept alive and checked against an alphabet of `symbols` codes.
template <class Code>
class CodeBatch {
 public:
  CodeBatch(const py::object& batch, std::int64_t symbols)
      : codes_(batch.attr("values")), starts_(batch.attr("starts")), lengths_(batch.attr("lengths")) {
    require(starts_.size() == lengths_.size(), "starts and lengths differ in number");
    std::int64_t total = 0;
    for (py::ssize_t i = 0; i < starts_.size(); ++i) {
      const std::int64_t start = starts_.data()[i], length = lengths_.data()[i];
      require(start >= 0 && length >= 0 && length <= codes_.size() - start, "a sequence lies outside its batch");
      total += length;
    }
    // One pass over all the values is quicker, unless the sequences use few of them. It also reads what lies between.
    if (2 * total > codes_.size() && all_within(codes_.data(), codes_.size(), 0, symbols)) return;
    for (py::ssize_t i = 0; i < starts_.size(); ++i) {
      require(all_within(codes_.data() + starts_.data()[i], lengths_.data()[i], 0, symbols),
              "a code is outside the alphabet");
    }
  }

  Sequences<Code> view() const { return {codes_.data(), starts_.data(), lengths_.data(), std::size_t(starts_.size())}; }

 private:
  Array<Code> codes_;
  Array<std::int64_t> starts_, lengths_;
};

// Codes are bytes where the alphabet allows it. Calls work(Code{}).
template <class Work>
auto with_code_type(std::int64_t symbols, Work work) {
  return symbols > 0 && symbols <= 256 ? work(std::uint8_t{}) : work(std::int32_t{});
}

// A new vector of one double for each sequence, filled by work(job, results).
template <class Work>
Array<double> results_of(const Engine& engine, std::size_t count, Work work) {
  Array<double> results(static_cast<py::ssize_t>(count));
  double* const data = results.mutable_data();
  run(engine, [&](Job& job) { work(job, data); });
  return results;
}

// A new count x length matrix of codes, filled by work(job, codes).
template <class Work>
py::array draws_of(const Engine& engine, std::int64_t symbols, py::ssize_t count, py::ssize_t length, Work work) {
  return with_code_type(symbols, [&](auto code) -> py::array {
    Array<decltype(code)> codes({count, length});
    auto* const data = codes.mutable_data();
    run(engine, [&](Job& job) { work(job, data); });
    return codes;
  });
}

}  // namespace hmmtail::bindings
