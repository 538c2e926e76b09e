"""A probability with its interval, and how weighted draws give one."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import LN10, Floats, log
from hmmtail.output.numbers import scientific

Z95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A probability as log10, with a 95% interval. An exact answer has an interval of no width.

    `converged` is False if the budget ended before `rel_error` was reached. `samples` leaves out the pilot draws.
    """

    log10: float
    log10_low: float
    log10_high: float
    samples: int
    effective_samples: float
    converged: bool
    method: str
    noise: str = ""  # in words: where noise comes from; for a rate of the signal, what the scores are taken against

    @classmethod
    def exact(cls, log_p: float, method: str) -> "Estimate":
        log10 = min(float(log_p), 0.0) / LN10
        return cls(log10, log10, log10, 0, 0.0, True, method)

    @property
    def value(self) -> float:
        """0 below about 1e-324, where only `log10` has the range."""
        return 10**self.log10

    def complement(self) -> "Estimate":
        log10, low, high = (one_minus(value) for value in (self.log10, self.log10_high, self.log10_low))
        return replace(self, log10=log10, log10_low=low, log10_high=high)

    def __str__(self) -> str:
        if self.samples == 0:
            return f"{scientific(self.log10)} (exact, by {self.method}){noise_note(self.noise)}"
        interval = f"95% interval {scientific(self.log10_low)} to {scientific(self.log10_high)}"
        warning = "" if self.converged else "; not converged"
        return f"{scientific(self.log10)} ({interval}; {self.samples:,} samples{warning}){noise_note(self.noise)}"


def noise_note(noise: str) -> str:
    return f"; noise: {noise}" if noise else ""


def one_minus(log10: float) -> float:
    """log10(1 - p), accurate for p near 0 and near 1."""
    if log10 >= 0:
        return -math.inf
    return math.log1p(-(10**log10)) / LN10 + 0.0 if log10 < -0.3 else math.log10(-math.expm1(log10 * LN10))


class Tails(NamedTuple):
    """For each of some cuts, the weighted share of draws that score at least that."""

    log_p: Floats
    error: Floats  # the relative standard error
    effective: Floats  # the effective number of draws
    largest: Floats  # the largest weight's share of the sum

    def interval(self) -> tuple[Floats, Floats]:
        """Natural logs. The gamma interval for a weighted count (Fay and Feuer 1997): it leans upward, as these sums
        do, and its upper end allows for one more draw of the largest weight."""
        variance, grown = self.error**2 + self.largest**2, 1 + self.largest
        low = _gamma_quantile(variance, -Z95)
        high = grown * _gamma_quantile(variance / grown**2, Z95)
        return np.minimum(self.log_p + log(low), 0), np.minimum(self.log_p + log(high), 0)


def _gamma_quantile(variance: Floats, z: float) -> Floats:
    """For a mean of 1, by Wilson and Hilferty's cube."""
    return np.maximum(1 - variance / 9 + z * np.sqrt(variance) / 3, 0) ** 3


class Weighted:
    """The scores and log weights of `count` draws. Those that no cut will count may be left out."""

    def __init__(self, scores: Floats, log_weights: Floats, count: int) -> None:
        order = np.argsort(scores, kind="stable")
        order = order[log_weights[order] > -np.inf]
        self.scores, self.count = scores[order], count
        from_top = np.append(-np.inf, log_weights[order][::-1])
        self._sums = np.logaddexp.accumulate(from_top)[::-1]
        self._squares = np.logaddexp.accumulate(2 * from_top)[::-1]
        self._largest = np.maximum.accumulate(from_top)[::-1]

    def tails(self, cuts: Floats) -> Tails:
        first = np.searchsorted(self.scores, cuts)
        sums, found = self._sums[first], first < len(self.scores)
        scale = np.where(found, sums, 0)
        squares = np.where(found, np.exp(self._squares[first] - 2 * scale), 1)
        return Tails(
            sums - math.log(self.count),
            np.sqrt(np.maximum(squares - 1 / self.count, 0)),
            found / squares,
            np.where(found, np.exp(self._largest[first] - scale), 1),
        )
