// Z(T) for a grammar, and sequences drawn by stochastic backtrace of it. Everything is in log space.
#include <algorithm>

#include "core/job.hpp"
#include "core/random.hpp"
#include "grammar/recurrence.hpp"

namespace hmmtail {
namespace {

using Log = LogSum<double>;

template <class S>
void fill_lengths(const Productions& grammar, const double* weights, std::int64_t length, Job& job, double* totals) {
  std::vector<Log::Value> values(grammar.nonterminals * (length + 1), S::zero());
  const auto chart = [&](int nonterminal, std::int64_t, std::int64_t n) -> auto& {
    return values[nonterminal * (length + 1) + n];
  };
  InterruptCheck check_interrupt(job);
  for (std::int64_t n = 0; n <= length; ++n, check_interrupt(n * grammar.count)) {
    fill_span<S>(grammar, 0, n, chart, [&](int r) { return S::lift(weights[r]); });
  }
  std::transform(values.begin(), values.end(), totals, S::read);
}

}  // namespace

void weigh_lengths(const Productions& productions, const double* weights, Reduction reduction, std::int64_t length,
                   Job& job, double* totals) {
  (reduction == Reduction::max ? fill_lengths<MaxPlus<double>> : fill_lengths<Log>)(productions, weights, length, job,
                                                                                    totals);
}

void draw_grammar(const Productions& productions, const double* weights, const double* totals, const double* emissions,
                  int symbols, std::size_t count, std::int64_t length, std::uint64_t seed, Job& job,
                  std::uint8_t* codes) {
  struct Span {
    int nonterminal;
    std::int64_t start, length;
  };
  const auto chart = [&](int nonterminal, std::int64_t, std::int64_t n) {
    return Log::lift(totals[nonterminal * (length + 1) + n]);
  };
  std::vector<int> first_rule(productions.nonterminals + 1, productions.count);
  for (int r = productions.count - 1; r >= 0; --r) first_rule[productions.rules[r].parent] = r;
  const AliasTables tables(emissions, productions.count, symbols * symbols);

  // A rule and a split, by their share of the span. The last possible one takes any sliver that rounding leaves.
  const auto choose = [&](const Span& span, Random& random) {
    const Log::Value total = chart(span.nonterminal, 0, span.length);
    std::pair<int, std::int64_t> chosen;
    double rest = random.uniform();
    for (int r = first_rule[span.nonterminal]; r < first_rule[span.nonterminal + 1] && rest >= 0; ++r) {
      for_each_split<Log>(productions, productions.rules[r], 0, span.length, chart, [&](std::int64_t k, auto inside) {
        const Log::Value term = Log::times(inside, Log::lift(weights[r]));
        if (rest >= 0 && Log::read(term) > impossible) rest -= Log::share(term, total), chosen = {r, k};
      });
    }
    return chosen;
  };

  job.for_each(count, [&](std::size_t draw) {
    Random random(seed, draw);
    std::uint8_t* const text = codes + draw * length;
    std::vector<Span> open{{productions.nonterminals - 1, 0, length}};
    while (!open.empty()) {
      const Span span = open.back();
      open.pop_back();
      if (span.length == 0) continue;
      const auto [r, k] = choose(span, random);
      const Rule& rule = productions.rules[r];
      const int both = tables.draw(r, random);
      if (rule.left) text[span.start] = both / symbols;
      if (rule.right) text[span.start + span.length - 1] = both % symbols;
      const std::int64_t start = span.start + rule.left, inside = span.length - rule.left - rule.right;
      if (rule.first >= 0) open.push_back({rule.first, start, k});
      if (rule.second >= 0) open.push_back({rule.second, start + k, inside - k});
    }
  });
}

}  // namespace hmmtail
