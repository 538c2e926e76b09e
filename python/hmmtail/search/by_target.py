"""A library against sequences, with the hits of each sequence together and E-values that count the models."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from hmmtail.models.base import Model
from hmmtail.models.profile.profile import Profile
from hmmtail.search.columns import Found, runs
from hmmtail.search.database import Database
from hmmtail.search.library import Models
from hmmtail.search.request import Request
from hmmtail.search.run import Run
from hmmtail.search.spool import Spool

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

    log10_trials: float  # of the E-value over the p-value
    entries: dict[int, Entry]  # by their place in it, of the models that have a row
    curated: set[int]  # those of them for which their own cut-off decided


class Section(NamedTuple):
    """The rows of some sequences: by sequence, and then the best first. A row's `model` is its place in
    the library."""

    found: Found
    library: Totals


def by_target(request: Request, models: Models, sequences: Any, run: Run) -> Iterator[Section]:
    """In the order of the sequences. The request's selection must count the models.

    The library is read once, and rows wait on disk. Its size is not known until its end, so each model is searched with
    E-values that count those so far. The caller must drop the rows that this let through.
    """
    entries, curated = dict[int, Entry](), set[int]()
    with (
        Database.of(sequences, request.view(models.first).target_alphabet, run.cores) as database,
        Spool[Found](0) as spool,
    ):
        held, held_rows, spooled = list[Found](), 0, defaultdict[int, list[int]](list)
        for search, parts in run.blocks(request, models, database):
            run.summary.models += len(search.block)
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

        last = _by_section(Found.join(held))
        library = Totals(math.log10(request.selection.database_size or run.summary.models), entries, curated)
        for section in range(math.ceil(database.count / _SECTION)):
            found = Found.join(
                [*map(spool.__getitem__, spooled[section]), *([last[section]] if section in last else [])]
            )
            yield Section(found.ranked("index"), library)


def _by_section(found: Found) -> dict[int, Found]:
    found = found.take(np.argsort(found.rows["index"] // _SECTION, kind="stable"))
    return {section: found.take(place) for section, place in runs(found.rows["index"] // _SECTION)}
