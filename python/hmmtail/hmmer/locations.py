"""The task of nhmmer and nhmmscan: a row for each location in the windows that pass nhmmer's filters."""

from collections.abc import Callable

import numpy as np

from hmmtail.arrays import Ints
from hmmtail.hmmer.plan import Job, Part
from hmmtail.hmmer.targets import P_VALUES, found_domains
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.search.columns import NOTHING, ROW, Found, Table, ranges, table
from hmmtail.search.database import Slab
from hmmtail.search.hits import Hit
from hmmtail.search.hmmer_windows import filter_strand
from hmmtail.search.rows import describe_rows
from hmmtail.search.view import Pieces, View

_SHORTEST = 8  # bases of an alignment


def search_locations(job: Job, slab: Slab) -> Part:
    """Of one profile. A row's p-value is for a stretch of `chances` bases."""
    alphabet = job.block.models[0].alphabet
    strands = slab.derived((alphabet, "both strands"), lambda: View(alphabet, stranded=True).strands(slab.batch))
    parts = [_search_strand(job, slab, each) for each in strands if job.plan.strand in (None, "+-"[each.strand])]
    return Part(Found.join(part.found for part in parts), np.sum([part.passed for part in parts], axis=0))


def chances(job: Job) -> Callable[[int], float]:
    """From a target's length, the bases that make one trial: as in nhmmer, or for sampled p-values as in a scan."""
    if not job.is_sampled[0]:
        hit_length = job.hit_length
        return lambda _: hit_length
    view = View.of(job.block.models[0])
    return lambda length: length / max((length - view.hit_length) / ((view.window or 0) - view.hit_length), 1)


def distinct(hits: list[Hit]) -> list[Hit]:
    """Of one profile. Windows overlap, so of two neighbours with shared nodes and a shared end, or of which one lies
    within the other, the better stays."""

    def same(a: Hit, b: Hit) -> bool:
        (x,), (y,) = a.domains, b.domains
        shared, shorter = min(x.end, y.end) - max(x.start, y.start) + 1, min(x.end - x.start, y.end - y.start) + 1
        return (
            (a.index, a.strand) == (b.index, b.strand)
            and min(x.model_end, y.model_end) >= max(x.model_start, y.model_start)
            and (abs(x.start - y.start) <= 3 or abs(x.end - y.end) <= 3 or shared >= 0.95 * shorter)
        )

    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.index, hit.strand, hit.domains[0].start, -hit.domains[0].end)):
        kept.append(min(kept.pop(), hit, key=lambda hit: hit.log10_p) if kept and same(kept[-1], hit) else hit)
    return kept


def _search_strand(job: Job, slab: Slab, strand: Pieces) -> Part:
    plan, profile, stages = job.plan, job.block.models[0], job.stages()
    pieces, targets, scored, passed = filter_strand(
        profile,
        stages,
        strand,
        plan.threads,
        hit_length=job.hit_length,
        levels=plan.levels,
        bias_spans=plan.options.bias_spans,
        block_length=None if plan.scans else plan.options.block_length,
    )
    passed = passed if plan.scans else passed.sum(axis=0, keepdims=True)
    if not len(scored):
        return Part(NOTHING, passed)

    domains = stages.locate(targets, scored)
    domains = domains[(domains["regions"] > 0) & (domains["end"] - domains["start"] >= _SHORTEST)]
    scores = domains["hmmer_score"]
    domains = domains[job.may_report(0 * domains["row"], scores, np.full(len(scores), -np.inf))]
    rows = table(ROW, scored[domains["row"]])
    domains["row"] = np.arange(len(rows))
    describe_rows(slab, pieces, rows, domains, stranded=True)
    described = found_domains(job, slab, pieces, rows, domains, *stages.weigh(targets, rows, domains))
    if job.is_sampled[0] and len(rows):
        found = job.significance(0).run(_masked_windows(profile, strand.batch, pieces, rows["piece"], domains))
        columns = {name: getattr(found, name) for name in ("score", "bias", *P_VALUES)}
    else:
        log10_p = job.hmmer_log10_p(rows["model"], rows["hmmer_score"])
        columns = {"score": described["score"], "log10_p": log10_p, "log10_p_background": log10_p, "converged": True}
    for name, values in columns.items():
        rows[name] = described[name] = values
    return Part(Found(rows, described), passed)


def _masked_windows(profile: Profile, strand: Batch, pieces: Pieces, piece: Ints, domains: Table) -> Batch:
    """As a scan scores locations: each in a window of one length, in which the others are masked."""
    whole, size = strand.take(pieces.target[piece]), View.of(profile).window or 0
    starts, sizes = pieces.batch.starts[piece] + domains["start"], domains["end"] - domains["start"]
    masked, lengths = strand.values.copy(), np.minimum(whole.lengths, size)
    masked[ranges(starts, sizes)] = profile.alphabet.code("N")
    firsts = np.clip(starts + sizes // 2 - size // 2, whole.starts, whole.starts + whole.lengths - lengths)
    places, offsets = ranges(firsts, lengths), ranges(firsts - starts, lengths)
    own = (offsets >= 0) & (offsets < sizes.repeat(lengths))
    return Batch(np.where(own, strand.values[places], masked[places]), np.cumsum(lengths) - lengths, lengths)
