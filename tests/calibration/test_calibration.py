"""Calibrated p-values against exact tails and plain counting."""

from math import comb

import numpy as np
import pytest
from scipy.stats import poisson

import hmmtail as ht
from hmmtail.demo import demo_profile
from hmmtail.models.profile.profile import Profile
from support.exact import best_run, best_run_tails, check_log10_p, counter, log10_binomial, looping_model


@pytest.mark.parametrize("length", [9, 50, 333, 2500])
def test_p_values_match_the_binomial(length):
    heads = np.unique(np.round(np.linspace(0.5, 0.97, 14) * length).astype(int))
    truths = np.array([log10_binomial(np.arange(h, length + 1), length, 0.5) for h in heads])
    check_log10_p(*ht.calibrate(counter()).log10_p(heads, length), truths)


@pytest.mark.parametrize("length", [100, 420])
def test_p_values_match_the_running_sum(length):
    scores = np.array([5, 8, 11, 15, 22, 40, 70])
    truths = np.array([best_run_tails(score, length)[0] for score in scores])
    check_log10_p(*ht.calibrate(best_run(), kind="max").log10_p(scores, length), truths)


def test_impossible_sequences_are_counted_at_the_exact_length():
    model = looping_model({"a": 1, "b": 0}, {"a": 0.4, "b": 0.4, "c": 0.2})
    found = ht.pvalues(model, ["ab" * 35, "a" * 60 + "b" * 10, "c" * 70, ""])
    truths = 70 * np.log10(0.8) + np.array([log10_binomial(np.arange(a, 71), 70, 0.5) for a in (35, 60)])
    check_log10_p(found.log10_p[:2], found.log10_p_error[:2], truths)
    assert found.log10_p[2:].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("mode", "length", "count"),
    [
        ("local", 37, 60_000),
        ("glocal", 100, 40_000),
        ("local", 1300, 12_000),
        pytest.param("local", 20_000, 30_000, marks=pytest.mark.long),
        pytest.param("glocal", 5000, 100_000, marks=pytest.mark.long),
        pytest.param("global", 75, 300_000, marks=pytest.mark.long),
    ],
)
def test_p_values_of_noise_are_uniform(mode, length, count):
    model = Profile(demo_profile().hmm, mode=mode)
    rng, scoring = np.random.default_rng(length), model.scoring(None)
    scores = [
        model.score_batch(model.background.draw(1000, length, rng.integers(2**62), 2), scoring, 2)
        for _ in range(count // 1000)
    ]
    log10_p, _ = ht.calibrate(model).log10_p(np.concatenate(scores), length)
    for p in 0.5, 0.05, 0.005:
        seen = np.sum(log10_p <= np.log10(p))
        assert poisson.ppf(0.001, p * count / 1.2) <= seen <= poisson.ppf(0.999, p * count * 1.2)


def test_p_values_never_rise_and_ignore_what_else_was_asked(cache, monkeypatch):
    model, scores = demo_profile(), np.linspace(-15, 60, 3000)
    together, _ = ht.calibrate(model).log10_p(scores, 41)
    assert (np.diff(together) <= 0).all() and together[0] == 0 and together[-1] < -15
    monkeypatch.setenv("HMMTAIL_CACHE", str(cache / "other"))
    for i in 2999, 900, 400, 1700:
        assert ht.calibrate(model).log10_p(scores[i], 41)[0] == together[i]


def test_thresholds_invert_p_values():
    calibration = ht.calibrate(demo_profile())
    for log10_rate in -0.2, -3, -25:
        scores = calibration.threshold(length=[41, 64], log10_rate=log10_rate)
        np.testing.assert_allclose(calibration.log10_p(scores, [41, 64])[0], log10_rate, atol=1e-6)


@pytest.mark.parametrize(("kind", "temperature"), [("free", 2), ("average", 1.5), ("average", 3), ("free", 0.5)])
def test_every_temperature_is_interpolated_between_lengths(kind, temperature):
    model = demo_profile()
    scores = model.score_batch(model.background.draw(8000, 90, 0, 2), model.scoring(kind, temperature), 2)
    log10_p, _ = ht.calibrate(model, kind=kind, temperature=temperature).log10_p(np.quantile(scores, [0.5, 0.98]), 90)
    np.testing.assert_allclose(log10_p, np.log10([0.5, 0.02]), atol=0.15)  # the quantile's own error is 0.035


def test_nothing_lies_beyond_the_top_score():
    calibration = ht.calibrate(counter())
    for length in 10, 50:
        assert length < calibration.threshold(1e-20, length) < length + 0.001
        found, _ = calibration.log10_p([length, length + 1], length)
        assert found.tolist() == [pytest.approx(-length * np.log10(2), abs=0.3), -np.inf]
    with pytest.raises(ht.InputError, match="cannot emit any sequence of length 3"):
        ht.calibrate(ht.Motif(np.eye(4))).threshold(0.01, 3)


def test_a_tail_beyond_the_proposals_errs_on_the_safe_side():
    """A tilt plants one site, and this sum needs two. Two given places hold them with probability 4^-24."""
    word = "ACGGTCATTGCA"
    model = ht.Motif(np.where(np.array(list(word))[:, None] == list("ACGT"), 1.4, -9))
    score, surely = model.score(word + "A" * 40 + word, kind="forward"), -24 * np.log10(4)
    found = ht.calibrate(model, kind="forward").look_up([score, score + 0.3], 64)
    assert found.log10_p[0] == found.log10_p[1] > surely and not found.converged.any()
    assert ht.threshold(model, length=64, log10_rate=surely, kind="forward", samples=4000).high > score


@pytest.mark.parametrize("sites", [3, 7])
def test_many_sites_get_the_right_p_value_or_an_upper_limit(sites):
    """By inclusion and exclusion, for a word that cannot overlap itself."""
    motif, length = ht.Motif(np.where(np.eye(4)[[0, 0, 1, 2, 3]] > 0, 1.3, -6.0)), 50
    terms = (
        (-1) ** (j - sites) * comb(j - 1, sites - 1) * comb(length - 4 * j, j) / 4 ** (5 * j) for j in range(sites, 11)
    )
    truth, found = np.log10(sum(terms)), ht.pvalues(motif, ("AACGT" * sites).ljust(length, "G"), kind="forward")
    assert found.log10_p > truth - 3 * found.log10_p_error
    assert not found.converged or found.log10_p < truth + 3 * found.log10_p_error


def test_the_only_possible_score_has_the_chance_of_being_possible():
    word = "ACCGAGTC"
    motif = ht.Motif(np.where(np.array(list(word))[:, None] == list("ACGT"), 1.0, -np.inf))
    assert ht.pvalues(motif, word + "T" * 24).log10_p == pytest.approx(np.log10(25 / 4**8), abs=0.1)
