"""Ordinary HMMs behind the seam: samplers against sums and integrals, and error rates against exact ones."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail._core import Reduction
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from support.hmms import distributions, every_path, random_model
from support.seam import check_estimate, check_sampler, every_sequence

STICKY = [[0.9, 0.1], [0.2, 0.8]]


def markov(rng, order):
    return ht.MarkovBackground("012", distributions(rng, 3**order), distributions(rng, (3**order, 3)))


@pytest.mark.parametrize(("own", "noise"), [(None, None), (None, 1), (1, None), (1, 2), (2, 0)])
def test_the_sampler_of_symbols_matches_enumeration(own, noise):
    rng = np.random.default_rng(1)
    own, noise = (None if order is None else markov(rng, order) for order in (own, noise))
    model = random_model(rng, durations={0: ht.NegativeBinomialDuration(2)}, ends=True, background=own)
    check_sampler(model, Tilt(0.8, -1.3), 4, noise, every_sequence(3, 4))


@pytest.mark.parametrize(
    ("emissions", "noise", "grid"),
    [
        (ht.Gaussian([-1, 2], [1, 0.5]), None, np.linspace(-25, 25, 251)),
        (ht.Gaussian([-1, 2], [1, 0.5]), ht.Gaussian(1, 0.8), np.linspace(-25, 25, 251)),
        (ht.Poisson([0, 6]), None, np.arange(60.0)),
        (ht.Poisson([1, 6]), ht.Poisson(2), np.arange(60.0)),
    ],
)
@pytest.mark.parametrize("tilt", [Tilt(0.7, 1.4), Tilt(1, -0.1)])
def test_the_sampler_of_numbers_matches_quadrature(emissions, noise, grid, tilt):
    model = ht.HMM([0.3, 0.7], STICKY, emissions)
    check_by_quadrature(model, tilt, 2, noise, grid)


def test_the_sampler_of_correlated_features_matches_quadrature():
    model = random_model(np.random.default_rng(2), "full")
    check_by_quadrature(model, Tilt(1.2, 0.6), 1, ht.Gaussian([[0, 1]], [[2, 1]]), np.linspace(-25, 25, 251))


def check_by_quadrature(model, tilt, length, noise, grid):
    """Two numbers in all. The trapezoid rule is exact to rounding for Gaussians that the grid resolves."""
    points, noise = np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2), model.check_background(noise)
    batch, sampler = Batch.of_rows(points.reshape(len(points), length, -1)), model.sampler(tilt, length, noise)
    logs = (
        noise.log_probability(batch, 1) + model.evaluate(batch, Reduction.sum, tilt, 1) + 2 * np.log(grid[1] - grid[0])
    )
    assert sampler.log_z == pytest.approx(logsumexp(logs), abs=1e-9)
    drawn = sampler.draw(40_000, 3, 1).values.reshape(-1, 2)
    for moment in (lambda x: x[:, 0], lambda x: x[:, 1] ** 2, lambda x: x[:, 0] * x[:, 1]):
        expected = np.exp(logs - sampler.log_z) @ moment(points)
        assert abs(moment(drawn).mean() - expected) < 4 * stats.sem(moment(drawn))


def test_a_tilt_that_diverges_has_an_infinite_normalizer():
    """The precision of the tilted state is 1 + beta (1/4 - 1)."""
    model = ht.HMM([1], [[1]], ht.Gaussian(0, 4), background=ht.Gaussian(0, 1))
    log_z = [model.sampler(Tilt(1, beta), 5, model.background).log_z for beta in (1, 1.33, 1.34)]
    assert log_z == pytest.approx([0, 5 * (-1.33 * np.log(2) - np.log(1 - 1.33 * 0.75) / 2), np.inf])


def check_four_rates(model, length, noise, signal, to_score, levels=(1e-2, 1e-12), **options):
    """The score is the rising function `to_score` of a statistic that has these two distributions."""
    step = 0.5 if isinstance(noise.dist, stats.rv_discrete) else 0  # thresholds then lie between the counts
    for level in levels:
        for rate, upper, source in (
            (ht.false_positive_rate, True, noise),
            (ht.true_negative_rate, False, noise),
            (ht.true_positive_rate, True, signal),
            (ht.false_negative_rate, False, signal),
        ):
            cut = (source.isf(level) if upper else source.ppf(level)) + step
            truth = source.sf(cut) if upper else source.cdf(cut)
            check_estimate(rate(model, to_score(cut), length, threads=1, **options), np.log10(truth))


def test_rates_of_a_shifted_gaussian_match_the_normal_distribution():
    """Both states are the same, so only the sum of the observations matters."""
    model = ht.HMM([0.5, 0.5], STICKY, ht.Gaussian([0.5, 0.5], [1, 1]), background=ht.Gaussian(0, 1))
    check_four_rates(model, 100, stats.norm(0, 10), stats.norm(50, 10), lambda total: 0.5 * total - 12.5)


def test_rates_of_a_wider_gaussian_match_chi_square():
    model = ht.HMM([1], [[1]], ht.Gaussian(0, 4), background=ht.Gaussian(0, 1))
    check_four_rates(model, 30, stats.chi2(30), stats.chi2(30, scale=4), lambda q: 0.375 * q - 30 * np.log(2))


def test_rates_of_counts_match_the_poisson_distribution():
    model = ht.HMM([0.5, 0.5], STICKY, ht.Poisson([3, 3]), background=ht.Poisson(2))
    check_four_rates(model, 60, stats.poisson(120), stats.poisson(180), lambda total: total * np.log(1.5) - 60)


@pytest.mark.parametrize("kind", ["forward", "max"])
def test_rates_of_two_poisson_states_match_enumeration(kind):
    model = ht.HMM([0.5, 0.5], STICKY, ht.Poisson([1, 4]))
    counts = every_sequence(28, 4).astype(float)
    scores, signal = model.score(counts, kind=kind), model.log_likelihood(counts)
    noise = stats.poisson.logpmf(counts, model.background.emissions.rates[0, 0]).sum(axis=1)
    for rate, source, threshold, upper in (
        (ht.false_positive_rate, noise, 14, True),
        (ht.true_positive_rate, signal, 20, True),
        (ht.true_negative_rate, noise, np.quantile(scores, 2e-4), False),
        (ht.false_negative_rate, signal, np.quantile(scores, 2e-4), False),
    ):
        reached = scores >= threshold - 1e-4 - 1e-6 * abs(threshold)
        truth = logsumexp(source[reached == upper]) / np.log(10)
        check_estimate(rate(model, threshold, 4, kind=kind, threads=1), truth)


def test_a_foreground_of_other_numbers_is_refused():
    counts, reals = ht.HMM([1], [[1]], ht.Poisson(2)), ht.HMM([1], [[1]], ht.Gaussian(0, 1))
    with pytest.raises(ht.InputError, match="another kind of number"):
        ht.false_negative_rate(counts, 0, 5, foreground=reals)


@pytest.mark.parametrize(("kind", "temperature"), [("forward", 1), ("max", 1), ("free", 3)])
def test_the_rates_of_a_mixture_match_an_integral_over_two_steps(kind, temperature):
    emissions = ht.GaussianMixture([[0.5, 0.5], [0.8, 0.2]], [[-1, 1], [2, 4]], [[1, 0.5], [1, 2]])
    model = ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], emissions, background=ht.Gaussian(0, 1))
    line = np.linspace(-9, 12, 421)
    every, how = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2), {"kind": kind, "temperature": temperature}
    scores, cell = model.score(every, **how), 2 * np.log(line[1] - line[0])
    _, logs = every_path(model, every[90_000])
    odds = logs - stats.norm.logpdf(every[90_000]).sum()
    assert scores[90_000] == pytest.approx(odds.max() if kind == "max" else temperature * logsumexp(odds / temperature))
    noise, signal = stats.norm.logpdf(every).sum(axis=1) + cell, model.log_likelihood(every) + cell
    for rate, truth in [
        (ht.false_positive_rate(model, 12, 2, **how), logsumexp(noise[scores >= 12])),
        (ht.true_positive_rate(model, 40, 2, **how), logsumexp(signal[scores >= 40])),
    ]:
        assert rate.log10 == pytest.approx(truth / np.log(10), abs=0.15)
