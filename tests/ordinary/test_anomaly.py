"""Anomaly p-values against exact tails."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail._core import Reduction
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
