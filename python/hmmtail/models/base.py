"""The seam between models and statistics.

A model scores a batch, gives log Z(D) under a tilt, and gives log Z and draws for a tilt, a length and a background.
All sampling is built on those three. Only an ordinary HMM without tilts has proposals of its own.
"""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from hmmtail import limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, digest
from hmmtail.errors import InputError, one_of, real_number, whole_number
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.batch import Batch
from hmmtail.models.custom import CustomBackground, Reweighted
from hmmtail.models.frozen import Frozen
from hmmtail.writing import json_text, write_bytes

# Of one sequence, or of each sequence in a pair.
Length = int | tuple[int, ...]

KINDS = ("forward", "max", "free", "average")


class Tilt(NamedTuple):
    """Turns a path's scores, in nats, into its log weight. The paper's temperature T is Tilt(1/T, 1/T).

    What is impossible stays so under any tilt.
    """

    transition: float = 1.0
    emission: float = 1.0


@dataclass(frozen=True)
class Scoring:
    """A checked kind of score. The temperature is 1 for the kinds that have none."""

    kind: str
    temperature: float

    @property
    def reduction(self) -> Reduction:
        return {"max": Reduction.max, "average": Reduction.mean}.get(self.kind, Reduction.sum)

    @property
    def tilt(self) -> Tilt:
        return Tilt(1 / self.temperature, 1 / self.temperature)


class Locality(NamedTuple):
    """How a model's high scores depend on the length. The defaults assume nothing."""

    window: int | None = None  # for a model that looks for local hits: a length that holds any chance hit with ease
    one_hit_decides: bool = False  # whether a high score beyond that length is one hit, rather than many weak ones
    hit_length: float = 0.0  # residues in a typical chance hit, which has that many fewer places to start
    entry_cost: float = 0.0  # how much less the same hit scores in a sequence twice as long, in the model's units
    knots_per_octave: int = 4  # how closely calibration must sample lengths; a power of two


class Sampler(Protocol):
    """Draws D with probability Pr(D|B) Z(D, tilt) / Z (Eq 9)."""

    @property
    def log_z(self) -> float:
        """-inf if the model cannot emit the length, and +inf if the tilt makes Z diverge. Then it cannot draw."""

    def draw(self, count: int, seed: int, threads: int | None) -> Batch:
        """The same for any number of threads. `seed` has 64 bits."""


@dataclass(frozen=True)
class FunctionSampler:
    """A Sampler made of its two parts."""

    log_z: float
    draw: Callable[[int, int, int | None], Batch]


class Model(Frozen):
    """Anything that gives each path a score, and each sequence a score by combining its paths. Models are immutable."""

    name: str
    alphabet: Alphabet | None  # None for numeric observations
    background: Background
    accession: str = ""
    cutoffs: Mapping[str, tuple[float, float]] = {}  # its maker's, for a sequence and a domain, by "ga", "tc" or "nc"

    default_kind: ClassVar[str] = "forward"
    default_null: ClassVar[str] = "background"
    takes_missing_values: ClassVar[bool] = False  # p-values then leave such positions out
    unit: ClassVar[float] = 1.0  # nats in one unit of the scores that users see

    # The inverse temperature near which scores are log-odds. It only starts searches, so it may be rough.
    natural_beta: float = 1.0

    def score(
        self, sequences: Any, *, kind: str | None = None, temperature: float = 1.0, threads: int | None = None
    ) -> Any:
        """The score of one sequence, or an array of scores for a list of them; -inf if the model cannot emit it.

        `kind` is `forward` (the sum over paths), `max` (the best path), `free` or `average`. The last two use
        `temperature`.
        """
        scoring = self.scoring(kind, temperature)
        batch, single = self.encode(sequences, threads)
        scores = self.score_batch(batch, scoring, threads)
        return float(scores[0]) if single else scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `load` reads, whole or not at all."""
        write_bytes(path, self.file_content())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    # What a model type must supply.

    @abstractmethod
    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        """The tilted log weights of each sequence's paths, combined. With Reduction.sum that is log Z(D, tilt)."""

    @abstractmethod
    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        """`length` and `background` have passed check_length and check_background."""

    @abstractmethod
    def cells(self, length: Length) -> float:
        """Roughly the work of scoring one sequence, where a profile's node at one residue is 1. It sets budgets."""

    # What a model type may refine.

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that affects its scores and its foreground, which ties a saved calibration to it.

        By default, of the type's name and of its scores for some noise.
        """
        lengths = [(n, n) if self.length_shape else n for n in (4, 32)]
        noise = [self.draw_noise(self.background, 16, length, 0, 1) for length in lengths]
        scores = [self.evaluate(batch, Reduction.sum, Tilt(), 1).round(4) for batch in noise]
        return digest(type(self).__qualname__, self.background.fingerprint, *scores)

    def describe(self) -> object:
        """The document that its JSON file holds."""
        raise InputError(f"a {type(self).__name__} has no file format")

    def file_content(self) -> bytes:
        return json_text(self.describe()).encode()

    def encode(self, sequences: Any, threads: int | None = 1) -> tuple[Batch, bool]:
        """Checked codes, and whether `sequences` was one sequence rather than a list of them."""
        assert self.alphabet is not None
        return self.alphabet.encode(sequences, threads)

    @property
    def surrogate(self) -> "Model":
        """The model whose sums over paths `sampler` draws by. It may differ from this one under a tilt."""
        return self

    @property
    def favours_unknowns(self) -> bool:
        """Whether an unknown residue, such as N or X, can score more than the mean of those that it stands for."""
        known_as_missing = self.takes_missing_values or self.length_shape
        return self.alphabet is not None and self.alphabet.molecule is not None and not known_as_missing

    def offset(self, lengths: Ints) -> Floats:
        """What is subtracted from the score of a sequence of each length, in nats."""
        return np.zeros(len(lengths))

    def extremes(self, length: Length, reduction: Reduction, tilt: Tilt, background: Background) -> tuple[float, float]:
        """Provable bounds on `evaluate`, with Reduction.max or .sum, over all that the background can emit."""
        return -np.inf, np.inf

    def log_normalizers(self, tilt: Tilt, lengths: Ints, background: Background, threads: int | None) -> Floats:
        """log Z for each length."""
        return np.array([self.sampler(tilt, int(length), background).log_z for length in lengths])

    def locality(self, scoring: Scoring) -> Locality:
        """How this kind of score depends on the length."""
        return Locality()

    def check_foreground(self) -> None:
        """Refuses if the scores are not log-odds in nats, so that Eq 28 gives no foreground worth the name."""
        return None

    def check_background(self, background: object) -> Background:
        """What a user gave as `background=`, in this model's codes."""
        if background is None:
            return self.background
        if isinstance(background, CustomBackground):
            return Reweighted(background, self.alphabet, self.check_background(background.approximation).approximation)
        assert self.alphabet is not None
        if isinstance(background, Chain):
            return background.on(self.alphabet)
        return Frequencies.of(self.alphabet, background)

    def describe_noise(self, background: Background) -> str:
        """What kind of noise a checked background is, in words."""
        if not isinstance(background, Chain):
            return "a custom background"
        return f"a Markov chain of order {background.order}" if background.order else "independent symbols"

    # A model of pairs keeps the two sequences of a pair end to end, and overrides these four.

    @property
    def length_shape(self) -> tuple[int, ...]:
        """(2,) for pairs."""
        return ()

    def check_length(self, length: object) -> Length:
        return whole_number("length", length, 1, limits.SAMPLED_LENGTH)

    def lengths(self, batch: Batch) -> Ints:
        """Of each sequence; count x 2 for pairs."""
        return batch.lengths

    def draw_noise(self, background: Background, count: int, length: Length, seed: int, threads: int | None) -> Batch:
        assert isinstance(length, int)
        return background.draw(count, length, seed, threads)

    # What follows from the above.

    def scoring(self, kind: str | None, temperature: float = 1.0) -> Scoring:
        kind = one_of("kind", self.default_kind if kind is None else kind, KINDS)
        temperature = real_number("temperature", temperature, *limits.TEMPERATURES)
        return Scoring(kind, temperature if kind in ("free", "average") else 1.0)

    def score_batch(self, batch: Batch, scoring: Scoring, threads: int | None) -> Floats:
        return self.to_scores(self.evaluate(batch, scoring.reduction, scoring.tilt, threads), batch.lengths, scoring)

    def to_scores(self, evaluated: Floats, lengths: Ints, scoring: Scoring) -> Floats:
        """From the results of `evaluate` to the scores that users see."""
        return (evaluated * scoring.temperature - self.offset(lengths)) / self.unit


def check_scores(field: str, scores: Floats) -> Floats:
    """Scores may be -inf, for what is impossible."""
    if np.isnan(scores).any():
        raise InputError(f"{field} is NaN")
    if (np.abs(scores[scores != -np.inf]) > limits.SCORE_MAGNITUDE).any():
        raise InputError(f"{field} is beyond the limit of {limits.SCORE_MAGNITUDE:g} in size")
    return scores


def check_model(model: object, field: str = "model") -> Model:
    if not isinstance(model, Model):
        raise InputError(f"{field} must be a model, as `load` gives, not {type(model).__name__}")
    return model
