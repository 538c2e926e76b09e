"""Random ordinary HMMs, and their textbook definition as a sum over every path of the user's own states."""

import itertools
import math

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht

FAMILIES = ("categorical", "diagonal", "full", "poisson")


def distributions(rng, shape, zeros=0.0):
    weights = rng.uniform(0.1, 1, shape) * (rng.random(shape) >= zeros)
    weights[..., 0] += weights.sum(axis=-1) == 0
    return weights / weights.sum(axis=-1, keepdims=True)


def random_emissions(rng, family, states):
    if family == "categorical":
        return distributions(rng, (states, 3))
    if family == "poisson":
        return ht.Poisson(rng.uniform(0.5, 9, (states, 2)))
    if family == "mixture":
        return ht.GaussianMixture(
            distributions(rng, (states, 2)), rng.normal(0, 2, (states, 2, 2)), rng.uniform(0.5, 2, (states, 2, 2))
        )
    means, variances = rng.normal(0, 2, (states, 2)), rng.uniform(0.5, 2, (states, 2))
    if family == "lagged":
        opening = ht.Gaussian([[0, 1]], [[4, 5]])
        return ht.Autoregressive(means / 2, rng.uniform(-0.2, 0.3, (states, 2, 2, 2)), variances, opening)
    return ht.Gaussian(means, variances if family == "diagonal" else [np.diag(v) + 0.4 for v in variances])


def random_model(rng, family="categorical", count=3, *, order=1, ends=False, zeros=0.0, durations=None, **options):
    transitions = distributions(rng, (count,) * (order + 1), zeros)
    for k, duration in (durations or {}).items():
        if isinstance(duration, ht.ExplicitDuration):
            transitions[k] = np.insert(distributions(rng, count - 1), k, 0)
    ending = rng.uniform(0.05, 0.3, count) if ends else None
    return ht.HMM(
        distributions(rng, count**order, zeros).reshape((count,) * order),
        transitions * (1 - ending[:, None]) if ends else transitions,
        random_emissions(rng, family, count),
        ends=ending,
        durations=durations,
        **options,
    )


def log_gaussians(means, variances, sequence):
    """length x Gaussians, each of the features that are present."""
    rows = np.reshape(sequence, (len(sequence), -1)).astype(float)
    logs = np.zeros((len(rows), len(means)))
    for kept in np.unique(~np.isnan(rows), axis=0):
        alike = (np.isnan(rows) != kept).all(axis=1)
        for k, (mean, variance) in enumerate(zip(means, variances, strict=True) if kept.any() else ()):
            covariance = (np.diag(variance) if variance.ndim == 1 else variance)[kept][:, kept]
            logs[alike, k] = stats.multivariate_normal(mean[kept], covariance).logpdf(rows[alike][:, kept])
    return logs


def log_regressions(given, sequence):
    """length x states. A step with too few complete ones before it follows the opening."""
    rows, logs, known = np.reshape(sequence, (len(sequence), -1)), [], 0
    for t, row in enumerate(rows):
        parts = (
            given.parameters if known == given.lags else {k: v[[known] * len(given)] for k, v in given.opening.items()}
        )
        means = parts["intercepts"] + sum(parts["coefficients"][:, lag] @ rows[t - 1 - lag] for lag in range(known))
        logs.append(log_gaussians(means, parts["variances"], row[None])[0])
        known = 0 if np.isnan(row).any() else min(known + 1, given.lags)
    return np.array(logs)


def log_emissions(model, sequence):
    """length x states, by scipy."""
    given = model.emissions
    if isinstance(given, ht.Poisson):
        return np.nansum(stats.poisson.logpmf(np.reshape(sequence, (len(sequence), 1, -1)), given.rates), axis=2)
    if isinstance(given, ht.Autoregressive):
        return log_regressions(given, sequence)
    if isinstance(given, ht.Gaussian):
        return log_gaussians(given.means, given.variances, sequence)
    if isinstance(given, ht.GaussianMixture):
        states = zip(given.weights, given.means, given.variances, strict=True)
        return np.column_stack([logsumexp(log_gaussians(m, v, sequence), axis=1, b=w) for w, m, v in states])
    with np.errstate(divide="ignore"):
        return np.log(given.probabilities[:, sequence].T)


def stay_probability(model, state, steps):
    p, duration = model.transitions[state, state], model.durations.get(model.states[state])
    if isinstance(duration, ht.ExplicitDuration):
        return duration.probabilities[steps - 1] if steps <= len(duration.probabilities) else 0.0
    n = duration.copies if duration else 1
    if steps < n:
        return 0.0
    if isinstance(duration, ht.NegativeBinomialDuration):
        return math.comb(steps - 1, n - 1) * (1 - p) ** n * p ** (steps - n)
    return (1 - p) * p ** (steps - n)


def path_probability(model, path, cut_last_stay=True):
    order, ends = model.order, model.ends
    if order > 1:
        chance = model.initial[path[:order]].sum()
        chance *= math.prod(model.transitions[path[i - order : i + 1]] for i in range(order, len(path)))
        return chance if ends is None else chance * np.prod(1 - ends[list(path[:-1][: order - 1])]) * ends[path[-1]]
    stays = [(state, len(list(run))) for state, run in itertools.groupby(path)]
    chance = model.initial[path[0]]
    for (state, steps), (after, _) in itertools.pairwise(stays):
        chance *= stay_probability(model, state, steps) * model.transitions[state, after]
        chance /= 1 - model.transitions[state, state]
    state, steps = stays[-1]
    if ends is not None:
        return chance * stay_probability(model, state, steps) * ends[state] / (1 - model.transitions[state, state])
    if not cut_last_stay and model.states[state] in model.durations:
        return chance * stay_probability(model, state, steps)
    lasts = 1 - sum(stay_probability(model, state, shorter) for shorter in range(1, steps))
    return chance * lasts if lasts > 1e-14 else 0.0


def every_path(model, sequence, cut_last_stay=True):
    """The possible paths as rows, and the log probability of each together with the sequence."""
    paths = list(itertools.product(range(len(model.states)), repeat=len(sequence)))
    chances = np.array([path_probability(model, path, cut_last_stay) for path in paths])
    paths = np.array(paths)[chances > 0]
    return paths, np.log(chances[chances > 0]) + log_emissions(model, sequence)[range(len(sequence)), paths].sum(axis=1)


def casino(**options):
    fair, loaded = [1 / 6] * 6, [0.1] * 5 + [0.5]
    return ht.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [fair, loaded], "123456", ["fair", "loaded"], **options)
