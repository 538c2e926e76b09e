// The recurrence of a grammar, over any semiring. I(A, i, n) weighs the derivations of n symbols, from place i on:
//
//   I(A, i, n) = sum over rules A -> l B C r of
//                weight * emission(x_i, x_{i+n-1}) * sum over k of I(B, i + |l|, k) * I(C, i + |l| + k, n - |l r| - k)
//
// The result for a sequence of length L is I(start, 0, L).
#pragma once

#include "core/buffer.hpp"
#include "core/semiring.hpp"
#include "grammar/grammar.hpp"

namespace hmmtail {
inline namespace HMMTAIL_ISA {

// Calls visit(k, value) for each way that the rule's children can share the inside of a span, k symbols going to the
// first. chart(A, i, n) is I.
template <class S, class Chart, class Visit>
inline void for_each_split(const Productions& grammar, const Rule& rule, std::int64_t i, std::int64_t n, Chart chart,
                           Visit visit) {
  i += rule.left, n -= rule.left + rule.right;
  if (rule.first < 0) {
    if (n == 0) visit(0, S::one());
  } else if (rule.second < 0) {
    if (n >= grammar.shortest[rule.first]) visit(n, chart(rule.first, i, n));
  } else {
    const auto low = max<std::int64_t>(grammar.shortest[rule.first], n - grammar.longest[rule.second]);
    const auto high = min<std::int64_t>(grammar.longest[rule.first], n - grammar.shortest[rule.second]);
    for (std::int64_t k = low; k <= high; ++k) {
      visit(k, S::times(chart(rule.first, i, k), chart(rule.second, i + k, n - k)));
    }
  }
}

// Fills chart(A, i, n) for every A, given all shorter spans. weight(r) is that of rule r and its emission.
template <class S, class Chart, class Weight>
inline void fill_span(const Productions& grammar, std::int64_t i, std::int64_t n, Chart chart, Weight weight) {
  for (int r = 0; r < grammar.count;) {
    const int parent = grammar.rules[r].parent;
    auto total = S::zero();
    for (; r < grammar.count && grammar.rules[r].parent == parent; ++r) {
      auto inside = S::zero();
      bool fits = false;
      for_each_split<S>(grammar, grammar.rules[r], i, n, chart, [&](std::int64_t, auto value) {
        inside = fits ? S::plus(inside, value) : value;
        fits = true;
      });
      if (fits) total = S::plus(total, S::times(inside, weight(r)));
    }
    chart(parent, i, n) = S::tidy(total);
  }
}

// Scores a group of at most S::lanes sequences. Short ones are padded, which changes no span of their own.
template <template <class> class Semiring, class Real>
void sweep_grammar(const LiftedGrammar& grammar, Group<std::uint8_t>& group, Job& job) {
  using S = Lifted<Semiring, Real>;
  using Codes = typename S::Codes;
  const Productions& productions = grammar.productions;
  const std::int64_t length = group.lengths[0], spans = (length + 1) * (length + 2) / 2;
  const Buffer<Codes> codes(length);
  for (std::int64_t i = 0; i < length; ++i) {
    codes[i] = from_lanes<Codes>(
        [&](int lane) { return lane < group.count && i < group.lengths[lane] ? group.codes[lane][i] : 0; });
  }
  const Buffer<typename S::Value> values(productions.nonterminals * spans, S::zero());
  // Spans that end together lie together, and are filled together.
  const auto chart = [&](int nonterminal, std::int64_t i, std::int64_t n) -> auto& {
    return values[nonterminal * spans + (i + n) * (i + n + 1) / 2 + n];
  };
  InterruptCheck check_interrupt(job);
  for (std::int64_t end = 0; end <= length; ++end) {
    for (std::int64_t i = end; i >= 0; --i, check_interrupt((end - i) * productions.count)) {
      fill_span<S>(productions, i, end - i, chart, [&](int r) {
        const Rule& rule = productions.rules[r];
        const auto weight = S::weight(grammar.rule_weights, r);
        if (!rule.left && !rule.right) return weight;
        const Codes both =
            (rule.left ? codes[i] * std::uint64_t(grammar.symbols) : Codes{}) + (rule.right ? codes[end - 1] : Codes{});
        return S::times(weight, S::emission(grammar.emissions, r, both));
      });
    }
  }
  for (int lane = 0; lane < group.count; ++lane) {
    group.results[lane] = S::read_lane(chart(productions.nonterminals - 1, 0, group.lengths[lane]), lane);
  }
}

}  // namespace HMMTAIL_ISA
}  // namespace hmmtail
