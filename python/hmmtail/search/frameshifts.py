"""Proteins in DNA whose hits may change their frame: a row for each location, on either strand.

Long overlapping tiles are summed over all paths, and then the short tiles of each promising one; or with the filter,
those short tiles that it passes in some frame. A promising tile's heaviest location is scored by itself and masked, and
the tile is tried again. So a looser cut-off only adds rounds, and changes no score.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import LN2, Bools, Floats, Ints
from hmmtail.models.batch import Batch
from hmmtail.search.columns import DOMAIN, ROW, Found, Table, objects, ranges, table
from hmmtail.search.database import Slab
from hmmtail.search.locations import distinct
from hmmtail.search.nucleotides import by_frame, codons_of, frames_of, reverse_complement
from hmmtail.search.plan import Search
from hmmtail.search.shifted_tail import ShiftedTail, padded
from hmmtail.search.stages import Targets, copied
from hmmtail.search.translated import SHORTEST
from hmmtail.search.view import Pieces, Places, Tiles

_LONG_TILE, _SHORT_TILE = 8, 2  # windows
_MARGIN = 0.3  # nats by which the heaviest location of a tile may score less than another
_NO_BAR = -8  # bits, which most noise reaches
_MASKED = 31  # a code that no node emits
_BASES_AT_ONCE = 1 << 19  # of the tiles that are decoded together; their predictions take 80 bytes a base
# The filter's margins in nats, for a window of one frame. They do not follow the cut-off, since even a strong hit may
# have only short runs in one frame. bench/frameshifts.py counts the losses.
_MARGINS = np.array([[2.5, 3.8]])


def search_frameshifts(search: Search, slab: Slab) -> Found:
    """Of one model, in the order of the targets and then of position."""
    return distinct(Found.join(found for strand in range(2) for found in _Strand(search, slab, strand).search()))


class _Strand:
    def __init__(self, search: Search, slab: Slab, strand: int) -> None:
        assert search.view.window and isinstance(search.translated, ShiftedTail)
        self._search, self._slab, self._strand, self._tail = search, slab, strand, search.translated
        self._shifted, self._window = self._tail.shifted, 3 * search.view.window
        self._key = "codons", search.view.alphabet, search.view.genetic_code, strand
        self._pieces = slab.derived(self._key, self._codons)

    def search(self) -> Iterator[Found]:
        window, fast = self._window, self._search.fast
        cut = Tiles.cut_at(self._pieces, _LONG_TILE * window)
        tiles, frames = self._slab.derived((*self._key, cut, fast), self._long_tiles)
        tiles = tiles.take(self._filtered(frames) if frames else self._promising(tiles.pieces))
        if is_long := cut > _SHORT_TILE * window:
            tiles = tiles.split(_SHORT_TILE * window, window)
            tiles = tiles.take(self._filtered(self._frames(tiles))) if fast else tiles
        if is_long or fast:
            tiles = tiles.take(self._promising(tiles.pieces))
        parts = np.cumsum(tiles.pieces.batch.lengths) // _BASES_AT_ONCE
        for part in set(parts.tolist()):
            yield from self._rounds(tiles.take(parts == part))

    def _codons(self) -> Pieces:
        dna = self._slab.batch
        bases = reverse_complement(dna, self._search.view.target_alphabet) if self._strand else dna
        origins, step = dna.lengths * self._strand, 1 - 2 * self._strand
        return Pieces(codons_of(bases, self._tail.table), np.arange(len(dna)), origins, step)

    def _long_tiles(self) -> tuple[Tiles, Targets | None]:
        whole = Tiles.whole(self._pieces)
        tiles = whole.take(whole.own_end >= 3 * SHORTEST).split(_LONG_TILE * self._window, self._window)
        return tiles, self._frames(tiles) if self._search.fast else None

    def _frames(self, tiles: Tiles) -> Targets:
        values: NDArray[np.uint8] = self._slab.derived(
            (*self._key, "frames"), lambda: by_frame(self._pieces.batch.values)
        )
        return Targets(frames_of(tiles.pieces.batch, values), self._tail.alphabet)

    def _filtered(self, frames: Targets) -> Bools:
        """Whether the filter passes any of each tile's frames."""
        passed = np.zeros(len(frames.batch) // 3, bool)
        if len(passed):
            margins = _MARGINS - np.log(max(3 * frames.batch.lengths.max() / self._window, 1))
            rows = self._search.stages(self._strand).select(frames, np.array(-np.inf), margins=margins, adjust=False)
            passed[rows["piece"] // 3] = True
        return passed

    def _promising(self, tiles: Pieces) -> Bools:
        return self._shifted.sums(tiles.batch, self._search.threads) >= self._bars(tiles)

    def _bars(self, tiles: Pieces) -> Floats:
        """No location passes whose paths sum to less, in nats."""
        if not len(codons := np.minimum(tiles.batch.lengths, self._window) // 3):
            return np.zeros(0)
        search, log10_p = self._search, self._search.log10_p[0]
        windows = Targets(replace(tiles.batch, lengths=codons), self._tail.alphabet)
        lengths, places = windows.distinct_lengths, windows.places(codons)
        lowest = np.broadcast_to(search.lowest_scores(self._strand, windows)[0], lengths.shape)[places]
        if lowest.min() > _NO_BAR:
            lowest = search.lowered(lowest, codons, self._slab, tiles)
        else:  # Rounds would go on until all of each tile is masked.
            calibration = self._tail.significance.calibration
            by_p = calibration.threshold(None, lengths, log10_rate=log10_p, threads=search.threads)[places]
            credits = self._tail.largest_credits(by_p, codons, search.by_chance, self._slab, tiles)
            lowest = np.maximum(by_p - credits, search.score)
        return (lowest - self._shifted.to_scores(np.zeros(len(codons)), codons)) * LN2 - _MARGIN

    def _rounds(self, tiles: Tiles) -> Iterator[Found]:
        masked, bars, threads = copied(tiles.pieces.batch), self._bars(tiles.pieces), self._search.threads
        while len(bars):
            found = self._shifted.locate(masked, threads)
            firsts, spans = padded(masked, found.start, found.end)
            own, sizes = ranges(masked.starts + found.start, found.end - found.start), found.end - found.start
            unmasked = np.bincount(np.arange(len(bars)).repeat(sizes), masked.values[own] != _MASKED, len(bars))
            live = (unmasked > 0) & (self._shifted.sums(spans, threads) >= bars)
            middles = (found.start + found.end) // 2
            if len(which := np.flatnonzero(live & (tiles.own_start <= middles) & (middles < tiles.own_end))):
                edges = {name: column[which] for name, column in found._asdict().items()}
                domains = table(DOMAIN, np.zeros(len(which), ROW), **edges)
                yield self._rows(tiles.pieces.take(which), domains, firsts[which], spans.take(which))
            masked.values[own] = _MASKED
            live[live] = self._shifted.sums(masked.take(live), threads) >= bars[live]
            tiles, masked, bars = tiles.take(live), masked.take(live), bars[live]

    def _rows(self, tiles: Pieces, domains: Table, firsts: Ints, spans: Batch) -> Found:
        """Those that pass, of a location in each tile. `domains` have their ranges in the tiles, from 0."""
        search, slab, tail, each = self._search, self._slab, self._tail, np.arange(len(domains))
        start, sizes = domains["start"].copy(), domains["end"] - domains["start"]
        # Predictions come from a window around the location, or from all of a longer one.
        lengths = np.minimum(tiles.batch.lengths, np.maximum(spans.lengths, self._window))
        offsets = np.clip(firsts - (lengths - spans.lengths) // 2, 0, tiles.batch.lengths - lengths)
        around = tiles.batch.cut(each, offsets, lengths)
        windows = replace(around, lengths=np.minimum(lengths, self._window))
        sums, domains["bias"] = tail.weigh(around, firsts - offsets, spans)
        domains["score"] = self._shifted.to_scores(sums, windows.lengths // 3)

        domains["start"], domains["end"] = tiles.on_target(each, start, start + sizes)
        places = Places(slab.batch.take(tiles.target), domains["start"], domains["end"], self._strand)
        tail.look_up(places, windows, domains, search.log10_p[0])
        rows = table(ROW, domains, index=slab.first + tiles.target, length=slab.batch.lengths[tiles.target])
        kept = search.passes(rows)
        rows, domains = rows[kept], domains[kept]
        rows["strand"], rows["domains"] = np.sign(tiles.step), 1
        rows["header"] = objects(slab.header_texts(tiles.target[kept]), len(rows))

        nodes = domains["model_start"], domains["model_end"]
        aligned = self._shifted.align(tiles.batch.cut(each[kept], start[kept], sizes[kept]), *nodes, search.threads)
        domains["alignment"] = objects(((*each, None) for each in aligned), len(rows))
        domains["model_start"] += 1
        domains["envelope_start"], domains["envelope_end"] = domains["start"], domains["end"]
        domains["accuracy"], domains["meets_cutoff"] = np.nan, True
        return Found(rows, domains)
