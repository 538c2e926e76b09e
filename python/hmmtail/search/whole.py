"""A row for each target, or for each of its strands or frames."""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Bools
from hmmtail.search.domains import Located, locate
from hmmtail.search.hits import Hit
from hmmtail.search.plan import Search
from hmmtail.search.rows import hits_of, rank
from hmmtail.search.targets import Chunk
from hmmtail.search.view import Pieces
from hmmtail.significance.fdr import highest_discovery
from hmmtail.significance.missing import present_lengths
from hmmtail.significance.pipeline import Pipeline, PValues


class _Judged(NamedTuple):
    pieces: Pieces
    found: PValues
    located: Located
    passing: Bools


def search_whole(search: Search, chunk: Chunk) -> list[Hit]:
    """In the order of the targets."""
    rows: list[Hit] = []
    others: dict[int, Hit] = {}  # for `everything`, the best piece of each target that does not pass
    judge = _judge_all if search.everything else _select_curated if search.cutoff.curated else _select
    for pipeline, pieces in zip(search.pipelines, search.view.strands(chunk.batch), strict=True):
        if not (judged := judge(search, pipeline, pieces)):
            continue
        hits = hits_of(search, pipeline, chunk, judged.pieces, judged.found, judged.located)
        for hit, passes in zip(hits, judged.passing, strict=True):
            if passes:
                rows.append(hit)
            elif search.everything:
                others[hit.index] = min(others.get(hit.index, hit), hit, key=rank)
    listed = {hit.index for hit in rows}
    return sorted(rows + [hit for index, hit in others.items() if index not in listed], key=attrgetter("index"))


def _judge_all(search: Search, pipeline: Pipeline, pieces: Pieces) -> _Judged:
    found = pipeline.run(pieces.batch)
    passing = search.cutoff.passes(found)
    which = np.flatnonzero(passing)
    located = locate(search, pipeline, pieces.batch.take(which))
    located = located.moved(which[located.domains.sequence]).take(located.is_curated(search))
    if search.cutoff.curated:
        passing = np.isin(np.arange(len(passing)), located.domains.sequence)
    return _Judged(pieces, found, located, passing)


def _select(search: Search, pipeline: Pipeline, pieces: Pieces) -> _Judged | None:
    """Screens, scores, adjusts, looks up and decodes. Each step takes only what the one before has left."""
    batch = pieces.batch
    lowest = search.lowest_scores(pipeline, batch.lengths)
    if (present := present_lengths(pipeline.model, batch)) is not None:
        lowest = np.minimum(lowest, search.lowest_scores(pipeline, np.maximum(present, 1)))
    scores = search.scores(pipeline, batch, lowest)
    which, bias = search.candidates(pipeline, batch, scores, lowest)
    if not len(which):
        return None
    found = pipeline.look_up(batch.take(which), scores[which], bias)
    passing = search.cutoff.passes(found)
    if search.fdr is not None:
        level = math.log10(search.fdr) - search.log10_trials
        passing &= found.log10_p <= highest_discovery(found.log10_p, search.pieces - len(batch), level)
    pieces = pieces.take(which[passing])
    return _Judged(pieces, found.take(passing), locate(search, pipeline, pieces.batch), passing[passing])


def _select_curated(search: Search, pipeline: Pipeline, pieces: Pieces) -> _Judged | None:
    """Decodes first. What HMMER's score rejects is mostly biased, and its p-value would need the bulk sampled."""
    lowest = search.lowest_scores(pipeline, pieces.batch.lengths)
    scores = search.scores(pipeline, pieces.batch, lowest)
    which = np.flatnonzero(scores >= lowest)
    located = locate(search, pipeline, pieces.batch.take(which))
    if not (curated := located.is_curated(search)).any():
        return None
    kept, owners = np.unique(located.domains.sequence[curated], return_inverse=True)
    pieces, scores = pieces.take(which[kept]), scores[which[kept]]
    found = pipeline.look_up(pieces.batch, scores, pipeline.bias(pieces.batch, scores))
    return _Judged(pieces, found, located.take(curated).moved(owners), search.cutoff.passes(found))
