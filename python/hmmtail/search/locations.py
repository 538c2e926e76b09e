"""Hits in nucleotide sequences of any length: a row for each location, on either strand or in any reading frame.

Long overlapping tiles are scored, and then the short tiles of each promising one. The domains of a short tile that is
still promising, once any adjustment is made, are its locations. These are masked, and the tile is tried again. A
location is scored in a window of one fixed length, in which the others found so far are masked; a shorter target is its
own window. A looser cut-off only adds rounds, so it changes no location's score.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints, best_of_each
from hmmtail.models.batch import Batch
from hmmtail.models.profile.decoding import longest_hit
from hmmtail.search.columns import NOTHING, ROW, Found, Table, objects, ranges, table
from hmmtail.search.database import Slab
from hmmtail.search.hmmer_windows import Coverage, filter_strand
from hmmtail.search.plan import HIGHEST_LOCATION_LOG10_P, Search
from hmmtail.search.rows import finish
from hmmtail.search.stages import Targets, copied
from hmmtail.search.view import Pieces, Places, Tiles
from hmmtail.search.whole import with_stand_ins
from hmmtail.significance.significance import predicted

# Long tiles overlap least. In short ones, biased DNA cannot add up many weak hits, and the dearer steps do less.
_LONG_TILE, _SHORT_TILE = 8, 2  # windows
_MARGIN = 0.7  # nats that a location may score less in its tile than in its window, beyond the cost of entry
_NOISY = 1  # rows by chance, from which the bar of translated DNA may lie in the bulk of the scores of genes
_WEAK = 3  # nats above its bar, up to which the adjustment seldom stops a tile of the E. coli genome
_TRIED_TILES, _MOSTLY = 32, 0.5  # a long tile costs about half as much as its short ones
_ANY = np.array(-np.inf)


def search_locations(search: Search, slab: Slab) -> Found:
    """Of one model, in the order of the targets and then of position."""
    view = search.view
    strands = slab.derived((view.alphabet, view.genetic_code, "strands"), lambda: view.strands(slab.batch))
    parts = [part for pieces in strands for part in _Strand(search, slab, pieces).search()]
    hits = distinct(Found.join(found.take(passing) for found, passing in parts))
    if not search.selection.all_targets:
        return hits
    others = [(found, np.zeros(len(found.rows), bool)) for found in (*(found for found, _ in parts), _no_hits(slab))]
    return with_stand_ins([(hits, np.ones(len(hits.rows), bool)), *others])


class _Strand:
    def __init__(self, search: Search, slab: Slab, pieces: Pieces) -> None:
        assert search.view.window
        self._search, self._slab, self._pieces, self._window = search, slab, pieces, search.view.window
        self._stages, self._curated = search.stages(pieces.strand), bool(search.is_curated[0])
        self._alphabet, self._background = search.view.alphabet, search.backgrounds[pieces.strand]
        model = search.block.models[0]
        self._nats = model.natural_beta * model.unit  # in a unit of score
        self._is_noisy = search.by_pvalue[0] and search.by_chance >= _NOISY and search.translated is not None
        self._bars = np.full(self._window + 1, -np.inf)  # the highest of `lowest_scores` so far, by length
        self._counts = np.zeros(self._window + 1, np.int64)  # the tiles that each was last found for
        self._filtered: Coverage | None = None  # by nhmmer's filters, where they are part of the cut-off
        if self._curated and not search.request.max and search.view.genetic_code is None:
            passed = filter_strand(model, self._stages, pieces, search.threads, hit_length=longest_hit(model))
            self._filtered = Coverage(slab.batch, passed)

    def search(self) -> Iterator[tuple[Found, Bools]]:
        """Locations, and whether each passes. With `all_targets`, each target's best tile gives some in any case."""
        key = self._alphabet, self._search.view.genetic_code, self._pieces.strand
        cut = Tiles.cut_at(self._pieces, _LONG_TILE * self._window)
        tiles, targets = self._slab.derived((*key, cut), lambda: self._split(Tiles.whole(self._pieces), _LONG_TILE))
        if cut > _SHORT_TILE * self._window:
            if not self._mostly_promising(tiles):
                tiles = tiles.take(self._promising(tiles, targets)[0])
            tiles, targets = self._split(tiles, _SHORT_TILE)
        if not len(tiles.own_start):
            return
        kept, forced = self._promising(tiles, targets, by_genes=self._is_noisy)
        tiles, forced = tiles.take(kept), forced[kept]
        batch, threads = tiles.pieces.batch, self._search.threads
        adjusts = self._search.null == "composition"
        for part, own in (
            predicted(batch, self._alphabet, self._background, threads) if adjusts else [(np.arange(len(batch)), batch)]
        ):
            pieces = tiles.pieces.take(part)._replace(batch=own)
            live = np.flatnonzero(self._may_hold_more(pieces, filtered=False) | forced[part])
            some = tiles.take(part[live])
            yield from self._rounds(
                some._replace(pieces=some.pieces._replace(batch=copied(own.take(live)))), forced[part[live]]
            )

    def _split(self, tiles: Tiles, windows: int) -> tuple[Tiles, Targets]:
        tiles = tiles.split(windows * self._window, self._window)
        return tiles, self._targets(tiles.pieces.batch)

    def _targets(self, batch: Batch) -> Targets:
        return Targets(batch, self._alphabet)

    def _lowest(self, targets: Targets, tiles: Pieces | None = None, credit: float | None = None) -> Floats:
        """For each distinct length, or for each of these tiles: one that scores less holds no location that passes.

        In translated DNA, `credit` replaces the largest that a location there could get.
        """
        search, lengths = self._search, np.maximum(targets.distinct_lengths, 1)
        model = search.block.models[0]
        # Many tiles get a closer bar than a few, and the few that later rounds hold would go on and on without it.
        judged = np.minimum(lengths, self._window)
        if np.any(self._counts[judged] < len(targets.batch)):
            found = search.lowest_scores(self._pieces.strand, targets, self._window)[0]
            self._bars[judged], self._counts[judged] = np.maximum(self._bars[judged], found), len(targets.batch)
        lengths = np.maximum(tiles.batch.lengths, 1) if tiles else lengths
        judged = np.minimum(lengths, self._window)
        lowest = self._bars[judged]
        lowest = search.lowered(lowest, judged, self._slab, tiles) if credit is None else lowest - credit
        entry = model.locality(search.scoring).entry_cost * np.log2(lengths / judged)
        return np.asarray(lowest - _MARGIN / self._nats - entry)

    def _select(self, targets: Targets, tiles: Pieces, **options: Any) -> Table:
        """The tiles that reach their lowest scores, which in translated DNA follow each one's share of G and C."""
        rows = self._stages.select(targets, self._lowest(targets), **options)
        if not len(rows) or not self._search.translated:
            return rows
        rows["lowest"] = self._lowest(targets, tiles.take(rows["piece"]))
        return rows[rows["score"] >= rows["lowest"]]

    def _margins(self, targets: Targets) -> Floats | None:
        """A tile has more places for noise than a window, but a hit scores no more in it."""
        windows = max(targets.batch.lengths.max(initial=0) / self._window, 1)
        return None if self._search.margins is None else self._search.margins - np.log(windows)

    def _mostly_promising(self, tiles: Tiles) -> bool:
        """Whether a sample of the long tiles shows that scoring them all would save nothing."""
        if not self._is_noisy or self._search.fast or (step := len(tiles.own_start) // _TRIED_TILES) < 8:
            return False
        some = tiles.take(np.arange(_TRIED_TILES) * step)
        return bool(self._promising(some, self._targets(some.pieces.batch))[0].mean() > _MOSTLY)

    def _promising(self, tiles: Tiles, targets: Targets, by_genes: bool = False) -> tuple[Bools, Bools]:
        """The tiles to keep, and those of them that are kept in any case.

        A location is one hit. In biased DNA many weak ones add up to a high Forward score, which only the adjustment
        would take away, so the sum over single hits stands in for it. That drops such tiles at a small part of the
        cost.
        """
        search, (kept, forced) = self._search, np.zeros((2, len(targets.batch)), bool)
        if search.selection.all_targets:
            scores = self._stages.select(targets, _ANY, adjust=False)["score"]
            forced[best_of_each(tiles.pieces.target, scores)] = True
            return forced | (scores >= self._lowest(targets, tiles.pieces)), forced
        if self._filtered:
            return self._filtered.touches(tiles.pieces), forced
        usual = (
            search.has_usual_scores
            and search.null == "composition"
            and self._background is search.block.models[0].background
        )
        rows = self._select(targets, tiles.pieces, margins=self._margins(targets), adjust=False, single_hit=usual)
        kept[rows["piece"]] = True
        if by_genes:
            kept[self._weak_in_genes(tiles.pieces, targets, rows, usual)] = False
        return kept, forced

    def _weak_in_genes(self, tiles: Pieces, targets: Targets, rows: Table, single_hit: bool) -> Ints:
        """The tiles of these rows that reach only the bar of random DNA, and only by their genes, which have a
        higher."""
        tail = self._search.translated
        assert tail
        in_gene = self._lowest(targets, tiles.take(rows["piece"]), tail.credit_in_gene)
        if not len(weak := rows[rows["score"] < in_gene]):
            return weak["piece"]
        rest = self._targets(tail.without_genes(self._slab, tiles.take(weak["piece"])))
        scores = self._stages.select(rest, _ANY, adjust=False, single_hit=single_hit)["score"]
        return weak["piece"][scores < weak["lowest"]]

    def _may_hold_more(self, tiles: Pieces, filtered: bool) -> Bools:
        """Both before and after they are adjusted. A weak tile of protein is quicker to decode than to adjust."""
        targets, promising = self._targets(tiles.batch), np.zeros(len(tiles.batch), bool)
        margins = self._margins(targets) if filtered else None
        rows = self._select(targets, tiles, margins=margins, adjust=not self._is_noisy)
        if self._is_noisy and (strong := (rows["score"] - rows["lowest"]) * self._nats > _WEAK).any():
            rows["bias"][strong] = self._scores(tiles.batch.take(rows["piece"][strong]))["bias"]
        promising[rows["piece"][self._search.may_pass(rows)]] = True
        return promising

    def _scores(self, batch: Batch, adjust: bool = True) -> Table:
        return table(ROW, self._stages.select(self._targets(batch), _ANY, adjust=adjust))

    def _window_scores(self, windows: Batch, places: Places, lowest: Floats, needed: Bools) -> Table:
        """Most that lie in genes fail by their plain scores, and get no bias unless it is `needed`."""
        if not self._is_noisy:
            return self._scores(windows)
        rows, highest = self._scores(windows, adjust=False), self._search.log10_p[0]
        some = rows[tried := np.flatnonzero((rows["score"] >= lowest) & ~needed)]
        self._search.look_up_at(places.take(tried), some["model"], windows.take(tried), some, highest)
        if len(adjusted := np.union1d(np.flatnonzero(needed), tried[some["log10_p"] <= highest])):
            rows["bias"][adjusted] = self._scores(windows.take(adjusted))["bias"]
        return rows

    def _rounds(self, tiles: Tiles, forced: Bools) -> Iterator[tuple[Found, Bools]]:
        """Masks the tiles in place. Those that are `forced` give their first locations even if these do not pass."""
        search = self._search
        while len(forced):
            batch = tiles.pieces.batch
            lowest = self._lowest(targets := self._targets(batch), tiles.pieces)
            unmasked = None if search.view.genetic_code is None else replace(batch, values=batch.values.copy())
            domains, windows, offsets = self._mask_locations(targets)
            has_neighbours = np.bincount(domains["row"])[domains["row"]] > 1
            meets = ~(domains["row_score"] < search.curated[0, 0])
            if self._filtered:
                middles = (domains["start"] + domains["end"]) // 2
                meets &= self._filtered.touches(tiles.pieces.cut(domains["row"], middles, np.ones_like(middles)))
            if not (wanted := meets | forced[domains["row"]]).any():
                return
            domains, offsets, meets, scored = (
                domains[wanted],
                offsets[wanted],
                meets[wanted],
                self._targets(windows.take(wanted)),
            )
            tile = domains["row"]
            pieces = tiles.pieces.cut(tile, offsets, scored.batch.lengths)._replace(batch=scored.batch)
            edges_on_target = tiles.pieces.on_target(tile, domains["start"], domains["end"])
            places = Places(self._slab.batch.take(pieces.target), *edges_on_target, pieces.strand)
            # nhmmer, on whose hits a curated cut-off was set, decodes once.
            again = np.zeros(len(batch), bool) if self._curated else self._may_hold_more(tiles.pieces, filtered=True)
            needed = forced[tile] | again[tile] | self._curated
            rows = self._window_scores(scored.batch, places, lowest[tile], needed)
            if unmasked is not None:
                matters = ((rows["score"] >= lowest[tile]) | forced[tile]) & (rows["bias"] > 0)
                which = np.flatnonzero(has_neighbours[wanted] & matters)
                wholes = unmasked.cut(tile[which], offsets[which], scored.batch.lengths[which])
                rows["bias"][which] = self._bias_among_copies(rows[which], scored.batch.take(which), wholes)

            # A weak score is dear to look up, since the bulk of the scores at its length must then be sampled.
            asked = (rows["score"] - rows["bias"] >= lowest[tile]) | needed
            rows, domains, tile, offsets, meets = (each[asked] for each in (rows, domains, tile, offsets, meets))
            highest = 0 if search.selection.all_targets else search.log10_p[0]
            search.look_up_at(places.take(asked), rows["model"], scored.batch.take(asked), rows, highest)
            middles = (domains["start"] + domains["end"]) // 2
            passing = (tiles.own_start[tile] <= middles) & (middles < tiles.own_end[tile]) & search.passes(rows) & meets

            shown = passing | forced[tile]
            edges = {
                name: (domains[name] - offsets)[shown] for name in ("start", "end", "envelope_start", "envelope_end")
            }
            inside = table(domains.dtype, domains[shown], **edges, row=np.arange(shown.sum()))
            yield finish(search, self._stages, self._slab, pieces, scored, rows[shown], inside), passing[shown]

            live = (
                np.bincount(
                    tile[again[tile] & (rows["log10_p_background"] <= HIGHEST_LOCATION_LOG10_P)], minlength=len(batch)
                )
                > 0
            )
            tiles, forced = tiles.take(live), np.zeros(live.sum(), bool)

    def _bias_among_copies(self, rows: Table, windows: Batch, wholes: Batch) -> Floats:
        """A domain need not pay for the composition of the protein's other copies, as far as all together are a hit.

        The `windows` have those masked, but were predicted with them. The `wholes` are the same without a mask.
        """
        if not len(rows):
            return rows["bias"]
        alone, together = map(self._scores, (Batch(windows.values, windows.starts, windows.lengths), wholes))
        uncovered = rows["score"] - (together["score"] - together["bias"])
        return np.minimum(rows["bias"], np.maximum(alone["bias"], uncovered))

    def _mask_locations(self, targets: Targets) -> tuple[Table, Batch, Ints]:
        """Each tile's locations, their windows, and where those start. The tiles are changed in place."""
        tiles, unknown = targets.batch, self._alphabet.code("X")  # which is N in DNA
        rows = np.zeros(len(tiles), ROW)
        rows["piece"] = np.arange(len(tiles))
        domains = self._stages.locate(targets, rows)
        # A location is a row, and is scored anew once its neighbours are masked.
        domains["row_score"], domains["row_bias"], domains["alone"] = (
            domains["hmmer_score"],
            domains["hmmer_bias"],
            np.nan,
        )

        def places_of(domains: Table) -> tuple[Ints, Ints]:
            """In the tiles' values, and the domain of each."""
            sizes = domains["end"] - domains["start"]
            return ranges(tiles.starts[domains["row"]] + domains["start"], sizes), np.repeat(
                np.arange(len(sizes)), sizes
            )

        own, owner = places_of(domains)
        domains = domains[np.bincount(owner[tiles.values[own] != unknown], minlength=len(domains)) > 0]
        (own, owner), tile = places_of(domains), domains["row"]
        residues = tiles.values[own]
        tiles.values[own] = unknown

        lengths = np.minimum(tiles.lengths[tile], self._window)
        offsets = np.clip(
            (domains["start"] + domains["end"]) // 2 - self._window // 2, 0, tiles.lengths[tile] - lengths
        )
        windows = copied(tiles.cut(tile, offsets, lengths))
        places = own - (tiles.starts[tile] + offsets)[owner]
        fits: Bools = (places >= 0) & (places < lengths[owner])
        windows.values[(windows.starts[owner] + places)[fits]] = residues[fits]
        return domains, windows, offsets


def _no_hits(slab: Slab) -> Found:
    """For each target, the row that it gets if it has no location at all."""
    targets = np.arange(len(slab.batch))
    rows = np.zeros(len(targets), ROW)
    rows["index"], rows["length"], rows["score"], rows["converged"] = (
        slab.first + targets,
        slab.batch.lengths,
        -np.inf,
        True,
    )
    rows["header"] = objects(slab.header_texts(targets), len(rows))
    return Found(rows, NOTHING.domains)


def distinct(found: Found) -> Found:
    """In order of target and position. A hit longer than a window may be seen by two tiles: of two rows on one strand
    that share half of the shorter, the better is kept."""
    rows = found.rows
    places = list(zip(*(rows[name].tolist() for name in ("index", "strand", "start", "end")), strict=True))
    ranks = list(zip(rows["log10_p"].tolist(), (rows["bias"] - rows["score"]).tolist(), strict=True))

    def overlap(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
        return a[:2] == b[:2] and 2 * (min(a[3], b[3]) - max(a[2], b[2])) >= min(a[3] - a[2], b[3] - b[2])

    kept: list[int] = []
    for row in np.lexsort((rows["start"], -rows["strand"], rows["index"])).tolist():
        while kept and overlap(places[kept[-1]], places[row]):
            row = min(kept.pop(), row, key=ranks.__getitem__)
        kept.append(row)
    order = np.array(kept, np.int64)
    return found.take(order[np.lexsort((rows["start"][order], rows["index"][order]))])
