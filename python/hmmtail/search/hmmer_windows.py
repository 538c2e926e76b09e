"""The windows of a strand that pass nhmmer's four filters. cpp/hmmer/windows.hpp applies the first three."""

from typing import NamedTuple

import numpy as np

from hmmtail import _core
from hmmtail.arrays import Bools, Ints
from hmmtail.engine import engine
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.search.columns import Table, ranges
from hmmtail.search.hmmer_filters import BIAS_SPANS, BLOCK_LENGTH, LOCATION_LEVELS, Levels
from hmmtail.search.stages import Stages, Targets
from hmmtail.search.view import Pieces


class Filtered(NamedTuple):
    pieces: Pieces  # the windows that passed the first three filters
    targets: Targets  # of their batch
    scored: Table  # SCORED, of those that passed the last too
    passed: Ints  # for each target, the bases that passed each of the four


def filter_strand(
    profile: Profile,
    stages: Stages,
    strand: Pieces,
    threads: int,
    *,
    hit_length: int,
    levels: Levels = LOCATION_LEVELS,
    bias_spans: tuple[int, int, int] = BIAS_SPANS,
    block_length: int | None = BLOCK_LENGTH,
) -> Filtered:
    """`strand` has a piece for each target. Without a `block_length`, each is read whole, as by nhmmscan."""
    blocks = _blocks(strand, block_length, hit_length) if block_length else strand
    settings = levels.native, hit_length, bias_spans
    windows, bases = _core.find_windows(profile.record, profile.residues, *settings, blocks.batch, engine(threads))
    pieces = blocks.cut(windows["piece"], windows["start"], windows["length"])
    targets = Targets(pieces.batch, profile.alphabet)
    scored = stages.select(targets, np.array(-np.inf), adjust=False) if len(windows) else np.zeros(0, _core.SCORED)
    scored = scored[scored["score"] >= windows["forward_bits"][scored["piece"]]]

    passed = np.zeros((len(strand.batch), 4), np.int64)
    np.add.at(passed[:, :3], blocks.target, bases)
    np.add.at(passed[:, 3], pieces.target[scored["piece"]], _new_bases(windows[scored["piece"]]))
    return Filtered(pieces, targets, scored, passed)


class Coverage:
    """The bases of a slab's batch that lie in a window that passed."""

    def __init__(self, slab: Batch, filtered: Filtered) -> None:
        self._offsets, pieces = slab.starts, filtered.pieces.take(filtered.scored["piece"])
        self._firsts, self._lasts = map(np.sort, self._in_slab(pieces))

    def touches(self, pieces: Pieces) -> Bools:
        """Whether each holds such a base."""
        firsts, lasts = self._in_slab(pieces)
        return np.asarray(np.searchsorted(self._firsts, lasts, "right") > np.searchsorted(self._lasts, firsts))

    def _in_slab(self, pieces: Pieces) -> tuple[Ints, Ints]:
        lengths, offsets = pieces.batch.lengths, self._offsets[pieces.target]
        firsts, lasts = pieces.on_target(np.arange(len(lengths)), 0 * lengths, lengths)
        return offsets + firsts, offsets + lasts


def _blocks(strand: Pieces, size: int, overlap: int) -> Pieces:
    """As nhmmer reads a target: from the start of the top strand, each with the end of the one before."""
    lengths = strand.batch.lengths
    counts = -(-lengths // size)
    owner, number = np.repeat(np.arange(len(lengths)), counts), ranges(0 * counts, counts)
    start, end = np.maximum(number * size - overlap, 0), np.minimum((number + 1) * size, lengths[owner])
    return strand.cut(owner, lengths[owner] - end if strand.strand else start, end - start)


def _new_bases(windows: Table) -> Ints:
    """Those of each that the one before does not hold."""
    ends, shared = windows["start"] + windows["length"], np.zeros(len(windows), np.int64)
    shared[1:] = np.maximum(ends[:-1] - windows["start"][1:], 0) * (np.diff(windows["piece"]) == 0)
    return np.asarray(windows["length"] - shared)
