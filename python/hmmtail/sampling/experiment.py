"""What is being measured: the scores of sequences of one length from one source."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hmmtail import limits
from hmmtail._core import Reduction
from hmmtail.arrays import Bools, Floats, derive_seed
from hmmtail.errors import InputError
from hmmtail.models.background import Background
from hmmtail.models.base import Length, Model, Scoring, Tilt
from hmmtail.models.batch import Batch
from hmmtail.sampling.estimate import Weighted

_ENUMERATED_SEQUENCES, _ENUMERATED_CELLS = 2**16, 3e8


def _tolerance(scores: Any) -> Any:
    return 1e-4 + 1e-6 * np.abs(np.where(np.isfinite(scores), scores, 0))


def lowest_tie(scores: Any) -> Any:
    """The lowest score that still counts as reaching each of these."""
    return scores - _tolerance(scores)


def just_above(scores: Any) -> Any:
    """A threshold that each of these narrowly fails to reach."""
    return scores + 2 * _tolerance(scores)


class Draws:
    """A batch that remembers what has been computed of it, since a score and several densities often share a pass."""

    def __init__(self, batch: Batch, threads: int | None) -> None:
        self.batch, self.threads = batch, threads
        self._known: dict[tuple[Any, ...], Floats] = {}

    def evaluate(self, model: Model, reduction: Reduction, tilt: Tilt) -> Floats:
        key = (model, reduction, tilt)
        if key not in self._known:
            self._known[key] = model.evaluate(self.batch, reduction, tilt, self.threads)
        return self._known[key]

    def log_probability(self, background: Background) -> Floats:
        key = (background.fingerprint,)
        if key not in self._known:
            self._known[key] = background.log_probability(self.batch, self.threads)
        return self._known[key]

    def take(self, which: Bools) -> "Draws":
        part = Draws(self.batch.take(which), self.threads)
        part._known = {key: values[which] for key, values in self._known.items()}
        return part


class Distribution:
    """Pr(D|B) Z(D, tilt) / Z over the sequences of one length (Eq 9). Without a tilt it is the background itself."""

    def __init__(self, model: Model, length: Length, background: Background, tilt: Tilt | None = None) -> None:
        self.model, self.length, self.background, self.tilt = model, length, background, tilt
        self._sampler = None if tilt is None else model.sampler(tilt, length, background)
        self.log_z = 0.0 if self._sampler is None else self._sampler.log_z

    def draw(self, count: int, seed: int, threads: int | None) -> Batch:
        if self._sampler is None:
            return self.model.draw_noise(self.background, count, self.length, seed, threads)
        return self._sampler.draw(count, seed, threads)

    def log_density(self, draws: Draws) -> Floats:
        density = draws.log_probability(self.background)
        if self.tilt is None:
            return density
        return density + draws.evaluate(self.model.surrogate, Reduction.sum, self.tilt) - self.log_z


@dataclass
class Experiment:
    """Estimators know only upper tails. For a lower tail `sign` is -1, and every score here is negated."""

    model: Model
    scoring: Scoring
    source: Distribution
    seed: int
    threads: int | None
    sign: int = 1
    drawn: int = field(default=0, init=False)  # sequences, so far
    _draws_made: int = field(default=0, init=False)

    @classmethod
    def of(
        cls, model: Model, scoring: Scoring, length: Length, source: Background | Model, seed: int, threads: int | None
    ) -> "Experiment":
        """`source` is a background, or the model whose foreground it is (Eq 28)."""
        if model.cells(length) > limits.SAMPLED_CELLS:
            raise InputError(
                f"length {length} is too long for {model.name}: one sequence takes {model.cells(length):.1e} cells, "
                f"above the limit of {limits.SAMPLED_CELLS:.0e}"
            )
        if isinstance(source, Background):
            return cls(model, scoring, Distribution(model, length, source), seed, threads)
        foreground = Distribution(source, length, source.background, Tilt())
        check_emits(foreground)
        return cls(model, scoring, foreground, seed, threads)

    def branch(self, purpose: str, sign: int = 1) -> "Experiment":
        """The same with random numbers of its own, and with -1 for the other tail."""
        return replace(self, seed=derive_seed(self.seed, purpose), sign=self.sign * sign)

    @property
    def length(self) -> Length:
        return self.source.length

    @cached_property
    def cells(self) -> float:
        return self.model.cells(self.length)

    @cached_property
    def natural(self) -> Distribution:
        """The source, or the nearest thing to it that can be drawn from (Eq 32)."""
        background = self.source.background
        drawable = background.approximation
        return self.source if drawable is background else Distribution(self.model, self.length, drawable)

    def affordable(self, cells: float, least: int, most: int) -> int:
        """How many sequences can be scored in that many cells."""
        return int(min(max(cells / self.cells, least), most))

    def draw(self, *parts: tuple[Distribution, int]) -> Draws:
        """So many from each distribution. No two calls share random numbers."""
        batches = []
        for distribution, count in parts:
            self.drawn, self._draws_made = self.drawn + count, self._draws_made + 1
            batches.append(distribution.draw(count, derive_seed(self.seed, self._draws_made), self.threads))
        return Draws(Batch.join(batches), self.threads)

    def scores(self, draws: Draws) -> Floats:
        evaluated = draws.evaluate(self.model, self.scoring.reduction, self.scoring.tilt)
        return self.sign * self.model.to_scores(evaluated, draws.batch.lengths, self.scoring)

    def bounds(self) -> tuple[float, float]:
        """No sequence from the source scores outside these."""
        scoring, background = self.scoring, self.natural.background
        average = scoring.reduction == Reduction.mean  # at most the best path's score
        reduction = Reduction.max if average else scoring.reduction
        evaluated = np.array(self.model.extremes(self.length, reduction, scoring.tilt, background))
        if average:
            evaluated[0] = -np.inf
        low, high = sorted(self.sign * self.model.to_scores(evaluated, np.full(2, np.sum(self.length)), scoring))
        return low, high

    def enumerate(self) -> Weighted | None:
        """Every sequence, weighted by its probability, if they are few."""
        alphabet, length = self.model.alphabet, self.length
        if alphabet is None or not isinstance(length, int) or length > 16:
            return None
        count = len(alphabet) ** length
        if count > _ENUMERATED_SEQUENCES or count * self.cells > _ENUMERATED_CELLS:
            return None
        codes = np.indices((len(alphabet),) * length, alphabet.dtype).reshape(length, -1).T
        draws = Draws(Batch.of_rows(codes), self.threads)
        return Weighted(self.scores(draws), self.source.log_density(draws) + math.log(count), count)


def check_emits(distribution: Distribution) -> None:
    if distribution.log_z == -np.inf:
        raise InputError(f"{distribution.model.name} cannot emit any sequence of length {distribution.length}")
    if distribution.log_z == np.inf:
        raise InputError(f"{distribution.model.name} has no foreground: its sum over sequences diverges")
