"""The lower tail of a two-state HMM's log-likelihood, without sampling.

The predicted probability of the first state is a Markov chain on [0, 1], and each step's log-likelihood depends on it
and on the observation alone. On a grid, that gives the moment generating function as a matrix power. Its saddlepoint
approximation (Lugannani and Rice) has a relative error of the order of 1 / length.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

from support.hmms import log_emissions

GRID = 201


def log10_lower_tail(model, log_likelihood, length, values):
    """`values` are all the observations, or for a density an even grid that covers them under any useful tilt."""
    emitted, cell = log_emissions(model, values), np.log(values[1] - values[0])
    first = np.append(np.linspace(*sorted(model.transitions[:, 0]), GRID), model.initial[0])[:, None]
    joint = np.log(first) + emitted[:, 0]
    steps = np.logaddexp(joint, np.log1p(-first) + emitted[:, 1])  # grid x values
    share = np.exp(joint - steps)
    place = (share if model.transitions[0, 0] >= model.transitions[1, 0] else 1 - share) * (GRID - 1)
    below = np.minimum(place.astype(int), GRID - 2)
    cells = (np.arange(GRID + 1)[:, None] * (GRID + 1) + below).ravel()

    def cumulant(s):
        """log E exp(-s log-likelihood)."""
        top = ((1 - s) * steps).max()
        weights = np.exp((1 - s) * steps + cell - top)
        matrix = np.bincount(cells, (weights * (1 + below - place)).ravel(), (GRID + 1) ** 2)
        matrix += np.bincount(cells + 1, (weights * (place - below)).ravel(), (GRID + 1) ** 2)
        row, total, matrix = np.eye(GRID + 1)[-1], length * top, matrix.reshape(GRID + 1, -1)
        for _ in range(min(length, 400)):  # by when every further step adds the same
            row = row @ matrix
            total, row, step = total + np.log(row.sum()), row / row.sum(), np.log(row.sum())
        return total + max(length - 400, 0) * step

    h, top = 1e-4, 0.97 if model.alphabet is None else 60
    s = brentq(lambda s: (cumulant(s + h) - cumulant(s - h)) / (2 * h) + log_likelihood, 0, top, xtol=1e-6)
    here = cumulant(s)
    w = np.sqrt(2 * (-s * log_likelihood - here))
    u = s * np.sqrt(cumulant(s + h) - 2 * here + cumulant(s - h)) / h
    return (norm.logpdf(w) + np.log(np.exp(norm.logsf(w) - norm.logpdf(w)) + 1 / u - 1 / w)) / np.log(10)
