"""Many proteomes, in rounds. A round's are searched as one database, so they share each profile's fixed costs."""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hmmtail.annotation.checkpoints import Checkpoints
from hmmtail.annotation.domains import Annotation, Part
from hmmtail.annotation.passes import PROTEIN_PROFILES, Annotator
from hmmtail.annotation.sources import Proteome
from hmmtail.models.alphabet import PROTEIN
from hmmtail.models.profile.profile import Profile
from hmmtail.search.database import Database, Slab
from hmmtail.search.library import Library, Models
from hmmtail.search.run import Run
from hmmtail.search.spool import Spool
from hmmtail.significance.significance import check_null

_SLAB = 1 << 22  # residues; about what a slab of a large file holds
_ROUND = 3 * _SLAB  # a round is closed once it has so many, which is about ten bacteria
_RESIDENT = 6  # slabs; only a round with a very large proteome has more


def in_rounds(
    annotator: Annotator, library: Any, proteomes: Sequence[Proteome], resume: str | os.PathLike[str] | None
) -> Iterator[list[Annotation]]:
    """The library is read once. If a later round needs it, it waits on disk."""
    waiting, summary, checkpoints = deque(proteomes), annotator.run.summary, None
    summary.proteomes = len(proteomes)
    with Spool[Any](0) as records:
        if resume is not None:
            library = _rereadable(library, records)
            checkpoints = Checkpoints(resume, library, annotator.request, annotator.clans)
            first = next(iter(library))
            summary.models, summary.filtered = len(library), annotator.request.filters(first)
            summary.nulls.add(check_null(first, annotator.request.statistics.null))
        while waiting:
            run = _run_of_round(annotator.run, len(proteomes) - len(waiting))
            with Spool[Slab](_RESIDENT) as slabs:
                joined, everyone, unknown = _next_round(waiting, slabs, checkpoints, annotator.run)
                library = _rereadable(library, records) if waiting else library
                found = annotator.search(library, joined, unknown, run) if unknown else iter(())
                for domains in _saved(found, everyone, unknown, checkpoints) if checkpoints else found:
                    summary.hits += len(domains)
                    yield domains
            summary.models = summary.models or run.summary.models
            summary.nulls |= run.summary.nulls
            summary.filtered |= run.summary.filtered
            summary.curated |= run.summary.curated
            summary.without_cutoff = summary.without_cutoff or run.summary.without_cutoff


def _run_of_round(whole: Run, done: int) -> Run:
    """Its progress counts the proteomes of the earlier rounds."""
    report, total = whole.progress, whole.summary.proteomes
    return Run(whole.threads, progress=None if report is None else lambda *_: report(done, total))


def _next_round(
    waiting: deque[Proteome], slabs: Spool[Slab], checkpoints: Checkpoints | None, whole: Run
) -> tuple[Database, dict[Part, str], list[Part]]:
    """The proteomes that it takes from `waiting`, each with its checkpoint's key; and those that must be searched."""
    joined, everyone, unknown, summary = _Joined(slabs), {}, [], whole.summary
    while waiting and joined.residues < _ROUND:
        proteome = waiting.popleft()
        with Database.of(proteome.proteins, PROTEIN, whole.cores) as own:
            part = Part(proteome.source, joined.count, summary.targets)
            everyone[part] = checkpoints.key(own) if checkpoints else ""
            if checkpoints and checkpoints.has(everyone[part]):
                summary.resumed += 1
            else:
                unknown.append(part)
                joined.add(own)
            summary.targets += own.count
            summary.empty_targets += own.empty
            summary.residues += own.residues
    joined.close_slab()
    return joined, everyone, unknown


def _saved(
    found: Iterable[list[Annotation]], everyone: dict[Part, str], unknown: list[Part], checkpoints: Checkpoints
) -> Iterator[list[Annotation]]:
    """The whole round is safe before its first domain is given."""
    bare = {part.source: part for part in unknown}
    for source, proteins in itertools.groupby(found, lambda domains: domains[0].source):
        checkpoints.save(everyone[part := bare.pop(source)], part, proteins)
    for part in bare.values():
        checkpoints.save(everyone[part], part, [])
    for part, key in everyone.items():
        yield from checkpoints.load(key, part)


class _Joined(Database):
    """Proteomes end to end. Small ones share a slab."""

    def __init__(self, slabs: Spool[Slab]) -> None:
        self.alphabet, self.slabs, self.count, self.empty, self.residues = PROTEIN, slabs, 0, 0, 0
        self._open: list[Slab] = []
        self._size = 0

    def add(self, other: Database) -> None:
        for slab in other.slabs:
            if self._size + (size := int(slab.batch.lengths.sum())) > _SLAB:
                self.close_slab()
            self._open.append(Slab(slab.batch, slab.headers, self.count + slab.first))
            self._size += size
        self.count += other.count
        self.empty += other.empty
        self.residues += other.residues

    def close_slab(self) -> None:
        if self._open:
            self.slabs.append(Slab.join(self._open))
        self._open, self._size = [], 0


class _Spooled:
    """A library's profiles on disk, for any number of passes."""

    def __init__(self, library: Any, records: Spool[Any]) -> None:
        self._records = records
        for block in Models(library, PROTEIN_PROFILES).blocks(_SLAB):
            for model in block.models:
                records.append((model.record, model.mode, model.multihit))

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Profile]:
        return (Profile(record, mode=mode, multihit=multihit) for record, mode, multihit in self._records)


def _rereadable(library: Any, records: Spool[Any]) -> Any:
    if isinstance(library, Library):
        deque(Models(library, PROTEIN_PROFILES).blocks(_SLAB), 0)
    return library if isinstance(library, Library | _Spooled) else _Spooled(library, records)
