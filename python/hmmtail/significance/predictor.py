"""Predicts each residue from the composition and the repeats around it. cpp/null/predictor.hpp has the recurrence."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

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

    period: int
    fade: float
    pseudocounts: float
    prior: float


@dataclass(frozen=True, eq=False)
class Predictor:
    """A mixture of experts, reweighted by Bayes' rule after each residue."""

    compositions: tuple[Expert, ...]  # of period 1. The repeats take their pseudocounts from the first.
    repeats: tuple[Expert, ...]
    reset: float  # the share of the weights that returns to the prior at each residue
    similar: float = 0.0  # the share of a repeated amino acid's count that goes to those like it

    def predict(self, batch: Batch, alphabet: Alphabet, frequencies: Floats, threads: int | None) -> "Predicted":
        codes, predictions = self.experts(alphabet, tuple(frequencies)).predict(batch, engine(threads))
        return Predicted(codes, np.cumsum(batch.lengths) - batch.lengths, batch.lengths, predictions)

    @lru_cache(8)  # noqa: B019  # the predictors are constants
    def experts(self, alphabet: Alphabet, frequencies: tuple[float, ...]) -> _core.Experts:
        """`frequencies` are the background's, and positive."""
        experts = np.array(self.compositions + self.repeats)
        experts[:, -1] /= experts[:, -1].sum()
        identity, padding = np.eye(len(alphabet)), -len(alphabet) % 4
        spread = (1 - self.similar) * identity + self.similar * _substitutions(alphabet) if self.similar else identity
        rows = np.pad([identity, spread], [(0, 0), (0, 0), (0, padding)]) + _NEGLIGIBLE
        background = np.append(frequencies, [_NEGLIGIBLE] * padding)
        return _core.Experts(experts, len(self.compositions), background, rows, self.reset)


@dataclass(frozen=True, eq=False)
class Predicted(Batch):
    """Sequences with a row of probabilities for each of their values. A part of one keeps what its flanks predicted."""

    predictions: NDArray[np.float32]


# Chosen on half of the families and profiles of bench/remote.py and bench/decoys.py. The optimum is broad: some twenty
# settings found the same number of remote homologs to within 4%. With 32 experts they fill whole vectors.
_COMPOSITIONS = (
    Expert(period=1, fade=0.98, pseudocounts=40, prior=0.4),
    Expert(period=1, fade=0.9999, pseudocounts=200, prior=0.5),
    Expert(period=1, fade=0.94, pseudocounts=15, prior=0.15),
    Expert(period=1, fade=0.85, pseudocounts=3, prior=0.015),
    Expert(period=1, fade=0.995, pseudocounts=10, prior=0.1),
)
_REPEATS = tuple(Expert(d, fade=0.9, pseudocounts=4, prior=0.005 * 0.95 ** (d - 1)) for d in range(1, 28))
FOR_PROTEINS = Predictor(_COMPOSITIONS, _REPEATS, reset=0.03, similar=0.8)
FOR_OTHERS = Predictor(_COMPOSITIONS, _REPEATS, reset=0.03)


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
def _substitutions(alphabet: Alphabet) -> Floats:
    """Pr(column | row) by BLOSUM62."""
    scores = np.zeros((20, 20))
    scores[np.tril_indices(20)] = scores.T[np.tril_indices(20)] = list(map(int, _BLOSUM62.split()))
    order = [PROTEIN.plain_code("alphabet", symbol) for symbol in alphabet]
    return normalized(np.exp(scores[np.ix_(order, order)] * LN2 / 2) * np.take(ROBINSON, order), 0)
