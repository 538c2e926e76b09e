"""Models against a database."""

import collections
import contextlib
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.calibration.calibration import Calibration
from hmmtail.engine import thread_count
from hmmtail.errors import InputError, whole_number
from hmmtail.io.load import as_model, load_all
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.output.columns import to_pandas
from hmmtail.rates.arguments import check_model
from hmmtail.sampling.mixture import Progress
from hmmtail.search.hits import Hit
from hmmtail.search.hmmer_options import HmmerOptions
from hmmtail.search.locations import search_locations
from hmmtail.search.plan import Options, Search
from hmmtail.search.rows import rank
from hmmtail.search.spool import Spool
from hmmtail.search.targets import Chunk, Targets
from hmmtail.search.tasks import in_order, split_threads
from hmmtail.search.view import View
from hmmtail.search.whole import search_whole
from hmmtail.significance.fdr import Discoveries

if TYPE_CHECKING:
    import pandas


@dataclass
class Summary:
    """What a scan has met so far."""

    targets: int = 0
    empty_targets: int = 0
    residues: int = 0
    models: int = 0
    hits: int = 0
    with_domains: int = 0  # rows of the latest model
    filtered: bool = False
    nulls: set[str] = field(default_factory=set)
    without_cutoff: list[str] = field(default_factory=list)  # models for which the E-value decided instead


class Scan:
    """An iterator of hits, which works as it is read. `scan` makes one. With `stranded`, each hit has a strand."""

    def __init__(
        self,
        models: Iterator[Model],
        sequences: Any,
        options: Options,
        executor: Executor | None,
        workers: int,
        progress: Progress | None,
    ) -> None:
        if (first := next(models, None)) is None:
            raise InputError("models is empty")
        view = options.view(first)
        self.summary, self.stranded = Summary(), view.stranded
        run = _Run(options, self.summary, progress)
        self._results = run.results(itertools.chain([first], models), sequences, view, executor, workers)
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
    cutoff: str | None = None,
    fdr: float | None = None,
    all_targets: bool = False,
    database_size: float | None = None,
    translate: bool = False,
    genetic_code: int | None = None,
    kind: str | None = None,
    temperature: float = 1.0,
    null: str | None = None,
    background: object = None,
    fast: bool = False,
    domains: bool = True,
    alignments: bool = False,
    hmmer: HmmerOptions | None = None,
    calibration: Calibration | Source | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Scan:
    """The hits of each model in turn, best first.

    `models` is a model, several, or the path of a library. `sequences` is a path, a mapping or a pandas Series by
    name, or a list. pyhmmer's HMMs, alignments and sequences serve too.

    A hit needs an E-value of at most `evalue`, by default 10. Instead, or as well if `evalue` is given, it may need a
    score less bias of at least `score`, or a q-value of at most `fdr`, or HMMER's score to reach the profile's own
    `cutoff` ("ga", "tc" or "nc"). `all_targets` adds the other targets, and gives all in the order of the file.
    `database_size` replaces the number of targets in E-values, or for nucleotides the megabases.

    `translate` searches DNA with protein models in six frames, by NCBI's `genetic_code` (by default 1). `fast` uses a
    filter that may lose weak hits. `calibration` is one, or a saved one's path. An `executor` changes no hit.
    `hmmer` is for the calls of `hmmtail.hmmer`.
    """
    if genetic_code is not None and not translate:
        raise InputError("a genetic code is for a scan that translates its targets")
    workers, inner_threads = (0, thread_count(threads or 1)) if executor else split_threads(thread_count(threads))
    options = Options(
        evalue=evalue,
        score=score,
        cutoff=cutoff,
        fdr=fdr,
        all_targets=all_targets,
        database_size=database_size,
        genetic_code=whole_number("genetic_code", 1 if genetic_code is None else genetic_code, 0, 1000)
        if translate
        else None,
        kind=kind,
        temperature=temperature,
        null=null,
        background=background,
        fast=fast,
        domains=domains,
        alignments=alignments,
        hmmer=hmmer,
        calibration=calibration,
        seed=seed,
        threads=inner_threads,
    )
    return Scan(each_model(models), sequences, options, executor, workers, progress)


def search_chunk(search: Search, chunk: Chunk) -> list[Hit]:
    """One task: one model against one chunk. The hits are in the order of their targets."""
    return search_locations(search, chunk) if search.view.window else search_whole(search, chunk)


def each_model(models: Any) -> Iterator[Model]:
    if isinstance(models, str | os.PathLike):
        return load_all(models)
    models = as_model(models)
    return (check_model(as_model(model)) for model in (models if isinstance(models, Iterable) else [models]))


@dataclass
class _Run:
    """Hands out a scan's tasks, and gathers each model's hits."""

    options: Options
    summary: Summary
    progress: Progress | None
    tasks: int = 0

    def results(
        self, models: Iterator[Model], sequences: Any, view: View, executor: Executor | None, workers: int
    ) -> Iterator[tuple[Model, Iterator[Hit]]]:
        summary = self.summary
        with contextlib.ExitStack() as stack:
            targets = sequences
            if not isinstance(targets, Targets):
                targets = stack.enter_context(Targets(sequences, view.target_alphabet, self.options.threads))
            summary.targets, summary.empty_targets, summary.residues = targets.count, targets.empty, targets.residues
            searches = (self._plan(model, targets) for model in models)
            done = in_order(search_chunk, ((s, chunk) for s in searches for chunk in targets), executor, workers)
            stack.enter_context(contextlib.closing(done))
            for (search, _), found in done:
                summary.models += 1
                summary.nulls.add(search.pipelines[0].null)
                summary.filtered |= search.fast
                parts = itertools.chain([found], (later for _, later in itertools.islice(done, len(targets) - 1)))
                hits = self._with_qvalues(search, parts)
                yield search.model, hits if search.everything else iter(sorted(hits, key=rank))
                collections.deque(hits, 0)  # whatever the caller left of this model

    def _plan(self, model: Model, targets: Targets) -> Search:
        search = self.options.plan(model, targets)
        if not search.view.target_alphabet.has_codes_of(targets.alphabet):
            raise InputError(f"{model.name} has another alphabet than the models before it; scan with them separately")
        if self.options.cutoff and not search.cutoff.curated:
            self.summary.without_cutoff.append(model.name)
        return search

    def _with_qvalues(self, search: Search, parts: Iterable[list[Hit]]) -> Iterator[Hit]:
        """A q-value needs all of the model's p-values, so the hits wait on disk."""
        discoveries, self.summary.with_domains = Discoveries(search.log10_trials), 0
        with Spool[list[Hit]]() as waiting:
            for hits in parts:
                self.tasks += 1
                if self.progress:
                    self.progress(self.tasks, 0)
                if hits:
                    discoveries.add(np.array([hit.log10_p for hit in hits]))
                    waiting.append(hits)
                    self.summary.with_domains += sum(bool(hit.domains) for hit in hits)
            for hits in waiting:
                log10_q = discoveries.log10_q(np.array([hit.log10_p for hit in hits])).tolist()
                ranked = (replace(hit, log10_qvalue=q) for hit, q in zip(hits, log10_q, strict=True))
                for hit in filter(self._is_discovery, ranked):
                    self.summary.hits += 1
                    yield hit

    def _is_discovery(self, hit: Hit) -> bool:
        """With `fdr` the tasks keep all that could bear on a q-value, and so leave both cut-offs until here."""
        fdr, evalue = self.options.fdr, self.options.evalue or math.inf
        return fdr is None or (hit.log10_qvalue <= math.log10(fdr) and hit.log10_evalue <= math.log10(evalue))
