"""A library against sequences, with the hits of each sequence together and E-values that count the models."""

import itertools
import math
import pickle
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any, NamedTuple, Self

import numpy as np

from hmmtail.errors import InputError, real_number
from hmmtail.models.base import Model
from hmmtail.models.profile.profile import Profile
from hmmtail.search.hits import Hit
from hmmtail.search.rows import rank
from hmmtail.search.scan import scan
from hmmtail.search.targets import Targets
from hmmtail.significance.fdr import Discoveries
from hmmtail.writing import scratch_file

_FIRST_MODELS = 64  # read before any is searched


class Entry(NamedTuple):
    """What reports need to know of a model or a sequence."""

    name: str
    accession: str
    description: str
    length: int
    cutoffs: dict[str, tuple[float, float]] | None = None
    marks: tuple[tuple[str, str], ...] = ()  # a profile's CS, RF and MM lines, with a character for each node

    @classmethod
    def of(cls, model: Model) -> Self:
        if not isinstance(model, Profile):
            return cls(model.name, model.accession, "", getattr(model, "size", 0))
        hmm = model.hmm
        lines = {"CS": hmm.consensus_structure, "RF": hmm.reference, "MM": hmm.model_mask}
        marks = tuple((tag, line) for tag, line in lines.items() if line)
        return cls(model.name, model.accession, hmm.description or "", model.nodes, dict(model.cutoffs), marks)


class Findings(NamedTuple):
    target: Entry
    hits: list[tuple[Entry, Hit]]  # each with its model, best first
    models: int  # in the library
    nodes: int


def by_target(
    profiles: Iterator[Profile],
    sequences: Any,
    *,
    evalue: float | None,
    database_size: float | None = None,
    threads: int | None = None,
    **options: Any,
) -> Iterator[Findings]:
    """For each sequence, in order. `options` go to `scan`, and `database_size` replaces the number of models.

    The library is read once, and hits wait on disk. Its size is not known until its end, so it is searched in blocks
    that grow, each with E-values that count the models so far. The caller must drop the hits that this let through.
    """
    first = list(itertools.islice(profiles, _FIRST_MODELS))
    if not first:
        raise InputError("the library is empty")
    if database_size is not None:
        database_size = real_number("database_size", database_size, 1e-300, 1e300)
    rest, known, models, nodes = itertools.chain(first, profiles), len(first), 0, 0
    owners, places = array("q"), array("q")
    with Targets(sequences, first[0].alphabet, threads) as targets, scratch_file() as file:
        del first
        for following in rest:
            block = itertools.chain([following], itertools.islice(rest, 3 * known))
            found = scan(block, targets, evalue, database_size=database_size or known, threads=threads, **options)
            for model, hits in found.by_model():
                assert isinstance(model, Profile)
                models, nodes, entry = models + 1, nodes + model.nodes, None
                for hit in hits:
                    owners.append(hit.index)
                    places.append(file.tell())
                    pickle.dump((entry := entry or Entry.of(model), hit), file, pickle.HIGHEST_PROTOCOL)
            known = models

        order = np.argsort(owners, kind="stable")
        edges = np.searchsorted(np.array(owners)[order], np.arange(targets.count + 1))
        for index, target in enumerate(_entries(targets)):
            own = _read(file, (places[i] for i in order[edges[index] : edges[index + 1]]))
            yield Findings(target, _counted(own, math.log10(database_size or models)), models, nodes)


def profiles_of(models: Iterable[Model], what: str, molecule: str | None = None) -> Iterator[Profile]:
    """Refuses any other model. `what` is the job, for the message."""
    for model in models:
        if not isinstance(model, Profile) or molecule not in (None, model.alphabet.molecule):
            raise InputError(f"{what} needs {f'{molecule} ' if molecule else ''}profiles, and {model.name} is not one")
        yield model


def _entries(targets: Targets) -> Iterator[Entry]:
    for chunk in targets:
        for (name, description), length in zip(chunk.names(range(len(chunk.batch))), chunk.batch.lengths, strict=True):
            yield Entry(name, "", description, int(length))


def _read(file: IO[bytes], places: Iterable[int]) -> Iterator[tuple[Entry, Hit]]:
    for place in places:
        file.seek(place)
        yield pickle.load(file)  # our own unnamed file, which nothing else can write


def _counted(found: Iterable[tuple[Entry, Hit]], log10_models: float) -> list[tuple[Entry, Hit]]:
    """With the E-values and q-values of one sequence against so many models."""
    ranked = sorted(found, key=lambda pair: rank(pair[1]))
    if not ranked:
        return []
    discoveries, log10_p = Discoveries(log10_models), np.array([hit.log10_p for _, hit in ranked])
    discoveries.add(log10_p)
    return [
        (model, replace(hit.among(log10_models), log10_qvalue=q))
        for (model, hit), q in zip(ranked, discoveries.log10_q(log10_p).tolist(), strict=True)
    ]
