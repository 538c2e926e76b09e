"""Rates and thresholds against exact answers. 0.2 in log10 is 4.6 standard errors at the default rel_error."""

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.output.numbers import scientific
from support import data
from support.exact import best_run, best_run_tails, counter, log10_binomial, looping_model
from support.models import graph_model, random_graph
from support.paths import all_texts


def agrees(estimate, truth):
    assert estimate.converged
    assert estimate.log10 == pytest.approx(truth, abs=0.2)


@pytest.mark.parametrize(("length", "heads"), [(100, 52), (100, 60), (100, 85), (100, 100), (3000, 2900)])
def test_both_tails_of_noise_match_the_binomial(length, heads):
    truth = log10_binomial(np.arange(heads, length + 1), length, 0.5)
    agrees(ht.false_positive_rate(counter(), heads, length), truth)
    agrees(ht.true_negative_rate(counter(), length - heads + 1, length), truth)


def test_a_rate_below_1e_minus_4000():
    estimate = ht.false_positive_rate(counter(1e-9), 490, 500)
    agrees(estimate, log10_binomial(np.arange(490, 501), 500, 1e-9))
    assert estimate.log10 < -4000 and estimate.value == 0 and "e-43" in str(estimate)


def test_both_tails_of_signal_match_the_binomial():
    p = np.e / (np.e + 1)  # Eq 28
    agrees(ht.true_positive_rate(counter(), 195, 200), log10_binomial(np.arange(195, 201), 200, p))
    agrees(ht.false_negative_rate(counter(), 90, 200), log10_binomial(np.arange(90), 200, p))


def test_a_rate_near_one_keeps_the_digits_of_its_complement():
    estimate = ht.true_negative_rate(counter(), 90, 100)
    assert estimate.converged
    assert np.log10(-estimate.log10 * np.log(10)) == pytest.approx(
        log10_binomial(np.arange(90, 101), 100, 0.5), abs=0.2
    )


@pytest.mark.parametrize("order", ["HT", "TH"])
def test_another_foreground(order):
    other = looping_model({"H": 0, "T": 0}, {symbol: {"H": 0.2, "T": 0.8}[symbol] for symbol in order})
    agrees(ht.true_positive_rate(counter(), 70, 100, foreground=other), log10_binomial(np.arange(70, 101), 100, 0.2))
    agrees(ht.false_negative_rate(counter(), 3, 100, foreground=other), log10_binomial(np.arange(3), 100, 0.2))


def test_background_changes_the_noise_and_not_the_signal():
    skewed = {"H": 0.1, "T": 0.9}
    agrees(ht.false_positive_rate(counter(), 40, 100, background=skewed), log10_binomial(np.arange(40, 101), 100, 0.1))
    assert ht.true_positive_rate(counter(), 80, 100, background=skewed) == ht.true_positive_rate(counter(), 80, 100)


def test_a_markov_background_matches_its_exact_count_of_heads():
    steps, ending = np.array([[0.6, 0.4], [0.1, 0.9]]), np.zeros((2, 121))
    ending[0, 1], ending[1, 0] = 0.5, 0.5
    for _ in range(119):
        ending = steps.T @ ending
        ending[0] = np.roll(ending[0], 1)
    background = ht.MarkovBackground("HT", [0.5, 0.5], steps)
    agrees(ht.false_positive_rate(counter(), 100, 120, background=background), np.log10(ending[:, 100:].sum()))


def test_a_custom_background_is_reweighted():
    def either_coin(texts):
        heads = np.array([text.count("H") for text in texts])
        return np.logaddexp(*(heads * np.log(p) + (60 - heads) * np.log(1 - p) for p in (0.4, 0.55))) - np.log(2)

    truth = np.log10(np.mean([10 ** log10_binomial(np.arange(52, 61), 60, p) for p in (0.4, 0.55)]))
    agrees(ht.false_positive_rate(counter(), 52, 60, background=ht.CustomBackground(either_coin)), truth)


def test_a_custom_background_that_no_proposal_fits_does_not_converge():
    template = np.random.default_rng(0).choice(list("HT"), 300)

    def near_the_template(texts):
        return [np.log(np.where(template == list(text), 0.9, 0.1)).sum() for text in texts]

    custom = ht.CustomBackground(near_the_template)
    estimate = ht.false_positive_rate(counter(), 120, 300, background=custom, samples=2000)
    assert not estimate.converged and estimate.effective_samples < 20
    assert estimate.log10_high > -0.01  # nearly all of it reaches 120


@pytest.mark.parametrize(("score", "length"), [(12, 300), (60, 300), (40, 40)])
def test_a_local_model_matches_its_running_sum(score, length):
    agrees(ht.false_positive_rate(best_run(), score, length, kind="max"), best_run_tails(score, length)[0])


def test_the_lower_tail_of_a_local_model():
    agrees(ht.true_negative_rate(best_run(), 3, 400, kind="max"), best_run_tails(3, 400)[1])


@pytest.mark.parametrize(("kind", "temperature"), [("max", 1), ("forward", 1), ("free", 3), ("average", 0.5)])
def test_every_kind_matches_all_sequences_scored(kind, temperature):
    """At length 17 there are too many for the estimator to list."""
    model, texts = graph_model(random_graph(np.random.default_rng(4), alphabet="ab", zeros=0)), all_texts("ab", 17)
    scores, firsts = model.score(texts, kind=kind, temperature=temperature), np.char.count(texts, "a")
    chances = model.background["a"] ** firsts * model.background["b"] ** (17 - firsts)
    low, high = np.quantile(scores, [0.001, 0.999])
    options = {"kind": kind, "temperature": temperature}
    agrees(ht.false_positive_rate(model, high + 1e-4, 17, **options), np.log10(chances[scores >= high].sum()))
    agrees(ht.true_negative_rate(model, low + 1e-4, 17, **options), np.log10(chances[scores < low].sum()))


def test_a_profile_matches_plain_counting():
    model = ht.load(data.RRE_FAMILIES, name="Stand_Alone_Lasso_RRE", mode="glocal")
    codes = np.random.default_rng(0).choice(20, (150_000, 40), p=model.background.frequencies)
    scores = model.score_batch(ht.models.batch.Batch.of_rows(codes.astype(np.uint8)), model.scoring(None), 2)
    agrees(ht.false_positive_rate(model, np.quantile(scores, 0.998), 40), np.log10(0.002))


def test_ties_count_and_bounds_are_exact():
    top = -50 * np.log10(2)
    agrees(ht.false_positive_rate(counter(), 50 + 1e-4, 50), top)
    beyond, everything = ht.false_positive_rate(counter(), [50.001, 0], 50)
    assert (beyond.log10, beyond.log10_high, beyond.converged) == (-np.inf, -np.inf, True)
    assert (everything.log10, everything.log10_low) == (0, 0)
    assert ht.true_negative_rate(counter(), np.inf, 50).value == 1


def test_few_sequences_are_listed():
    estimate = ht.false_positive_rate(counter(), 9, 10)
    assert estimate.log10 == estimate.log10_low == estimate.log10_high == pytest.approx(np.log10(11 / 1024))


def test_a_threshold_that_no_draw_reaches_gives_an_upper_limit():
    """Two paths each like one symbol, so the bound, which gives each its favourite, lies above every score."""
    transitions = [{"from": "s", "to": "s", "emit": {"a": a, "b": -a}} for a in (1, -1)]
    common = {"alphabet": "ab", "background": {"a": 0.5, "b": 0.5}, "start": "s", "end": "s", "states": {"s": {}}}
    estimate = ht.false_positive_rate(graph_model(common | {"transitions": transitions}), 40, 30)
    assert (estimate.log10, estimate.converged) == (-np.inf, False)
    assert np.isfinite(estimate.log10_high)


@pytest.mark.parametrize("rare", [0.25, 1e-12])
def test_impossible_sequences_belong_to_the_lower_tail(rare):
    model = looping_model({"a": 1, "b": 0}, {"a": 0.5, "b": 0.5 - rare, "c": rare})
    possible = 80 * np.log1p(-rare)
    agrees(ht.false_positive_rate(model, -5, 80), possible / np.log(10))
    agrees(ht.true_negative_rate(model, 1, 80), np.log10(-np.expm1(possible) + (0.5 - rare) ** 80))
    for method in "paper2", "paper3", "paper4":
        with pytest.raises(ht.InputError, match="unable to emit"):
            ht.false_positive_rate(model, 50, 80, method=method)


def test_a_length_that_the_model_cannot_emit():
    emit = {"a": 1, "b": 0}
    states, transitions = (
        {"s": {}, "t": {"emit": emit}},
        [{"from": "s", "to": "t", "emit": emit}, {"from": "t", "to": "s"}],
    )
    common = {"alphabet": "ab", "background": {"a": 0.5, "b": 0.5}, "start": "s", "end": "s"}
    even = graph_model(common | {"states": states, "transitions": transitions})
    for rate in ht.false_positive_rate, ht.true_positive_rate:
        with pytest.raises(ht.InputError, match="cannot emit any sequence of length 41"):
            rate(even, 30, 41)
    found = ht.pvalues(even, ["a" * 41, "a" * 33 + "b" * 9])
    assert found.log10_p[0] == 0
    assert found.log10_p[1] == pytest.approx(log10_binomial(np.arange(33, 43), 42, 0.5), abs=0.1)


def test_many_thresholds_share_draws_and_never_rise():
    thresholds = np.random.default_rng(0).permutation(np.arange(60, 200))
    estimates = ht.false_positive_rate(counter(), thresholds, 200)
    for heads, estimate in zip(thresholds, estimates, strict=True):
        agrees(estimate, log10_binomial(np.arange(heads, 201), 200, 0.5))
    assert (np.diff([estimates[i].log10 for i in np.argsort(thresholds)]) <= 0).all()


def test_rel_error_sets_the_width_and_samples_the_budget():
    fine = ht.false_positive_rate(counter(), 80, 100, rel_error=0.01)
    assert fine.converged and fine.log10_high - fine.log10_low < 0.02
    short = ht.false_positive_rate(counter(), 80, 100, rel_error=0.01, samples=300)
    assert not short.converged and short.samples < 320 and short.log10_low < fine.log10 < short.log10_high


@pytest.mark.parametrize("method", ["paper1", "paper2", "paper3", "paper4"])
def test_the_papers_estimators_are_right_where_its_recipe_is(method):
    """Near the bulk, one temperature covers both tails."""
    truth, options = log10_binomial(np.arange(23, 41), 40, 0.5), {"method": method, "samples": 20_000}
    assert ht.false_positive_rate(counter(), 23, 40, **options).log10 == pytest.approx(truth, abs=0.1)
    truth = log10_binomial(np.arange(30), 40, np.e / (np.e + 1))
    assert ht.false_negative_rate(counter(), 30, 40, **options).log10 == pytest.approx(truth, abs=0.1)


def test_colder_draws_score_higher():
    curve = ht.temperature_curve(counter(), 400, points=5)
    np.testing.assert_allclose(curve.scores.mean(axis=1), 400 / (1 + np.exp(-1 / curve.temperatures)), atol=4)


@pytest.mark.parametrize("heads", [105, 130, 190, 200])
def test_a_threshold_is_the_lowest_score_that_is_rare_enough(heads):
    between = np.mean([log10_binomial(np.arange(h, 201), 200, 0.5) for h in (heads - 1, heads)])
    found = ht.threshold(counter(), length=200, log10_rate=between, rel_error=0.02)
    assert found.converged and found.low <= found.score == heads <= found.high


def test_a_rate_below_that_of_the_top_score():
    found = ht.threshold(counter(), 1e-30, 50)
    assert found.converged and 50 < found.score <= found.high < 50.01
    assert ht.false_positive_rate(counter(), found.score, 50).value == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": float("nan")}, "threshold holds a NaN"),
        ({"length": 0}, "length must be at least 1"),
        ({"length": 2.5}, "whole number"),
        ({"length": 10**12}, "above the limit"),
        ({"kind": "free", "temperature": 0}, "temperature must be positive"),
        ({"kind": "viterbi"}, "kind must be one of"),
        ({"background": {"H": 0.5, "T": 0.6}}, "background is no distribution"),
        ({"background": {"H": 0.5, "X": 0.5}}, "'X'"),
        ({"rel_error": 0}, "rel_error must be positive"),
        ({"seed": -1}, "seed"),
        ({"model": "coin.json"}, "must be a model"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ht.InputError, match=message):
        ht.false_positive_rate(**{"model": counter(), "threshold": 5, "length": 30} | options)


def test_tiny_numbers_print_in_full():
    assert [scientific(x) for x in (-4000.30103, -400.0000001, -2, -np.inf)] == ["5.00e-4001", "1.00e-400", "0.01", "0"]
