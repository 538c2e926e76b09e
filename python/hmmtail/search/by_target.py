"""A library against sequences, with the hits of each sequence together and E-values that count the models."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from hmmtail.models.base import Model
from hmmtail.models.profile.profile import Profile
from hmmtail.search.columns import Found, runs
from hmmtail.search.database import Database, Slab
from hmmtail.search.hits import Hit, hits_of
from hmmtail.search.library import Models
from hmmtail.search.request import Request
from hmmtail.search.run import Run
from hmmtail.search.spool import Spool
from hmmtail.significance.fdr import Discoveries

_SECTION = 1024  # sequences whose rows are in memory together
_HELD = 20_000  # rows that wait in memory, before they are sorted into sections on disk


class Entry(NamedTuple):
    """What reports need to know of a model or a sequence."""

    name: str
    accession: str
    description: str
    length: int
    cutoffs: Mapping[str, tuple[float, float]] = {}
    marks: tuple[tuple[str, str], ...] = ()  # a profile's CS, RF and MM lines, with a character for each node

    @property
    def size(self) -> int:
        return self.length

    @classmethod
    def of(cls, model: Model) -> Self:
        if not isinstance(model, Profile):
            return cls(model.name, model.accession, "", getattr(model, "size", 0))
        record = model.record
        lines = {"CS": record.structure, "RF": record.reference, "MM": record.mask}
        marks = tuple((tag, line) for tag, line in lines.items() if line)
        return cls(model.name, model.accession, record.description, model.nodes, model.cutoffs, marks)


class Totals(NamedTuple):
    """Of the whole library."""

    models: int
    nodes: int
    log10_trials: float  # of the E-value over the p-value
    entries: dict[int, Entry]  # by their place in it, of the models that have a row
    curated: set[int]  # those of them for which their own cut-off decided


class Section(NamedTuple):
    """Some sequences of a slab, and their rows: by sequence, and then the best first. A row's `model` is its place in
    the library."""

    slab: Slab
    indexes: range
    found: Found
    library: Totals

    def each_target(self) -> Iterator[tuple[Entry, list[tuple[Entry, Hit]]]]:
        """With its hits, each beside its model."""
        own = np.array(self.indexes) - self.slab.first
        rows, library, places = self.found.rows, self.library, dict(runs(self.found.rows["index"]))
        log10_q = np.zeros(len(rows))
        for place in places.values():
            (discoveries := Discoveries(library.log10_trials)).add(rows["log10_p"][place])
            log10_q[place] = discoveries.log10_q(rows["log10_p"][place])
        hits = hits_of(self.found, library.entries, library.log10_trials, log10_q)
        pairs = list(zip(map(library.entries.__getitem__, rows["model"].tolist()), hits, strict=True))
        for index, header, length in zip(
            self.indexes, self.slab.header_texts(own), self.slab.batch.lengths[own].tolist(), strict=True
        ):
            name, _, description = header.partition("\t")
            yield Entry(name, "", description, length), pairs[places.get(index, slice(0))]


def by_target(request: Request, models: Models, sequences: Any, run: Run) -> Iterator[Section]:
    """In the order of the sequences. The request's selection must count the models.

    The library is read once, and rows wait on disk. Its size is not known until its end, so each model is searched with
    E-values that count those so far. The caller must drop the rows that this let through.
    """
    entries, curated, nodes = dict[int, Entry](), set[int](), 0
    with (
        Database.of(sequences, request.view(models.first).target_alphabet, run.cores) as database,
        Spool[Found](0) as spool,
    ):
        held, held_rows, spooled = list[Found](), 0, defaultdict[int, list[int]](list)
        for search, parts in run.blocks(request, models, database):
            run.summary.models, nodes = run.summary.models + len(search.block), nodes + int(search.block.sizes.sum())
            for found in parts:
                for model in set(found.rows["model"].tolist()):
                    entries[search.before + model] = Entry.of(search.block.models[model])
                    curated.update([search.before + model] if search.is_curated[model] else [])
                found.rows["model"] += search.before
                held += [found] if len(found.rows) else []
                if (held_rows := held_rows + len(found.rows)) > _HELD:
                    for section, own in _by_section(Found.join(held)).items():
                        spooled[section].append(len(spool))
                        spool.append(own)
                    held, held_rows = [], 0

        count, last = run.summary.models, _by_section(Found.join(held))
        library = Totals(count, nodes, math.log10(request.selection.database_size or count), entries, curated)
        for slab in database.slabs:
            end = slab.first + len(slab.batch)
            for section in range(slab.first // _SECTION, (end - 1) // _SECTION + 1):
                indexes = range(max(section * _SECTION, slab.first), min((section + 1) * _SECTION, end))
                found = Found.join(
                    [*map(spool.__getitem__, spooled[section]), *([last[section]] if section in last else [])]
                )
                inside = (indexes.start <= found.rows["index"]) & (found.rows["index"] < indexes.stop)
                yield Section(slab, indexes, found.take(inside).ranked("index"), library)


def _by_section(found: Found) -> dict[int, Found]:
    found = found.take(np.argsort(found.rows["index"] // _SECTION, kind="stable"))
    return {section: found.take(place) for section, place in runs(found.rows["index"] // _SECTION)}
