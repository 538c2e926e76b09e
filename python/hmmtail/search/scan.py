"""Models against a database."""

import collections
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.calibration.calibration import Calibration, shipped_of
from hmmtail.errors import InputError, whole_number
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.output.columns import to_pandas
from hmmtail.search.columns import Found, runs
from hmmtail.search.database import Database
from hmmtail.search.hits import Hit, hits_of
from hmmtail.search.library import Models, with_queries
from hmmtail.search.plan import Search
from hmmtail.search.request import Request, Selection, Statistics
from hmmtail.search.run import Run
from hmmtail.search.spool import Spool
from hmmtail.significance.fdr import Discoveries

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas


class Scan:
    """An iterator of hits, which works as it is read. `scan` makes one. With `stranded`, each hit has a strand."""

    def __init__(self, request: Request, models: Models, sequences: Any, run: Run) -> None:
        self.summary, self.stranded = run.summary, request.view(models.first).stranded
        self.frameshifts, self.selection = request.error_rate is not None, request.selection
        self._results = _by_model(request, models, sequences, run)
        self._hits = (hit for _, hits in self._results for hit in hits)

    def __iter__(self) -> Iterator[Hit]:
        return self

    def __next__(self) -> Hit:
        return next(self._hits)

    def to_pandas(self, *, domains: bool = False) -> "pandas.DataFrame":
        """Instead: the command line's table of the hits, or of their domains."""
        return to_pandas(self, domains=domains)

    def by_model(self) -> Iterator[tuple[Model, Iterator[Hit]]]:
        """Instead: each model, with or without hits."""
        return self._results


def scan(
    models: Model | Source | Iterable[Model],
    sequences: Any,
    evalue: float | None = None,
    *,
    score: float | None = None,
    cutoff: Source | Mapping[str, Any] | None = None,
    fdr: float | None = None,
    all_targets: bool = False,
    database_size: float | None = None,
    translate: bool = False,
    genetic_code: int | None = None,
    frameshifts: bool = False,
    error_rate: float | None = None,
    kind: str | None = None,
    temperature: float = 1.0,
    null: str | None = None,
    background: object = None,
    fast: bool | None = None,
    domains: bool = True,
    alignments: bool = False,
    calibration: Calibration | Source | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: "Executor | None" = None,
    progress: Callable[[int, int], None] | None = None,
) -> Scan:
    """The hits of each model in turn, best first.

    `models` is a model, several, a `Library` or the path of one or of queries.
    `sequences` is a path, a `Database`, a mapping or a
    pandas Series by name, or a list. pyhmmer's HMMs, alignments and sequences serve too.

    A hit needs an E-value of at most `evalue`, by default 10. Instead, or as well if `evalue` is given, it may need a
    score less bias of at least `score`, or a q-value of at most `fdr`, or HMMER's score to reach the profile's own
    `cutoff` ("ga", "tc" or "nc"). That may also be {name or accession: bits}, or the path of such a table.
    `all_targets` adds the other targets, and gives all in the order of the file.
    `database_size` replaces the number of targets in E-values, or for nucleotides the megabases.

    `translate` searches DNA with protein models in six frames, by NCBI's `genetic_code` (by default 1). With
    `frameshifts`, a hit may pass bases that were inserted or lost, at `error_rate` a base (by default 0.01).
    `fast` uses a filter that may lose weak hits. `calibration` is one, or a saved one's path.
    An `executor` changes no hit. HMMER's filters are part of a `cutoff`, unless `fast=False` is given.
    """
    if genetic_code is not None and not translate:
        raise InputError("a genetic code is for a scan that translates its targets")
    if frameshifts and not translate:
        raise InputError("frameshifts are for a scan that translates its targets")
    if error_rate is not None and not frameshifts:
        raise InputError("an error rate is for a scan with frameshifts")
    if translate:
        genetic_code = whole_number("genetic_code", 1 if genetic_code is None else genetic_code, 0, 1000)
    request = Request(
        selection=Selection(
            evalue=evalue, score=score, cutoff=cutoff, fdr=fdr, all_targets=all_targets, database_size=database_size
        ),
        statistics=Statistics(kind=kind, temperature=temperature, null=null, background=background, seed=seed),
        fast=bool(fast),
        max=fast is not None and not fast,
        domains=domains,
        alignments=alignments,
        genetic_code=genetic_code,
        error_rate=0.01 if frameshifts and error_rate is None else error_rate,
    )
    run = Run(threads, executor, progress, None if calibration is None else shipped_of(calibration))
    return Scan(request, Models(with_queries(models)), sequences, run)


def _by_model(request: Request, models: Models, sequences: Any, run: Run) -> Iterator[tuple[Model, Iterator[Hit]]]:
    with Database.of(sequences, request.view(models.first).target_alphabet, run.cores) as database:
        for search, parts in run.blocks(request, models, database):
            if request.selection.all_targets:
                of_each: Iterable[Iterable[Found]] = [parts]
            else:
                found = Found.join(parts).ranked("model")
                places = dict(runs(found.rows["model"]))
                of_each = ([found.take(places[model])] if model in places else () for model in range(len(search.block)))
            for model, own in zip(search.block.models, of_each, strict=True):
                run.summary.models, run.summary.with_domains = run.summary.models + 1, 0
                yield model, (hits := _with_qvalues(search, own, run) if own else iter(()))
                collections.deque(hits, 0)  # whatever the caller left of this model
    if request.selection.table:
        request.selection.check_listed(run.summary.without_cutoff, run.summary.models)


def _with_qvalues(search: Search, parts: Iterable[Found], run: Run) -> Iterator[Hit]:
    """A q-value needs all of the model's p-values, so the rows of a whole database wait on disk."""
    discoveries, wanted = Discoveries(search.log10_trials), search.selection
    with Spool[Found]() as waiting:
        for found in parts:
            discoveries.add(found.rows["log10_p"])
            waiting.append(found)
            run.summary.with_domains += int(np.count_nonzero(found.rows["domains"]))
        for found in waiting:
            log10_q = discoveries.log10_q(log10_p := found.rows["log10_p"])
            if (
                wanted.fdr is not None
            ):  # the tasks keep all that could bear on a q-value, and leave both cut-offs until here
                kept = (log10_q <= math.log10(wanted.fdr)) & (
                    log10_p + search.log10_trials <= math.log10(wanted.evalue or math.inf)
                )
                found, log10_q = found.take(kept), log10_q[kept]
            for hit in hits_of(found, search.block.models, search.log10_trials, log10_q):
                run.summary.hits += 1
                yield hit
