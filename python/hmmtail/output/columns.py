"""The columns of results, defined once for the command line's tables and for pandas."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hmmtail.errors import InputError
from hmmtail.output.numbers import scientific

if TYPE_CHECKING:
    import pandas


class Column(NamedTuple):
    """`path` is the attribute of a row that holds it. With `log10`, that is the log10 of what the column shows."""

    name: str
    path: str
    dtype: str
    digits: int = 4
    log10: bool = False


def _columns(names: str, dtype: str, of: str = "", digits: int = 4) -> list[Column]:
    return [Column(name, of + name, dtype, digits) for name in names.split()]


def _small(name: str, of: str = "") -> Column:
    return Column(name, f"{of}log10_{name}", "float64", log10=True)


_STATISTICS = (
    *_columns("score bias log10_p log10_p_error log10_p_background", "float64"),
    *_columns("converged", "bool"),
)
PVALUES = *_columns("target", "object"), *_columns("length", "int64"), *_STATISTICS
ANOMALIES = (
    *_columns("start end", "int64"),
    *_columns("log_likelihood log10_p log10_p_error", "float64"),
    _STATISTICS[-1],
    *_columns("start_time end_time", "object"),
)
SEGMENTS = *PVALUES[:1], *ANOMALIES[:2], *_columns("state", "string"), *ANOMALIES[-2:]
ESTIMATES = (
    *_columns("value log10 log10_low log10_high", "float64"),
    *_columns("samples", "int64"),
    *_columns("effective_samples", "float64"),
    _STATISTICS[-1],
    *_columns("method noise", "string"),
)
THRESHOLDS = *_columns("score low high", "float64"), *_columns("samples", "Int64"), _STATISTICS[-1], ESTIMATES[-1]
HITS = (
    *_columns("model target", "string"),
    *_columns("length", "int64"),
    *_STATISTICS,
    *map(_small, ("evalue", "qvalue")),
    *_columns("start end", "Int64"),
    *_columns("strand description", "string"),
)
DOMAINS = (
    *_columns("model target", "string", "hit."),
    Column("domain", "number", "int64"),
    *_columns("start end", "int64", "domain."),
    *_columns("strand", "string", "hit."),
    *_columns("model_start model_end", "int64", "domain."),
    *_columns("model_coverage", "float64", "domain.", digits=3),
    *_columns("score bias log10_p", "float64", "domain."),
    _small("evalue", "domain."),
    *_columns("envelope_start envelope_end", "int64", "domain."),
    *_columns("hmmer_score accuracy", "float64", "domain.", digits=2),
)
ANNOTATIONS = (
    *_columns("target model", "string"),
    *_columns("start end", "int64"),
    *_columns("score", "float64", digits=1),
    _small("evalue"),
    *_columns("accession clan", "string"),
    *_columns("envelope_start envelope_end model_start model_end model_length length", "int64"),
    *_columns("description source", "string"),
)
SITES = (
    *_columns("model target", "string"),
    *_columns("start end", "int64"),
    *_columns("strand", "string"),
    *_columns("score log10_p log10_p_error", "float64"),
    *_columns("match", "string"),
    _small("qvalue"),
)


class DomainRow(NamedTuple):
    hit: Any
    number: int  # within the hit, from 1
    domain: Any


def domain_rows(hit: Any, domains: Iterable[Any]) -> Iterator[DomainRow]:
    return (DomainRow(hit, number, domain) for number, domain in enumerate(domains, 1))


def hit_columns(stranded: bool, frameshifts: bool = False) -> list[Column]:
    *first, last = (column for column in HITS if stranded or column.name != "strand")
    return [*first, *_columns("frameshifts stops" * frameshifts, "int64"), last]


def names_of(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]


def cells_of(columns: Sequence[Column]) -> Callable[[Any], list[Any]]:
    """From a row to its cells, with real numbers as text. An E-value keeps its exponent below the range of a float."""
    values = attrgetter(*(column.path for column in columns))
    texts = [
        (i, scientific if column.log10 else f"{{:.{column.digits}f}}".format)
        for i, column in enumerate(columns)
        if column.dtype == "float64"
    ]

    def cells(row: Any) -> list[Any]:
        found = list(values(row))
        for i, text in texts:
            found[i] = None if found[i] is None else text(found[i])
        return found

    return cells


def to_pandas(results: Any, *, domains: bool = False) -> "pandas.DataFrame":
    """A table with the command line's columns: of a scan or a list of its hits, of sites, annotations, p-values,
    anomalies, decoded segments, rate estimates or thresholds.

    With `domains`, a row is a domain of a hit. It needs the `pandas` extra.
    """
    import pandas

    columns: Sequence[Column]
    if hasattr(results, "log10_p_background") and not hasattr(results, "model"):
        columns, values = PVALUES, [_flat(getattr(results, column.path)) for column in PVALUES]
    elif hasattr(results, "log_likelihood") and hasattr(results, "log10_p"):
        columns = [column for column in ANOMALIES if getattr(results, column.path, None) is not None]
        values = [_flat(getattr(results, column.path)) for column in columns]
    elif (records := _records(results)) is not None:
        columns, rows = records
        values = [list(map(attrgetter(column.path), rows)) for column in columns]
    else:
        if not np.iterable(results) or hasattr(results, "log10_qvalue"):  # a site is a tuple
            results = [results]
        rows = list(results)
        if rows and not (hasattr(rows[0], "log10_qvalue") or hasattr(rows[0], "clan")):
            raise InputError(
                f"to_pandas takes hits, sites, annotations, p-values, segments or rates, not {type(rows[0]).__name__}"
            )
        if hasattr(results, "motifs") or (rows and hasattr(rows[0], "match")):
            columns = SITES
        elif hasattr(results, "domains_by_protein") or (rows and hasattr(rows[0], "clan")):
            columns = ANNOTATIONS
        elif domains:
            columns, rows = DOMAINS, list(itertools.chain.from_iterable(domain_rows(h, h.domains) for h in rows))
        else:
            stranded = getattr(results, "stranded", False) or any(hit.strand for hit in rows)
            shifted = stranded and any(hit.frameshifts for hit in rows) and all(hit.protein for hit in rows)
            columns = hit_columns(stranded, getattr(results, "frameshifts", shifted))
        values = [list(map(attrgetter(column.path), rows)) for column in columns]
    if domains and columns is not DOMAINS:
        raise InputError("only the hits of a scan have domains")
    table = {
        column.name: pandas.Series(10.0 ** np.array(each, float) if column.log10 else each, dtype=column.dtype)
        for column, each in zip(columns, values, strict=True)
    }
    return pandas.DataFrame(table).infer_objects()


def _records(results: Any) -> tuple[list[Column], Sequence[Any]] | None:
    """The columns and rows of estimates, thresholds or segments: of one, or of a list."""
    rows = results if type(results) in (list, tuple) else [results]
    for columns in (ESTIMATES, THRESHOLDS, SEGMENTS):
        if rows and all(hasattr(rows[0], column.path) for column in columns):
            timed = any(getattr(row, "start_time", None) is not None for row in rows)
            return [column for column in columns if timed or not column.name.endswith("_time")], rows
    return None


def _flat(values: Any) -> list[Any]:
    return list(values) if isinstance(values, np.ndarray) else [values]
