"""Curves for profiles and queries, from a ladder of temperatures that needs no pilot runs.

Each pool is drawn under one tilt, and its fitted score density gives a piece of the curve. At T = 1 a
Forward score is its own log weight, so one pool covers the near tail with one pass over each draw.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed
from hmmtail.calibration.curves import EMPTY, Curve
from hmmtail.calibration.tables import BULK, ENDS, FAR_FROM, Sampled
from hmmtail.engine import engine
from hmmtail.models.background import Chain
from hmmtail.models.base import Tilt
from hmmtail.models.profile.proposals import HitProposals
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import Experiment, lowest_tie
from hmmtail.sampling.mixture import unseen_mass

_NEAR_END = FAR_FROM + 3  # a neighbouring length may ask for a little more
_MIDDLE_END = 30.0  # p = 1e-13; from here on, the error of the smallest pool is about 1% of -ln p


class _Effort(NamedTuple):
    """A pool's draws are as many as one pass of `cells` allows, within these bounds."""

    cells: float
    fewest: int
    most: int
    degree: int  # of the fitted log density
    error: float  # of -ln p; a piece ends where its error is above this and well above its least


# A local model's first pool spans many nats, and so gets one more degree. Other pools need half as many draws.
_NEAR = _Effort(cells=3e7, fewest=576, most=1024, degree=3, error=0.13)
_MIDDLE = _Effort(cells=8e6, fewest=128, most=192, degree=2, error=0.3)
_FAR = _Effort(cells=1e6, fewest=32, most=32, degree=2, error=0.6)
_MOST_CELLS = 1e9  # a pool that would take more has fewer draws still, down to 16
_LARGEST_CELLS = 6e7  # of one draw; a pool then takes a second or two

_SHORT_HIT = 200.0  # residues, in that first pool. Less leaves too many draws in the bulk, and more too few above it.
_COLDEST = 40.0  # times the natural inverse temperature; by then every draw has the top score
_FURTHER_POOLS = 3  # that may be put into one gap
_BRIDGE_ERROR = 0.01  # of -ln p, halfway across a gap: the bumps where a further hit fits in


class _Pool(NamedTuple):
    beta: float
    curve: Curve
    spread: float  # the standard deviation of the scores, times the natural inverse temperature


@dataclass(frozen=True)
class Ladder:
    experiment: Experiment
    proposals: HitProposals
    tails: _core.HitTails
    near: bool
    first_neg_log_p: float  # no lower -ln p is asked for; 0 if any may be

    def __iter__(self) -> Iterator[Sampled]:
        """The pieces in rising order, and then why there are no more."""
        beta = round(self._first_beta(), 3)
        curve, below = EMPTY, 0.7 * beta
        while self.experiment.cells <= _LARGEST_CELLS:
            waiting, spare = [self._pool(beta, curve)], _FURTHER_POOLS
            while waiting:
                pool = waiting[-1]
                if spare and self._leaves_gap(curve, pool.curve):
                    waiting.append(self._pool(round((below + pool.beta) / 2, 3), curve))
                    spare -= 1
                    continue
                piece, below = _bridged(curve, waiting.pop().curve), pool.beta
                curve = curve.then(piece)
                yield Sampled(piece, "open")
            if not pool.spread or beta == _COLDEST or curve.top >= (_NEAR_END if self.near else _MIDDLE_END):
                break
            beta = round(min(beta + self._step(pool), _COLDEST), 3)  # rounded, since it seeds the draws
        if self.near:
            yield Sampled(EMPTY, "complete")
        while True:
            assert isinstance(self.experiment.length, int)
            end, points = self.tails.far(self.experiment.length, curve.top + 2, engine(self.experiment.threads))
            piece = Curve(points[points[:, 1] > curve.top + 1])
            curve = curve.then(piece)
            yield Sampled(piece, ENDS[end])

    def _first_beta(self) -> float:
        """So that the first pool starts at the edge of the bulk, or for the far part a little above it. A sequence too
        short for a usual hit needs a colder one."""
        local, length = self.proposals.is_local, np.sum(self.experiment.length)
        cramped = length <= (16 if local else len(self.proposals.weights.transitions) / 3)
        return self.proposals.first_beta * (1.4 if cramped else 1) * (1 if local or self.near else 1.3)

    def _leaves_gap(self, curve: Curve, piece: Curve) -> bool:
        """Whether the piece starts too far above the curve. Far out, a bridge across any gap is good enough."""
        if not piece:
            return False
        if not curve:
            return bool(piece.neg_log_ps[0] > (BULK - 0.2 if self.near else max(2 * BULK, 0.9 * self.first_neg_log_p)))
        allowed = 1 + 0.1 * curve.top if self.near else 3 + curve.top / 2 if curve.top < _MIDDLE_END else math.inf
        return bool(piece.neg_log_ps[0] > max(curve.top + allowed, self.first_neg_log_p))

    def _step(self, pool: _Pool) -> float:
        """The mean score rises by spread^2 for a unit of beta, and -ln p by beta times that. Near pools lie 2.5
        standard deviations apart, and far ones double -ln p. Toward the top score, -ln p rises ever less."""
        wanted = 2.5 / pool.spread if self.near else (pool.curve.top + 10) / (pool.beta * pool.spread**2)
        return min(max(wanted, 0.05 * pool.beta), pool.beta * (0.6 if self.near else max(0.6, pool.beta - 1.5)))

    def _pool(self, beta: float, below: Curve) -> _Pool:
        experiment, wide = self.experiment, self.proposals.is_local and not below
        effort = (
            _NEAR if self.near else _MIDDLE if max(below.top, 1.3 * self.first_neg_log_p) < _MIDDLE_END - 5 else _FAR
        )
        fewest = experiment.affordable(_MOST_CELLS, 16, effort.fewest if wide else effort.fewest // 2)
        count = experiment.affordable(effort.cells, fewest, effort.most)
        scores, log_weights = self._draw(beta, count - count % 16, _SHORT_HIT if wide else math.inf)
        if not (len(scores) and np.isfinite(scores + log_weights).all()):
            return _Pool(beta, EMPTY, 0.0)

        points, deviation = _core.smooth_tail(scores, log_weights, effort.degree + wide)
        curve = Curve(points) or _plain_tail(scores, log_weights)
        if curve:
            precise = np.flatnonzero(curve.errors <= max(1.6 * curve.errors.min(), effort.error))
            curve = curve.where(slice(precise[-1] + 1))  # the next pool serves better where this one thins out
            curve = curve.where(curve.errors <= max(2 * effort.error, 0.03 * curve.neg_log_ps[0]))
        if deviation > 1:
            unseen = unseen_mass(deviation, count * math.exp(-(deviation**2)), count) / 2
            if unseen > 1 + 0.05 * max(curve.top, below.top):  # the proposal misses too much of the tail
                return _Pool(beta, EMPTY, 0.0)
            curve = curve.with_error(unseen)
        spread = float(scores.std()) * experiment.model.unit * self.proposals.natural_beta
        return _Pool(beta, curve.finished(), spread if spread > 1e-3 else 0.0)

    def _draw(self, beta: float, count: int, short_hit: float) -> tuple[Floats, Floats]:
        """Scores, and log weights Z / (F Z(D)); none if the model cannot emit the length."""
        experiment, tilt = self.experiment, self.proposals.tilt(beta)
        model, scoring, background = experiment.model, experiment.scoring, experiment.source.background
        assert isinstance(background, Chain) and isinstance(experiment.length, int)
        weights, seed = self.proposals.weights.tilted(tilt), derive_seed(experiment.seed, repr(beta))
        log_z, batch, log_factors = weights.draw(
            background.probabilities[0], experiment.length, count=count, short_hit=short_hit, seed=seed
        )
        if log_z == -np.inf:
            return np.empty(0), np.empty(0)
        evaluated = model.evaluate(batch, scoring.reduction, scoring.tilt, experiment.threads)
        is_score = scoring.reduction == Reduction.sum and tilt == Tilt()
        log_sums = evaluated if is_score else weights.log_sums(batch, experiment.threads)
        return model.to_scores(evaluated, batch.lengths[:1], scoring), log_z - log_factors - log_sums


def _plain_tail(scores: Floats, log_weights: Floats) -> Curve:
    """For a tail with steps, from the pool's third-lowest score to where three draws are left."""
    weighted = Weighted(scores, log_weights, len(scores))
    curve = Curve.of(weighted)
    return (
        curve.where((curve.scores >= lowest_tie(weighted.scores[2])) & (curve.errors <= 0.6))
        .thinned()
        .without_clusters()
    )


def _bridged(curve: Curve, piece: Curve) -> Curve:
    """The piece, after points that join it to the curve on a convex arc with the slopes of both."""
    if len(curve) < 3 or len(piece) < 3 or piece.neg_log_ps[0] < curve.top + 2 or piece.scores[0] <= curve.scores[-1]:
        return piece
    start, end = curve.points[-1], piece.points[0]
    rise = end - start
    slopes = [
        (b[1] - a[1]) / (b[0] - a[0]) for a, b in ((curve.points[-3], start), (start, end), (end, piece.points[2]))
    ]
    before, after = max(slopes[1] - slopes[0], 0), max(slopes[2] - slopes[1], 0)
    before, after = min(before, 2 * after), min(after, 2 * before)  # beyond which a cubic is not convex
    x = np.arange(1, 6) / 6
    sag = rise[0] * x * (1 - x) * (before * (1 - x) + after * x)
    scores, neg_log_ps, errors = (start + x[:, None] * rise).T
    arc = Curve.of_columns(scores, neg_log_ps - sag, errors).with_error(
        np.hypot(sag / 2, 4 * x * (1 - x) * _BRIDGE_ERROR * neg_log_ps)
    )
    return Curve(np.concatenate([arc.points, piece.points])).finished()
