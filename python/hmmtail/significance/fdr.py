"""The false discovery rate, by Benjamini and Hochberg's step-up rule."""

import numpy as np

from hmmtail.arrays import Floats, Ints

_BINS_A_DECADE = 10_000  # as fine as tables print log10 p


class Discoveries:
    """Counts p-values in bins, so that memory does not grow with their number. Each is rounded up to its bin's edge.

    The q-value of p is the least of trials * p' / (the number of p-values up to p') over all p' >= p. Where only the
    p-values up to some P were added, a q-value of at most P is exact, and any other is an upper limit.
    """

    def __init__(self, log10_trials: float) -> None:
        self._log10_trials = log10_trials
        self._bins, self._counts = np.zeros((2, 0), np.int64)

    def add(self, log10_p: Floats) -> None:
        self._bins, places = np.unique(np.append(self._bins, _bins_of(log10_p)), return_inverse=True)
        self._counts = np.bincount(places, np.append(self._counts, np.ones(len(log10_p)))).astype(np.int64)

    def log10_q(self, log10_p: Floats) -> Floats:
        """For p-values that were added."""
        rates = self._log10_trials + self._bins / _BINS_A_DECADE - np.log10(np.cumsum(self._counts))
        least = np.minimum.accumulate(rates[::-1])[::-1]
        return np.minimum(least[np.searchsorted(self._bins, _bins_of(log10_p))], 0)


def highest_discovery(log10_p: Floats, others: int, log10_level: float) -> float:
    """The highest of these p-values that the rule could accept, whatever the `others` are; or -inf.

    `log10_level` is of the false discovery rate over the number of trials.
    """
    ordered = np.sort(log10_p)
    possible = ordered <= log10_level + np.log10(others + np.arange(1, len(ordered) + 1))
    return float(ordered[possible].max(initial=-np.inf))


def _bins_of(log10_p: Floats) -> Ints:
    return np.ceil(np.maximum(log10_p, -1e12) * _BINS_A_DECADE).astype(np.int64)
