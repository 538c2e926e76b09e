"""The further seam for models whose hits have places."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Bools, Floats, Ints, best_of_each
from hmmtail.models.base import Model, Scoring
from hmmtail.models.batch import Batch


class Domains(NamedTuple):
    """The hits of each sequence in a batch, in order. Ranges count from 0 and exclude their end."""

    sequence: Ints
    start: Ints
    end: Ints
    model_start: Ints
    model_end: Ints

    def take(self, which: Ints | Bools) -> "Domains":
        return Domains(*(column[which] for column in self))

    def within(self, batch: Batch) -> Batch:
        """The residues of each domain."""
        return Batch(batch.values, batch.starts[self.sequence] + self.start, self.end - self.start)

    def best(self, scores: Floats) -> Ints:
        """The index of the best domain in each sequence that has one."""
        return best_of_each(self.sequence, scores)


class Rows(NamedTuple):
    """A readable alignment, as three strings of one length."""

    model: str
    between: str
    target: str


class Positional(Model):
    """A model with positions of its own, such as nodes or a query's residues. A scan can say where its hits lie."""

    size: int  # positions
    has_filter = False  # whether `screen` drops more when it is asked to be fast

    def screen(self, batch: Batch, lowest: Floats, scoring: Scoring, threads: int | None, fast: bool = False) -> Bools:
        """Which sequences might score `lowest` or more, each its own. Only if `fast` may it drop one that does."""
        return np.ones(len(batch), bool)


class Locator(Positional):
    """Its hits are those on the best path. A profile's come from posterior decoding instead."""

    @abstractmethod
    def find_domains(self, batch: Batch, threads: int | None) -> Domains:
        """In memory that does not grow with the sequences."""

    @abstractmethod
    def align(self, codes: NDArray[Any], model_start: int, model_end: int) -> Rows:
        """The best path through all of one domain's codes, and through all of that range of the model."""
