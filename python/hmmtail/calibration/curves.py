"""Tail curves: the score at each level, where a level is minus the natural log of a p-value."""

from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import lowest_tie


class Curve(NamedTuple):
    """Points in which scores and levels both rise. `errors` are the standard errors of the levels."""

    scores: Floats
    levels: Floats
    errors: Floats

    @classmethod
    def empty(cls) -> "Curve":
        return cls(np.empty(0), np.empty(0), np.empty(0))

    @classmethod
    def of(cls, weighted: Weighted, *, exact: bool = False) -> "Curve":
        """The tail at each distinct finite score."""
        scores = weighted.scores[np.isfinite(weighted.scores)]
        starts = np.flatnonzero(np.append(True, lowest_tie(scores[1:]) > scores[:-1])[: len(scores)])
        # In a dense sample each score ties with the last, so also start a point at every 16th one.
        distinct = np.flatnonzero(np.append(True, np.diff(scores) > 1e-6)[: len(scores)])
        starts = np.union1d(starts, distinct[::16])
        tails = weighted.tails(scores[starts])
        log_p = tails.log_p
        if not exact:
            # A lone draw marks a place in a continuum, where only half of it lies above its own score.
            lone = np.diff(starts, append=len(scores)) == 1
            beyond = weighted.tails(np.nextafter(scores[starts], np.inf)).log_p
            log_p = np.where(lone, np.logaddexp(log_p, beyond) - np.log(2), log_p)
        return cls(scores[starts], np.maximum(-log_p, 0), tails.error * (not exact))

    def where(self, kept: np.ndarray | slice) -> "Curve":
        return Curve(*(column[kept] for column in self))

    def thinned(self) -> "Curve":
        """The first and last point in each small range of levels, so that steps keep their corners."""
        levels = self.levels
        bins = np.floor(
            np.where(levels < 1, 10 * np.sqrt(levels), 6 + np.minimum(4 * levels, 40 + 20 * np.log1p(levels)))
        )
        changes = np.diff(bins, prepend=-1, append=np.inf) != 0
        curve = Curve(*(np.round(column, 6) for column in self.where(changes[:-1] | changes[1:])))
        return curve.where((np.diff(curve.scores, prepend=-np.inf) > 0) & (np.diff(curve.levels, prepend=-1) > 0))

    def then(self, other: "Curve", gap: float = 0.0) -> "Curve":
        """With the points of `other` that lie above all of these, by `gap` in level."""
        if len(self.scores):
            other = other.where((lowest_tie(other.scores) > self.scores[-1]) & (other.levels > self.levels[-1] + gap))
        return Curve(*map(np.concatenate, zip(self, other, strict=True)))

    def after(self, other: "Curve") -> "Curve":
        """With the points of `other` that lie below all of these."""
        if len(self.scores):
            other = other.where((other.scores < lowest_tie(self.scores[0])) & (other.levels < self.levels[0]))
        return Curve(*map(np.concatenate, zip(other, self, strict=True)))

    @property
    def top(self) -> float:
        return float(self.levels[-1]) if len(self.levels) else 0.0

    def at(self, levels: Floats, cautious: bool = False) -> tuple[Floats, Floats]:
        """The score at each level, and the level's error. Past its last point the curve goes straight on.

        A curve that ends short of the top score may end steeply, as one kind of hit runs out before another begins.
        `cautious` then goes on at the slope of its upper half, which errs toward p-values that are too high.
        """
        if not len(self.scores):
            return np.full(levels.shape, 1e300), 1 + levels
        back = max(self.top - max(1, (0.5 if cautious else 0.05) * self.top), self.levels[0])
        rise = self.scores[-1] - np.interp(back, self.levels, self.scores)
        beyond = np.maximum(levels - self.top, 0)
        scores = np.interp(levels, self.levels, self.scores) + beyond * (rise / (self.top - back) if rise else 1)
        return scores, np.interp(levels, self.levels, self.errors) + beyond / 2 + cautious * np.minimum(
            beyond, 1
        ) * self.top / 2
