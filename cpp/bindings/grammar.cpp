#include "grammar/grammar.hpp"

#include <cmath>

#include "bindings/common.hpp"

namespace hmmtail::bindings {
namespace {

// The arrays of a hmmtail.models.grammar.productions.Productions, which has a rule for each of `weights`.
class ProductionArrays {
 public:
  ProductionArrays(const py::object& productions, const Array<double>& weights)
      : rules_(productions.attr("rules")),
        shortest_(productions.attr("shortest")),
        longest_(productions.attr("longest")) {
    require(weights.size() > 0 && rules_.size() == 5 * weights.size() && shortest_.size() == longest_.size(),
            "bad grammar shape");
    const Productions p = view();
    require(all_within(p.shortest, p.nonterminals, 0, INT32_MAX) && all_within(p.longest, p.nonterminals, 0, INT32_MAX),
            "bad span lengths");
    int parent = -1;
    for (int r = 0; r < p.count; parent = p.rules[r++].parent) {
      const Rule& rule = p.rules[r];
      const std::int32_t children[] = {rule.first, rule.second}, sides[] = {rule.left, rule.right};
      require((rule.parent == parent + 1 || (r > 0 && rule.parent == parent)) &&
                  all_within(children, 2, -1, p.nonterminals) && all_within(sides, 2, 0, 2),
              "bad rule");
    }
    require(parent == p.nonterminals - 1, "a nonterminal has no rule");
  }

  Productions view() const {
    return {reinterpret_cast<const Rule*>(rules_.data()), int(rules_.size() / 5), int(shortest_.size()),
            shortest_.data(), longest_.data()};
  }

 private:
  Array<std::int32_t> rules_, shortest_, longest_;
};

int symbols_of(const Array<double>& emissions, const Array<double>& weights) {
  require(emissions.ndim() == 3 && emissions.shape(0) == weights.size() && emissions.shape(1) == emissions.shape(2) &&
              emissions.shape(1) > 0 && emissions.shape(1) <= 256,
          "bad emission shape");
  return int(emissions.shape(1));
}

Array<double> score(const py::object& productions, const Array<double>& weights, const Array<double>& emissions,
                    Reduction reduction, const py::object& batch, const Engine& engine) {
  const ProductionArrays arrays(productions, weights);
  const Grammar grammar{arrays.view(), weights.data(), emissions.data(), symbols_of(emissions, weights)};
  const CodeBatch<std::uint8_t> codes(batch, grammar.symbols);
  const auto sequences = codes.view();
  return results_of(engine, sequences.count,
                    [&](Job& job, double* results) { score_grammar(grammar, reduction, sequences, job, results); });
}

Array<double> weigh(const py::object& productions, const Array<double>& weights, Reduction reduction,
                    py::ssize_t length, const Engine& engine) {
  const ProductionArrays arrays(productions, weights);
  const Productions view = arrays.view();
  require(length >= 0, "bad length");
  return results_of(
             engine, view.nonterminals * (length + 1),
             [&](Job& job, double* totals) { weigh_lengths(view, weights.data(), reduction, length, job, totals); })
      .reshape({py::ssize_t(view.nonterminals), length + 1});
}

Array<std::uint8_t> draw(const py::object& productions, const Array<double>& weights, const Array<double>& totals,
                         const Array<double>& emissions, py::ssize_t count, std::uint64_t seed, const Engine& engine) {
  const ProductionArrays arrays(productions, weights);
  const Productions view = arrays.view();
  require(totals.ndim() == 2 && totals.shape(0) == view.nonterminals && totals.size() > 0, "bad totals");
  require(std::isfinite(totals.data()[totals.size() - 1]), "there is no derivation to draw");
  const int symbols = symbols_of(emissions, weights);
  const py::ssize_t length = totals.shape(1) - 1;
  Array<std::uint8_t> codes({count, length});
  std::uint8_t* const data = codes.mutable_data();
  run(engine, [&](Job& job) {
    draw_grammar(view, weights.data(), totals.data(), emissions.data(), symbols, count, length, seed, job, data);
  });
  return codes;
}

}  // namespace

void bind_grammar(py::module_& module) {
  module.def("score_grammar", &score);
  module.def("weigh_lengths", &weigh);
  module.def("draw_grammar", &draw);
}

}  // namespace hmmtail::bindings
