"""Which lengths are sampled, and how the lengths between them are filled in."""

from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats, Ints
from hmmtail.models.background import Background
from hmmtail.models.base import Model, Tilt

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


def first_knots(model: Model, longest: int) -> Ints:
    """Every length up to 16, and then so many in each octave. Short lengths differ most from their neighbours."""
    knots = list(range(1, 17))
    while knots[-1] < longest:
        octave = knots[-1]
        count = max(model.knots_per_octave(), 128 // (2 * octave))
        knots += [round(octave * 2 ** (step / count)) for step in range(1, count + 1)]
    return np.array(knots)


def choose_rule(model: Model, background: Background, low: int, high: int, threads: int | None) -> str:
    """The envelope reaches level u at the score min over beta of (log Z + u) / beta, which is exact at any length and
    moves with the tail. If that cannot be interpolated, neither can the tail.

    Three consecutive probes show a model that counts in twos or threes, or cannot emit some lengths.
    """
    middle = (low + high) // 2
    probes = np.array([low, (low + middle) // 2, middle - 1, middle, middle + 1, (middle + high) // 2, high])
    betas = model.natural_beta * _BETAS
    log_z = np.array([model.log_normalizers(Tilt(b, b), probes, background, threads) for b in betas.tolist()])
    if np.isneginf(log_z).any():
        return "split"
    log_z -= betas[:, None] * model.offset(probes)
    misfits = {"log": 0.0, "linear": 0.0}
    for level, tolerance in _TOLERANCES.items():
        logs = log_z[((log_z.max(axis=1) + level) / betas).argmin()]
        for rule in misfits:
            fitted = logs[0] + Span(low, high, rule).weights(probes) * (logs[-1] - logs[0])
            misfits[rule] = max(misfits[rule], np.abs(logs - fitted).max() / tolerance)
    # Where both fit well, it is a local model, whose far tail follows the log.
    best = "log" if misfits["log"] <= 0.5 else min(misfits, key=misfits.__getitem__)
    return best if misfits[best] <= 1 else "split"
