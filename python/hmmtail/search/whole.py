"""A row for each target, or for each of its strands or frames."""

import math
from operator import attrgetter

import numpy as np

from hmmtail.arrays import Ints
from hmmtail.search.domains import locate
from hmmtail.search.hits import Hit
from hmmtail.search.plan import Search
from hmmtail.search.rows import hits_of, rank
from hmmtail.search.targets import Chunk
from hmmtail.search.view import Pieces
from hmmtail.significance.fdr import highest_discovery
from hmmtail.significance.missing import present_lengths
from hmmtail.significance.pipeline import Pipeline, PValues


def search_whole(search: Search, chunk: Chunk) -> list[Hit]:
    """In the order of the targets."""
    rows: list[Hit] = []
    others: dict[int, Hit] = {}  # for `everything`, the best piece of each target that does not pass
    for pipeline, pieces in zip(search.pipelines, search.view.strands(chunk.batch), strict=True):
        if search.everything:
            found = pipeline.run(pieces.batch)
            passing = search.cutoff.passes(found)
        elif selected := _select(search, pipeline, pieces):
            pieces, found = pieces.take(selected[0]), selected[1]
            passing = np.ones(len(pieces.target), bool)
        else:
            continue
        which = np.flatnonzero(passing)
        located = locate(search, pipeline, pieces.batch.take(which))
        located = located.moved(which[located.domains.sequence]).take(located.is_curated(search))
        if search.cutoff.curated:
            passing = np.isin(np.arange(len(passing)), located.domains.sequence)
        for hit, passes in zip(hits_of(search, pipeline, chunk, pieces, found, located), passing, strict=True):
            if passes:
                rows.append(hit)
            elif search.everything:
                others[hit.index] = min(others.get(hit.index, hit), hit, key=rank)
    listed = {hit.index for hit in rows}
    return sorted(rows + [hit for index, hit in others.items() if index not in listed], key=attrgetter("index"))


def _select(search: Search, pipeline: Pipeline, pieces: Pieces) -> tuple[Ints, PValues] | None:
    """The pieces that pass, and their statistics; None if none came close. Each step is dearer than the one before."""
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
    return which[passing], found.take(passing)
