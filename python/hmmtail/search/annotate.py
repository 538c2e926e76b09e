"""Each protein's domains, from a library of profiles."""

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hmmtail.errors import InputError, real_number
from hmmtail.io.clans import read_clans
from hmmtail.io.streams import Source
from hmmtail.models.profile.profile import Profile
from hmmtail.output.columns import to_pandas
from hmmtail.sampling.mixture import Progress
from hmmtail.search.by_target import Findings, by_target, profiles_of
from hmmtail.search.scan import each_model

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

    def __init__(self, domains_by_protein: Iterator[list[Annotation]]) -> None:
        self.domains_by_protein = domains_by_protein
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
    threads: int | None = None,
    progress: Progress | None = None,
) -> Annotations:
    """Domains in the order of the proteins, and then of position. `library` and `proteins` are as `scan` takes them.

    A domain needs an E-value of at most `evalue`, by default 0.001; or instead, it and its protein must reach the
    profile's own `cutoff` ("ga", "tc" or "nc"). Of two that overlap by over half of the shorter, the one with the lower
    E-value stays. With `clans`, which is Pfam's table or a {name or accession: clan} mapping, only domains of one clan
    or of one profile compete.
    """
    if evalue is not None and cutoff is not None:
        raise InputError("give evalue or cutoff, not both")
    highest = real_number("evalue", DEFAULT_EVALUE if evalue is None else evalue, 5e-324)
    table = clans if clans is None or isinstance(clans, Mapping) else read_clans(clans)
    profiles = _watched(profiles_of(each_model(library), "annotation", "protein"), cutoff, table)
    found = by_target(
        profiles, proteins, evalue=None if cutoff else highest, cutoff=cutoff, threads=threads, progress=progress
    )
    return Annotations(
        _resolved(_candidates(findings, math.log10(highest), cutoff, table or {}), table is not None)
        for findings in found
    )


def _watched(profiles: Iterable[Profile], cutoff: str | None, clans: Mapping[str, str] | None) -> Iterator[Profile]:
    """Warns of profiles without the cut-off, and refuses a table of clans that is not for this library."""
    without, listed = [], clans is None
    for profile in profiles:
        without += [profile.name] if cutoff and cutoff not in profile.cutoffs else []
        listed = listed or _clan(profile.name, profile.accession, clans or {}) is not None
        yield profile
    if not listed:
        raise InputError("the table of clans lists none of the library's profiles")
    if cutoff and without:
        names = without[0] + (f" and {len(without) - 1:,} more" if len(without) > 1 else "")
        warnings.warn(f"no {cutoff.upper()} line in {names}, so E <= {DEFAULT_EVALUE:g} decided", stacklevel=2)


def _clan(name: str, accession: str, clans: Mapping[str, str]) -> str | None:
    return next((clans[key] for key in (accession, accession.partition(".")[0], name) if key and key in clans), None)


def _candidates(
    findings: Findings, log10_evalue: float, cutoff: str | None, clans: Mapping[str, str]
) -> Iterator[Annotation]:
    for model, hit in findings.hits:
        curated = (model.cutoffs or {}).get(cutoff or "")
        for domain in hit.domains:
            assert domain.hmmer_score is not None
            significant = max(hit.log10_evalue, domain.log10_evalue) <= log10_evalue
            if domain.hmmer_score >= curated[1] if curated else significant:
                yield Annotation(
                    target=hit.target,
                    model=model.name,
                    start=domain.start,
                    end=domain.end,
                    score=domain.hmmer_score,
                    log10_evalue=domain.log10_evalue,
                    accession=model.accession,
                    clan=_clan(model.name, model.accession, clans) or "",
                    envelope_start=domain.envelope_start,
                    envelope_end=domain.envelope_end,
                    model_start=domain.model_start,
                    model_end=domain.model_end,
                    model_length=model.length,
                    length=hit.length,
                    description=model.description,
                    index=hit.index,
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
