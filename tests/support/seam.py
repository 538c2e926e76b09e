"""Checks that hold for any model whose sequences can all be listed."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import chisquare

from hmmtail._core import Reduction
from hmmtail.models.batch import Batch


def every_sequence(symbols, length):
    return np.indices((symbols,) * length, np.uint8).reshape(length, -1).T.copy()


def combine(path_scores, kind, temperature=1.0):
    """The definition of each kind of score, from the list of a sequence's paths."""
    scores = np.array([score for score in path_scores if score > -np.inf])
    if not len(scores):
        return -np.inf
    if kind == "max":
        return scores.max()
    total = logsumexp(scores / temperature)
    return scores @ np.exp(scores / temperature - total) if kind == "average" else temperature * total


def check_sampler(model, tilt, length, background, rows):
    """log Z, the draws and the bounds agree with Pr(D|B) Z(D) summed over `rows`, which are all the sequences."""
    batch, background = Batch.of_rows(rows), model.check_background(background)
    log_weights = background.log_probability(batch, 1) + model.evaluate(batch, Reduction.sum, tilt, 1)
    sampler = model.sampler(tilt, length, background)
    np.testing.assert_allclose(sampler.log_z, logsumexp(log_weights), rtol=1e-10, atol=1e-10)

    count = 40_000
    drawn = sampler.draw(count, 5, 1).values
    assert (drawn == sampler.draw(count, 5, 2).values).all()
    index = {row.tobytes(): i for i, row in enumerate(rows)}
    seen = np.bincount([index[row.tobytes()] for row in drawn.reshape(count, -1)], minlength=len(rows))
    expected = count * np.exp(log_weights - sampler.log_z)
    assert not seen[expected == 0].any()
    # The rarest sequences share a class, so that each class expects at least five draws.
    order = np.argsort(expected)
    edges = [
        0,
        *range(max(np.searchsorted(expected[order], 5), np.searchsorted(expected[order].cumsum(), 5) + 1), len(rows)),
    ]
    assert chisquare(np.add.reduceat(seen[order], edges), np.add.reduceat(expected[order], edges)).pvalue > 1e-4

    for reduction in (Reduction.max, Reduction.sum):
        low, high = model.extremes(length, reduction, tilt, background)
        values = model.evaluate(batch, reduction, tilt, 1)
        assert low - 1e-9 <= values.min() and values.max() <= high + 1e-9


def check_estimate(estimate, log10_truth):
    """Within four standard errors at the default rel_error of 0.1."""
    assert estimate.converged
    assert abs(estimate.log10 - log10_truth) < 0.4 / np.log(10)
