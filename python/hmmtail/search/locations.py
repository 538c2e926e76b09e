"""Hits in nucleotide sequences of any length: a row for each location, on either strand or in any reading frame.

Long overlapping tiles are scored, and then the short tiles of each promising one. The domains of a short tile that is
still promising once it is adjusted are its locations. These are masked, and the tile is tried again. A location is
scored in a window of one fixed length, in which the others found so far are masked; a shorter target is its own window.
A looser cut-off only adds rounds, so it changes no location's score.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints, best_of_each
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.search.domains import Located, locate
from hmmtail.search.hits import Hit
from hmmtail.search.plan import Search
from hmmtail.search.rows import hits_of, no_hit, rank
from hmmtail.search.targets import Chunk
from hmmtail.search.view import AnyBatch, Pieces, Tiles, cut
from hmmtail.significance.pipeline import Pipeline
from hmmtail.significance.predictor import Predicted

# Long tiles overlap least. In short ones, biased DNA cannot add up many weak hits, and the dearer steps do less.
_WINDOWS_A_TILE = (8, 2)
_MARGIN = 0.7  # nats that a location may score less in its tile than in its window, beyond the cost of entry
# A window's p-value speaks for its best location only. Where p is high the score is a sum of many weak paths, which
# masking one of them hardly lowers, so the same window would pass again and again.
_HIGHEST_LOG10_P = math.log10(0.25)


def search_locations(search: Search, chunk: Chunk) -> list[Hit]:
    """In the order of the targets, and then of position."""
    if not search.cutoff.curated:
        search = replace(search, cutoff=search.cutoff._replace(log10_p=min(search.cutoff.log10_p, _HIGHEST_LOG10_P)))
    hits: dict[int, list[Hit]] = defaultdict(list)
    others: dict[int, list[Hit]] = defaultdict(list)  # for `everything`, what may stand in for a target's hits
    for pipeline, pieces in zip(search.pipelines, search.view.strands(chunk.batch), strict=True):
        for hit, passes in _search_strand(search, pipeline, chunk, pieces):
            (hits if passes else others)[hit.index - chunk.first].append(hit)
    if not search.everything:
        return [hit for target in sorted(hits) for hit in _distinct(hits[target])]
    rows = []
    for target, names in enumerate(chunk.names(range(len(chunk.batch)))):
        rows += _distinct(hits[target]) or [
            min(others[target], key=rank, default=no_hit(search, chunk, target, *names))
        ]
    return rows


def _search_strand(search: Search, pipeline: Pipeline, chunk: Chunk, pieces: Pieces) -> Iterator[tuple[Hit, bool]]:
    """Each location, and whether it passes. With `everything`, each target's best tile gives some in any case."""
    tiles, window = Tiles.whole(pieces), search.view.window
    assert window
    for windows in _WINDOWS_A_TILE:
        tiles = tiles.split(windows * window, window)
        batch = tiles.pieces.batch
        lowest = _lowest_tile_scores(search, pipeline, batch.lengths)
        scores = pipeline.score(batch) if search.everything else _tile_scores(search, pipeline, batch, lowest)
        forced = np.zeros(len(batch), bool)
        if search.everything:
            forced[best_of_each(tiles.pieces.target, scores)] = True
        kept = (scores >= lowest) | forced
        if not kept.any():
            return
        tiles, lowest, forced = tiles.take(kept), lowest[kept], forced[kept]

    scores = pipeline.score(tiles.pieces.batch)
    for part, predicted in pipeline.predict(tiles.pieces.batch, np.arange(len(scores))):
        live = np.union1d(search.candidates(pipeline, predicted, scores[part], lowest[part])[0], forced[part].nonzero())
        own = tiles.take(part[live])
        own = own._replace(pieces=own.pieces._replace(batch=_copied(predicted.take(live))))
        yield from _rounds(search, pipeline, chunk, own, lowest[part[live]], forced[part[live]])


def _rounds(
    search: Search, pipeline: Pipeline, chunk: Chunk, tiles: Tiles, lowest: Floats, forced: Bools
) -> Iterator[tuple[Hit, bool]]:
    """Masks the tiles in place. Those that are `forced` give their first locations even if these do not pass."""
    while len(lowest):
        located, windows, offsets = _mask_locations(search, pipeline, tiles.pieces.batch)
        wanted = located.is_curated(search) | forced[located.domains.sequence]
        if not wanted.any():
            return
        located, windows, offsets = located.take(wanted), windows.take(wanted), offsets[wanted]
        tile, scores = located.domains.sequence, pipeline.score(windows)
        bias = pipeline.bias(windows, scores)
        again = _still_promising(search, pipeline, tiles.pieces.batch, lowest)

        # A weak score is dear to look up, since the bulk of the scores at its length must then be sampled.
        asked = (scores - bias >= lowest[tile]) | forced[tile] | again[tile] | bool(search.cutoff.curated)
        located, tile, offsets, windows = located.take(asked), tile[asked], offsets[asked], windows.take(asked)
        found = pipeline.look_up(windows, scores[asked], bias[asked])
        middles = (located.domains.start + located.domains.end) // 2
        owned = (tiles.own_start[tile] <= middles) & (middles < tiles.own_end[tile])
        passing = owned & search.cutoff.passes(found) & located.is_curated(search)

        shown = np.flatnonzero(passing | forced[tile])
        pieces = tiles.pieces.cut(tile, offsets, windows.lengths)._replace(batch=windows).take(shown)
        inside = located.take(shown).moved(np.arange(len(shown)), offsets[shown])
        hits = hits_of(search, pipeline, chunk, pieces, found.take(shown), inside)
        yield from zip(hits, passing[shown].tolist(), strict=True)

        live = np.unique(tile[again[tile] & (found.log10_p_background <= _HIGHEST_LOG10_P)])
        tiles, lowest, forced = tiles.take(live), lowest[live], np.zeros(len(live), bool)


def _still_promising(search: Search, pipeline: Pipeline, masked: Batch, lowest: Floats) -> Bools:
    promising = np.zeros(len(masked), bool)
    if not search.cutoff.curated:  # nhmmer, on whose hits that was set, decodes once
        promising[search.candidates(pipeline, masked, search.scores(pipeline, masked, lowest), lowest)[0]] = True
    return promising


def _tile_scores(search: Search, pipeline: Pipeline, tiles: Batch, lowest: Floats) -> Floats:
    """A tile that scores less than `lowest` here holds no location.

    A location is one hit. In biased DNA many weak ones add up to a high Forward score, which only the adjustment would
    take away, so the sum over single hits stands in for it. That drops such tiles at a small part of the cost.
    """
    model, calibration = search.model, pipeline.calibration
    usual = (pipeline.null, calibration.scoring.kind, calibration.background) == (
        "composition",
        "forward",
        model.background,
    )
    if not (usual and isinstance(model, Profile) and model.mode == "local" and model.multihit):
        return search.scores(pipeline, tiles, lowest)
    single, scores = _unihit(model), np.full(len(tiles), -np.inf)
    kept = single.screen(tiles, lowest, calibration.scoring, pipeline.threads, search.fast)
    scores[kept] = single.score_batch(tiles.take(kept), calibration.scoring, pipeline.threads)
    return scores


@lru_cache(1)
def _unihit(model: Profile) -> Profile:
    return Profile(model.hmm, multihit=False)


def _lowest_tile_scores(search: Search, pipeline: Pipeline, lengths: Ints) -> Floats:
    """A tile of each length that scores less holds no location that passes."""
    model, windows = search.model, np.minimum(lengths, search.view.window or 0)
    entry = model.locality(pipeline.calibration.scoring).entry_cost * np.log2(lengths / windows)
    return np.asarray(search.lowest_scores(pipeline, windows) - _MARGIN / model.natural_beta / model.unit - entry)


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
