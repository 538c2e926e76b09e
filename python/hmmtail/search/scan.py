"""Models against a database."""

import collections
import contextlib
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hmmtail.arrays import best_of_each
from hmmtail.calibration import store
from hmmtail.calibration.calibration import Calibration, calibrate
from hmmtail.engine import thread_count
from hmmtail.errors import InputError, one_of, real_number
from hmmtail.io.load import load_all
from hmmtail.io.streams import Source, source_name
from hmmtail.models.base import Model
from hmmtail.models.locator import Locator
from hmmtail.rates.arguments import check_model
from hmmtail.sampling.mixture import Progress
from hmmtail.search.hits import Hit
from hmmtail.search.judge import Origins, Search, Verdicts
from hmmtail.search.locations import both_strands, has_strands, search_locations, window_of
from hmmtail.search.targets import Chunk, Targets
from hmmtail.search.tasks import in_order, split_threads
from hmmtail.significance.pvalues import check_null

# A profile's own cut-offs were set on scores that HMMER had filtered and corrected for bias. This stands in for both.
_CUTOFF_LOG10_P = -3


@dataclass
class Summary:
    """What a scan has met so far."""

    targets: int = 0
    empty_targets: int = 0
    residues: int = 0
    models: int = 0
    hits: int = 0
    filtered: bool = False
    nulls: set[str] = field(default_factory=set)
    without_cutoff: list[str] = field(default_factory=list)  # models for which the E-value decided instead


class Scan:
    """An iterator of hits, which works as it is read. `scan` makes one."""

    def __init__(self, results: Iterator[tuple[Model, Iterator[Hit]]], summary: Summary) -> None:
        self.summary, self._results = summary, results
        self._hits = (hit for _, hits in results for hit in hits)

    def __iter__(self) -> Iterator[Hit]:
        return self

    def __next__(self) -> Hit:
        return next(self._hits)

    def by_model(self) -> Iterator[tuple[Model, Iterator[Hit]]]:
        """Instead: each model, with or without hits."""
        return self._results


def scan(
    models: Model | Source | Iterable[Model],
    sequences: Any,
    evalue: float = 10,
    *,
    score: float | None = None,
    cutoff: str | None = None,
    all_targets: bool = False,
    database_size: float | None = None,
    kind: str | None = None,
    temperature: float = 1.0,
    null: str | None = None,
    background: object = None,
    fast: bool = False,
    domains: bool = True,
    alignments: bool = False,
    calibration: Calibration | Source | None = None,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Scan:
    """The hits of each model in turn, best first.

    `models` is a model, several, or the path of a library. `sequences` is a path, a {name: text} mapping, or a list.

    A hit needs an E-value of at most `evalue`; or instead, at least `score`; or else the model's own `cutoff` ("ga",
    "tc" or "nc") and p <= 0.001. `all_targets` adds the other targets, and gives all in the order of the file.
    `database_size` replaces the number of targets in E-values, or for nucleotides the megabases. `fast` uses a filter
    that may lose weak hits. `calibration` is one, or a saved one's path. An `executor` changes no hit.
    """
    evalue = real_number("evalue", evalue, 5e-324)
    if score is not None and cutoff is not None:
        raise InputError("give a score or a model's cut-off, not both")
    if fast and all_targets:
        raise InputError("a fast scan does not score every target, so it cannot list them all")
    lowest = -math.inf if score is None else real_number("score", score)
    cutoff = None if cutoff is None else one_of("cutoff", cutoff, ("ga", "tc", "nc"))
    size = None if database_size is None else real_number("database_size", database_size, 1e-300, 1e300)
    workers, inner_threads = (0, thread_count(threads or 1)) if executor else split_threads(thread_count(threads))
    summary, shipped = Summary(), None
    if isinstance(calibration, Calibration):
        shipped = {calibration.stored.key: calibration.stored}, "calibration"
    elif calibration is not None:
        shipped = store.read(calibration), source_name(calibration)

    def prepare(model: Model, targets: Targets) -> Search:
        calibrated = calibrate(model, kind=kind, temperature=temperature, background=background, seed=seed)
        if shipped:
            calibrated.adopt(*shipped)
        own = _own_cutoff(model, calibrated.scoring.kind, cutoff)
        if cutoff and own is None:
            summary.without_cutoff.append(model.name)
        trials = math.log10(_trials(model, targets, size))
        return Search(
            calibration=calibrated,
            null=check_null(model, null),
            log10_trials=trials,
            log10_p=_CUTOFF_LOG10_P if own is not None else math.log10(evalue) - trials if score is None else 0,
            lowest_score=max(lowest if own is None else own, -1e300),  # so that no impossible target is a hit
            everything=all_targets,
            fast=fast and isinstance(model, Locator) and model.has_filter,
            domains=domains or alignments,
            alignments=alignments,
            threads=inner_threads,
        )

    def results(first: Model) -> Iterator[tuple[Model, Iterator[Hit]]]:
        assert first.alphabet is not None
        with contextlib.ExitStack() as stack:
            targets = stack.enter_context(contextlib.closing(Targets(sequences, first.alphabet, threads)))
            summary.targets, summary.empty_targets, summary.residues = targets.count, targets.empty, targets.residues
            searches = (prepare(_check_alphabet(model, first), targets) for model in itertools.chain([first], rest))
            done = in_order(search_chunk, ((s, chunk) for s in searches for chunk in targets), executor, workers)
            stack.enter_context(contextlib.closing(done))
            for number, ((search, _), found) in enumerate(done):
                summary.models += 1
                summary.nulls.add(search.null)
                summary.filtered |= search.fast
                parts = itertools.chain([found], (later for _, later in itertools.islice(done, len(targets) - 1)))
                hits = counted(parts, number * len(targets))
                yield search.model, hits if all_targets else iter(sorted(hits, key=lambda h: (h.log10_p, -h.score)))
                collections.deque(hits, 0)  # whatever the caller left of this model

    def counted(parts: Iterable[list[Hit]], before: int) -> Iterator[Hit]:
        for tasks, hits in enumerate(parts, before + 1):
            summary.hits += len(hits)
            if progress:
                progress(tasks, 0)
            yield from hits

    rest = each_model(models)
    if (first := next(rest, None)) is None:
        raise InputError("models is empty")
    return Scan(results(_check_alphabet(first, first)), summary)


def search_chunk(search: Search, chunk: Chunk) -> list[Hit]:
    """One task: one model against one chunk. The hits are in the order of their targets."""
    if window_of(search.model):
        return search_locations(search, chunk)
    batch, count = chunk.batch, len(chunk.batch)
    origins = Origins(np.arange(count), *np.zeros((2, count), np.int64))
    if has_strands(search.model):
        batch, origins = both_strands(search.model, batch)
    verdicts = Verdicts(search, batch, search.scores(batch))
    shown = verdicts.passing.copy()
    if search.everything:
        shown[best_of_each(origins.target, verdicts.scores)] = True
    which = np.flatnonzero(shown)
    which = which[np.argsort(origins.target[which], kind="stable")]
    return list(verdicts.hits(which, origins, chunk.batch.lengths, chunk.names(origins.target[which])))


def each_model(models: Any) -> Iterator[Model]:
    if isinstance(models, str | os.PathLike):
        return load_all(models)
    return (check_model(model) for model in (models if isinstance(models, Iterable) else [models]))


def _check_alphabet(model: Model, first: Model) -> Model:
    ours, theirs = model.alphabet, first.alphabet
    if ours is None or theirs is None or model.length_shape:
        raise InputError(f"a scan needs a model of single sequences of symbols, which {model.name} is not")
    if [ours.code(symbol) for symbol in theirs.all_symbols] != list(range(len(ours.all_symbols))):
        raise InputError(f"{model.name} has another alphabet than {first.name}; scan with them separately")
    return model


def _own_cutoff(model: Model, kind: str, cutoff: str | None) -> float | None:
    if cutoff is None:
        return None
    if kind != "forward" or getattr(model, "mode", "local") != "local":
        raise InputError("a profile's own cut-offs were set on local forward scores, and fit no other mode or kind")
    return model.cutoffs[cutoff][0] if cutoff in model.cutoffs else None


def _trials(model: Model, targets: Targets, size: float | None) -> float:
    """The E-value over the p-value. For locations, it is the number of windows that have distinct places for a hit."""
    if window := window_of(model):
        bases = targets.unambiguous if size is None else 1e6 * size
        return 2 * max(bases / (window - model.locality(model.scoring(None)).hit_length), 1)
    return (size or targets.count) * (2 if has_strands(model) else 1)
