"""Hits as the rows of HMMER's --tblout and --domtblout. docs/hmmer.md says what each column holds here."""

import math
from collections.abc import Iterator

from hmmtail.cli.tables import printable
from hmmtail.models.base import Model
from hmmtail.sampling.estimate import scientific
from hmmtail.search.hits import Domain, Hit

_NAMES = "# target name", "accession", "query name", "accession"
TARGET_COLUMNS = (
    *(*_NAMES, "E-value", "score", "bias", "E-value", "score", "bias"),
    *("exp", "reg", "clu", "ov", "env", "dom", "rep", "inc", "description of target"),
)
LOCATION_COLUMNS = (
    *(*_NAMES, "hmmfrom", "hmm to", "alifrom", "ali to", "envfrom", "env to"),
    *("sq len", "strand", "E-value", "score", "bias", "description of target"),
)
DOMAIN_COLUMNS = (
    *(*_NAMES[:2], "tlen", *_NAMES[2:], "qlen", "E-value", "score", "bias", "#", "of", "c-Evalue", "i-Evalue"),
    *("score", "bias", "from", "to", "from", "to", "from", "to", "acc", "description of target"),
)
_INCLUDED = 0.01  # HMMER's threshold on the conditional E-value


def line(cells: tuple[object, ...]) -> str:
    """Padded as HMMER pads, though its parsers split at any run of spaces."""
    name, *middle, description = (printable(str(cell)) for cell in cells)
    return " ".join([name.ljust(20), *(cell.rjust(9) for cell in middle), description]) + "\n"


def target_row(model: Model, hit: Hit, reported: list[Domain], hits: int) -> tuple[object, ...]:
    best = max(hit.domains, key=lambda domain: domain.score, default=hit)
    count, included = len(hit.domains), sum(10**domain.log10_p * hits <= _INCLUDED for domain in reported)
    counts = f"{count:.1f}", count, 0, 0, count, count, len(reported), included
    return *_names(model, hit), *_statistics(hit), *_statistics(best), *counts, hit.description or "-"


def location_row(model: Model, hit: Hit) -> tuple[object, ...]:
    """nhmmer's layout."""
    places = _places(hit.domains[0], hit) if hit.domains else (0,) * 6
    return *_names(model, hit), *places, hit.length, hit.strand or "+", *_statistics(hit), hit.description or "-"


def domain_rows(model: Model, hit: Hit, reported: list[Domain], hits: int) -> Iterator[tuple[object, ...]]:
    target, none, name, accession = _names(model, hit)
    for number, domain in enumerate(reported, 1):
        conditional = scientific(domain.log10_p + math.log10(hits), 2)
        yield (
            *(target, none, hit.length, name, accession, getattr(model, "size", 0), *_statistics(hit)),
            *(number, len(reported), conditional, *_statistics(domain), *_places(domain, hit)),
            *("0.00", hit.description or "-"),
        )


def _names(model: Model, hit: Hit) -> tuple[str, str, str, str]:
    """A name that starts with # would make its row a comment."""
    target, name = ("_".join(printable(text).split()) for text in (hit.target, model.name))
    return f"_{target}" if target.startswith("#") else target, "-", name, model.accession or "-"


def _statistics(found: Hit | Domain) -> tuple[str, str, str]:
    return scientific(found.log10_evalue, 2), f"{found.score:.1f}", f"{found.bias:.1f}"


def _places(domain: Domain, hit: Hit) -> tuple[int, ...]:
    ends = (domain.end, domain.start) if hit.strand == "-" else (domain.start, domain.end)
    return domain.model_start, domain.model_end, *ends, *ends
