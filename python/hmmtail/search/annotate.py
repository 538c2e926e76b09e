"""Each protein's domains, from a library of profiles."""

import bisect
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import Source
from hmmtail.output.columns import to_pandas
from hmmtail.search.by_target import Section, by_target
from hmmtail.search.columns import made_of
from hmmtail.search.library import Block, Models, only_profiles
from hmmtail.search.request import Request, Selection, Statistics
from hmmtail.search.run import Run, Summary

if TYPE_CHECKING:
    import pandas

DEFAULT_EVALUE = 1e-3  # about one chance domain in a thousand proteins


@dataclass(frozen=True, slots=True)
class Annotation:
    """One domain of one protein. Coordinates count from 1 and are inclusive; `start` and `end` are the alignment's."""

    target: str
    model: str
    start: int
    end: int
    score: float  # HMMER's score of the domain, which curated cut-offs refer to
    log10_evalue: float  # for this protein against all the models
    accession: str
    clan: str
    envelope_start: int
    envelope_end: int
    model_start: int
    model_end: int
    model_length: int
    length: int  # of the protein
    description: str  # of the model
    index: int  # of the protein among all of them, from 0

    @property
    def evalue(self) -> float:
        return 10**self.log10_evalue


class Annotations:
    """An iterator of domains, which works as it is read. `annotate` makes one."""

    def __init__(self, domains_by_protein: Iterator[list[Annotation]], summary: Summary) -> None:
        self.domains_by_protein, self.summary = domains_by_protein, summary
        self._domains = itertools.chain.from_iterable(domains_by_protein)

    def __iter__(self) -> Iterator[Annotation]:
        return self

    def __next__(self) -> Annotation:
        return next(self._domains)

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)


def annotate(
    library: Any,
    proteins: Any,
    evalue: float | None = None,
    *,
    cutoff: str | None = None,
    clans: Source | Mapping[str, str] | None = None,
    null: str | None = None,
    fast: bool = True,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Annotations:
    """Domains in the order of the proteins, and then of position. `library` and `proteins` are as `scan` takes them.

    A domain needs an E-value of at most `evalue`, by default 0.001; or instead, it and its protein must reach the
    profile's own `cutoff` ("ga", "tc" or "nc"). Of two that overlap by over half of the shorter, the one with the lower
    E-value stays. With `clans`, which is Pfam's table or a {name or accession: clan} mapping, only domains of one clan
    or of one profile compete. `fast=False` turns off the filter, which may lose a weak domain.
    `null` is as in `pvalues`.
    """
    if evalue is not None and cutoff is not None:
        raise InputError("give evalue or cutoff, not both")
    highest = real_number("evalue", DEFAULT_EVALUE if evalue is None else evalue, 5e-324)
    if not (clans is None or isinstance(clans, Mapping)):
        from hmmtail.io.clans import read_clans

        clans = read_clans(clans)
    selection = Selection(default_evalue=highest, cutoff=cutoff, counts_models=True, by_domain=True)
    run = Run(threads, progress=progress)
    request = Request(selection=selection, statistics=Statistics(null=null), fast=fast)
    return Annotations(_by_protein(request, library, proteins, highest, clans, run), run.summary)


def _by_protein(
    request: Request, library: Any, proteins: Any, evalue: float, clans: Mapping[str, str] | None, run: Run
) -> Iterator[list[Annotation]]:
    """Of those that have a domain. It warns of profiles without the cut-off, and refuses clans of another library."""
    listed = clans is None

    def look_for_clans(block: Block) -> None:
        nonlocal listed
        listed = listed or any(_clan(model.name, model.accession, clans or {}) is not None for model in block.models)

    sections = by_target(
        request, Models(library, only_profiles("annotation", "protein"), look_for_clans), proteins, run
    )
    first = next(sections)
    if not listed:
        raise InputError("the table of clans lists none of the library's profiles")
    if without := run.summary.without_cutoff:
        names = without[0] + (f" and {len(without) - 1:,} more" if len(without) > 1 else "")
        warnings.warn(
            f"no {str(request.selection.cutoff).upper()} line in {names}, so E <= {evalue:g} decided", stacklevel=2
        )
    for section in itertools.chain([first], sections):
        for _, own in itertools.groupby(_candidates(section, math.log10(evalue), clans or {}), lambda each: each.index):
            run.summary.hits += len(domains := _resolved(own, clans is not None))
            yield domains


def _clan(name: str, accession: str, clans: Mapping[str, str]) -> str | None:
    return next((clans[key] for key in (accession, accession.partition(".")[0], name) if key and key in clans), None)


def _candidates(section: Section, log10_evalue: float, clans: Mapping[str, str]) -> Iterator[Annotation]:
    library, domains = section.library, section.found.domains
    rows = section.found.rows.repeat(section.found.rows["domains"])
    significant = np.maximum(rows["log10_p"], domains["log10_p"]) + library.log10_trials <= log10_evalue
    curated = np.array([model in library.curated for model in rows["model"].tolist()], bool)
    kept = np.where(curated, domains["meets_cutoff"], significant)
    rows, domains = rows[kept], domains[kept]
    models = [library.entries[model] for model in rows["model"].tolist()]
    return made_of(
        Annotation,
        domains,
        target=(header.partition("\t")[0] for header in rows["header"]),
        model=(model.name for model in models),
        score=domains["hmmer_score"],
        log10_evalue=domains["log10_p"] + library.log10_trials,
        accession=(model.accession for model in models),
        clan=(_clan(model.name, model.accession, clans) or "" for model in models),
        model_length=(model.length for model in models),
        length=rows["length"],
        description=(model.description for model in models),
        index=rows["index"],
    )


def _resolved(domains: Iterable[Annotation], by_clan: bool) -> list[Annotation]:
    """Takes them best first, and keeps each that clashes with none kept before."""
    groups: dict[tuple[str, ...], list[Annotation]] = {}
    for domain in sorted(domains, key=lambda each: (each.log10_evalue, -each.score)):
        group = () if not by_clan else (domain.clan,) if domain.clan else (domain.model, domain.accession)
        kept = groups.setdefault(group, [])
        # No kept domain lies inside another, so they are in the order of their ends too.
        first = bisect.bisect_left(kept, domain.start, key=lambda each: each.end)
        last = bisect.bisect_right(kept, domain.end, key=lambda each: each.start)
        if not any(_clash(domain, other) for other in kept[first:last]):
            bisect.insort(kept, domain, key=lambda each: each.start)
    return sorted((each for kept in groups.values() for each in kept), key=lambda each: (each.start, each.end))


def _clash(a: Annotation, b: Annotation) -> bool:
    return 2 * (min(a.end, b.end) - max(a.start, b.start) + 1) > min(a.end - a.start, b.end - b.start) + 1
