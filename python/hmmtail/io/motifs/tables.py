"""Motifs as plain tables, either way round.

JASPAR and UniPROBE have a row for each symbol; HOMER, HOCOMOCO, Cluster-Buster and CIS-BP have one for each position.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hmmtail.errors import InputError
from hmmtail.io.motifs.entries import Entry, Lines, alphabet_with, in_order, is_number, numbers_of, words_of
from hmmtail.models.alphabet import DNA

_FIELDS = "Motif", "TF Name", "RBP Name", "Protein", "Gene"  # the names in CIS-BP's and UniPROBE's headings, best first
_FIELD = re.compile(rf"({'|'.join(_FIELDS)})[:\s]\s*(\S+)")
_NOT_PROBABILITIES = re.compile(r"enrichment score matrix|enoLOGOS", re.IGNORECASE)  # UniPROBE's other tables
_POSITIONS = "pos", "position", "po", "p0"
_EQUAL_TOTALS = 0.03  # of the positions of one motif: what rounding to two decimals leaves


class _Row(NamedTuple):
    line: int
    label: str
    values: list[float]


@dataclass
class _Table:
    """The lines of text above some rows, the line that names the columns if there is one, and the rows."""

    heading: list[str] = field(default_factory=list)
    letters: list[str] = field(default_factory=list)
    numbered: bool = False  # whether that line names a column of positions
    rows: list[_Row] = field(default_factory=list)

    @property
    def header(self) -> str | None:
        return next((line[1:] for line in self.heading if line.startswith(">")), None)

    @property
    def is_homer(self) -> bool:
        """HOMER's header is the consensus, the name and a threshold."""
        words = (self.header or "").split()
        return len(words) > 2 and bool(re.fullmatch("[ACGTURYMKSWHBVDN]+", words[0])) and is_number(words[2])

    @property
    def by_position(self) -> bool | None:
        """Whether a row is a position, if the labels or the shape say."""
        if self.letters or self.rows[0].label:
            return bool(self.letters)
        if len(self.rows[0].values) != 4 and not _is_numbered(self.rows):
            return False
        return True if len(self.rows) != 4 or self.is_homer else None


def read_tables(lines: Lines) -> Iterator[Entry]:
    tables = [table for table in _split(lines) if not _NOT_PROBABILITIES.search("".join(table.heading[-1:]))]
    known = {table.by_position for table in tables if table.rows} - {None}
    usual = known.pop() if len(known) == 1 else None
    for table in tables:
        names = [*_names(table, len(tables) > 1), "", ""]
        if not table.rows:
            yield Entry(names[0], withheld=bool(table.letters))
            continue
        by_position = table.by_position
        if by_position is None:
            by_position = _orientation(table, usual, names[0])
        for entry in _of_positions(table) if by_position else _of_symbols(table, names[0]):
            entry.name, entry.accession, names = names[0], names[1], ["", ""]
            yield _from_log_odds(entry, table)


def _split(lines: Lines) -> Iterator[_Table]:
    table = _Table()
    for number, line in lines:
        line = line.strip('"') if line.startswith('">') else line
        words = words_of(line)
        letters = words if len(words[0]) == 1 and len(words) in (4, 20) else words[1:]
        if not line.startswith(">") and alphabet_with(letters):
            if table.rows or table.letters:
                yield table
                table = _Table()
            table.letters, table.numbered = letters, words[0].lower() in _POSITIONS
        elif words[0].lower() in _POSITIONS and not any(map(is_number, words)):
            raise InputError(f"line {number}: the columns after {words[0]} must be the four bases, and no others")
        elif _is_row(line, words, table, number):
            if row := _row(number, line, words, table):
                table.rows.append(row)
        else:
            if table.rows or table.letters or (line.startswith(">") and table.header is not None):
                yield table
                table = _Table()
            table.heading.append(line.rstrip(",;"))
    if table.rows or table.letters or table.header is not None:
        yield table


def _is_row(line: str, words: list[str], table: _Table, number: int) -> bool:
    """A row with a bad value is still a row, so that it is refused and does not cut its motif in two."""
    if line.startswith(">"):
        return False
    numbers = sum(map(is_number, words))
    if table.rows and table.rows[-1].line == number - 1 and len(words) == len(table.rows[-1].values) > 2:
        return not _FIELD.match(line)
    return numbers >= 0.75 * len(words) or (numbers > 0 and bool(re.fullmatch("[A-Za-z]:?", words[0])))


def _row(number: int, line: str, words: list[str], table: _Table) -> _Row | None:
    """None for a line that only numbers the columns, or gives their entropy."""
    counting = [str(position) for position in range(1, len(words))]
    if words[0] == "Ent=" or (len(words[0].rstrip(":")) > 1 and words[0][0].isalpha() and words[1:] == counting):
        return None
    if "[" in line and "]" not in line:
        raise InputError(f"line {number}: has no closing bracket, so the file may be cut short")
    label = words[0].rstrip(":") if re.fullmatch("[A-Za-z]:?", words[0]) else ""
    values = words[bool(label) :]
    if not label and len(values) > 4 and re.fullmatch("[A-Za-z]", values[-1]):
        values = values[:-1]  # the consensus
    if label and len(table.rows) == 1 and not table.rows[0].label:
        if table.rows[0].values != list(range(1, len(values) + 1)):
            raise InputError(f"line {table.rows[0].line}: has no letter, as the rows below it have")
        table.rows.clear()
    return _Row(number, label, numbers_of(number, values, signed=True))


def _names(table: _Table, several: bool) -> list[str]:
    """The identifier and another name. Text above a lone table is more likely a title than a name."""
    if table.header is not None:
        words = re.split(r'[\s"]+', table.header.strip())
        return words[1::-1] if table.is_homer else words
    fields = {match[1]: match[2] for line in table.heading if (match := _FIELD.match(line))}
    if fields:
        return [fields[key] for key in _FIELDS if key in fields]
    text = table.heading[-1] if table.heading and several else ""
    return [] if "matrix" in text.lower() else text.split()[:1]


def _is_numbered(rows: list[_Row]) -> bool:
    """Whether the rows are positions that start with their number."""
    firsts = [row.values[0] for row in rows]
    return len(rows[0].values) == 5 and firsts in (list(range(len(rows))), list(range(1, len(rows) + 1)))


def _orientation(table: _Table, usual: bool | None, name: str) -> bool:
    """Of four rows of four: as the file's other motifs have it, or else so that the positions have equal totals."""
    if usual is not None:
        return usual
    matrix = np.array([_values(row, len(table.rows[0].values)) for row in table.rows])
    if np.array_equal(matrix, matrix.T):
        return True
    by_position, by_symbol = (
        np.ptp(totals) <= _EQUAL_TOTALS * totals.max() for totals in (matrix[:, -4:].sum(axis=1), matrix.sum(axis=0))
    )
    if by_position == by_symbol:
        raise InputError(
            f"line {table.rows[0].line}: the four rows of motif {name or 'there'} may be bases or positions; "
            "start each row with its base, or put the line 'A C G T' above them"
        )
    return bool(by_position)


def _of_positions(table: _Table) -> Iterator[Entry]:
    letters, rows = table.letters or list(DNA), table.rows
    numbered = table.numbered or len(rows[0].values) == len(letters) + 1
    steps = np.diff([row.line for row in rows])
    if table.header is None and not numbered and len(set(steps)) > 1:
        raise InputError(
            f"line {rows[int(steps.argmax()) + 1].line}: may go on with the motif above or start another; "
            "put a '>name' line above each motif"
        )
    for position, row in enumerate(rows):
        if row.label or (numbered and row.values[0] != bool(rows[0].values[0]) + position):
            raise InputError(f"line {row.line}: expected position {position + 1}")
    matrix = [in_order(_values(row, len(letters) + numbered)[numbered:], letters) for row in rows]
    yield Entry(rows=matrix, alphabet=alphabet_with(letters) or DNA)


def _of_symbols(table: _Table, name: str) -> Iterator[Entry]:
    """Four rows make a motif, or twenty that are labelled as amino acids."""
    size = 20 if len({row.label.upper() for row in table.rows}) == 20 else 4
    for first in range(0, len(table.rows), size):
        rows = table.rows[first : first + size]
        if len(rows) < size:
            raise InputError(
                f"line {rows[-1].line}: motif {name or 'above'} has {len(table.rows)} rows of "
                f"{len(rows[0].values)} numbers, but needs a row or a column for each of 4 bases"
            )
        letters = [row.label for row in rows] if any(row.label for row in rows) else list(DNA)
        if not (alphabet := alphabet_with(letters)):
            wrong = next(
                (r for i, r in enumerate(rows) if r.label in letters[:i] or DNA.code(r.label) is None), rows[0]
            )
            raise InputError(f"line {wrong.line}: expected a row for one of A, C, G and T, once each")
        columns = zip(*(_values(row, len(rows[0].values)) for row in rows), strict=True)
        yield Entry(rows=[in_order(column, letters) for column in columns], alphabet=alphabet)


def _values(row: _Row, count: int) -> list[float]:
    if len(row.values) != count:
        raise InputError(f"line {row.line}: expected {count} numbers, not {len(row.values)}")
    return row.values


def _from_log_odds(entry: Entry, table: _Table) -> Entry:
    """Negative numbers are read only as log-odds against a uniform background: each position's odds average 1."""
    matrix = np.array(entry.rows)
    if (matrix >= 0).all():
        return entry
    for base in (np.e, 2, 10):
        odds = base ** np.minimum(matrix, 10)
        if np.allclose(odds.mean(axis=1), 1, rtol=_EQUAL_TOTALS):
            entry.rows, entry.smoothed = odds.tolist(), True
            return entry
    line, value = next((row.line, value) for row in table.rows for value in row.values if value < 0)
    raise InputError(f"line {line}: '{value:g}' is not a count or a probability, and the matrix is not one of log-odds")
