"""Autoregressive emissions, against enumerated paths, least squares and chi-square."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import logsumexp

import hmmtail as ht
from support.hmms import every_path, random_model
from support.seam import check_estimate

STICKY = [[0.97, 0.03], [0.05, 0.95]]
SMOOTH = ht.HMM([1], [[1]], ht.Autoregressive([0], [0.8], [1], ht.Gaussian(0, 1)))


def test_scores_paths_and_tables_match_every_path_around_gaps(isa):
    model = random_model(np.random.default_rng(1), "lagged", 2, order=2)
    sequence = model.sample(9)
    sequence[4, 1] = np.nan
    paths, logs = every_path(model, sequence)
    posteriors = np.exp(logs - logsumexp(logs)) @ paths
    assert model.log_likelihood([sequence[:3], sequence, sequence[:0]])[1:] == pytest.approx([logsumexp(logs), 0])
    np.testing.assert_allclose(model.posteriors(sequence)[:, 1], posteriors)
    np.testing.assert_allclose(
        np.exp(model.forward(sequence) + model.backward(sequence) - logsumexp(logs))[:, 1], posteriors
    )
    assert (model.decode(sequence) == paths[logs.argmax()]).all()


@pytest.mark.parametrize("family", ["gaussian", "gaussian-full"])
def test_one_state_is_least_squares(family):
    values = 1e6 + random_model(np.random.default_rng(2), "lagged", 1).sample(300)
    found = ht.fit(1, values, lags=2, emissions=family, pseudocount=0).model.emissions
    predictors = np.column_stack([np.ones(298), values[1:-1] - 1e6, values[:-2] - 1e6])
    solution, squares, *_ = np.linalg.lstsq(predictors, values[2:])
    np.testing.assert_allclose(np.hstack(found.coefficients[0]), solution[1:].T, atol=1e-7)
    np.testing.assert_allclose(
        np.diag(found.variances[0]) if family != "gaussian" else found.variances[0], squares / 298
    )


def test_training_recovers_the_model_that_was_sampled():
    truth = ht.HMM([1, 0], STICKY, ht.Autoregressive([0, 1], [0.95, 0.5], [0.1, 1], ht.Gaussian(0, 1)))
    found = ht.fit(2, truth.sample(4000), lags=1).model
    order = np.argsort(found.emissions.variances.ravel())
    for name, values in truth.emissions.parameters.items():  # about three standard errors
        np.testing.assert_allclose(found.emissions.parameters[name][order], values, rtol=0.15, atol=0.03)
    held = ht.fit(truth, truth.sample(300), fixed=["coefficients"], iterations=3).model.emissions
    assert (held.coefficients == truth.emissions.coefficients).all() and (held.intercepts != [[0], [1]]).all()


@pytest.mark.parametrize(("length", "spread"), [(30, 1.3), (30, 2.5), (3000, 1.04), (3000, 1.3)])
def test_anomaly_p_values_match_chi_square(length, spread):
    errors = spread * np.random.default_rng(3).normal(size=length)
    found = ht.anomaly_pvalues(SMOOTH, lfilter([1], [1, -0.8], errors))
    assert found.log10_p == pytest.approx(np.log10(stats.chi2.sf(errors @ errors, length)), abs=0.15, rel=0.03)


def test_a_sequence_starts_afresh_after_a_gap():
    errors = 2 * np.random.default_rng(4).normal(size=(2, 12))
    first, second = lfilter([1], [1, -0.8], errors)
    found = ht.anomaly_pvalues(SMOOTH, np.concatenate([first, [np.nan], second]))
    assert found.log10_p == pytest.approx(np.log10(stats.chi2.sf((errors**2).sum(), 24)), abs=0.2)


def test_rates_of_a_wider_innovation_match_chi_square():
    model = ht.HMM([1], [[1]], ht.Autoregressive([0], [0.8], [4], ht.Gaussian(0, 4)), background=SMOOTH)
    for rate, source, upper in (
        (ht.false_positive_rate, stats.chi2(30), True),
        (ht.false_negative_rate, stats.chi2(30, scale=4), False),
    ):
        cut = source.isf(1e-12) if upper else source.ppf(1e-12)
        check_estimate(rate(model, 0.375 * cut - 30 * np.log(2), 30, threads=1), -12)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.array([1.0, np.nan, 2, np.nan, 3]), {}, "needs runs of 2 steps"),
        ("abab", {}, "lags are for Gaussian"),
        (np.arange(9.0), {"components": 2}, "of one component"),
    ],
)
def test_lags_that_cannot_be_fitted_are_refused(data, options, message):
    with pytest.raises(ht.InputError, match=message):
        ht.fit(2, data, lags=1, **options)
