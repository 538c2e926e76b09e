"""Tables of a threshold for each profile: KOfam's ko_list, BUSCO's scores_cutoff, or any names and numbers."""

import csv
import math
import os
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import InputError, first_and_more, real_number
from hmmtail.io.clans import keys_of
from hmmtail.io.formats import file_kind, wrong_kind
from hmmtail.io.streams import Source, head, naming, open_text, source_name

_EXPECTED = "a table of names and thresholds, such as KOfam's ko_list or BUSCO's scores_cutoff"
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?")
_NONE = "-", "", "NA"  # KOfam has - for a family that is too small to be given a threshold
_NO_HEADING = re.compile(r"-|#.*|n/?a|nan|-?inf(inity)?|(.*\W)?\d+\W*", re.IGNORECASE)
_NAME = re.compile(r"name|knum|model|profile|hmm|family|accession", re.IGNORECASE)
_THRESHOLD = re.compile(r"threshold|cut_?-?off|bits|score|ga", re.IGNORECASE)

_Row = tuple[int, list[str]]  # a line's number, and its cells


class Cutoff(NamedTuple):
    """The least of HMMER's scores, in bits, of a whole protein and of a domain. -inf leaves one free."""

    sequence: float
    domain: float = -math.inf


_UNKNOWN, _UNREACHABLE = Cutoff(math.nan, math.nan), Cutoff(1e9, 1e9)


class Cutoffs(dict[str, Cutoff | None]):
    """By name or accession. None is for a profile that is listed without a threshold: as in KOfam, it has no hits."""

    def of(self, models: Sequence[Any]) -> Floats:
        """Models x 2, with NaN for one that is not listed."""
        keys = (keys_of(model.name, model.accession) for model in models)
        found = [next((self[key] or _UNREACHABLE for key in own if key in self), _UNKNOWN) for own in keys]
        return np.array(found, float).reshape(-1, 2)


def as_cutoffs(given: Any) -> Cutoffs:
    """Of a path; or of a mapping to bits, or to a pair of those for a protein and for a domain."""
    if isinstance(given, str | os.PathLike):
        given = read_cutoffs(given)
    elif not isinstance(given, Cutoffs):
        if not hasattr(given, "items") or not len(given):
            raise InputError('cutoff must be "ga", "tc", "nc", a {name: bits} mapping that is not empty, or a path')
        given = Cutoffs({str(name): _of_numbers(name, bits) for name, bits in given.items()})
    if bare := [name for name, cutoff in given.items() if cutoff is None]:
        warnings.warn(
            f"the table has no threshold for {first_and_more(bare)}; such a profile gets no rows", stacklevel=2
        )
    return Cutoffs(given)


def _of_numbers(name: object, bits: Any) -> Cutoff | None:
    if bits is None:
        return None
    pair = bits if isinstance(bits, tuple | list) and len(bits) == 2 else (bits, None)
    what = f"the cutoff of {name}"
    return Cutoff(*(-math.inf if each is None else real_number(what, each, -1e6, 1e6) for each in pair))


def read_cutoffs(source: Source) -> Cutoffs:
    """A row is a name, a threshold on the protein's score, and perhaps either one on each domain's or KOfam's kind,
    `full` or `domain`. Any other layout needs a header that names the columns.
    """
    cutoffs = Cutoffs()
    with open_text(source) as file, naming(source):
        if file_kind(start := head(file)):
            raise wrong_kind(source_name(source), start, _EXPECTED)
        header, rows = _below_header(_rows(file))
        named = next((i for i, name in enumerate(header) if _NAME.fullmatch(name)), 0)
        columns = [i for i, name in enumerate(header) if i != named and _THRESHOLD.fullmatch(name)]
        named = named if columns else 0
        commas = any(re.fullmatch(r"\d+,\d+", cell) for _, cells in rows for cell in cells)
        for number, cells in rows:
            name = "".join(cells[named : named + 1])
            if cells == header or not (name or any(map(_NUMBER.fullmatch, cells))):  # of joined tables; or units
                continue
            if not name:
                raise InputError(f"line {number}: has no name")
            wanted = [cells[i] for i in columns if i < len(cells)] if columns and (named or header[3:]) else cells[1:]
            if commas and (dotted := next(filter(re.compile(r"[1-9]\d{0,2}\.\d{3}").fullmatch, wanted), None)):
                raise InputError(f"line {number}: the point in {dotted} may mark thousands; write it without one")
            cutoff = _cutoff(number, wanted, of_domain="domain" in map(str.lower, cells[1:]))
            if cutoffs.setdefault(name, cutoff) != cutoff:
                raise InputError(f"line {number}: gives {name} a second, different threshold")
    return cutoffs


def _below_header(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The header, if there is one, and the rows of data. A first row with a faulty number is not taken for a header."""
    numeric = (i for i, (_, cells) in enumerate(rows) if cells[1:] and any(map(_NUMBER.fullmatch, cells)))
    if (first := next(numeric, None)) is None:
        raise InputError(f"has no threshold; expected {_EXPECTED}")
    for i, (_, cells) in reversed(list(enumerate(rows[:first]))):
        if cells[1:] and any(map(_THRESHOLD.fullmatch, cells)):
            return cells, rows[i + 1 :]
    while first and (above := rows[first - 1][1])[1:] and _NO_HEADING.fullmatch(above[1]):
        first -= 1
    return rows[first - 1][1] if first else [], rows[first:]


def _rows(file: TextIO) -> list[_Row]:
    """With their lines' numbers, and without comments or empty columns.

    What follows the last row's name is the separator.
    """
    lines = [line.replace("\ufeff", "").strip(" \n") for line in file]
    lines = ["" if line.startswith("#") else line for line in lines]
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    separator = "\t" if "\t" in last else next(iter(re.findall("[;, ]", last)), " ")
    try:
        table = list(enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1))
    except csv.Error as error:
        raise InputError(f"is not a table: {error}") from None
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in table if "".join(cells).strip()]
    used = {i for _, cells in rows for i, cell in enumerate(cells) if cell}
    return [(number, [cell for i, cell in enumerate(cells) if i in used]) for number, cells in rows]


def _cutoff(number: int, cells: list[str], *, of_domain: bool) -> Cutoff | None:
    if not cells:
        raise InputError(f"line {number}: has a name and no threshold")
    threshold, second, third = [*cells, "", ""][:3]
    if threshold in _NONE:
        return None
    if of_domain and not _NUMBER.fullmatch(second):
        return Cutoff(-math.inf, _bits(number, threshold))
    if not _NUMBER.fullmatch(second):
        return Cutoff(_bits(number, threshold))
    if _NUMBER.fullmatch(third):
        raise InputError(f"line {number}: has several numbers; add a header that calls one of them threshold")
    return Cutoff(_bits(number, threshold), _bits(number, second))


def _bits(number: int, cell: str) -> float:
    if not _NUMBER.fullmatch(cell):
        raise InputError(f"line {number}: {cell[:20]!r} is not a threshold")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"line {number}: the comma in {cell} may mark decimals or thousands; write it without one")
    return float(cell.replace(",", "."))
