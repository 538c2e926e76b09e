"""The composition null for models other than profiles and queries, which needs nothing but their scores."""

import zlib

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.models.background import Background
from hmmtail.models.base import Model, Scoring
from hmmtail.models.batch import Batch

_SHUFFLES = 16  # the difference of two means then has an eighth of a score's variance


def composition_gains(
    model: Model, scoring: Scoring, background: Background, batch: Batch, threads: int | None
) -> Floats:
    """How much more each sequence's shuffles score than noise does, on average. Ambiguous residues stay in place."""
    assert model.alphabet is not None
    gains = np.zeros(len(batch))
    for i, codes in enumerate(batch):
        if not len(known := np.flatnonzero(codes < len(model.alphabet))):
            continue
        seed, rows = zlib.crc32(codes.tobytes()), np.tile(codes, (2, _SHUFFLES, 1))
        rows[0][:, known] = np.random.default_rng(seed).permuted(rows[0][:, known], axis=1)
        rows[1][:, known] = background.draw(_SHUFFLES, len(known), seed, threads).values.reshape(_SHUFFLES, -1)
        scores = model.score_batch(Batch.of_rows(rows.reshape(-1, len(codes))), scoring, threads)
        shuffles, noise = (each[np.isfinite(each)] for each in np.split(scores, 2))
        gains[i] = shuffles.mean() - noise.mean() if len(shuffles) and len(noise) else 0
    return gains
