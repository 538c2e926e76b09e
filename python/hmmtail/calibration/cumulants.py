"""The lower tail of an HMM's log-likelihood at long lengths, from short draws.

The surprisal Y = -log P(x) is a sum over steps. Once the chain has forgotten its start, the cumulant function
K(theta) = log E exp(theta Y) is offset(theta) + length x slope(theta). Plain draws at two lengths give both for small
theta, and draws with resampling give them on a ladder of larger ones. With w^2 / 2 the largest theta y - K(theta), the
tail at y is the normal tail at w + skewness / 6: the saddlepoint approximation. Taking the largest over the ladder
alone can only raise p.
"""

import math
import threading
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed, log_sum
from hmmtail.calibration.curves import EMPTY, Curve
from hmmtail.calibration.tables import Part, Sampled
from hmmtail.models.base import Tilt
from hmmtail.models.ordinary.filters import Filters
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.sampling.particles import Populations

SHORTEST = 500  # below this, whole sequences are cheap to draw
_MOST_SYMBOLS, _LONGEST_HORIZON = 4096, 10_000  # beyond these a pool takes many seconds
_MOST_SKEW = 0.6  # that of a chi-square of 22 degrees, where the approximation is within 7% down to 1e-6
_GROUPS = 16  # independent repeats, whose spread gives the errors
_PLAIN_CELLS, _POOL_CELLS = 8e8, 5e8  # each about a second
_POOL_RATIO = 1.26  # between two pools, -ln p is at most ((r - 1) / (r + 1))^2 = 1.3% too low

# The normal deviates of a curve's points, in the pieces that are made at once.
_DEVIATES = [np.linspace(-4, 2.5, 66), *np.split(2.5 * 1.02 ** np.arange(1, 661), 66)]


class Points(NamedTuple):
    """A piece of a tail. The errors are standard errors of -ln p."""

    surprisals: Floats
    neg_log_ps: Floats
    errors: Floats


class _Lines(NamedTuple):
    """K at each theta, as a line in the length. The errors are the slopes'."""

    thetas: Floats
    offsets: Floats
    slopes: Floats
    errors: Floats

    @classmethod
    def through(cls, thetas: Floats, lengths: tuple[int, int], short: Floats, long: Floats) -> "_Lines":
        """From groups x thetas estimates at two lengths. The log of an unbiased mean is low by half its variance."""
        first, second = (logs.mean(axis=0) + logs.var(axis=0, ddof=1) / 2 for logs in (short, long))
        span = lengths[1] - lengths[0]
        errors = (long - short).std(axis=0, ddof=1) / math.sqrt(len(short)) / span
        return cls(thetas, first - lengths[0] * (second - first) / span, (second - first) / span, errors)


class _Sample(NamedTuple):
    """Plain draws of one length, in groups."""

    deviations: Floats  # groups x draws: the surprisals about their group's mean
    means: Floats  # each group's estimate of the true mean

    def cumulant_function(self, thetas: Floats) -> Floats:
        logs = np.array([log_sum(thetas[:, None] * group) for group in self.deviations])
        return np.asarray(logs - math.log(self.deviations.shape[1]) + thetas * self.means[:, None])

    def moments(self) -> Floats:
        return np.array([self.means.mean(), np.mean(self.deviations**2), np.mean(self.deviations**3)])

    def usable_thetas(self) -> Floats:
        """Of either sign, as far as 15% of the reweighted draws are effective."""
        thetas = np.geomspace(1e-5, 2, 130) / max(float(self.deviations.std()), 1e-9)
        weights = np.exp(np.minimum(thetas[:, None] * self.deviations.ravel(), 300))
        thetas = thetas[np.minimum.accumulate(weights.mean(axis=1) ** 2 / (weights**2).mean(axis=1)) >= 0.15]
        return np.concatenate([-thetas[::-1], thetas])

    def lattice(self) -> float:
        """The step between the values, if they recur. A tie counts, which moves the tail by half a step."""
        steps = np.diff(np.sort(self.deviations[0]))
        steps = steps[steps > 1e-6]
        return float(steps.min()) if 0 < len(steps) < self.deviations.shape[1] / 2 else 0.0


class _Plain(NamedTuple):
    lines: _Lines
    moments: Floats  # the offsets and the slopes of the first three cumulants
    mean_error: float  # of that slope
    lattice: float


@lru_cache(maxsize=8)
def _shelf(fingerprint: str, seed: int) -> list["Cumulants"]:
    return []


class Cumulants:
    """What it samples depends only on the model and the seed."""

    def __init__(self, model: Likelihood, seed: int) -> None:
        self._model, self._hmm, self._seed = model, model.hmm, derive_seed(seed, model.fingerprint, "cumulants")
        self._pools: list[_Lines | None] = []
        self._threads: int | None = None
        self._lock = threading.Lock()

    @staticmethod
    def of(model: Likelihood, seed: int, threads: int | None) -> "Cumulants":
        """One for each model and seed, so that later calls draw nothing."""
        if not (shelf := _shelf(model.fingerprint, seed)):
            shelf.append(Cumulants(model, seed))
        shelf[0]._threads = threads
        return shelf[0]

    def suits(self, length: float) -> bool:
        """Whether a trace is so long that it forgets its start, enters every state and is near to normal."""
        horizon, entries = self._model.mixing
        symbols = len(self._hmm.alphabet or ())
        if length < max(SHORTEST, 2 * horizon) or horizon > _LONGEST_HORIZON or symbols > _MOST_SYMBOLS:
            return False
        if min(length / 0.5, self._blocks * 2 * horizon / 100) * entries < 1:  # in a trace, and in the plain draws
            return False
        _, variance, third = self.moments(length)
        return bool(variance > 1e-6 * length and abs(third) <= _MOST_SKEW * variance**1.5)

    @property
    def horizon(self) -> int:
        return int(self._model.mixing.horizon)

    def moments(self, length: float) -> Floats:
        """The surprisal's mean, variance and third cumulant."""
        return np.asarray(self._plain.moments[0] + length * self._plain.moments[1])

    def mean_error(self, length: float) -> float:
        return length * self._plain.mean_error

    def sampled(self, length: int, part: Part) -> Iterator[Sampled]:
        """As Plan.pieces. A look-up takes the errors of two knots for independent, and these share their draws."""
        for piece in self.pieces(length):
            curve = Curve.of_columns(piece.surprisals, piece.neg_log_ps, math.sqrt(2) * piece.errors).finished()
            yield Sampled(curve, "complete" if part == "bulk" else "open")
        yield Sampled(EMPTY, "reach")

    def pieces(self, length: float) -> Iterator[Points]:
        """The tail from p near 1 onwards. Pools are drawn as the pieces need them."""
        _, variance, third = self.moments(length)
        skew, last = third / variance**1.5, -np.inf
        for deviates in _DEVIATES:
            roots = deviates - skew / 6
            surprisals, thetas, errors = self._saddlepoints(roots, length)
            surprisals = np.maximum.accumulate(np.maximum(surprisals + self._plain.lattice / 2, last))
            neg_log_ps, hazards = _normal_tail(deviates)
            # -ln p rises by theta for each nat of surprisal in the tail, and by the normal hazard in the bulk.
            rise = np.where(roots > 1, thetas * hazards / np.maximum(roots, 1), hazards / math.sqrt(variance))
            approximation = np.hypot(0.01 * neg_log_ps, 0.1 * skew**2 * np.minimum(neg_log_ps, 30))
            yield Points(surprisals, neg_log_ps, np.hypot(rise * errors, approximation))
            last = surprisals[-1]

    def _saddlepoints(self, roots: Floats, length: float) -> tuple[Floats, Floats, Floats]:
        """For each w, the y at which the largest theta y - K is w^2 / 2; that theta; and the error of y."""

        def reached(lines: _Lines) -> Floats:
            return np.asarray((roots[:, None] ** 2 / 2 + lines.offsets + length * lines.slopes) / lines.thetas)

        lines, signs = self._plain.lines, np.where(roots < 0, -1, 1)[:, None]
        each = reached(lines)
        best = np.where(signs * lines.thetas > 0, signs * each, np.inf).argmin(axis=1)
        found = np.array([each[range(len(roots)), best], lines.thetas[best], np.abs(lines.errors / lines.thetas)[best]])
        chances = np.where(best == len(lines.thetas) - 1, 2, 0)  # a search ends at two pools that bring nothing
        for number in range(100):
            if not chances.any() or (pool := self._pool(number)) is None:
                break
            surprisals = reached(pool)[:, 0]
            better = (chances > 0) & (surprisals < found[0])
            found[0, better], found[1:, better] = surprisals[better], [pool.thetas, pool.errors / pool.thetas]
            chances = np.where(better, 2, np.maximum(chances - 1, 0))
        return found[0], found[1], length * found[2]

    @property
    def _blocks(self) -> int:
        return _GROUPS * int(max(_PLAIN_CELLS / self._model.cells(4 * self.horizon), 2048) / _GROUPS)

    @cached_property
    def _plain(self) -> _Plain:
        lengths = self.horizon, 3 * self.horizon
        (short, long), span = map(self._draw, lengths), lengths[1] - lengths[0]
        thetas, slopes = long.usable_thetas(), (long.moments() - short.moments()) / span
        return _Plain(
            lines=_Lines.through(thetas, lengths, short.cumulant_function(thetas), long.cumulant_function(thetas)),
            moments=np.array([short.moments() - lengths[0] * slopes, slopes]),
            mean_error=float((long.means - short.means).std(ddof=1)) / math.sqrt(_GROUPS) / span,
            lattice=long.lattice(),
        )

    def _draw(self, length: int) -> _Sample:
        """The mean has a control variate: E[log P(path, x) | x] is the slope of log Z(x, tilt), and its own mean is
        the slope of log Z(tilt), which is known."""
        model, step, surprisals, controls = self._model, 1e-6, [], []
        at, above = Tilt(), Tilt(1 + step, 1 + step)
        sampler = model.sampler(at, length, model.background)
        for group in range(_GROUPS):
            batch = sampler.draw(self._blocks // _GROUPS, derive_seed(self._seed, length, group), self._threads)
            logs = model.evaluate(batch, Reduction.sum, at, self._threads)
            surprisals.append(model.offset(batch.lengths) - logs)
            controls.append((model.evaluate(batch, Reduction.sum, above, self._threads) - logs) / step)
        high, low = (model.sampler(Tilt(b, b), length, model.background).log_z for b in (1 + 10 * step, 1 - 10 * step))
        y, control = np.array(surprisals), np.array(controls) - (high - low) / (20 * step)
        usable = np.isfinite(high - low) and control.var() > 1e-6
        coefficient = np.cov(y.ravel(), control.ravel())[0, 1] / control.var(ddof=1) if usable else 0.0
        means = y.mean(axis=1)
        return _Sample(y - means[:, None], means - (coefficient * control.mean(axis=1) if usable else 0))

    def _pool(self, number: int) -> _Lines | None:
        """None beyond the ladder's end."""
        with self._lock:
            while len(self._pools) <= number:
                below = self._pools[-1] if self._pools else self._plain.lines
                self._pools.append(None if below is None else self._resample(float(below.thetas[-1])))
            return self._pools[number]

    def _resample(self, below: float) -> _Lines | None:
        """The next pool. For numbers K is infinite at theta = 1, which the ladder nears by halving."""
        theta, lengths = _POOL_RATIO * below, (self.horizon, 2 * self.horizon)
        theta = theta if self._hmm.alphabet else min(theta, (1 + below) / 2)
        if theta > (50 if self._hmm.alphabet else 0.995) or (filters := Filters.of(self._hmm, 1 - theta)) is None:
            return None
        # The relative error of -ln p is about 2 / (theta sd sqrt(steps)), and is to be 1%.
        wanted = 4e4 / (theta**2 * self._plain.moments[1, 1] * lengths[0])
        affordable = _POOL_CELLS / (self._model.cells(lengths[1]) + 20 * lengths[1] * len(self._hmm.alphabet or ()))
        populations = Populations(_GROUPS, int(max(min(max(wanted, 2048), affordable), 512) / _GROUPS))
        rng, state, logs = np.random.default_rng(derive_seed(self._seed, len(self._pools))), None, []
        for done in range(1, lengths[1] + 1):
            state, log_weights = filters.step(state, len(populations), rng)
            if (copied := populations.weigh(log_weights, rng)) is not None:
                state = state.take(copied, axis=1)
            if done in lengths:
                logs.append(populations.log_means(filters.ending(state))[:, None] - self._log_chance(done))
        if not np.isfinite(logs).all():
            return None
        lines = _Lines.through(np.array([theta]), lengths, *logs)
        return lines._replace(slopes=lines.slopes + lines.errors / 2)  # or the luckiest pool would set -ln p

    def _log_chance(self, length: int) -> float:
        """That a sequence has this length; 0 unless the model has ends."""
        return self._model.sampler(Tilt(), length, self._model.background).log_z


def _normal_tail(deviates: Floats) -> tuple[Floats, Floats]:
    """-ln P(Z > z), and its slope."""
    far = np.maximum(deviates, 30)
    near = np.array([-math.log(math.erfc(z / math.sqrt(2)) / 2) for z in np.minimum(deviates, 30)])
    log_density = -(deviates**2) / 2 - math.log(2 * math.pi) / 2
    neg_log_ps = np.where(deviates < 30, near, np.log(far + 1 / far) - log_density)
    return neg_log_ps, np.where(deviates < 30, np.exp(np.minimum(log_density + neg_log_ps, 10)), far)
