"""What all emissions of numbers share: sequences of numbers, and backgrounds of one state."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Bools, Floats, as_floats, derive_seed, digest, frozen
from hmmtail.errors import InputError, SequenceError, counted, whole_number
from hmmtail.models.background import Background
from hmmtail.models.base import FunctionSampler, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import PathSampler
from hmmtail.models.ordinary.emissions import UNVISITED, Emissions, divide_out
from hmmtail.models.ordinary.gaps import GappedPaths, Gaps
from hmmtail.models.ordinary.rows import encode_numbers
from hmmtail.models.ordinary.trellis import ONE_STATE, Trellis

Draw = Callable[[NDArray[Any], np.random.Generator], Floats]  # as Emissions.draw


class Numeric(Emissions):
    """Each observation is a row of `features` numbers, in which NaN is a missing one."""

    means: Floats  # by state first, and by feature last
    expected: str  # what an observation must be
    background_type: "type[Numeric] | None" = None  # if not its own

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(str(p.tolist()) for p in self.parameters.values())})"

    @property
    def features(self) -> int:
        return self.means.shape[-1]

    @property
    def summary(self) -> str:
        return f"{type(self).__name__} emissions of {counted(self.features, 'feature')}"

    def cells(self, length: int) -> float:
        return length * 20 * sum(p.size for p in self.parameters.values())

    @property
    def allowed(self) -> Bools:
        return np.ones((len(self), self.features), bool)

    @staticmethod
    @abstractmethod
    def allows(values: Floats) -> Bools:
        """Which numbers can be observed."""

    @abstractmethod
    def tempered(self, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """Each state's density to the power `beta`, times those of other single states to their own powers.

        Gives the log of each product's integral and a way to draw from them, or None if one diverges.
        """

    def marginal(self, kept: Bools) -> Self:
        """Of some of the features, and at least one."""
        raise NotImplementedError

    def tempered_on(self, kept: Bools, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """As `tempered`, where only these features are present."""
        if not kept.any():
            return np.zeros(len(self)), lambda states, _: np.empty((len(states), 0))
        return self.marginal(kept).tempered(beta, [(power, other.marginal(kept)) for power, other in others])

    def log_weights(self, values: Floats, beta: float) -> tuple[Floats, Floats]:
        """states x values: the log densities, and those that `tempered` integrates."""
        logs = self.observe(Batch.of_rows(values[None])).log_weights()
        return logs, beta * logs

    def encode(self, sequences: Any, threads: int | None) -> tuple[Batch, bool]:
        batch, single = encode_numbers(sequences, self.features)
        if not (fine := self.allows(batch.values) | np.isnan(batch.values)).all():
            row, feature = np.argwhere(~fine)[0]
            index = int(np.searchsorted(batch.starts, row, "right")) - 1
            value, position = batch.values[row, feature], row - batch.starts[index] + 1
            raise SequenceError(index, f"{value:g} at position {position} is not {self.expected}")
        return batch, single

    def decode(self, values: NDArray[Any]) -> Any:
        return values[:, 0] if self.features == 1 else values

    def missing(self, values: NDArray[Any]) -> Bools:
        return np.asarray(np.isnan(values))

    @property
    def blank(self) -> float:
        return np.nan

    @property
    def blank_step(self) -> NDArray[Any]:
        return np.full((1, self.features), self.blank)

    def check_background(self, background: object, *, against: bool) -> Background:
        one = background.emissions if isinstance(background, Independent) else background
        kind = self.background_type or type(self)
        if not isinstance(one, kind) or one.means.shape != (1, self.features):
            shape = "" if self.features == 1 else f", whose means are 1 x {self.features}"
            raise InputError(f"background must be an HMM, or a {kind.__name__} of one state{shape}")
        return Independent(one)

    def evaluate(
        self,
        trellis: Trellis,
        batch: Batch,
        reduction: Reduction,
        tilt: Tilt,
        against: Background | None,
        threads: int | None,
    ) -> Floats:
        scores = self._problem(trellis.tilted(tilt.transition), batch, tilt.emission, threads).score(reduction)
        return scores if against is None else divide_out(scores, against, batch, tilt, threads)

    def _problem(self, trellis: Trellis, batch: Batch, beta: float, threads: int | None) -> _core.TrellisProblem:
        return trellis.on(self.observe(batch), threads, beta=beta)

    def sampler(
        self, trellis: Trellis, tilt: Tilt, length: int | Gaps, against: Background, noise: Background
    ) -> Sampler:
        assert isinstance(against, Independent) and isinstance(noise, Independent)
        beta, same = tilt.emission, against.fingerprint == noise.fingerprint
        others: Any = [(1 - beta, noise.emissions)] if same else [(-beta, against.emissions), (1, noise.emissions)]
        return self.tempered_sampler(trellis, tilt, length, others)

    def own_sampler(self, trellis: Trellis, length: int | Gaps) -> Sampler:
        return self.tempered_sampler(trellis, Tilt(), length, [])

    def tempered_sampler(
        self, trellis: Trellis, tilt: Tilt, length: int | Gaps, others: Sequence[tuple[float, Any]]
    ) -> Sampler:
        """Draws a path by the integrals of the `tempered` densities (Eq 12), and then values from those (Eq 13)."""
        if isinstance(length, Gaps):
            return self._gapped_sampler(trellis, tilt, length, others)
        tempered = self.tempered(tilt.emission, others)
        if tempered is None:
            return DIVERGED
        (log_integrals, draw), graph = tempered, trellis.graph
        paths = PathSampler(graph, graph.weights(tilt.transition, log_integrals), None, length)
        return FunctionSampler(
            paths.log_z, lambda count, seed, threads: _emit(draw, paths.draw_rows(count, seed, threads), seed)
        )

    def _gapped_sampler(self, trellis: Trellis, tilt: Tilt, gaps: Gaps, others: Sequence[tuple[float, Any]]) -> Sampler:
        each = [found for missing in gaps.patterns if (found := self.tempered_on(~missing, tilt.emission, others))]
        if len(each) < len(gaps.patterns):
            return DIVERGED
        paths = GappedPaths(trellis.tilted(tilt.transition), np.array([integrals for integrals, _ in each]), gaps)

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            states, rng = paths.draw_rows(count, seed, threads), np.random.default_rng(derive_seed(seed, "values"))
            return Batch.of_rows(emit_around(gaps, [emit for _, emit in each], states, rng))

        return FunctionSampler(paths.log_z, draw)

    def _moments(self, statistics: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each state's visits; its visits at which each feature was present; and its first and second moments about
        its present mean. The last three are 0 for a feature that it never saw."""
        visits, seen, first, second = np.hsplit(statistics.reshape(len(self), -1), 1 + self.features * np.arange(3))
        seen = np.where(seen > UNVISITED, seen, 0)
        inverse = np.divide(1, seen, np.zeros_like(seen), where=seen > 0)
        return visits[:, 0], seen, first * inverse, second * np.tile(inverse, second.shape[1] // self.features)


class Independent(Background):
    """Independent observations from the one state of `emissions`."""

    def __init__(self, emissions: Numeric) -> None:
        self.emissions = emissions

    def __repr__(self) -> str:
        return repr(self.emissions)

    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch:
        return _emit(self.emissions.draw, np.zeros((count, length), np.int32), seed)

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        return ONE_STATE.on(self.emissions.observe(batch), threads).score(Reduction.max)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.emissions.describe())


def _emit(draw: Draw, states: NDArray[Any], seed: int) -> Batch:
    values = draw(states.ravel(), np.random.default_rng(derive_seed(seed, "values")))
    return Batch.of_rows(values.reshape(*states.shape, values.shape[1]))


def emit_around(gaps: Gaps, draws: Sequence[Draw], states: NDArray[Any], rng: np.random.Generator) -> Floats:
    """count x length x features, with NaN in the gaps. Each pattern has its way to draw the features that it keeps."""
    values = np.full((*states.shape, gaps.patterns.shape[1]), np.nan)
    for pattern, draw in enumerate(draws):
        places, kept = np.flatnonzero(gaps.pattern_at == pattern), np.flatnonzero(~gaps.patterns[pattern])
        drawn = draw(states[:, places].ravel(), rng)
        values[:, places[:, None], kept] = drawn.reshape(len(states), len(places), len(kept))
    return values


def _cannot_draw(count: int, seed: int, threads: int | None) -> Batch:
    raise InputError("the tilt makes the sum over sequences diverge, so there is nothing to draw from")


DIVERGED = FunctionSampler(np.inf, _cannot_draw)


def as_means(field: str, values: ArrayLike, low: float, high: float) -> Floats:
    """states x features, from that, from one number for each state, or from one number."""
    means = as_floats(field, values)
    if means.ndim > 2 or not means.size:
        raise InputError(f"{field} must be a number for each state, or a states x features matrix")
    if not ((means >= low) & (means <= high)).all():
        raise InputError(f"{field} must be from {low:g} to {high:g}")
    means = means if means.ndim == 2 else means.reshape(-1, 1)
    whole_number("the number of features", means.shape[1], 1, limits.FEATURES)
    return frozen(means)


def nearest(points: Floats, centres: Floats) -> NDArray[np.intp]:
    return np.asarray(np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1))


def cluster(values: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """`count` centres by k-means from a k-means++ start, and each feature's variance within the clusters."""
    middle, scale = np.median(values, axis=0), values.std(axis=0)
    scale[scale == 0] = 1
    points = (values - middle) / scale
    centres, gaps = np.empty((count, points.shape[1])), np.full(len(points), np.inf)
    for k in range(count):
        centres[k] = points[rng.choice(len(points), p=gaps / gaps.sum() if k and gaps.any() else None)]
        gaps = np.minimum(gaps, ((points - centres[k]) ** 2).sum(axis=1))
    for _ in range(5):
        members = nearest(points, centres)
        for k in np.unique(members):
            centres[k] = points[members == k].mean(axis=0)
    return middle + scale * centres, scale**2 * ((points - centres[members]) ** 2).mean(axis=0)
