"""The task of hmmsearch and its kin: a row for each whole target that passes HMMER's filters."""

import math

import numpy as np

from hmmtail.arrays import Ints
from hmmtail.hmmer.plan import Job, Part
from hmmtail.hmmer.stream import first_header
from hmmtail.models.batch import Batch
from hmmtail.search.columns import DOMAIN, NOTHING, ROW, Found, Table, objects, runs, table
from hmmtail.search.database import Slab
from hmmtail.search.hmmer_filters import SLACK
from hmmtail.search.rows import describe_rows, kept_rows, place_domains
from hmmtail.search.stages import Targets
from hmmtail.search.view import Pieces, View

ANY = np.array(-np.inf)


def search_targets(job: Job, slab: Slab) -> Part:
    """The number of targets is not known until the last, so E-values here count those so far."""
    plan, alphabet, stages = job.plan, job.block.models[0].alphabet, job.stages()
    pieces, targets = slab.derived(
        (alphabet, "hmmer"), lambda: (View(alphabet).strands(slab.batch)[0], Targets(slab.batch, alphabet))
    )
    rows = table(ROW, stages.select(targets, ANY, margins=job.margins))
    query, queries = ("piece", len(slab.batch)) if plan.scans else ("model", len(job.block))
    passing = [*(stages.passed[query][stages.passed["filters"] > filters] for filters in range(3)), rows[query]]
    passed = np.column_stack([np.bincount(each, minlength=queries) for each in passing])
    so_far = job.before + len(job.block) if plan.scans else slab.first + len(slab.batch)
    log10_trials = math.log10(plan.thresholds.database_size or so_far)

    def reportable(scores: Table) -> Table:
        _fill_pvalues(job, rows, rows["model"], scores)
        return job.may_report(rows["model"], scores, rows["log10_p"] + log10_trials)

    _sample_pvalues(job, rows, rows["model"], slab.batch.take(rows["piece"]))
    if not len(rows := rows[reportable(rows["score"] + SLACK)]):
        return Part(NOTHING, passed)
    domains = stages.locate(targets, rows)
    domains = domains[domains["regions"] > 0]  # HMMER drops a target whose hits are too scattered to give one
    describe_rows(slab, pieces, rows, domains)
    rows, domains = kept_rows(rows, domains, reportable(rows["hmmer_score"]) & (rows["envelopes"] > 0))

    model, piece = rows["model"][domains["row"]], rows["piece"][domains["row"]]
    described = found_domains(job, slab, pieces, rows, domains, *stages.weigh(targets, rows, domains))
    _sample_pvalues(job, described, model, slab.batch.take(piece))
    _fill_pvalues(job, described, model, described["hmmer_score"])
    return Part(Found(rows, described), passed)


def found_domains(
    job: Job, slab: Slab, pieces: Pieces, rows: Table, domains: Table, score: Table, bias: Table
) -> Table:
    """DOMAIN but for the p-values, from LOCATED. The rows get their counts, and their headers as HMMER reads them."""
    rows["domains"] = np.bincount(domains["row"], minlength=len(rows))
    rows["header"] = objects(map(first_header, rows["header"]), len(rows))
    lowest = job.block.cutoffs(job.plan.thresholds.cutoff)[rows["model"][domains["row"]], 1]
    described = table(DOMAIN, domains, score=score, bias=bias, meets_cutoff=~(domains["hmmer_score"] < lowest))
    place_domains(slab, pieces, rows["piece"][domains["row"]], described)
    return described


def _fill_pvalues(job: Job, scored: Table, models: Ints, scores: Table) -> None:
    """HMMER's, for the rows or domains of the profiles that are not sampled."""
    own = ~job.is_sampled[models]
    scored["log10_p"][own] = scored["log10_p_background"][own] = job.hmmer_log10_p(models[own], scores[own])
    scored["converged"][own], scored["bias"][own] = True, 0


def _sample_pvalues(job: Job, scored: Table, models: Ints, batch: Batch) -> None:
    """Ours, for the others."""
    for model, own in runs(models) if job.is_sampled.any() else ():
        if job.is_sampled[model]:
            found = job.significance(model).look_up(batch.take(own), scored["score"][own], scored["bias"][own])
            for name in P_VALUES:
                scored[name][own] = getattr(found, name)


P_VALUES = "log10_p", "log10_p_error", "log10_p_background", "converged"
