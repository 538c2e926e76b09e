#include "bindings/chain.hpp"

namespace hmmtail::bindings {

Chain chain_view(const Array<std::int32_t>& next, const Array<double>& probabilities) {
  require(next.ndim() == 2 && next.size() > 0 && next.size() == probabilities.size(), "bad chain shape");
  require(all_within(next.data(), next.size(), 0, next.shape(0)), "bad context");
  return {int(next.shape(0)), int(next.shape(1)), next.data(), probabilities.data()};
}

namespace {

py::array draw(const Array<std::int32_t>& next, const Array<double>& probabilities, py::ssize_t count,
               py::ssize_t length, std::uint64_t seed, const Engine& engine) {
  const Chain chain = chain_view(next, probabilities);
  return draws_of(engine, chain.symbols, count, length,
                  [&](Job& job, auto* codes) { draw_chain(chain, count, length, seed, job, codes); });
}

Array<double> score(const Array<std::int32_t>& next, const Array<double>& probabilities, const py::object& batch,
                    const Engine& engine) {
  const Chain chain = chain_view(next, probabilities);
  return with_code_type(chain.symbols, [&](auto code) {
    const CodeBatch<decltype(code)> codes(batch, INT32_MAX);
    const auto sequences = codes.view();
    return results_of(engine, sequences.count,
                      [&](Job& job, double* results) { score_chain(chain, sequences, job, results); });
  });
}

Array<double> count(const Array<std::int32_t>& next, const py::object& batch, const Array<double>& weights,
                    const Engine& engine) {
  const Array<double> unused(next.size());
  const Chain chain = chain_view(next, unused);
  return with_code_type(chain.symbols, [&](auto code) {
    const CodeBatch<decltype(code)> codes(batch, INT32_MAX);
    const auto sequences = codes.view();
    require(std::size_t(weights.size()) == sequences.count, "one weight for each sequence");
    const double* const each = weights.data();
    const std::size_t steps = next.size();
    return results_of(engine, steps, [&](Job& job, double* counts) {
      std::fill_n(counts, steps, 0.0);
      count_chain(chain, sequences, each, job, counts);
    });
  });
}

}  // namespace

void bind_chain(py::module_& module) {
  module.def("draw_chain", &draw);
  module.def("score_chain", &score);
  module.def("count_chain", &count);
}

}  // namespace hmmtail::bindings
