"""The further seam for models whose hits have places."""

from abc import abstractmethod
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Floats, Ints
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.base import Model, Scoring
from hmmtail.models.batch import Batch

# Between the rows of an alignment: the target's codon has two bases, or four.
MISSING_BASE, EXTRA_BASE = "/", "\\"


class Domains(NamedTuple):
    """The hits of each sequence in a batch, in order. Ranges count from 0 and exclude their end."""

    sequence: Ints
    start: Ints
    end: Ints
    model_start: Ints
    model_end: Ints

    def within(self, batch: Batch) -> Batch:
        """The residues of each domain."""
        return batch.cut(self.sequence, self.start, self.end - self.start)


class Rows(NamedTuple):
    """A readable alignment, as three strings of one length."""

    model: str
    between: str
    target: str


class Positional(Model):
    """A model with positions of its own, such as nodes or a query's residues. A scan can say where its hits lie."""

    alphabet: Alphabet
    size: int  # positions

    @abstractmethod
    def evaluate_adjusted(
        self, batch: Batch, scoring: Scoring, frequencies: Floats, predictions: _core.Predictions, threads: int | None
    ) -> Floats:
        """As `evaluate`, but a residue earns only what its neighbours did not predict. See cpp/null/adjusted.hpp."""


class Locator(Positional):
    """Its hits are those on the best path. A profile's come from posterior decoding instead."""

    @abstractmethod
    def find_domains(self, batch: Batch, threads: int | None) -> Domains:
        """In memory that does not grow with the sequences."""

    @abstractmethod
    def align(self, codes: NDArray[Any], model_start: int, model_end: int) -> Rows:
        """The best path through all of one domain's codes, and through all of that range of the model."""
