"""Predicts each residue from the composition and the repeats around it. cpp/null/predictor.hpp has the recurrence."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import LN2, Floats, normalized
from hmmtail.engine import engine
from hmmtail.models.alignment.substitution import ROBINSON
from hmmtail.models.alphabet import PROTEIN, Alphabet
from hmmtail.models.batch import Batch

_NEGLIGIBLE = 1e-12  # in place of zero, since a count that faded to a subnormal number would be slow


class Expert(NamedTuple):
    """Counts the residues that lie 1, 2, ... periods back. Each counts `fade` times as much as the one after it."""

    fade: float
    pseudocounts: float
    prior: float


class Repeats(NamedTuple):
    """A round of experts, for the best four periods that the target has in a range. See cpp/null/periods.hpp."""

    shortest: int
    longest: int
    toll: int  # of similarity, for every 16 residues of a repeat
    lowest: int  # the least similarity, beyond the toll, that makes a period
    expert: Expert
    # An exact repeat of amino acids foretells the very residue up to this period, and less of it beyond. A short unit
    # can suit a model by chance, and a long one cannot.
    longest_sharp: int = 0
    halved: bool = True  # whether the two directions' predictions are averaged, in logs, or else added


@dataclass(frozen=True, eq=False)
class Predictor:
    """Mixtures of experts, reweighted by Bayes' rule after each residue."""

    compositions: tuple[Expert, ...]  # five, of period 1
    repeats: tuple[Repeats, ...]
    reset: float  # the share of the weights that returns to the prior at each residue

    @cached_property
    def without_repeats(self) -> Self:
        return replace(self, repeats=())

    def predict(self, batch: Batch, alphabet: Alphabet, frequencies: Floats, threads: int | None) -> "Predicted":
        codes, predictions = self.experts(alphabet, tuple(frequencies)).predict(batch, engine(threads))
        return Predicted(codes, np.cumsum(batch.lengths) - batch.lengths, batch.lengths, predictions)

    @lru_cache(8)  # noqa: B019  # the predictors are constants
    def experts(self, alphabet: Alphabet, frequencies: tuple[float, ...]) -> _core.Experts:
        """`frequencies` are the background's, and positive."""
        total = sum(each.prior for each in self.compositions)
        compositions = tuple(each._replace(prior=each.prior / total) for each in self.compositions)
        identity, padding = np.eye(len(alphabet)), -len(alphabet) % 4
        rows = np.pad([identity, _substitutions(alphabet)], [(0, 0), (0, 0), (0, padding)]) + _NEGLIGIBLE
        background = np.append(frequencies, [_NEGLIGIBLE] * padding)
        return _core.Experts(compositions, self.repeats, background, rows, *_similarity(alphabet), self.reset)


@dataclass(frozen=True, eq=False)
class Predicted(Batch):
    """Sequences with a row of probabilities for each of their values. A part of one keeps what its flanks predicted."""

    predictions: NDArray[np.float32]


# Chosen on half of the families and profiles of bench/remote.py and bench/decoys.py. The optimum is broad: some twenty
# settings found the same number of remote homologs to within 4%.
_COMPOSITIONS = (
    Expert(fade=0.98, pseudocounts=40, prior=0.4),
    Expert(fade=0.9999, pseudocounts=200, prior=0.5),
    Expert(fade=0.94, pseudocounts=15, prior=0.15),
    Expert(fade=0.85, pseudocounts=3, prior=0.015),
    Expert(fade=0.995, pseudocounts=10, prior=0.1),
)
# Chosen on sets like those of bench/repeats.py. With fewer pseudocounts or a higher `longest_sharp`, true families lose
# weak members, or score less for more copies. The other way, exact repeats of four to eight residues become hits.
_PERIODIC = Expert(fade=0.9, pseudocounts=3, prior=0.005)
FOR_PROTEINS = Predictor(_COMPOSITIONS, (Repeats(2, 512, 8, 50, _PERIODIC, longest_sharp=6),), reset=0.03)
# A microsatellite loses all its score. With 12 pseudocounts, a satellite of a long unit keeps about half.
_MICROSATELLITES = Repeats(2, 32, 20, 20, _PERIODIC, halved=False)
_SATELLITES = Repeats(33, 512, 20, 60, _PERIODIC._replace(pseudocounts=12))
FOR_OTHERS = Predictor(_COMPOSITIONS, (_MICROSATELLITES, _SATELLITES), reset=0.03)


def predictor_for(alphabet: Alphabet) -> Predictor:
    return FOR_PROTEINS if alphabet.molecule == "protein" else FOR_OTHERS


def predictions_of(batch: Batch, alphabet: Alphabet, frequencies: Floats) -> _core.Predictions:
    """For the engine: those that the batch has, or else each sequence's when it is first asked for."""
    if isinstance(batch, Predicted):
        return _core.Predictions(batch.predictions, batch)
    return _core.Predictions(predictor_for(alphabet).experts(alphabet, tuple(frequencies)), batch)


# BLOSUM62 (Henikoff and Henikoff 1992) in half bits, in the order of PROTEIN. Importing Biopython's copy would take a
# third of a short search's time.
_BLOSUM62 = """
 4
 0  9
-2 -3  6
-1 -4  2  5
-2 -2 -3 -3  6
 0 -3 -1 -2 -3  6
-2 -3 -1  0 -1 -2  8
-1 -1 -3 -3  0 -4 -3  4
-1 -3 -1  1 -3 -2 -1 -3  5
-1 -1 -4 -3  0 -4 -3  2 -2  4
-1 -1 -3 -2  0 -3 -2  1 -1  2  5
-2 -3  1  0 -3  0  1 -3  0 -3 -2  6
-1 -3 -1 -1 -4 -2 -2 -3 -1 -3 -2 -2  7
-1 -3  0  2 -3 -2  0 -3  1 -2  0  0 -1  5
-1 -3 -2  0 -3 -2  0 -3  2 -2 -1  0 -2  1  5
 1 -1  0  0 -2  0 -1 -2  0 -2 -1  1 -1  0 -1  4
 0 -1 -1 -1 -2 -2 -2 -1 -1 -1 -1  0 -1 -1 -1  1  5
 0 -1 -3 -2 -1 -3 -3  3 -2  1  1 -3 -2 -2 -3 -2  0  4
-3 -2 -4 -3  1 -2 -2 -3 -3 -2 -1 -4 -4 -2 -3 -3 -2 -3 11
-2 -2 -3 -2  3 -3  2 -1 -2 -1 -1 -2 -3 -1 -2 -2 -2 -1  2  7
"""


@cache
def _blosum62(alphabet: Alphabet) -> Floats:
    scores = np.zeros((20, 20))
    scores[np.tril_indices(20)] = scores.T[np.tril_indices(20)] = list(map(int, _BLOSUM62.split()))
    return scores[np.ix_(_order(alphabet), _order(alphabet))]


def _substitutions(alphabet: Alphabet) -> Floats:
    """Pr(column | row) in the next copy of a diverged repeat."""
    if alphabet.molecule != "protein":
        return np.eye(len(alphabet))
    return normalized(np.exp(_blosum62(alphabet) * LN2 / 2) * np.take(ROBINSON, _order(alphabet)), 0)


def _similarity(alphabet: Alphabet) -> tuple[NDArray[np.uint8], int]:
    """By which periods are found: from 0 to 15 for each pair of symbols, and their mean for an unknown one."""
    scores = _blosum62(alphabet) + 4 if alphabet.molecule == "protein" else 8 * np.eye(len(alphabet))
    return scores.astype(np.uint8), round(scores.mean())


def _order(alphabet: Alphabet) -> list[int]:
    return [PROTEIN.plain_code("alphabet", symbol) for symbol in alphabet]
