"""The visible half of an ordinary HMM: what each state emits."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import Bools, Floats
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background
from hmmtail.models.base import Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.trellis import Trellis

UNVISITED = 1e-12  # expected visits, below which training leaves a state's emissions alone


class Prior(NamedTuple):
    """What training assumes beside the data. A Gaussian gets `pseudocount` further observations that deviate from its
    mean by `variances`, and is no narrower than `floor`. Both have an entry for each feature."""

    pseudocount: float
    variances: Floats | float = 0.0
    floor: Floats | float = 0.0


class Emissions(ABC):
    """One distribution for each state. `against` is the background that an HMM's scores are log-odds against."""

    alphabet: Alphabet | None = None
    tag: str  # its `type` in the JSON form
    lags = 0  # the earlier steps that a value depends on

    @abstractmethod
    def __len__(self) -> int:
        """The number of states."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Floats]:
        """By their names in the JSON form."""

    @property
    @abstractmethod
    def free_parameters(self) -> dict[str, int]:
        """How many numbers of each of the `parameters` training can set."""

    def with_parameters(self, **changed: Floats) -> Self:
        return type(self)(**self.parameters | changed)

    @property
    @abstractmethod
    def summary(self) -> str:
        """What kind they are, in words."""

    def cells(self, length: int) -> float:
        """As Model.cells, for weighing the values."""
        return 0

    def describe(self) -> dict[str, Any]:
        """The JSON form."""
        return {"type": self.tag} | {name: p.tolist() for name, p in self.parameters.items()}

    @abstractmethod
    def encode(self, sequences: Any, threads: int | None) -> tuple[Batch, bool]:
        """As Model.encode."""

    @abstractmethod
    def decode(self, values: NDArray[Any]) -> Any:
        """One encoded sequence as users write it."""

    @abstractmethod
    def observe(self, batch: Batch) -> _core.Observed:
        """The batch with its log probabilities in each state."""

    def observe_backward(self, batch: Batch) -> _core.Observed:
        """The last sequence first, and each from its end."""
        starts = len(batch.values) - batch.starts - batch.lengths
        return self.observe(Batch(batch.values[::-1], starts[::-1], batch.lengths[::-1]))

    def observe_after(self, values: NDArray[Any], known: int) -> _core.Observed:
        """One sequence, without its first `known` steps but given them."""
        return self.observe(Batch.of_rows(values[None, known:]))

    @abstractmethod
    def missing(self, values: NDArray[Any]) -> Bools:
        """Which of the encoded values are not known exactly."""

    @property
    @abstractmethod
    def blank(self) -> float:
        """The encoded value that is wholly unknown."""

    @property
    @abstractmethod
    def blank_step(self) -> NDArray[Any]:
        """An encoded sequence of one wholly unknown step."""

    def has_gaps(self, batch: Batch) -> Bools:
        missing = self.missing(batch.values)
        places = np.flatnonzero(missing if missing.ndim == 1 else missing.any(axis=1))
        return np.searchsorted(places, batch.starts + batch.lengths) > np.searchsorted(places, batch.starts)

    def blanked(self, rows: Batch, missing: Bools) -> Batch:
        """Sequences of one length that lie end to end, each without these values."""
        values = rows.values.astype(self.alphabet.dtype if self.alphabet else np.float64).reshape(-1, *missing.shape)
        values[:, missing] = self.blank
        return Batch.of_rows(values)

    @abstractmethod
    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        """An encoded value for each of a flat array of states."""

    def draw_along(self, paths: NDArray[Any], rng: np.random.Generator) -> Batch:
        """A sequence for each of count x length states."""
        values = self.draw(paths.ravel(), rng)
        return Batch.of_rows(values.reshape(*paths.shape, *values.shape[1:]))

    @abstractmethod
    def own_sampler(self, trellis: Trellis, length: int | Gaps) -> Sampler:
        """Draws paths by their weights, whose sum is its Z, and values from these emissions."""

    @property
    @abstractmethod
    def allowed(self) -> Bools:
        """states x (symbols or features): the symbols that a state can emit, or the counts that can be positive."""

    # Backgrounds and tilts.

    @abstractmethod
    def long_run(self, occupancy: Floats) -> Background:
        """The default background, for states that take these shares of the time."""

    @abstractmethod
    def check_background(self, background: object, *, against: bool) -> Background:
        """What a user gave as `background=`. One that scores are taken against must allow all that a state emits."""

    @abstractmethod
    def evaluate(
        self,
        trellis: Trellis,
        batch: Batch,
        reduction: Reduction,
        tilt: Tilt,
        against: Background | None,
        threads: int | None,
    ) -> Floats:
        """As Model.evaluate, for sequences that are not empty. Against nothing, the odds are the likelihood."""

    @abstractmethod
    def sampler(
        self, trellis: Trellis, tilt: Tilt, length: int | Gaps, against: Background, noise: Background
    ) -> Sampler:
        """As Model.sampler, for complete sequences of a length or for those with these gaps."""

    def extremes(
        self, trellis: Trellis, tilt: Tilt, length: int, reduction: Reduction, against: Background, noise: Background
    ) -> tuple[float, float]:
        """As Model.extremes."""
        return -np.inf, np.inf

    # Training.

    def summarize(self, statistics: Floats, batch: Batch) -> Floats:
        """From the engine's statistics of the batch to those of `refit`."""
        return statistics

    @abstractmethod
    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        """The likeliest emissions for the engine's statistics, each state's visits, and which states collapsed.

        The parameters named in `fixed` keep their values.
        """

    @abstractmethod
    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        """Another start for training, from a sample of the encoded values. With lags, each row has those too."""


def divide_out(scores: Floats, against: Background, batch: Batch, tilt: Tilt, threads: int | None) -> Floats:
    """From tilted log-likelihoods to log-odds. Where the background gives no chance, neither does the model."""
    divisors = against.log_probability(batch, threads)
    return scores - tilt.emission * np.where(divisors > -np.inf, divisors, 0)
