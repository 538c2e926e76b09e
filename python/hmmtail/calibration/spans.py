"""Which lengths are sampled, and how the lengths between them are filled in."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats, Ints
from hmmtail.models.base import Tilt
from hmmtail.sampling.experiment import Experiment

_RULES = ("log", "linear")
_BETAS = np.array([0.4, 0.55, 0.7, 0.85, 1.0, 1.3])  # as multiples of the natural one
_TOLERANCES = {3.0: 0.06, 20.0: 0.2}  # in nats, at these levels of the envelope


class Span(NamedTuple):
    """The lengths between two knots. `rule` is `linear` or `log` in the length, or else `split` in two."""

    low: int
    high: int
    rule: str

    def weights(self, lengths: Ints) -> Floats:
        """Of the higher knot."""
        if self.rule == "log":
            return np.log(lengths / self.low) / np.log(self.high / self.low)
        return (lengths - self.low) / (self.high - self.low)


def first_knots(per_octave: int, longest: int) -> Ints:
    """Every length up to 16, and then so many in each octave. Short lengths differ most from their neighbours."""
    knots = list(range(1, 17))
    while knots[-1] < longest:
        octave = knots[-1]
        count = max(per_octave, 128 // (2 * octave))
        knots += [round(octave * 2 ** (step / count)) for step in range(1, count + 1)]
    return np.array(knots)


def choose_rule(experiment_at: Callable[[int], Experiment], low: int, high: int) -> str:
    """Tries each rule on what is exact at any length and moves with the tail, and then on a few draws.

    Three consecutive probes show a model that counts in twos or threes, or cannot emit some lengths.
    """
    middle = (low + high) // 2
    probes = np.array([low, (low + middle) // 2, middle - 1, middle, middle + 1, (middle + high) // 2, high])
    experiment = experiment_at(middle)
    model, scoring = experiment.model, experiment.scoring

    def log_z(beta: float) -> Floats:
        logs = model.log_normalizers(Tilt(beta, beta), probes, experiment.natural.background, experiment.threads)
        return logs - beta * model.offset(probes)

    def misfits(values: Floats, tolerance: float, lengths: Ints = probes) -> Floats:
        fitted = [values[0] + Span(low, high, rule).weights(lengths) * (values[-1] - values[0]) for rule in _RULES]
        return np.abs(values - fitted).max(axis=1) / tolerance

    betas = model.natural_beta * _BETAS
    logs = np.array([log_z(beta) for beta in betas.tolist()])
    if np.isneginf(logs).any():
        return "split"
    # With impossible sequences, the share that has a score at all changes with the length.
    branches = (experiment_at(length).branch("rule") for length in (low, middle, high))
    scores = np.array([each.scores(each.draw((each.natural, each.affordable(1e8, 16, 48)))) for each in branches])
    if not np.isfinite(scores).all():
        return "split"
    spread = max(scores.std(axis=1).max(), 1e-3)

    # The envelope reaches level u at the score min over beta of (log Z + u) / beta.
    tests = [misfits(logs[((logs.max(axis=1) + u) / betas).argmin()], limit) for u, limit in _TOLERANCES.items()]
    if scoring.kind != "max" and (beta := 1 / scoring.temperature) < model.natural_beta:
        # Many paths share such a score, so it lies close around the same score of the whole background.
        usual = (log_z(1.01 * beta) - log_z(0.99 * beta)) / 0.02 if scoring.kind == "average" else log_z(beta)
        tests += [misfits(usual / beta / model.unit, 0.05 * spread)] if np.isfinite(usual).all() else []
    noise = 6 * spread / np.sqrt(scores.shape[1])  # five standard errors
    worst = np.max(tests, axis=0)
    worst[misfits(scores.mean(axis=1), noise, probes[::3]) > 1] = np.inf
    # Where both fit well, it is a local model, whose far tail follows the log.
    best = 0 if worst[0] <= 0.5 else worst.argmin()
    return _RULES[best] if worst[best] <= 1 else "split"
