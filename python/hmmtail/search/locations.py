"""Hits in nucleotide sequences of any length: a row for each location, on either strand or in any reading frame.

Overlapping tiles are scored, and the domains of each promising one are its locations. These are masked, and the
tile is tried again. A location is scored in a window of one fixed length, in which the others found so far are masked;
a shorter target is its own window. A looser cut-off only adds rounds, so it changes no location's score.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints, best_of_each
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.search.domains import Located, locate
from hmmtail.search.hits import Hit
from hmmtail.search.plan import Search
from hmmtail.search.rows import hits_of, no_hit, rank
from hmmtail.search.targets import Chunk
from hmmtail.search.view import AnyBatch, Tiles, View, cut
from hmmtail.significance.pipeline import Pipeline
from hmmtail.significance.predictor import Predicted

_MARGIN = 1.5  # nats that a location may score less in its tile than in its window, beyond the cost of entry
# A window's p-value speaks for its best location only. Where p is high the score is a sum of many weak paths, which
# masking one of them hardly lowers, so the same window would pass again and again.
_HIGHEST_LOG10_P = math.log10(0.25)


def window_of(model: Model) -> int | None:
    return None if model.alphabet is None or model.length_shape else View.of(model).window


def search_locations(search: Search, chunk: Chunk) -> list[Hit]:
    """In the order of the targets, and then of position."""
    if not search.cutoff.curated:
        search = replace(search, cutoff=search.cutoff._replace(log10_p=min(search.cutoff.log10_p, _HIGHEST_LOG10_P)))
    hits: dict[int, list[Hit]] = defaultdict(list)
    others: dict[int, list[Hit]] = defaultdict(list)  # for `everything`, what may stand in for a target's hits
    for pipeline, pieces in zip(search.pipelines, search.view.strands(chunk.batch), strict=True):
        for hit, passes in _search_tiles(search, pipeline, chunk, search.view.tiles(pieces)):
            (hits if passes else others)[hit.index - chunk.first].append(hit)
    if not search.everything:
        return [hit for target in sorted(hits) for hit in _distinct(hits[target])]
    rows = []
    for target, names in enumerate(chunk.names(range(len(chunk.batch)))):
        rows += _distinct(hits[target]) or [
            min(others[target], key=rank, default=no_hit(search, chunk, target, *names))
        ]
    return rows


def _search_tiles(search: Search, pipeline: Pipeline, chunk: Chunk, tiles: Tiles) -> Iterator[tuple[Hit, bool]]:
    """Each location, and whether it passes. With `everything`, each target's best tile gives some in any case."""
    batch = tiles.pieces.batch
    lowest = _lowest_tile_scores(search, pipeline, batch.lengths)
    scores = pipeline.score(batch) if search.everything else search.scores(pipeline, batch, lowest)
    on_top = np.zeros(len(batch), bool)
    if search.everything:
        on_top[best_of_each(tiles.pieces.target, scores)] = True
    for part, predicted in pipeline.predict(batch, np.flatnonzero((scores >= lowest) | on_top)):
        live = np.union1d(search.candidates(pipeline, predicted, scores[part], lowest[part])[0], on_top[part].nonzero())
        live, masked, forced = part[live], _copied(predicted.take(live)), on_top
        while len(live):
            located, windows, offsets = _mask_locations(search, pipeline, masked)
            domains = located.domains
            tile, window_scores = live[domains.sequence], pipeline.score(windows)
            found = pipeline.look_up(windows, window_scores, pipeline.bias(windows, window_scores))
            middles = (domains.start + domains.end) // 2
            passing = search.cutoff.passes(found) & (tiles.own_start[tile] <= middles) & (middles < tiles.own_end[tile])
            passing &= located.is_curated(search)

            shown = np.flatnonzero(passing | forced[tile])
            pieces = tiles.pieces.cut(tile, offsets, windows.lengths)._replace(batch=windows).take(shown)
            inside = located.take(shown).moved(np.arange(len(shown)), offsets[shown])
            hits = hits_of(search, pipeline, chunk, pieces, found.take(shown), inside)
            yield from zip(hits, passing[shown].tolist(), strict=True)

            again = np.unique(domains.sequence[found.log10_p_background <= _HIGHEST_LOG10_P])
            again = again[_promising(search, pipeline, masked.take(again), lowest[live[again]])]
            live, masked, forced = live[again], masked.take(again), np.zeros_like(on_top)


def _lowest_tile_scores(search: Search, pipeline: Pipeline, lengths: Ints) -> Floats:
    """A tile of each length that scores less holds no location that passes."""
    model, windows = search.model, np.minimum(lengths, search.view.window or 0)
    entry = model.locality(pipeline.calibration.scoring).entry_cost * np.log2(lengths / windows)
    return np.asarray(search.lowest_scores(pipeline, windows) - _MARGIN / model.natural_beta / model.unit - entry)


def _promising(search: Search, pipeline: Pipeline, tiles: Batch, lowest: Floats) -> Ints:
    return search.candidates(pipeline, tiles, search.scores(pipeline, tiles, lowest), lowest)[0]


def _mask_locations(search: Search, pipeline: Pipeline, tiles: Batch) -> tuple[Located, Batch, Ints]:
    """Each tile's locations, their windows, and where those start. The tiles are changed in place."""
    window = search.view.window
    assert window
    unknown = search.view.alphabet.code("X")  # which is N in DNA
    located = locate(search, pipeline, tiles)
    located = located.take(np.array([(codes != unknown).any() for codes in located.domains.within(tiles)], bool))
    domains = located.domains
    own = _positions(domains.within(tiles))
    residues = tiles.values[own]
    tiles.values[own] = unknown

    lengths = np.minimum(tiles.lengths[domains.sequence], window)
    offsets = np.clip((domains.start + domains.end) // 2 - window // 2, 0, tiles.lengths[domains.sequence] - lengths)
    windows = _copied(cut(tiles, domains.sequence, offsets, lengths))
    owner = np.repeat(np.arange(len(lengths)), domains.end - domains.start)
    places = own - (tiles.starts[domains.sequence] + offsets)[owner]
    fits: Bools = (places >= 0) & (places < lengths[owner])
    windows.values[(windows.starts[owner] + places)[fits]] = residues[fits]
    return located, windows, offsets


def _positions(batch: Batch) -> Ints:
    """Where in `values` the sequences lie, end to end."""
    shifts = batch.starts - (np.cumsum(batch.lengths) - batch.lengths)
    return np.arange(batch.lengths.sum()) + np.repeat(shifts, batch.lengths)


def _copied(batch: AnyBatch) -> AnyBatch:
    """With values of its own, which its sequences do not share."""
    positions = _positions(batch)
    copy = replace(batch, values=batch.values[positions], starts=np.cumsum(batch.lengths) - batch.lengths)
    return replace(copy, predictions=copy.predictions[positions]) if isinstance(copy, Predicted) else copy


def _distinct(hits: list[Hit]) -> list[Hit]:
    """In order of position. A hit longer than a window may be seen by two tiles: of two rows on one strand that share
    half of the shorter, the better is kept."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=attrgetter("strand", "start")):
        while kept and _overlap(kept[-1], hit):
            hit = min(kept.pop(), hit, key=rank)
        kept.append(hit)
    return sorted(kept, key=attrgetter("start"))


def _overlap(a: Hit, b: Hit) -> bool:
    assert a.start and a.end and b.start and b.end
    shared = min(a.end, b.end) - max(a.start, b.start)
    return a.strand == b.strand and 2 * shared >= min(a.end - a.start, b.end - b.start)
