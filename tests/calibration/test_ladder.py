"""The calibration of profiles and queries, against enumeration, the general sampler and plain counting."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare, gamma, nbinom

import hmmtail as ht
from hmmtail import _core
from hmmtail.demo import random_profile
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from support.data import RRE_FAMILIES, read_hmm
from support.models import random_hmm, random_text

AMINO = "ACDEFGHIKLMNPQRSTVWY"


def model_of(rng, what, size):
    if what == "query":
        return ht.Alignment("BLOSUM62", query=random_text(rng, AMINO, size))
    return Profile(random_profile(size, seed=size).hmm, mode=what)


@pytest.mark.parametrize("short_hit", [np.inf, 2.0])
@pytest.mark.parametrize(("mode", "multihit"), list(itertools.product(["local", "glocal"], [True, False])))
def test_draws_have_the_enumerated_distribution(mode, multihit, short_hit, isa):
    """Divided by F, a draw's chance is Pr(D|B) Z(D) / Z, whichever hits are favoured."""
    model = Profile(random_hmm(np.random.default_rng(1), 3, molecule="dna", gaps=0.4), mode=mode, multihit=multihit)
    weights, frequencies = model.hit_proposals(model.scoring(None)).weights.tilted(Tilt(0.7, 1.2)), [0.1, 0.2, 0.3, 0.4]
    every = np.array(list(itertools.product(range(4), repeat=4)), np.uint8)
    joint = np.log(frequencies)[every].sum(axis=1) + model.evaluate(
        Batch.of_rows(every), _core.Reduction.sum, Tilt(0.7, 1.2), 1
    )
    log_z, batch, log_factors = weights.draw(np.array(frequencies), 4, count=40_000, short_hit=short_hit, seed=0)
    counts = np.bincount(batch.values.reshape(-1, 4) @ 4 ** np.arange(4)[::-1], np.exp(-log_factors), 256)
    if short_hit == np.inf:
        assert log_z == pytest.approx(logsumexp(joint), abs=1e-5)
        assert chisquare(counts, 40_000 * np.exp(joint - logsumexp(joint))).pvalue > 1e-3
    else:  # by first symbol, where the relative error is about 0.02
        expected = 40_000 * np.exp(joint - log_z).reshape(4, -1).sum(axis=1)
        np.testing.assert_allclose(counts.reshape(4, -1).sum(axis=1), expected, rtol=0.08)


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_the_normalizer_keeps_its_range(mode):
    model, tilt = Profile(random_profile(300).hmm, mode=mode), Tilt(6, 8)
    weights = model.hit_proposals(model.scoring(None)).weights.tilted(tilt)
    for length in 5, 700:
        found = weights.draw(model.background.frequencies, length, count=1, short_hit=np.inf, seed=0).log_z
        assert found == pytest.approx(model.sampler(tilt, length, model.background).log_z, abs=1e-4)


def test_a_fitted_tail_needs_no_draw_of_the_bulk():
    scores = np.sort(gamma(3, scale=8).rvs(512, random_state=0))
    log_weights = gamma(3).logpdf(scores) - gamma(3, scale=8).logpdf(scores)
    above = scores > gamma(3).isf(0.4)
    whole, _ = _core.smooth_tail(scores, log_weights, 512, 4)
    np.testing.assert_array_equal(_core.smooth_tail(scores[above], log_weights[above], 512, 4)[0], whole)
    assert len(whole) and not above.all()


@pytest.mark.parametrize(("source", "tilted"), [(gamma(3), gamma(3, scale=8)), (nbinom(4, 0.5), nbinom(4, 0.12))])
def test_a_fitted_tail_beats_the_plain_one_and_its_errors_cover_the_truth(source, tilted):
    rng, misses, stated = np.random.default_rng(0), [], []
    for _ in range(40):
        scores = tilted.rvs(512, random_state=rng).astype(float)
        log_weights = (
            (source.logpmf(scores) - tilted.logpmf(scores))
            if hasattr(source.dist, "pmf")
            else source.logpdf(scores) - tilted.logpdf(scores)
        )
        points, _ = _core.smooth_tail(scores, log_weights, len(scores), 4)
        misses += list(points[:, 1] + source.logsf(points[:, 0] - 1e-9))
        stated += list(points[:, 2])
    assert len(misses) > 800 and np.sqrt(np.mean(np.square(misses))) < 0.13  # the plain estimate's is about 0.2
    assert np.mean(np.abs(misses) < 2 * np.array(stated)) > 0.9


@pytest.mark.parametrize(
    ("what", "kind"), [("local", "forward"), ("local", "max"), ("glocal", "forward"), ("query", "max")]
)
def test_p_values_agree_with_direct_sampling(what, kind):
    model = (
        model_of(np.random.default_rng(0), what, 40) if what == "query" else Profile(read_hmm(RRE_FAMILIES), mode=what)
    )
    calibration = ht.calibrate(model, kind=kind)
    for length, log10_rate in (21, -3), (150, -4), (150, -9), (100, -40):
        score = np.round(calibration.threshold(length=length, log10_rate=log10_rate))
        found = calibration.look_up(score, length)
        direct = ht.false_positive_rate(model, score, length, kind=kind, rel_error=0.15)
        assert found.converged and found.error < 0.12 + 0.02 * -log10_rate
        assert found.log10_p == pytest.approx(direct.log10, abs=3 * np.hypot(found.error, 0.065))


@pytest.mark.parametrize("size", [2, 7, 45, 130])
@pytest.mark.parametrize("what", ["local", "glocal", "query"])
def test_no_score_below_the_lowest_reaches_the_cut_off(what, size):
    rng = np.random.default_rng(size)
    calibration = ht.calibrate(model_of(rng, what, size))
    lengths = np.unique(np.exp(rng.uniform(0, np.log(700), 12)).astype(int))
    for log10_p in -2, -3.5, -7:
        lowest = calibration.lowest_scores(log10_p, lengths)
        assert (calibration.log10_p(lowest - 1e-3, lengths)[0] > log10_p).all()
        crowd = np.repeat(lengths, 1000)  # for which the near tail itself gives the bound
        assert (calibration.log10_p(calibration.lowest_scores(log10_p, crowd) - 1e-3, crowd)[0] > log10_p).all()
    assert size == 2 or calibration.log10_p(lowest[-1], lengths[-1])[0] < -2, "the bound must be worth having"


@pytest.mark.parametrize("size", [1, 2, 4])
def test_many_targets_get_a_close_lowest_score_from_a_profile_of_a_few_nodes(size):
    """Its scores lie so close together that a looser one would have every target decoded."""
    calibration = ht.calibrate(model_of(None, "local", size))
    lowest = calibration.lowest_scores(-3.9, np.full(5000, 128))[0]
    assert -3.9 < calibration.log10_p(lowest - 1e-3, 128)[0] < -3.5


@pytest.mark.parametrize(
    ("what", "size", "length"),
    [
        *itertools.product(["local", "glocal", "query"], [1, 3, 20], [1, 5]),
        *itertools.product(["local", "glocal", "query"], [1, 20], [77]),
        *itertools.product(["local", "glocal", "query"], [20], [5000]),
        *itertools.product(["query"], [1, 3], [5000]),
        pytest.param("local", 1, 5000, marks=pytest.mark.long),
        pytest.param("glocal", 3, 5000, marks=pytest.mark.long),
        ("global", 1, 77),
        ("global", 20, 16),
        ("query", 1100, 3000),
        ("glocal", 800, 9),
        ("local", 30, 300_000),
        pytest.param("glocal", 800, 3000, marks=pytest.mark.long),
        pytest.param("global", 260, 5000, marks=pytest.mark.long),
    ],
)
def test_every_size_and_length_gets_falling_p_values(what, size, length):
    model = model_of(np.random.default_rng(size), what, size)
    noise = model.score_batch(model.background.draw(9, length, 0, 1), model.scoring(None), 1)
    scores = np.median(noise) + np.array([0, 3, 10, 40])
    found = ht.calibrate(model).look_up(scores, length)
    assert (np.diff(found.log10_p[np.isfinite(found.log10_p)]) <= 0).all() and -1.3 < found.log10_p[0] <= 0
    assert np.isfinite(found.error).all()


@pytest.mark.parametrize(("what", "size"), [("glocal", 45), ("glocal", 130), ("query", 45)])
def test_no_score_that_reaches_a_far_cut_off_is_turned_away(what, size, cache, monkeypatch):
    calibration, lengths = ht.calibrate(model_of(np.random.default_rng(0), what, size)), np.array([50, 110, 170, 600])
    for log10_p in -5.5, -7, -25:
        assert calibration.may_reach(log10_p, calibration.threshold(length=lengths, log10_rate=log10_p), lengths).all()
    weak = calibration.threshold(1e-4, lengths)
    monkeypatch.setenv("HMMTAIL_CACHE", str(cache / "empty"))
    fresh = ht.calibrate(calibration.model)
    assert not fresh.may_reach(-7, weak, lengths).any()
    assert not {"bulk", "near"} & {part for _, part in fresh.saved().parts}


def counted_misses(model, kind, length, count):
    """How far calibrated log10 p-values lie from counted ones, in joint standard errors."""
    scores = np.sort(model.score_batch(model.background.draw(count, length, 0, 2), model.scoring(kind), 2))
    asked = np.unique(scores[(count * (1 - np.geomspace(0.9, 40 / count, 10))).astype(int)])
    rates = 1 - np.searchsorted(scores, asked - 1e-4) / count
    found, errors = ht.calibrate(model, kind=kind).log10_p(asked, length)
    return (found - np.log10(rates)) / np.hypot(errors, 0.434 * np.sqrt((1 - rates) / rates / count) + 1e-4)


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_a_sum_of_faint_hits_has_the_tail_that_noise_has(mode):
    model = Profile(random_profile(2, seed=1).hmm, mode=mode)
    assert abs(counted_misses(model, "forward", 256, 20_000)).max() < 3.5


def test_errors_cover_the_uneven_steps_of_a_short_query():
    rng = np.random.default_rng(0)
    cases = itertools.product([model_of(rng, "query", size) for size in (2, 3, 3, 4)], [25, 70, 110, 220, 430])
    misses = np.concatenate([counted_misses(model, "max", length, 20_000) for model, length in cases])
    assert len(misses) > 80 and np.mean(abs(misses) < 2) > 0.92


def test_cheap_gaps_borrow_no_tail_from_a_window():
    """With gaps of 0 + k a chance alignment runs on for hundreds of residues."""
    model = ht.Alignment("BLOSUM62", gap_open=0, gap_extend=1, query=random_text(np.random.default_rng(0), AMINO, 40))
    scores = model.score_batch(model.background.draw(12_000, 4096, 0, 2), model.scoring(None), 2)
    score = np.quantile(scores, 0.97, method="higher")
    found, error = ht.calibrate(model).log10_p(score, 4096)
    assert found == pytest.approx(np.log10(np.mean(scores >= score)), abs=3 * np.hypot(error, 0.022))
