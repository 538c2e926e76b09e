"""The near tail of profiles and queries where bare hits do not serve: a ladder of temperatures, without pilot runs.

Each pool is drawn under one tilt at the knot's own length, and its fitted score density gives a piece of the curve.
The engine's saddlepoints (cpp/tails/far.hpp) take over where the ladder ends.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed, log_sum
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
_MIDDLE_END = 30.0  # p = 1e-13; a far part that the engine cannot start by itself has pools up to here


class _Effort(NamedTuple):
    """A pool's draws are as many as one pass of `cells` allows, within these bounds."""

    cells: float
    fewest: int
    most: int
    degree: int  # of the fitted log density
    error: float  # of -ln p; a piece ends where its error is above this and well above its least


# A local model's first pool is wide: it spans many nats, and gets one more degree. Others need half as many draws.
_NEAR = _Effort(cells=3e7, fewest=576, most=1024, degree=3, error=0.13)
_MIDDLE = _Effort(cells=8e6, fewest=128, most=1024, degree=2, error=0.3)
_LENDER = 5  # times the cells, for a length that serves all longer ones
_MOST_CELLS = 1e9  # a pool that would take more has fewer draws still, down to 16
# Beyond these the saddlepoints serve alone.
_LARGEST_CELLS = 6e7  # of one draw; a pool then takes a second or two
_LARGEST_TABLE = 6e6  # cells of the sampler's, at up to 48 bytes each

_SHORT_HIT = 200.0  # residues, in a wide pool. Less leaves too many draws in the bulk, and more too few above it.
# From this length on, a local model's near pools lie this share of beta apart. Set beside plain draws for 24 queries.
_ROOMY, _WIDE_STEP = 100, 0.1
_WEIGHED_AT_ONCE = 64  # draws; two groups of the widest vectors
_COLDEST = 40.0  # times the natural inverse temperature; by then every draw has the top score
_FURTHER_POOLS = 3  # that may be put into one gap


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
    lends: bool  # whether all longer targets take their tail from this length

    def __iter__(self) -> Iterator[Sampled]:
        """The pieces in rising order, and then why there are no more."""
        beta = round(self._first_beta(), 3)
        curve, below = EMPTY, 0.7 * beta
        nodes = len(self.proposals.weights.transitions)
        table = nodes * min(np.sum(self.experiment.length), 2 * nodes)
        while self.experiment.cells <= _LARGEST_CELLS and table <= _LARGEST_TABLE:
            waiting, spare = [self._pool(beta, curve)], _FURTHER_POOLS
            while waiting:
                pool = waiting[-1]
                if spare and self._leaves_gap(curve, pool.curve):
                    waiting.append(self._pool(round((below + pool.beta) / 2, 3), curve))
                    spare -= 1
                    continue
                piece, below = waiting.pop().curve, pool.beta
                curve = curve.then(piece)
                yield Sampled(piece, "open")
            if not pool.spread or beta == _COLDEST or curve.top >= (_NEAR_END if self.near else _MIDDLE_END):
                break
            beta = round(min(beta + self._step(pool), _COLDEST), 3)  # rounded, since it seeds the draws
        if self.near:
            yield Sampled(EMPTY, "complete")
        else:
            yield from self._saddlepoints(curve)

    @property
    def _stays_wide(self) -> bool:
        """Whether every pool is like the first. With so much room, a hit of any other would fill the sequence."""
        return self.near and self.proposals.is_local and bool(np.sum(self.experiment.length) >= _ROOMY)

    def _saddlepoints(self, curve: Curve) -> Iterator[Sampled]:
        """Those above the curve, by a nat or more: the noise of two methods must not make a steep step."""
        assert isinstance(self.experiment.length, int)
        end = 0
        while ENDS[end] == "open":
            end, points = self.tails.far(self.experiment.length, curve.top + 2, engine(self.experiment.threads))
            piece = Curve(points[points[:, 1] > curve.top + 1])
            curve = curve.then(piece)
            yield Sampled(piece, ENDS[end])

    def _first_beta(self) -> float:
        """So that the first pool starts at the edge of the bulk, or for the far part a little above it. A sequence too
        short for a usual hit needs a colder one."""
        local, length = self.proposals.is_local, int(np.sum(self.experiment.length))
        cramped = length <= (16 if local else len(self.proposals.weights.transitions) / 3)
        if self.near and not cramped:
            return self.proposals.first_beta * (128 / min(length, 512)) ** self.proposals.warming
        return self.proposals.first_beta * (1.4 if cramped else 1) * (1 if local or self.near else 1.3)

    def _leaves_gap(self, curve: Curve, piece: Curve) -> bool:
        """Whether the piece starts too far above the curve."""
        if not piece:
            return False
        if not curve:
            return bool(piece.neg_log_ps[0] > (BULK - 0.2 if self.near else max(2 * BULK, 0.9 * self.first_neg_log_p)))
        allowed = 1 + 0.1 * curve.top if self.near else 2 + 0.2 * curve.top
        return bool(piece.neg_log_ps[0] > max(curve.top + allowed, self.first_neg_log_p))

    def _step(self, pool: _Pool) -> float:
        """The mean score rises by spread^2 for a unit of beta, and -ln p by beta times that. Pools lie 2.5
        standard deviations apart."""
        if self._stays_wide:
            return _WIDE_STEP * pool.beta
        return min(max(2.5 / pool.spread, 0.05 * pool.beta), 0.6 * pool.beta)

    def _pool(self, beta: float, below: Curve) -> _Pool:
        experiment, wide = self.experiment, self._stays_wide or (self.proposals.is_local and not below)
        effort = _NEAR if self.near else _MIDDLE
        fewest = experiment.affordable(_MOST_CELLS, 16, effort.fewest if wide else effort.fewest // 2)
        count = experiment.affordable(effort.cells * (_LENDER if self.lends else 1), fewest, effort.most)
        count -= count % 16
        scores, log_weights = self._draw(beta, count, wide)
        weighed = scores[: len(log_weights)]
        if not (len(scores) and np.isfinite(scores).all() and np.isfinite(log_weights).all()):
            return _Pool(beta, EMPTY, 0.0)

        points, deviation = _core.smooth_tail(weighed, log_weights, count, effort.degree + wide)
        curve = Curve(points) or _plain_tail(Weighted(weighed, log_weights, count))
        if curve:
            precise = np.flatnonzero(curve.errors <= max(1.6 * curve.errors.min(), effort.error))
            curve = curve.where(slice(precise[-1] + 1))  # the next pool serves better where this one thins out
            largest = (4 if self._stays_wide else 2) * effort.error  # there, another pool would do no better
            curve = curve.where(curve.errors <= max(largest, 0.03 * curve.neg_log_ps[0]))
        if deviation > 1:
            unseen = unseen_mass(deviation, count * math.exp(-(deviation**2)), count) / 2
            if unseen > 1 + 0.05 * max(curve.top, below.top):  # the proposal misses too much of the tail
                return _Pool(beta, EMPTY, 0.0)
            curve = curve.with_error(unseen)
        spread = float(scores.std()) * experiment.model.unit * self.proposals.natural_beta
        return _Pool(beta, curve.finished(), spread if spread > 1e-3 else 0.0)

    def _draw(self, beta: float, count: int, wide: bool) -> tuple[Floats, Floats]:
        """Scores, and the log weights Z / (F Z(D)) of the first of them; none if the model cannot emit the length.

        Weighing is dear, so a wide pool is weighed from its highest score down, and only as far as the bulk.
        """
        experiment, tilt = self.experiment, self.proposals.tilt(beta)
        model, scoring, background = experiment.model, experiment.scoring, experiment.source.background
        assert isinstance(background, Chain) and isinstance(experiment.length, int)
        weights, seed = self.proposals.weights.tilted(tilt), derive_seed(experiment.seed, repr(beta))
        log_z, batch, log_factors = weights.draw(
            background.probabilities[0],
            experiment.length,
            count=count,
            short_hit=_SHORT_HIT if wide else math.inf,
            seed=seed,
        )
        if log_z == -np.inf:
            return np.empty(0), np.empty(0)
        evaluated = model.evaluate(batch, scoring.reduction, scoring.tilt, experiment.threads)
        scores = model.to_scores(evaluated, batch.lengths[:1], scoring)
        if scoring.reduction == Reduction.sum and tilt == Tilt():
            return scores, log_z - log_factors - evaluated
        order, weigher = np.argsort(-scores, kind="stable"), weights.weigher(experiment.threads)

        def weigh(ranks: slice) -> Floats:
            return log_z - log_factors[order[ranks]] - weigher(batch.take(order[ranks]))

        return scores[order], _weighed_to_bulk(scores[order], weigh) if wide else weigh(slice(None))


def _weighed_to_bulk(falling: Floats, weigh: Callable[[slice], Floats]) -> Floats:
    """The log weights of the first of these scores, until they reach the bulk. Equal scores are not parted."""
    log_weights = np.empty(0)
    for end in range(_WEIGHED_AT_ONCE, len(falling), _WEIGHED_AT_ONCE):
        log_weights = np.append(log_weights, weigh(slice(len(log_weights), end)))
        above = log_weights[falling[:end] > falling[end]]
        if len(above) >= _WEIGHED_AT_ONCE and log_sum(above) > math.log(len(falling)) - _core.LOWEST_SMOOTHED:
            return above
    return np.append(log_weights, weigh(slice(len(log_weights), None)))


def _plain_tail(weighted: Weighted) -> Curve:
    """For a tail with steps, from the pool's third-lowest score to where three draws are left."""
    curve = Curve.of(weighted)
    return (
        curve.where((curve.scores >= lowest_tie(weighted.scores[2])) & (curve.errors <= 0.6))
        .thinned()
        .without_clusters()
    )
