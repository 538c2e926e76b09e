"""Anomaly p-values against exact tails."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail._core import Reduction
from hmmtail.calibration.calibration import Calibration
from hmmtail.calibration.cumulants import Cumulants
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.likelihood import likelihood_of
from support.hmms import casino, random_model
from support.seam import check_sampler, every_sequence
from support.tails import log10_lower_tail

STICKY = [[0.95, 0.05], [0.1, 0.9]]
LINE = np.linspace(-40, 40, 801)


def check(found, truth):
    """The aim is 5% of p down to 1e-4, and 2% of log p beyond. The first gets four standard errors."""
    truth = np.asarray(truth)
    assert (np.abs(found.log10_p - truth) <= np.where(truth >= -4, 0.1, 0.2 - 0.02 * truth)).all()


@pytest.mark.parametrize("beta", [0.4, -1.5])
def test_tilts_of_symbols_match_enumeration(beta):
    twin = likelihood_of(random_model(np.random.default_rng(1), ends=True))
    check_sampler(twin, Tilt(0.7, beta), 4, None, every_sequence(3, 4))


@pytest.mark.parametrize("beta", [1, 0.3, 0.01])
def test_tempered_counts_match_their_sum(beta):
    twin = likelihood_of(ht.HMM([0.2, 0.3, 0.5], np.eye(3), ht.Poisson([0, 2.5, 900])))
    counts = np.arange(8000.0)
    logs = twin.evaluate(Batch.of_rows(counts[:, None, None]), Reduction.sum, Tilt(1, beta), 1)
    sampler = twin.sampler(Tilt(1, beta), 1, twin.background)
    assert sampler.log_z == pytest.approx(logsumexp(logs), abs=1e-9)
    drawn = sampler.draw(20_000, 0, 1).values[:, 0]
    assert abs(drawn.mean() - np.exp(logs - sampler.log_z) @ counts) < 4 * stats.sem(drawn)


def test_a_correlated_gaussian_matches_chi_square():
    covariance = np.array([[2, 1.2], [1.2, 1]])
    model, rng = ht.HMM([1], [[1]], ht.Gaussian([[5, -3]], [covariance])), np.random.default_rng(2)
    normals = [spread * rng.normal(size=(37, 2)) for spread in (0.9, 1.25, 1.6, 3)]
    found = ht.anomaly_pvalues(model, [z @ np.linalg.cholesky(covariance).T + [5, -3] for z in normals])
    check(found, [np.log10(stats.chi2.sf((z**2).sum(), z.size)) for z in normals])


def test_a_wild_outlier_matches_the_normal_tail():
    found = ht.anomaly_pvalues(ht.HMM([1], [[1]], ht.Gaussian(0, 1)), [2000.0])
    check(found, np.log10(2) + stats.norm.logsf(2000) / np.log(10))


def test_ties_count_as_in_the_binomial_tail():
    rare = np.array([0, 6, 12, 30, 64])
    found = ht.anomaly_pvalues(ht.HMM([1], [[1]], [[0.9, 0.1]]), [1 * (np.arange(64) < k) for k in rare])
    check(found, np.log10(stats.binom.sf(rare - 1, 64, 0.1)))


def test_the_rarest_sequences_of_symbols_are_not_made_rarer():
    """One tilt's small sample misses some ways to be unlikely, and that lowers p in most runs."""
    rng = np.random.default_rng(0)
    emissions, initial = rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(3))
    model, every = (
        ht.HMM(initial, 0.7 * np.eye(3) + 0.3 * rng.dirichlet(np.ones(3), 3), emissions),
        every_sequence(3, 11),
    )
    logs = model.log_likelihood(list(every))
    own = np.argsort(logs)[100]
    truth = logsumexp(logs[logs <= logs[own] + 1e-9]) / np.log(10)
    assert np.mean([ht.anomaly_pvalues(model, every[own], seed=seed).log10_p for seed in range(4)]) == pytest.approx(
        truth, abs=0.2
    )


def test_two_poisson_states_match_enumeration():
    model, counts = ht.HMM([0.5, 0.5], STICKY, ht.Poisson([1, 5])), every_sequence(40, 3).astype(float)
    logs, sequences = model.log_likelihood(counts), [[1, 0, 2], [9, 0, 7], [14, 0, 16], [25, 20, 0]]
    found = ht.anomaly_pvalues(model, sequences)
    check(found, [logsumexp(logs[logs <= own + 1e-9]) / np.log(10) for own in found.log_likelihood])


@pytest.mark.parametrize(
    ("emissions", "odd", "values"),
    [
        (ht.Gaussian([0, 1.5], [1, 1]), lambda x: ht.Gaussian([0, 1.5], [1 + 0.3 * x] * 2), LINE),
        (ht.Poisson([2, 6]), lambda x: ht.Poisson([2, 6 + 1.5 * x]), np.arange(100)),
        (
            casino().emissions.probabilities,
            lambda x: [[1 / 6] * 6, [0.1 + 0.025 * x] * 5 + [0.5 - 0.125 * x]],
            range(6),
        ),
    ],
)
def test_overlapping_states_match_the_saddlepoint_at_a_length_of_hundreds(emissions, odd, values):
    model = ht.HMM([0.5, 0.5], STICKY, emissions)
    found = ht.anomaly_pvalues(model, [ht.HMM([0.5, 0.5], [[0.5, 0.5]] * 2, odd(x)).sample(300) for x in (1, 3)])
    check(found, [log10_lower_tail(model, own, 300, np.array(values)) for own in found.log_likelihood])


@pytest.mark.long
@pytest.mark.parametrize("family", ["categorical", "full", "poisson"])
def test_a_models_own_sequences_have_uniform_p_values(family):
    model = random_model(np.random.default_rng(3), family, durations={0: ht.NegativeBinomialDuration(3)}, ends=True)
    sequences = [s for length in range(20, 320, 10) for s in model.sample(length, count=1000, seed=length)]
    log10_p = ht.anomaly_pvalues(model, sequences).log10_p
    for level in (0.5, 0.05, 0.005):
        expected = level * len(sequences)
        assert abs(np.sum(log10_p <= np.log10(level)) - expected) < 0.05 * expected + 3.5 * np.sqrt(expected)


def test_impossible_and_empty_sequences():
    model = ht.HMM([1, 0], [[0, 1], [1, 0]], np.eye(2), "ab")
    assert ht.anomaly_pvalues(model, ["abab", "abba", ""]).log10_p.tolist() == [0, -np.inf, 0]
    with pytest.raises(ht.InputError, match="for ordinary HMMs"):
        ht.anomaly_pvalues(ht.Motif(np.eye(4)), "ACGT")


def test_windows_are_judged_from_the_long_run_whatever_the_start():
    durations = {0: ht.NegativeBinomialDuration(3), 1: ht.MinimumDuration(4)}
    model = ht.HMM([0, 1], [[0.8, 0.2], [0.1, 0.9]], ht.Gaussian([20, 24], [0.25, 0.25]), durations=durations)
    trace = model.sample(160_003)
    log10_p = ht.anomaly_windows(model, trace, window=8, step=8).log10_p
    for level in (0.5, 0.01):
        assert np.mean(log10_p <= np.log10(level)) == pytest.approx(level, rel=0.2 if level < 0.1 else 0.05)
    trace[5000:5008] += [2, -2] * 4
    found = ht.anomaly_windows(model, trace[:6003], window=8)
    assert (found.start[found.log10_p.argmin()], found.start[1], found.start[-1], found.end[-1]) == (
        5000,
        4,
        5995,
        6003,
    )
    assert ht.anomaly_windows(model, trace[:5], window=8).end.tolist() == [5]


@pytest.mark.parametrize(
    "shape", [{"order": 2}, {"durations": {0: ht.ExplicitDuration([0.2, 0, 0.8]), 1: ht.NegativeBinomialDuration(3)}}]
)
def test_a_window_has_the_likelihood_of_a_stretch_after_a_long_gap(shape):
    model = random_model(np.random.default_rng(4), "poisson", **shape)
    stretch = model.sample(5)
    expected = model.log_likelihood(np.vstack([np.full((300, 2), np.nan), stretch]))
    assert model.midway(5).log_likelihood(stretch) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("emissions", "values"), [(ht.Gaussian([0, 1.5], [1, 1]), LINE), (casino().emissions, range(6))]
)
def test_long_traces_match_the_saddlepoint_within_their_stated_errors(emissions, values):
    model = ht.HMM([0.5, 0.5], STICKY, emissions)
    twin = likelihood_of(model)
    calibration = Calibration(twin, twin.scoring(None), twin.background, 0, anomaly=True)
    for length, log10_rate in [(900, -2), (900, -12), (100_000, -3), (100_000, -200)]:
        own = calibration.threshold(length=length, log10_rate=log10_rate)
        found, error, converged = calibration.look_up(own, length)
        assert abs(found - log10_lower_tail(model, own, length, np.array(values))) <= 3 * error
        assert converged and error <= 0.1 - 0.03 * log10_rate


def test_ties_count_in_a_long_trace():
    rare = np.array([55, 75, 90, 150])
    found = ht.anomaly_pvalues(ht.HMM([1], [[1]], [[0.9, 0.1]]), [1 * (np.arange(600) < k) for k in rare])
    check(found, np.log10(stats.binom.sf(rare - 1, 600, 0.1)))


def test_a_regime_that_plain_draws_never_enter_does_not_make_p_too_small():
    """The second state is entered at one of 50 steps, and then kept for 100, with a chance of at least 1.8e-6.
    Most such traces are less likely than this one, which has half as many wide steps."""
    for back in (0, 1e-6, 0.01):
        model = ht.HMM([1, 0], [[1 - 1e-7, 1e-7], [back, 1 - back]], ht.Gaussian([0, 0], [1, 25]))
        assert not Cumulants.of(likelihood_of(model), 0, 1).suits(1e5)
    trace = np.random.default_rng(5).normal(size=256) * np.where(np.arange(256) >= 206, 5, 1)
    assert ht.anomaly_pvalues(model, trace).log10_p >= -6
