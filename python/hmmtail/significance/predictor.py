"""Predicts each residue from the composition and the repeats around it. cpp/null/predictor.hpp has the recurrence."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import LN2, Floats, normalized
from hmmtail.engine import engine
from hmmtail.models.alignment.substitution import ROBINSON, Substitution
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.batch import Batch
from hmmtail.recent import Recent

_NEGLIGIBLE = 1e-12  # in place of zero, since a count that faded to a subnormal number would be slow

# The same biased proteins are candidates for many models of a library, so the latest predictions are kept: 40 MB, in
# places of 64 residues.
_KEPT = Recent[NDArray[np.float32]](places=8192)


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

    def recall(self, batch: Batch, alphabet: Alphabet, frequencies: Floats, threads: int | None) -> "Predicted":
        """As `predict`, for a few sequences that may well be asked for again."""
        setting, sequences = (self, frequencies.tobytes()), list(batch)
        keys = [(setting, codes.tobytes()) for codes in sequences]
        rows = [_KEPT.get(key) for key in keys]
        if new := [i for i, each in enumerate(rows) if each is None]:
            fresh = self.predict(batch.take(np.array(new)), alphabet, frequencies, threads)
            for i, each in zip(new, np.split(fresh.predictions, fresh.starts[1:]), strict=True):
                rows[i] = _KEPT.put(keys[i], each.copy(), places=len(each) // 64 + 1)
            if len(new) == len(rows):
                return fresh
        predictions = np.concatenate([each for each in rows if each is not None])
        return Predicted(
            np.concatenate(sequences), np.cumsum(batch.lengths) - batch.lengths, batch.lengths, predictions
        )

    def predict(self, batch: Batch, alphabet: Alphabet, frequencies: Floats, threads: int | None) -> "Predicted":
        """`frequencies` are the background's, and positive."""
        experts = np.array(self.compositions + self.repeats)
        experts[:, -1] /= experts[:, -1].sum()
        identity, padding = np.eye(len(alphabet)), -len(alphabet) % 4
        spread = (1 - self.similar) * identity + self.similar * _substitutions(alphabet) if self.similar else identity
        rows = np.pad([identity, spread], [(0, 0), (0, 0), (0, padding)]) + _NEGLIGIBLE
        background = np.append(frequencies, [_NEGLIGIBLE] * padding)
        codes, predictions = _core.predict_residues(
            experts, len(self.compositions), background, rows, self.reset, batch, engine(threads)
        )
        return Predicted(codes, np.cumsum(batch.lengths) - batch.lengths, batch.lengths, predictions)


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


@cache
def _substitutions(alphabet: Alphabet) -> Floats:
    """Pr(column | row) by BLOSUM62, whose scores are in half bits."""
    matrix = Substitution.of("BLOSUM62")
    order = [matrix.alphabet.plain_code("alphabet", symbol) for symbol in alphabet]
    return normalized(np.exp(matrix.scores[np.ix_(order, order)] * LN2 / 2) * np.take(ROBINSON, order), 0)
