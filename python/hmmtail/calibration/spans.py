"""How the lengths between two knots are filled in."""

from collections.abc import Callable

import numpy as np

from hmmtail.arrays import Floats, Ints
from hmmtail.calibration.cumulants import SHORTEST
from hmmtail.calibration.tables import Rule
from hmmtail.models.base import Tilt
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.sampling.experiment import Experiment

_BETAS = np.array([0.4, 0.55, 0.7, 0.85, 1.0, 1.3])  # as multiples of the natural one
_TOLERANCES = {3.0: 0.06, 20.0: 0.2}  # in nats, where the envelope's -ln p has these values


def choose_rule(experiment_at: Callable[[int], Experiment], low: int, high: int) -> Rule:
    """Tries each rule on what is exact at any length and moves with the tail, and then on a few draws.

    Three consecutive probes show a model that counts in twos or threes, or cannot emit some lengths.
    """
    middle = (low + high) // 2
    probes = np.array([low, (low + middle) // 2, middle - 1, middle, middle + 1, (middle + high) // 2, high])
    experiment = experiment_at(middle)
    model, scoring = experiment.model, experiment.scoring
    if isinstance(model, Likelihood) and low >= max(SHORTEST, 2 * model.mixing.horizon):
        return "linear"  # as its cumulants are
    if isinstance(model, HMM) and not model.has_tilts(experiment.natural.background):
        return "linear" if model.is_smooth(low, experiment.natural.background) else "split"

    def log_z(beta: float) -> Floats:
        logs = model.log_normalizers(Tilt(beta, beta), probes, experiment.natural.background, experiment.threads)
        return logs - beta * model.offset(probes)

    def misfits(values: Floats, tolerance: float, lengths: Ints = probes) -> Floats:
        """For a line in the log of the length, and for one in the length."""
        weights = np.array([np.log(lengths / low) / np.log(high / low), (lengths - low) / (high - low)])
        fitted = values[0] + weights * (values[-1] - values[0])
        return np.abs(values - fitted).max(axis=1) / tolerance

    betas = model.natural_beta * _BETAS
    logs = np.array([log_z(beta) for beta in betas.tolist()])
    if np.isneginf(logs).any():
        return "split"
    # With impossible sequences, the share that has a score at all changes with the length.
    branches = (experiment_at(length).branch("rule") for length in (low, middle, high))
    count = experiment.affordable(1e8, 16, 48)
    scores = np.array([each.scores(each.draw((each.natural, count))) for each in branches])
    if not np.isfinite(scores).all():
        return "split"
    spread = max(scores.std(axis=1).max(), 1e-3)

    # The envelope reaches -ln p = u at the score min over beta of (log Z + u) / beta.
    tests = [misfits(logs[((logs.max(axis=1) + u) / betas).argmin()], limit) for u, limit in _TOLERANCES.items()]
    if scoring.kind != "max" and (beta := 1 / scoring.temperature) < model.natural_beta:
        # Many paths share such a score, so it lies close around the same score of the whole background.
        usual = (log_z(1.01 * beta) - log_z(0.99 * beta)) / 0.02 if scoring.kind == "average" else log_z(beta)
        tests += [misfits(usual / beta / model.unit, 0.05 * spread)] if np.isfinite(usual).all() else []
    noise = 6 * spread / np.sqrt(count)  # five standard errors
    worst = np.max(tests, axis=0)
    worst[misfits(scores.mean(axis=1), noise, probes[::3]) > 1] = np.inf
    # Where both fit well, it is a local model, whose far tail follows the log.
    best = 0 if worst[0] <= 0.5 else worst.argmin()
    return "split" if worst[best] > 1 else "linear" if best else "log"
