"""Hits in nucleotide sequences of any length: a row for each location on either strand.

Overlapping tiles are scored, and the best path through each promising one gives locations. These are masked, and the
tile is tried again. A location is scored in a window of one fixed length, in which the others found so far are masked.
A looser cut-off only adds rounds, so it changes no location's score.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hmmtail.arrays import Floats, Ints, best_of_each
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Locator
from hmmtail.search.hits import Hit
from hmmtail.search.judge import Origins, Search, Verdicts
from hmmtail.search.targets import Chunk

_WINDOWS_A_TILE = 8
_SLAB = 1 << 24  # bases of tiles that are searched together
_MARGIN = 1.5  # nats that a location may score less in its tile than in its window, beyond the cost of entry


def has_strands(model: Model) -> bool:
    return isinstance(model, Locator) and model.alphabet is not None and model.alphabet.molecule == "nucleotide"


def window_of(model: Model) -> int | None:
    """None where a hit is the whole target. A power of two, which calibration samples itself."""
    if not (has_strands(model) and isinstance(model, Locator) and model.locality(model.scoring(None)).window):
        return None
    return int(2 ** math.ceil(math.log2(1.5 * model.size + 64)))


def both_strands(model: Model, batch: Batch) -> tuple[Batch, Origins]:
    """The sequences, and then their reverse complements."""
    assert model.alphabet is not None
    used = batch.values.copy()
    used[used >= len(model.alphabet.complements)] = 0  # what encoding left between the sequences
    reverse = Batch(model.alphabet.complements[used[::-1]], len(used) - batch.starts - batch.lengths, batch.lengths)
    targets = np.arange(len(batch))
    origins = Origins(np.tile(targets, 2), np.append(0 * targets, batch.lengths), np.repeat([1, -1], len(batch)))
    return Batch.join([batch, reverse]), origins


def search_locations(search: Search, chunk: Chunk) -> list[Hit]:
    model, window = search.model, window_of(search.model)
    assert isinstance(model, Locator) and window
    strands, origins = both_strands(model, chunk.batch)
    tiles = _Tiles.of(strands, origins, window)
    scores, bars = search.scores(tiles.batch), _bars(search, window, tiles.batch.lengths)
    # For `everything`, each target's best tile is searched in any case, for the row that stands in for a hit.
    on_top = np.zeros(len(scores), bool)
    on_top[best_of_each(tiles.origins.target, scores)] = search.everything

    hits: dict[int, list[Hit]] = defaultdict(list)
    stand_ins: dict[int, list[Hit]] = defaultdict(list)
    chosen, step = np.flatnonzero((scores >= bars) | on_top), max(_SLAB // (_WINDOWS_A_TILE * window), 1)
    for slab in np.split(chosen, range(step, len(chosen), step)):
        for done, (tile, domains, windows) in enumerate(_rounds(search, model, tiles.batch, bars, slab, window)):
            middles = (domains.start + domains.end) // 2
            offsets = middles - window // 2
            start, end = (np.clip(column - offsets, 0, window) for column in (domains.start, domains.end))
            window_scores = model.score_batch(windows, search.calibration.scoring, search.threads)
            verdicts = Verdicts(search, windows, window_scores, Domains(np.arange(len(tile)), start, end, *domains[3:]))
            passing = verdicts.passing & (tiles.own_start[tile] <= middles) & (middles < tiles.own_end[tile])
            shown = np.flatnonzero(passing | (on_top[tile] & (done == 0)))
            target, origin, strand = (column[tile] for column in tiles.origins)
            places = Origins(target, origin + strand * offsets, strand)
            for i, hit in zip(
                shown, verdicts.hits(shown, places, chunk.batch.lengths, chunk.names(target[shown])), strict=True
            ):
                (hits if passing[i] else stand_ins)[target[i]].append(hit)

    rows, wanted = [], range(len(chunk.batch)) if search.everything else sorted(hits)
    for index, (name, text) in zip(wanted, chunk.names(wanted), strict=True):
        length = int(chunk.batch.lengths[index])
        bare = Hit(model.name, name, length, -math.inf, 0.0, 0.0, 0.0, search.log10_trials, None, None, None, text, ())
        rows += _distinct(hits[index]) or [max(stand_ins[index], key=attrgetter("score"), default=bare)]
    return rows


class _Tiles(NamedTuple):
    """They overlap by a window. Each answers for the locations whose middles lie in its own part."""

    batch: Batch
    origins: Origins
    own_start: Ints
    own_end: Ints

    @classmethod
    def of(cls, strands: Batch, origins: Origins, window: int) -> "_Tiles":
        size, stride = _WINDOWS_A_TILE * window, (_WINDOWS_A_TILE - 1) * window
        counts = np.maximum(-(-(strands.lengths - window) // stride), 1) * (strands.lengths > 0)
        owner = np.repeat(np.arange(len(strands)), counts)
        offset = (np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)) * stride
        rest, (target, origin, strand) = strands.lengths[owner] - offset, (column[owner] for column in origins)
        return cls(
            Batch(strands.values, strands.starts[owner] + offset, np.minimum(size, rest)),
            Origins(target, origin + strand * offset, strand),
            np.where(offset > 0, window // 2, 0),
            np.where(rest > size, size - window // 2, size),
        )


def _bars(search: Search, window: int, lengths: Ints) -> Floats:
    """A tile of each length that scores less holds no location that passes."""
    model, bar = search.model, search.lowest_score
    if search.log10_p < 0:
        bar = max(bar, search.calibration.threshold(length=window, log10_rate=search.log10_p, threads=search.threads))
    return (
        bar
        - _MARGIN / model.natural_beta / model.unit
        - model.locality(search.calibration.scoring).entry_cost * np.log2(np.maximum(lengths / window, 1))
    )


def _rounds(
    search: Search, model: Locator, tiles: Batch, bars: Floats, live: Ints, window: int
) -> Iterator[tuple[Ints, Domains, Batch]]:
    """For each round's locations: their tiles, their places in them, and their windows."""
    assert model.alphabet is not None
    blank, half = model.alphabet.all_symbols.index("N"), window // 2
    rows = np.full((len(live), (_WINDOWS_A_TILE + 1) * window), blank, np.uint8)  # with half a window on each side
    for row, codes in zip(rows, tiles.take(live), strict=True):
        row[half : half + len(codes)] = codes
    masked = Batch(rows.reshape(-1), np.arange(len(rows)) * rows.shape[1] + half, tiles.lengths[live])

    while len(live):
        domains = model.find_domains(masked, search.threads)
        domains = domains.take(np.array([(codes != blank).any() for codes in domains.within(masked)], bool))
        own = [codes.copy() for codes in domains.within(masked)]
        for codes in domains.within(masked):
            codes[:] = blank
        middles = (domains.start + domains.end) // 2
        windows = sliding_window_view(masked.values, window)[masked.starts[domains.sequence] + middles - half]
        for row, codes, start in zip(windows, own, (domains.start - middles + half).tolist(), strict=True):
            row[max(start, 0) : start + len(codes)] = codes[max(-start, 0) : window - start]
        yield live[domains.sequence], domains, Batch.of_rows(windows)
        again = np.unique(domains.sequence)
        again = again[search.scores(masked.take(again)) >= bars[live[again]]]
        live, masked = live[again], masked.take(again)


def _distinct(hits: list[Hit]) -> list[Hit]:
    """In order of position. A hit longer than a window may be seen by two tiles: of two rows on one strand that share
    half of the shorter, the better is kept."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=attrgetter("strand", "start")):
        while kept and _overlap(kept[-1], hit):
            hit = max(kept.pop(), hit, key=attrgetter("score"))
        kept.append(hit)
    return sorted(kept, key=attrgetter("start"))


def _overlap(a: Hit, b: Hit) -> bool:
    assert a.start and a.end and b.start and b.end
    return a.strand == b.strand and 2 * (min(a.end, b.end) - max(a.start, b.start)) >= min(
        a.end - a.start, b.end - b.start
    )
