"""Tail curves: the score at each -ln p."""

from dataclasses import dataclass

import numpy as np

from hmmtail.arrays import Bools, Floats, frozen
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import lowest_tie

_CLUSTER_SLOPE = 30  # times the mean slope, which a smooth tail stays far below


@dataclass(frozen=True, eq=False)
class Curve:
    """Rows of a score, its -ln p, and the standard error of that. In a finished curve, scores and -ln p both rise."""

    points: Floats

    def __post_init__(self) -> None:
        frozen(self.points)

    @classmethod
    def of_columns(cls, scores: Floats, neg_log_ps: Floats, errors: Floats) -> "Curve":
        return cls(np.array([scores, neg_log_ps, errors]).T)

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
        return cls.of_columns(scores[starts], np.maximum(-log_p, 0), tails.error * (not exact))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def scores(self) -> Floats:
        return self.points[:, 0]

    @property
    def neg_log_ps(self) -> Floats:
        return self.points[:, 1]

    @property
    def errors(self) -> Floats:
        return self.points[:, 2]

    @property
    def top(self) -> float:
        return float(self.points[-1, 1]) if len(self) else 0.0

    def where(self, kept: Bools | slice) -> "Curve":
        return Curve(self.points[kept])

    def with_error(self, further: Floats | float) -> "Curve":
        """With one more independent error."""
        return Curve.of_columns(self.scores, self.neg_log_ps, np.hypot(self.errors, further))

    def thinned(self) -> "Curve":
        """The first and last point in each small range of -ln p, so that steps keep their corners."""
        neg_log_ps = self.neg_log_ps
        # The ranges are a quarter of a nat wide from -ln p = 1, and 5% of -ln p from about 30.
        bins = np.floor(
            np.where(
                neg_log_ps < 1, 10 * np.sqrt(neg_log_ps), 6 + np.minimum(4 * neg_log_ps, 40 + 20 * np.log1p(neg_log_ps))
            )
        )
        changes = np.diff(bins, prepend=-1, append=np.inf) != 0
        return self.where(changes[:-1] | changes[1:]).finished()

    def without_clusters(self) -> "Curve":
        """Keeps only the first of points whose scores all but tie, as when a sum counts the sites of a motif.

        The curve then rises evenly from one cluster to the next. So it can be interpolated between lengths, where the
        clusters lie at other values of -ln p, and it errs toward a larger p within each.
        """
        if len(self) < 3:
            return self
        rises = np.diff(self.points[:, :2], axis=0)
        slope = (self.top - self.neg_log_ps[0]) / (self.scores[-1] - self.scores[0])
        return self.where(np.append(True, rises[:, 1] < _CLUSTER_SLOPE * slope * rises[:, 0]))

    def finished(self) -> "Curve":
        """Rounded as files hold it, and without the points that fail to rise above all before them."""
        points = self.points.round(6)
        rises = np.ones(len(points), bool)
        rises[1:] = (points[1:, :2] > np.maximum.accumulate(points[:-1, :2])).all(axis=1)
        return Curve(points[rises])

    def then(self, other: "Curve") -> "Curve":
        """With the points of `other` that lie above all of these."""
        above = (
            other.points[(lowest_tie(other.scores) > self.scores[-1]) & (other.neg_log_ps > self.top)]
            if self
            else other.points
        )
        return Curve(np.concatenate([self.points, above]))


EMPTY = Curve(np.empty((0, 3)))
