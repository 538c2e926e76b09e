"""One hit of a profile in each sequence, by posterior decoding. A search finds its domains in
cpp/decode/domains.hpp."""

import math
from dataclasses import dataclass

import numpy as np

from hmmtail import _core, limits
from hmmtail.arrays import Floats, Ints
from hmmtail.engine import engine
from hmmtail.errors import whole_number
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile


@dataclass(frozen=True)
class Paths:
    """For each sequence, the alignment of one hit that has the most residues expected to be in the right state.

    Ranges count from 0, exclude their end, and run from the first match to the last.
    """

    forward: Floats  # nats, over all ways to place the hit; where it is -inf, every state is 0
    null2: Floats  # the log odds of the residues under null2
    accuracy: Floats  # the mean confidence of the residues
    start: Ints
    end: Ints
    model_start: Ints
    model_end: Ints
    states: Batch  # for each residue: k for node k's match state, from 1; -k for its insert state; 0 outside the hit
    confidence: Batch  # for each residue, the posterior probability of that state


def align_paths(profile: Profile, batch: Batch, *, threads: int | None = None, matrix_cells: int = 0) -> Paths:
    """With a local profile, this is what hmmalign does. A matrix of over `matrix_cells` is recomputed in blocks."""
    check_decodable(profile, int(batch.lengths.max(initial=0)))
    found, states, confidence = decoder(profile, matrix_cells).align(batch, engine(threads))
    starts = np.cumsum(batch.lengths) - batch.lengths
    return Paths(
        **{name: found[name] for name in ("forward", "null2", "start", "end", "model_start", "model_end")},
        accuracy=found["accuracy"] / np.maximum(batch.lengths, 1),
        states=Batch(states, starts, batch.lengths),
        confidence=Batch(confidence, starts, batch.lengths),
    )


def decoder(profile: Profile, matrix_cells: int = 0) -> _core.Decoder:
    return _core.Decoder(profile.record, profile.residues, profile.engine_mode, profile.multihit, matrix_cells)


def check_decodable(profile: Profile, length: int) -> None:
    whole_number("the length of a sequence to decode", length, 0, limits.DECODED_LENGTH)
    cells = math.isqrt(length) * profile.nodes
    whole_number(f"the cells kept in aligning {length:,} residues to {profile.name}", cells, 0, limits.DECODED_CELLS)


def confidence_marks(confidence: Floats) -> str:
    """Each probability in tenths, to the nearest: 0 to 9, or * from 0.95 up."""
    return np.frombuffer(b"0123456789*", np.uint8)[np.clip(confidence * 10 + 0.5, 0, 10).astype(int)].tobytes().decode()


def longest_hit(profile: Profile, tail: float | None = None) -> int:
    """The least length that at most this share of the passes through the model reach. By default MAXL, or for 1e-7."""
    if tail is None and profile.record.max_length:
        return profile.record.max_length
    size = 4 * profile.nodes + 4096
    z = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)  # the generating function, at the roots of unity
    match, delete = z, 0 * z
    for mm, mi, md, im, ii, dm, dd in profile.record.moves[1:-1].tolist():
        insert = match * mi * z / (1 - min(ii, 0.999) * z)
        match, delete = (match * mm + insert * im + delete * dm) * z, match * md + delete * dd
    longer = np.cumsum(np.fft.irfft(match + delete, size)[::-1])[::-1]
    return max(int(np.count_nonzero(longer > max(tail or 1e-7, 1e-12) * longer[0])), 1)
