"""Stochastic context-free grammars. A path is a derivation, and its score is its log-odds in nats."""

import bisect
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, as_distributions, digest, log, log_sum, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import InputError, whole_number
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import FunctionSampler, Length, Model, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.grammar.productions import Production, Productions
from hmmtail.models.log_odds import check_independent
from hmmtail.schema import convert

FORMAT = "hmmtail-grammar/1"


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The nonterminals `to`, between a left symbol, a right symbol, both, or a pair drawn together."""

    source: str = msgspec.field(name="from")
    to: list[str] = []
    probability: float = 1.0
    left: dict[str, float] | None = None
    right: dict[str, float] | None = None
    pair: dict[str, dict[str, float]] | None = None


class Description(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The JSON form."""

    format: str = FORMAT
    name: str = "grammar"
    alphabet: list[str] | str
    background: dict[str, float] | None = None
    start: str
    rules: list[Rule]


class Grammar(Model):
    """A grammar from its JSON form, as a dict. `max` is the CYK score, and `forward` the Inside score."""

    alphabet: Alphabet
    background: Frequencies

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.description = saved = convert(description, Description)
        self.name, self.alphabet = saved.name, Alphabet(saved.alphabet)
        whole_number("the number of symbols in a grammar", len(self.alphabet), 1, limits.BYTE_SYMBOLS)
        size = whole_number(
            "the number of rules and their nonterminals",
            sum(1 + len(r.to) for r in saved.rules),
            1,
            limits.GRAMMAR_SIZE,
        )
        whole_number(
            "rules x symbols x symbols", size * len(self.alphabet.all_symbols) ** 2, 1, limits.EMISSION_ENTRIES
        )
        self.background = Frequencies.of(self.alphabet, saved.background)
        if absent := [symbol for symbol, p in self.background.items() if p == 0]:
            raise InputError(f"the background never has {absent[0]!r}, so there are no log-odds")

        probabilities = _rule_probabilities(saved.rules)
        emissions = np.array([self._emission_scores(f"rules[{i}]", rule) for i, rule in enumerate(saved.rules)])
        used = np.flatnonzero(probabilities)
        self._productions = _productions(saved, used)
        origins = self._productions.origins
        self._rule_scores = np.append(log(probabilities[used]), 0)[origins]
        self._emissions = np.concatenate([emissions[used], np.zeros_like(emissions[:1])])[origins]

    def _emission_scores(self, field: str, rule: Rule) -> Floats:
        """left code x right code. The scores are the same all along a side that has no symbol."""
        alphabet, frequencies = self.alphabet, self.background.frequencies
        odds = np.ones((len(alphabet),) * 2)
        if rule.pair is not None:
            if rule.left is not None or rule.right is not None:
                raise InputError(f"{field} has `pair`, so it cannot have `left` or `right` too")
            joint = np.zeros_like(odds)
            for symbol, row in rule.pair.items():
                joint[alphabet.plain_code(f"{field}.pair", symbol)] += _row(alphabet, f"{field}.pair.{symbol}", row)
            odds = as_distributions(f"{field}.pair", joint.ravel()).reshape(odds.shape) / np.outer(
                frequencies, frequencies
            )
        for side, given, shape in (("left", rule.left, (-1, 1)), ("right", rule.right, (1, -1))):
            if given is not None:
                odds *= (
                    as_distributions(f"{field}.{side}", _row(alphabet, f"{field}.{side}", given)) / frequencies
                ).reshape(shape)
        # An ambiguous code is the event that any of its symbols occurs: a mean of scores would pair N with everything.
        members = np.vstack([np.eye(len(alphabet)), alphabet.membership]) * frequencies
        members /= np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
        return log(members @ odds @ members.T)

    @cached_property
    def fingerprint(self) -> str:
        parts = self._productions.rules, self._rule_scores, self._emissions
        return digest("grammar", *parts, self.background.fingerprint)

    def describe(self) -> object:
        return self.description

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        self._check_parsable(int(batch.lengths.max(initial=0)))
        weights, emissions = tilt.transition * self._rule_scores, scale_scores(self._emissions, tilt.emission)
        return _core.score_grammar(self._productions, weights, emissions, reduction, batch, engine(threads))

    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        assert isinstance(length, int) and isinstance(background, Chain)
        weights, emissions = self._averaged(tilt, background)
        totals = _core.weigh_lengths(self._productions, weights, Reduction.sum, length, engine(1))

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            rows = _core.draw_grammar(self._productions, weights, totals, emissions, count, seed, engine(threads))
            return Batch.of_rows(rows)

        return FunctionSampler(float(totals[-1, -1]), draw)

    def log_normalizers(self, tilt: Tilt, lengths: Ints, background: Background, threads: int | None) -> Floats:
        assert isinstance(background, Chain)
        weights, _ = self._averaged(tilt, background)
        return _core.weigh_lengths(self._productions, weights, Reduction.sum, lengths.max(), engine(1))[-1, lengths]

    def _plain_weights(self, tilt: Tilt) -> Floats:
        return scale_scores(self._emissions[:, : len(self.alphabet), : len(self.alphabet)], tilt.emission)

    def _averaged(self, tilt: Tilt, background: Chain) -> tuple[Floats, Floats]:
        """Each rule's log weight with its emission averaged (Eq 12), and the distribution of its symbols (Eq 13)."""
        joint = self._plain_weights(tilt) + log(np.outer(background.probabilities, background.probabilities))
        averages = log_sum(joint.reshape(len(joint), -1))
        symbols = np.exp(joint - np.where(averages > -np.inf, averages, 0)[:, None, None])
        return tilt.transition * self._rule_scores + averages, symbols

    def extremes(self, length: Length, reduction: Reduction, tilt: Tilt, background: Background) -> tuple[float, float]:
        """The scores when every rule gets its worst symbols, and its best."""
        assert isinstance(length, int) and isinstance(background, Chain)
        possible = self._plain_weights(tilt)[:, np.outer(background.support, background.support)]
        low, high = (
            _core.weigh_lengths(
                self._productions, tilt.transition * self._rule_scores + each, reduction, length, engine(1)
            )[-1, -1]
            for each in (possible.min(axis=1), possible.max(axis=1))
        )
        return low, high

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        return 4 * self._productions.steps(length) + 200 * length

    def check_length(self, length: object) -> Length:
        checked = super().check_length(length)
        assert isinstance(checked, int)
        self._check_parsable(checked)
        return checked

    def check_background(self, background: object) -> Background:
        return check_independent(super().check_background(background), "a grammar")

    @cached_property
    def longest_sequence(self) -> int:
        """The length above which parsing would take too much time or memory."""
        productions = self._productions
        lengths = range(int((2 * limits.CHART_ENTRIES / len(productions.shortest)) ** 0.5) + 1)
        return bisect.bisect(lengths, float(limits.PARSE_STEPS), key=productions.steps) - 1

    def _check_parsable(self, length: int) -> None:
        if length > self.longest_sequence:
            raise InputError(
                f"a sequence of length {length:,} is too long for the grammar {self.name}, whose limit is "
                f"{self.longest_sequence:,}: parsing takes up to cubic time; score windows of it instead"
            )


def _row(alphabet: Alphabet, field: str, probabilities: Mapping[str, float]) -> Floats:
    codes = np.array([alphabet.plain_code(field, symbol) for symbol in probabilities], np.int64)
    return np.bincount(codes, list(probabilities.values()), len(alphabet)).astype(np.float64)


def _rule_probabilities(rules: list[Rule]) -> Floats:
    by_source = defaultdict(list)
    for index, rule in enumerate(rules):
        by_source[rule.source].append(index)
    probabilities = np.array([rule.probability for rule in rules])
    for source, own in by_source.items():
        probabilities[own] = as_distributions(f"the probability of the rules from {source}", probabilities[own])
    return probabilities


def _productions(grammar: Description, used: Ints) -> Productions:
    names = list(dict.fromkeys(rule.source for rule in grammar.rules))
    index = {name: i for i, name in enumerate(names)}

    def number(field: str, name: str) -> int:
        if name not in index:
            raise InputError(f"{field} has the nonterminal {name!r}, which no rule comes from")
        return index[name]

    productions = [
        Production(
            index[rule.source],
            tuple(number(f"rules[{i}].to", name) for name in rule.to),
            rule.pair is not None or rule.left is not None,
            rule.pair is not None or rule.right is not None,
        )
        for i, rule in enumerate(grammar.rules)
    ]
    return Productions.of([productions[i] for i in used], names, number("start", grammar.start))
