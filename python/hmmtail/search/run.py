"""A search of a database whose size is known: the blocks that its models come in, and what each task does."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

from hmmtail.calibration.files import Shipped
from hmmtail.engine import thread_count
from hmmtail.search.columns import Found
from hmmtail.search.database import Database, Slab
from hmmtail.search.library import Block, Models
from hmmtail.search.locations import search_locations
from hmmtail.search.plan import Search
from hmmtail.search.request import Request
from hmmtail.search.tasks import by_block
from hmmtail.search.whole import search_whole

if TYPE_CHECKING:
    from concurrent.futures import Executor

_TASK_CELLS = 4e9  # about 50 ms with the filter, beside which a task's fixed costs are small
_FEWEST_NODES = 2048  # so that a slab is worth sending to a worker; one from disk takes four times as many
_MOST_NODES = {True: 1 << 17, False: 1 << 13}  # with the filter and without; a profile that is scored needs 1 kB a node


@dataclass
class Summary:
    """What a search has met so far."""

    targets: int = 0
    empty_targets: int = 0
    residues: int = 0
    models: int = 0
    hits: int = 0
    proteomes: int = 0  # of an annotation of several
    resumed: int = 0  # those of them that were not searched again
    with_domains: int = 0  # rows of the latest model
    filtered: bool = False
    curated: bool = False  # whether HMMER's filters were part of some model's cut-off
    sampled_bar: bool = False  # whether targets under a sampled score were dropped without a p-value
    nulls: set[str] = field(default_factory=set)
    without_cutoff: list[str] = field(default_factory=list)  # models for which the E-value decided instead


@dataclass
class Run:
    """Where the work is done, and who hears of it. None of this changes a row, but for the calibrations in
    `shipped`."""

    threads: int | None = None
    executor: "Executor | None" = None
    progress: Callable[[int, int], None] | None = None
    shipped: Shipped | None = None
    summary: Summary = field(default_factory=Summary)

    def __post_init__(self) -> None:
        self.cores = thread_count(self.threads or 1 if self.executor else self.threads)

    def blocks(self, request: Request, models: Models, database: Database) -> Iterator[tuple[Search, Iterator[Found]]]:
        """Each block, with what it finds in each slab. The caller must take all of those before the next block."""
        summary, counter = self.summary, itertools.count(1)
        summary.targets, summary.empty_targets, summary.residues = database.count, database.empty, database.residues
        groups = ((group, database.slabs) for group in self._groups(request, models, database))
        work = partial(search_slab, forget=database.slabs.on_disk)

        def reported(found: list[Found]) -> list[Found]:
            if self.progress:
                self.progress(next(counter), 0)
            return found

        with contextlib.closing(by_block(work, groups, self.executor, self.cores)) as done:
            for group, results in done:
                parts = map(reported, results) if len(group) == 1 else list(map(reported, results))
                for i, search in enumerate(group):
                    self._note(search)
                    yield search, map(itemgetter(i), parts)

    def _note(self, search: Search) -> None:
        summary, request = self.summary, search.request
        summary.nulls.add(search.null)
        summary.filtered |= search.fast
        summary.curated |= bool(search.is_curated.any()) and not request.max
        summary.sampled_bar |= bool(search.by_pvalue.any()) and not request.selection.all_targets
        if request.selection.cutoff and not search.is_curated.all():
            summary.without_cutoff += (
                model.name for model in itertools.compress(search.block.models, ~search.is_curated)
            )

    def _groups(self, request: Request, models: Models, database: Database) -> Iterator[list[Search]]:
        """The searches that take each slab in one task. One from disk is then translated once for many models."""

        def alone(block: Block) -> object:
            """Each model has a window of its own; and all of a database's rows are enough for one task."""
            return request.selection.all_targets or request.view(block.models[0]).window

        on_disk, group, size = database.slabs.on_disk, list[Search](), 0
        nodes = max(_TASK_CELLS * len(database.slabs) / database.residues, _FEWEST_NODES * (4 if on_disk else 1))
        nodes = int(min(nodes, _MOST_NODES[request.fast]))
        for block, before in models.numbered(nodes, alone):
            group.append(search := Search(request, block, before, database, self.shipped, self.cores))
            size += block.sizes.sum()
            if size >= nodes or not (on_disk and search.view.window) or request.selection.all_targets:
                yield group
                group, size = [], 0
        if group:
            yield group


def search_slab(searches: list[Search], slab: Slab, forget: bool) -> list[Found]:
    """One task. With `forget`, the slab keeps nothing that was derived from it."""
    slab = copy.copy(slab) if forget else slab
    return [_search(search, slab) for search in searches]


def _search(search: Search, slab: Slab) -> Found:
    if search.request.error_rate is not None:
        from hmmtail.search.frameshifts import search_frameshifts

        return search_frameshifts(search, slab)
    return search_locations(search, slab) if search.view.window else search_whole(search, slab)
