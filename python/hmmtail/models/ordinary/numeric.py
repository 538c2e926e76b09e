"""What Gaussian and Poisson emissions share: sequences of numbers, and backgrounds of one state."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import limits
from hmmtail._core import Reduction
from hmmtail.arrays import Bools, Floats, as_floats, derive_seed, digest, frozen
from hmmtail.errors import InputError, SequenceError, whole_number
from hmmtail.models.background import Background
from hmmtail.models.base import FunctionSampler, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import PathSampler
from hmmtail.models.ordinary.emissions import UNVISITED, Emissions, divide_out
from hmmtail.models.ordinary.trellis import ONE_STATE, Trellis

Draw = Callable[[NDArray[Any], np.random.Generator], Floats]  # as Emissions.draw


class Numeric(Emissions):
    """Each observation is a row of `features` numbers."""

    means: Floats  # states x features
    expected: str  # what an observation must be

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(str(p.tolist()) for p in self.parameters.values())})"

    @property
    def features(self) -> int:
        return self.means.shape[1]

    @staticmethod
    @abstractmethod
    def allows(values: Floats) -> Bools:
        """Which numbers can be observed."""

    @abstractmethod
    def tempered(self, beta: float, others: Sequence[tuple[float, Self]]) -> tuple[Floats, Draw] | None:
        """Each state's density to the power `beta`, times those of other single states to their own powers.

        Gives the log of each product's integral and a way to draw from them, or None if one diverges.
        """

    def encode(self, sequences: Any, threads: int | None) -> tuple[Batch, bool]:
        batch, single = encode_numbers(sequences, self.features)
        wrong = np.argwhere(~self.allows(batch.values))
        if wrong.size:
            row, feature = wrong[0]
            index = int(np.searchsorted(batch.starts, row, "right")) - 1
            value, position = batch.values[row, feature], row - batch.starts[index] + 1
            raise SequenceError(index, f"{value:g} at position {position} is not {self.expected}")
        return batch, single

    def decode(self, values: NDArray[Any]) -> Any:
        return values[:, 0] if self.features == 1 else values

    def check_background(self, background: object, *, against: bool) -> Background:
        one = background.emissions if isinstance(background, Independent) else background
        if not isinstance(one, type(self)) or one.means.shape != (1, self.features):
            shape = "" if self.features == 1 else f", whose means are 1 x {self.features}"
            raise InputError(f"background must be a {type(self).__name__} of one state{shape}")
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
        scores = trellis.tilted(tilt.transition).on(self.observe(batch), threads, beta=tilt.emission).score(reduction)
        return scores if against is None else divide_out(scores, against, batch, tilt, threads)

    def sampler(self, trellis: Trellis, tilt: Tilt, length: int, against: Background, noise: Background) -> Sampler:
        assert isinstance(against, Independent) and isinstance(noise, Independent)
        beta, same = tilt.emission, against.fingerprint == noise.fingerprint
        others: Any = [(1 - beta, noise.emissions)] if same else [(-beta, against.emissions), (1, noise.emissions)]
        return self.tempered_sampler(trellis, tilt, length, others)

    def tempered_sampler(
        self, trellis: Trellis, tilt: Tilt, length: int, others: Sequence[tuple[float, Self]]
    ) -> Sampler:
        """Draws a path by the integrals of the `tempered` densities (Eq 12), and then values from those (Eq 13)."""
        tempered = self.tempered(tilt.emission, others)
        if tempered is None:
            return FunctionSampler(np.inf, _cannot_draw)
        (log_integrals, draw), graph = tempered, trellis.graph
        paths = PathSampler(graph, graph.weights(tilt.transition, log_integrals), None, length)
        return FunctionSampler(
            paths.log_z, lambda count, seed, threads: _emit(draw, paths.draw_rows(count, seed, threads), seed)
        )

    def _moments(self, statistics: Floats) -> tuple[Floats, Bools, Floats, Floats]:
        """Each state's visits, whether it has any, and its first and second moments about its present mean."""
        statistics = statistics.reshape(len(self), -1)
        visits, visited = statistics[:, 0], statistics[:, 0] > UNVISITED
        moments = np.where(visited[:, None], statistics[:, 1:] / np.maximum(visits, UNVISITED)[:, None], 0)
        return visits, visited, moments[:, : self.features], moments[:, self.features :]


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


def _cannot_draw(count: int, seed: int, threads: int | None) -> Batch:
    raise InputError("the tilt makes the sum over sequences diverge, so there is nothing to draw from")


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


def encode_numbers(sequences: Any, features: int | None) -> tuple[Batch, bool]:
    """Rows of numbers, and whether `sequences` was one sequence. Without `features`, the first sequence sets them."""
    is_array = hasattr(sequences, "__array__")
    if isinstance(sequences, str | bytes) or not (np.ndim(sequences) if is_array else isinstance(sequences, Iterable)):
        raise InputError(f"sequences must be numbers, or a list of sequences of them, not {type(sequences).__name__}")
    items: Any = np.asarray(sequences) if is_array else list(sequences)
    if np.ma.is_masked(sequences):
        raise InputError("sequences must have no missing values")
    if is_array and not len(items):
        single = items.ndim < 3
    else:
        first = _as_numbers(0, items[0]) if len(items) else np.empty((0, 0))
        # A list of rows is one multivariate sequence; for one feature, only an array's single column is.
        of_rows = features not in (1, None) or (is_array and (features is None or first.size == 1))
        single = first.ndim == 0 or (first.ndim == 1 and of_rows and first.size > 0)
    if is_array and not single and items.size and items.ndim > 1:  # sequences of one length are read as one
        rows, _ = encode_numbers([items.reshape(-1, *items.shape[2:])], features)
        return Batch.of_rows(rows.values.reshape(*items.shape[:2], -1)), False
    arrays = []
    for index, item in enumerate([items] if single else items):
        values = _as_numbers(index, item)
        features = features or (values.shape[1] if values.ndim == 2 else 1)
        if values.ndim == 1 and (features == 1 or not values.size):
            values = values.reshape(-1, features)
        if values.shape[1:] != (features,):
            raise SequenceError(index, f"has the shape {values.shape}; expected length x {features}")
        arrays.append(values)
    return Batch.of_arrays(arrays or [np.empty((0, features or 1))]).take(slice(len(arrays))), single


def _as_numbers(index: int, item: Any) -> Floats:
    try:
        values = np.asarray(item)
        if values.dtype.kind in "biufO" and not np.ma.is_masked(item):
            return values.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise SequenceError(index, "must be numbers, in rows of equal length and with none missing")


def cluster(values: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """`count` centres by k-means from a k-means++ start, and each feature's variance within the clusters."""
    middle, scale = values.mean(axis=0), values.std(axis=0)
    scale[scale == 0] = 1
    points = (values - middle) / scale
    centres, nearest = np.empty((count, points.shape[1])), np.full(len(points), np.inf)
    for k in range(count):
        centres[k] = points[rng.choice(len(points), p=nearest / nearest.sum() if k and nearest.any() else None)]
        nearest = np.minimum(nearest, ((points - centres[k]) ** 2).sum(axis=1))
    for _ in range(5):
        members = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
        for k in np.unique(members):
            centres[k] = points[members == k].mean(axis=0)
    return middle + scale * centres, scale**2 * ((points - centres[members]) ** 2).mean(axis=0)
