"""Keeps unknown residues, such as N and X, from counting as evidence.

Most models give one the mean of the scores that it stands for. A score is convex in its emissions, so the sequence then
scores no more than it would on average if the residue were known, and its p-value is safe. Other models can score it
higher than that, and are judged by the average itself.
"""

import zlib

import numpy as np

from hmmtail.arrays import Floats, normalized
from hmmtail.models.base import Model, Scoring
from hmmtail.models.batch import Batch

_FILLINGS = 8  # their mean has a third of the spread of one; any number keeps p safe


def mean_filled_scores(
    model: Model, scoring: Scoring, frequencies: Floats, batch: Batch, threads: int | None
) -> Floats:
    """Each sequence's mean score with its ambiguous residues drawn from the background; inf if it has none."""
    assert model.alphabet is not None
    symbols, members = len(model.alphabet), model.alphabet.membership
    cumulative = normalized(members * frequencies, 0).cumsum(axis=1)
    ambiguous = np.append(np.zeros(symbols, bool), members.any(axis=1))  # a stop stands for nothing
    means = np.full(len(batch), np.inf)
    for i, codes in enumerate(batch):
        if len(places := np.flatnonzero(ambiguous[codes])):
            rng, filled = np.random.default_rng(zlib.crc32(codes.tobytes())), np.tile(codes, (_FILLINGS, 1))
            edges = cumulative[codes[places] - symbols, :-1]
            for row in filled:
                row[places] = (rng.random((len(places), 1)) >= edges).sum(axis=1)
            means[i] = model.score_batch(Batch.of_rows(filled), scoring, threads).mean()
    return means
