"""A row for each target, or for each of its strands or frames."""

import math

import numpy as np

from hmmtail.arrays import Bools
from hmmtail.search.columns import NOTHING, ROW, Found, Table, runs, table
from hmmtail.search.database import Slab
from hmmtail.search.plan import Search
from hmmtail.search.rows import finish, kept_rows
from hmmtail.search.stages import Targets
from hmmtail.search.view import Pieces
from hmmtail.significance.fdr import highest_discovery


def search_whole(search: Search, slab: Slab) -> Found:
    """By model, and then in the order of the targets."""
    view = search.view
    strands = slab.derived(
        (view.alphabet, view.stranded, view.genetic_code, "whole"),
        lambda: [(pieces, Targets(pieces.batch, view.alphabet)) for pieces in view.strands(slab.batch)],
    )
    if search.selection.all_targets:
        return with_stand_ins([_judge_all(search, slab, *strand) for strand in strands])
    found = Found.join(_select(search, slab, *strand) for strand in strands)
    return found.take(np.lexsort((found.rows["index"], found.rows["model"]))) if view.stranded else found


def with_stand_ins(parts: list[tuple[Found, Bools]]) -> Found:
    """Of one model: the rows that pass, and the best of each target that has none; in the order of the targets."""
    found, passing = Found.join(found for found, _ in parts), np.concatenate([passing for _, passing in parts])
    rows = found.rows
    order = np.lexsort((rows["bias"] - rows["score"], rows["log10_p"], ~passing, rows["index"]))
    passing[order[np.diff(rows["index"][order], prepend=-1) != 0]] = True
    return found.take(np.flatnonzero(passing)[np.argsort(rows["index"][passing], kind="stable")])


def _select(search: Search, slab: Slab, pieces: Pieces, targets: Targets) -> Found:
    """Each step takes only what the one before has left."""
    stages, strand = search.stages(pieces.strand, curated_filters=True), pieces.strand
    rows = stages.select(targets, search.lowest_scores(strand, targets), margins=search.margins)
    rows = rows[search.may_pass(rows)]
    if not len(rows := rows[search.may_reach(strand, rows, targets.batch)]):
        return NOTHING
    rows = table(ROW, rows)

    def passes(which: Bools) -> Bools:
        """True for the others."""
        some = rows[which]
        search.look_up(strand, some["model"], targets.batch.take(some["piece"]), some)
        rows[which] = some
        return ~which | search.passes(rows)

    # What HMMER's score rejects is mostly biased and weak, and its p-value would need more of the tail sampled.
    kept = passes(~search.is_curated[rows["model"]])
    if search.selection.fdr is not None:
        kept &= _possible_discoveries(search, rows, len(targets.batch))
    rows = rows[kept]
    domains = stages.locate(targets, rows)
    if (curated := search.is_curated[rows["model"]]).any():
        met = np.bincount(domains["row"][search.meets_curated(rows, domains)], minlength=len(rows)) > 0
        rows, domains = kept_rows(rows, domains, passes(curated & met) & (met | ~curated))
    return finish(search, stages, slab, pieces, targets, rows, domains)


def _judge_all(search: Search, slab: Slab, pieces: Pieces, targets: Targets) -> tuple[Found, Bools]:
    stages = search.stages(pieces.strand)
    rows = table(ROW, stages.select(targets, np.array(-np.inf)))
    search.look_up(pieces.strand, rows["model"], targets.batch, rows)
    passing = search.passes(rows)
    if search.is_curated[0]:
        filtered = search.stages(pieces.strand, curated_filters=True).select(targets, search.plain, adjust=False)
        passing &= np.isin(rows["piece"], filtered["piece"])
    which = np.flatnonzero(passing)
    domains = stages.locate(targets, rows[which])
    domains["row"] = which[domains["row"]]
    domains = domains[search.meets_curated(rows, domains)]
    if search.is_curated[0]:
        passing = np.bincount(domains["row"], minlength=len(rows)) > 0
    return finish(search, stages, slab, pieces, targets, rows, domains), passing


def _possible_discoveries(search: Search, rows: Table, pieces: int) -> Bools:
    level, log10_p = math.log10(search.selection.fdr or 1) - search.log10_trials, rows["log10_p"]
    owns = (log10_p[own] for _, own in runs(rows["model"]))
    return np.concatenate([own <= highest_discovery(own, search.pieces - pieces, level) for own in owns])
