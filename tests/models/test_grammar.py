"""Grammars against listed derivations and counted sequences."""

import functools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from support.models import random_text
from support.seam import check_estimate, check_sampler, combine, every_sequence

HAIRPIN = Path(__file__).parents[1] / "data" / "grammar-1.json"
COIN = {"a": 0.5, "b": 0.5}

# Ambiguous, with every shape of rule: empty, silent, long, and emitting around two children.
TANGLE = {
    "alphabet": "ab",
    "background": {"a": 0.3, "b": 0.7},
    "start": "S",
    "rules": [
        {"from": "S", "to": ["Maybe", "T", "Maybe"], "probability": 0.5},
        {"from": "S", "to": ["T", "S"], "probability": 0.2},
        {"from": "S", "to": ["Maybe", "S"], "probability": 0.2, "pair": {"a": {"b": 0.6}, "b": {"a": 0.1, "b": 0.3}}},
        {"from": "S", "to": ["Maybe"], "probability": 0.1},
        {"from": "S", "to": ["S"], "probability": 0},
        {"from": "T", "probability": 0.6, "left": {"a": 0.9, "b": 0.1}},
        {"from": "T", "to": ["S"], "probability": 0.4, "left": {"b": 1}, "right": {"a": 0.2, "b": 0.8}},
        {"from": "Maybe", "probability": 0.7},
        {"from": "Maybe", "probability": 0.3, "right": {"b": 1}},
    ],
}


def derivation_scores(grammar, text):
    """The log-odds of every derivation, by rewriting the leftmost nonterminal of the rules as they are written."""

    def least(items):
        return sum(item == "T" for item in items)  # the one nonterminal of TANGLE that cannot vanish

    @functools.cache
    def chances(items, text):
        if not items:
            return [] if text else [1.0]
        cuts = range(least(items[:1]), len(text) - least(items[1:]) + 1)
        return [p * q for k in cuts for q in chances(items[1:], text[k:]) for p in expand(items[0], text[:k])]

    def expand(nonterminal, text):
        for rule in grammar["rules"]:
            left, right = (int(side in rule or "pair" in rule) for side in ("left", "right"))
            if rule["from"] == nonterminal and rule["probability"] and len(text) >= left + right:
                p = rule["probability"]
                p *= rule["left"].get(text[0], 0) if "left" in rule else 1
                p *= rule["right"].get(text[-1], 0) if "right" in rule else 1
                p *= rule["pair"][text[0]].get(text[-1], 0) if "pair" in rule else 1
                yield from (p * q for q in chances(tuple(rule.get("to", ())), text[left : len(text) - right]) if p)

    return np.log(chances((grammar["start"],), text)) - sum(np.log(grammar["background"][s]) for s in text)


@pytest.mark.parametrize(("kind", "temperature"), [("max", 1), ("forward", 1), ("free", 0.002), ("average", 2.5)])
def test_scores_match_listed_derivations(isa, kind, temperature):
    rng = np.random.default_rng(0)
    texts = [random_text(rng, "ab", length % 7) for length in range(17)]
    expected = [combine(derivation_scores(TANGLE, text), kind, temperature) for text in texts]
    np.testing.assert_allclose(ht.Grammar(TANGLE).score(texts, kind=kind, temperature=temperature), expected, atol=1e-9)


def test_long_sequences_match_the_catalan_numbers(isa):
    """S -> S S | a has one derivation for each binary tree."""
    rules = [{"from": "S", "to": ["S", "S"], "probability": 0.01}, {"from": "S", "left": {"a": 1}, "probability": 0.99}]
    model, n = ht.Grammar({"alphabet": "ab", "start": "S", "rules": rules}), 200
    each = (n - 1) * np.log(0.01) + n * np.log(0.99 * 2)
    trees = sum(np.log((n - 1 + k) / k) for k in range(2, n))
    assert model.score(["a" * n, "a" * (n - 1) + "b", ""]).tolist() == pytest.approx([each + trees, -np.inf, -np.inf])
    assert model.score("a" * n, kind="max") == pytest.approx(each)


def test_a_large_chart_takes_its_sequences_one_at_a_time():
    rules = [{"from": "S", "to": ["S"], "left": COIN, "probability": 0.9}, {"from": "S", "probability": 0.1}]
    scores = ht.Grammar({"alphabet": "ab", "start": "S", "rules": rules}).score(["ab" * 20, "ab" * 550, "a" * 1050])
    np.testing.assert_allclose(scores, np.array([40, 1100, 1050]) * np.log(0.9) + np.log(0.1))


@pytest.mark.parametrize("tilt", [Tilt(1, 1), Tilt(0.3, 1.5), Tilt(-0.4, -0.7)])
def test_draws_match_enumeration(tilt):
    check_sampler(ht.Grammar(TANGLE), tilt, 8, {"a": 0.6, "b": 0.4}, every_sequence(2, 8))
    check_sampler(ht.load(HAIRPIN), tilt, 6, None, every_sequence(4, 6))


@pytest.mark.parametrize("kind", ["max", "forward"])
def test_hairpin_rates_match_enumeration(kind):
    model = ht.load(HAIRPIN)
    scores = model.score_batch(Batch.of_rows(every_sequence(4, 9)), model.scoring(kind), None)
    threshold = np.quantile(scores, 0.9995)
    estimate = ht.false_positive_rate(model, threshold, 9, kind=kind)
    assert estimate.samples
    check_estimate(estimate, np.log10(np.mean(scores >= threshold - 1e-4)))


def test_an_ambiguous_residue_averages_the_odds():
    model = ht.load(HAIRPIN)
    each = model.score([f"GG{base}AAAAGCC" for base in "ACGU"])
    assert model.score("GGNAAAAGCC") == pytest.approx(np.log(np.exp(each).mean()))


def test_saving_and_pickling_change_nothing(tmp_path):
    model = ht.load(HAIRPIN)
    model.save(tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text()) == json.loads(HAIRPIN.read_text())
    for copy in (ht.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(model))):
        assert (copy.fingerprint, copy.score("GGCAAAAGCC")) == (model.fingerprint, model.score("GGCAAAAGCC"))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"from": "S", "to": ["S"], "left": COIN}], "S cannot terminate"),
        (
            [
                {"from": "S", "to": ["T"]},
                {"from": "T", "to": ["S"], "probability": 0.5},
                {"from": "T", "probability": 0.5},
            ],
            "silent cycle: (S -> T -> S|T -> S -> T)",
        ),
        (
            [
                {"from": "S", "to": ["E", "S", "E"], "probability": 0.5},
                {"from": "S", "left": COIN, "probability": 0.5},
                {"from": "E"},
            ],
            "silent cycle: S -> S",
        ),
        ([{"from": "S", "to": ["Typo"]}], r"rules\[0\].to has the nonterminal 'Typo'"),
        ([{"from": "T", "left": COIN}], "start has the nonterminal 'S'"),
        ([{"from": "S", "left": COIN, "probability": 0.5}], "rules from S .* sums to 0.5"),
        ([{"from": "S", "left": {"c": 1}}], r"rules\[0\].left has the symbol 'c'"),
        ([{"from": "S", "pair": {"a": COIN, "b": COIN}}], r"rules\[0\].pair .* sums to 2"),
        ([{"from": "S", "pair": {"a": COIN}, "left": COIN}], "cannot have `left`"),
        ([], "number of rules"),
    ],
)
def test_bad_grammars_are_refused_by_name(rules, message):
    with pytest.raises(ht.InputError, match=message):
        ht.Grammar({"alphabet": "ab", "start": "S", "rules": rules})


def test_what_a_grammar_cannot_do_is_refused():
    model = ht.load(HAIRPIN)
    with pytest.raises(ht.InputError, match="length 100,000 is too long"):
        model.score("A" * 100_000)
    with pytest.raises(ht.InputError, match="length 100,000 is too long"):
        ht.false_positive_rate(model, 5, 100_000)
    with pytest.raises(ht.InputError, match="independent symbols"):
        ht.false_positive_rate(model, 5, 20, background=ht.MarkovBackground.fit("ACGUAAGC", alphabet="ACGU"))
    with pytest.raises(ht.InputError, match="cannot emit"):
        ht.false_positive_rate(model, 5, 4)
