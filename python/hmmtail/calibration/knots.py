"""The tail curve at one length, sampled a part at a time.

Each part has its own random numbers and, once made, never changes. So no p-value depends on what else was asked.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.calibration.curves import Curve
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import Experiment, lowest_tie
from hmmtail.sampling.mixture import FIRST_DRAWS, Pool, unseen_mass
from hmmtail.sampling.tuning import Aimer, Shot, toward_level

BULK, FAR = 3.0, 12.0  # the levels between which the near part lies
_NEAR_CHECKS = np.array([4.6, 6.9, 9.2])
_NEAR_ERROR = 0.06  # about 5% for most lengths, which share two knots
_RUNG_ERROR, _RUNG_VARIANCE = 0.005, 30  # as a share of the level; a typical relative variance of one draw
_BULK_CELLS, _NEAR_CELLS, _RUNG_CELLS = 1.5e9, 2e9, 5e7


@dataclass
class Parts:
    """What is stored of a knot. A part that is None has not been sampled yet."""

    bulk: Curve | None = None  # from the source's own draws
    near: Curve | None = None  # from a mixture, to about 5%
    rough: Curve = field(default_factory=Curve.empty)  # from pilot draws at rising levels, to about 2% of the level
    end: str = ""  # why `rough` goes no further: it is at the `top` score, or out of the proposals' `reach`

    def merge(self, other: "Parts") -> None:
        self.bulk, self.near = self.bulk or other.bulk, self.near or other.near
        if (other.end, other.rough.top) > (self.end, self.rough.top):
            self.rough, self.end = other.rough, other.end


class Knot:
    """If `first_level` is above FAR, the levels from BULK up to it are never asked for."""

    def __init__(self, parts: Parts, experiment: Callable[[], Experiment], first_level: float) -> None:
        self.parts, self._experiment, self._first_level = parts, experiment, first_level
        self._rungs: Iterator[Curve] | None = None

    def rough(self, levels: Floats) -> Floats:
        """Cheap scores for these levels; -inf below what the first rung shows."""
        self._climb(levels.max())
        curve = self.parts.rough
        if not len(curve.levels):
            return np.full(levels.shape, -np.inf)
        return np.where(levels < curve.levels[0], -np.inf, curve.at(levels)[0])

    def at(self, levels: Floats) -> tuple[Floats, Floats]:
        """The score at each level, and the level's error."""
        parts = self.parts
        if self._first_level > FAR:
            low = levels < BULK
            scores, errors = np.zeros((2, *levels.shape))
            if low.any():
                scores[low], errors[low] = self._bulk().at(levels[low])
            if not low.all():
                self._climb(levels.max())
                scores[~low], errors[~low] = parts.rough.at(levels[~low], parts.end == "reach")
            return scores, errors

        curve = self._near()
        if levels.max() > curve.top:
            self._climb(max(levels.max(), curve.top + 1))
            while not parts.end and curve.then(parts.rough, 1).top < levels.max():
                self._climb(parts.rough.top + 1)
            curve = curve.then(parts.rough, 1 if len(curve.levels) > 8 else 0.01)
        if not len(curve.levels) or levels.min() < curve.levels[0]:
            curve = curve.after(self._bulk())
        return curve.at(levels, parts.end == "reach")

    def _bulk(self) -> Curve:
        if self.parts.bulk is None:
            pool = Pool.natural(self._experiment().branch("bulk"))
            pool.grow(pool.experiment.affordable(_BULK_CELLS, 64, 8192))
            curve = Curve.of(pool.weighted)
            self.parts.bulk = curve.where(curve.errors <= 0.45).thinned()
        return self.parts.bulk

    def _near(self) -> Curve:
        if self.parts.near is None:
            experiment = self._experiment().branch("near")
            if every := experiment.enumerate():
                self.parts.merge(Parts(Curve.empty(), Curve.of(every, exact=True).thinned(), end="top"))
            else:
                self.parts.near = _sample_near(experiment)
        assert self.parts.near is not None
        return self.parts.near

    def _climb(self, level: float) -> None:
        """Stored rungs are sampled again before the next can be, since each is aimed from the last."""
        parts = self.parts
        while not parts.end and parts.rough.top < level:
            rungs, self._rungs = self._rungs or _rungs(self._experiment().branch("rough"), self._first_level), None
            rung = next(rungs, None)
            self._rungs = rungs  # only now, so that an interruption starts them afresh
            if rung is None:
                top = lowest_tie(self._experiment().bounds()[1])
                parts.end = "top" if parts.rough.scores.max(initial=-np.inf) >= top else "reach"
            else:
                parts.rough = parts.rough.then(rung)


def _sample_near(experiment: Experiment) -> Curve:
    """One proposal covers all these levels. If its weights scatter little, it needs no others beside it."""
    shots = Aimer(experiment).aim(toward_level(6.5), 0.7)
    alone = shots and shots[0].scatter <= 1
    pool = Pool(experiment, [(shots[0].proposal, 1)]) if alone else Pool.around(experiment, shots, -np.inf)

    def cuts(weighted: Weighted) -> Floats:
        curve = Curve.of(weighted)
        return np.interp(_NEAR_CHECKS, curve.levels, curve.scores) if len(curve.levels) else np.empty(0)

    pool.grow(FIRST_DRAWS)
    first = Curve.of(pool.weighted)
    # Later draws that score too low for this part need no weight.
    pool.floor = lowest_tie(first.scores[first.levels < BULK - 0.8].max(initial=-np.inf))
    pool.sample(cuts, _NEAR_ERROR, pool.draws_within(_NEAR_CELLS, 2048, 32768))
    curve = Curve.of(pool.weighted)
    useful = np.maximum.accumulate(curve.errors * (curve.levels > _NEAR_CHECKS[-1])) <= 0.15
    useful &= (curve.scores >= pool.floor) & (curve.levels >= BULK - 0.3) & (curve.levels <= 2 * FAR)
    return curve.where(useful).thinned()


def _rungs(experiment: Experiment, level: float) -> Iterator[Curve]:
    """Pieces of the curve at ever higher levels, until the scores stop rising."""
    aimer, highest = Aimer(experiment, pilot_share=0.5), -np.inf
    while True:
        # A scatter of s biases a small sample's level by about (s - 2)^2 / 2.
        scatter = 1.1 + np.sqrt(0.01 * level)
        # Tilts fit a lower tail less well. Its pilots are larger where that is cheap, and where a nat or two matters.
        if experiment.sign < 0:
            aimer.pilot_share = experiment.affordable(1e8, 64, 1024 if level < 300 else 64) / 128
        shots = aimer.aim(toward_level(level, 0.15), scatter, scatter + 0.9)
        if not shots or shots[0].median <= highest:
            return
        piece, highest = _piece(experiment, shots[0], level), shots[0].median
        yield piece
        level = 1.35 * max(piece.top, level if shots[0].on_target else 0) + 2


def _piece(experiment: Experiment, shot: Shot, level: float) -> Curve:
    """The middle of a pilot sample; or of a larger one, where the pilot's error would be much of the level."""
    weighted, wanted = shot.weighted, int(_RUNG_VARIANCE / (_RUNG_ERROR * level) ** 2)
    if level > FAR and wanted > 1.5 * shot.count:
        pool = Pool(experiment, [(shot.proposal, 1)], np.quantile(shot.scores, 0.1, method="lower") - 1e-2)
        pool.grow(experiment.affordable(_RUNG_CELLS, shot.count, min(wanted, 1024)))
        weighted = pool.weighted
    curve = Curve.of(weighted)
    low, high = np.quantile(shot.scores, [0.15, 0.85], method="nearest")
    curve = curve.where((curve.scores >= low - 1e-3 * (1 + abs(low))) & (curve.scores <= high + 1e-6))
    unseen = unseen_mass(shot.scatter, 1 / np.max(curve.errors, initial=0.01) ** 2, weighted.count)
    between_rungs = 0.004 * curve.levels
    return curve._replace(errors=np.sqrt(curve.errors**2 + unseen**2 / 4 + between_rungs**2)).thinned()
