"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import itertools
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import InputError
from hmmtail.io.streams import Source, file_kind, head, open_text, source_name, wrong_kind

# Headers, in lower case, of a column that names the sequence, and of columns that hold no observation.
_NAMING = ("sequence", "target", "trace", "series", "id", "name")
_COUNTING = {"", "position", "index", "step", "t", "time", "timestamp", "date", "datetime", "state", "unnamed: 0"}
_TOTALS = {"total", "totals", "grand total"}

_HEAD_LINES = 200
_NUMBER = re.compile(r"[+\u2212-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?\Z")
_MISSING = re.compile(r"(?:[+-]?(?:nan|inf|infinity)|#?n/?a|null|none|#.+[!?]|[-?.])\Z", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d+)?\Z") for mark in ".,"}

_Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Layout:
    """Columns go by header, or by number from 1.

    `columns` hold the features, and `by` names each row's sequence. With `rows`, each line is a whole sequence instead.
    `decimal` is the decimal mark, where the file leaves it in doubt.
    """

    columns: Sequence[str] = ()
    by: str | None = None
    rows: bool = False
    decimal: str | None = None


class Table(NamedTuple):
    sequences: dict[str, Floats]  # each length x features, by name
    columns: list[str]  # that were read


def read_numbers(source: Source, layout: Layout) -> Table:
    """Cells may be separated by tabs, semicolons, commas or spaces. Titles and empty rows are skipped."""
    name = source_name(source)
    with open_text(source) as file:
        start = head(file)
        if file_kind(start) or not start.strip():
            raise wrong_kind(name, start, "a table of numbers")
        try:
            return (_read_rows if layout.rows else _read_columns)(_split(file, layout), layout)
        except (InputError, csv.Error) as error:
            raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


def _split(file: Iterable[str], layout: Layout) -> Iterator[_Row]:
    lines: Iterator[str] = ("\n" if re.match(r"#[^A-Z]|sep=.$", line) else line for line in file)
    lines = ("NA\n" if line == '""\n' else line for line in lines)  # how a gap in a single column is saved
    first = list(itertools.islice(lines, _HEAD_LINES))
    body = [re.sub(r'"[^"]*"', "", line) for line in first if re.search(r"\d", line)]
    body = body[len(body) // 2 :]  # below any title
    marks = "\t;" if layout.decimal == "," else "\t;,"
    separator = next((mark for mark in marks if 2 * sum(mark in line for line in body) >= max(len(body), 1)), " ")
    lines = itertools.chain(first, lines)
    if separator == " " and not any(" " in line.strip() for line in body):
        separator = "\t"  # one column, whose header may have spaces
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    for row in reader:
        cells = [" ".join(cell.split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell) or _MISSING.match(cell))


def _read_rows(rows: Iterator[_Row], layout: Layout) -> Table:
    """A row may start with its sequence's name, and is otherwise named by its line."""
    if layout.columns or layout.by:
        raise InputError("--rows goes with neither --columns nor --by")
    parser, sequences = _Parser(layout.decimal), {}
    for line, cells in itertools.dropwhile(lambda row: not any(map(_is_number, row[1])), rows):
        name = str(line) if _is_number(cells[0]) or not cells[0] else cells.pop(0)
        if name in sequences:
            raise InputError(f"line {line} repeats the name {name!r}")
        sequences[name] = np.array([parser.parse(cell, line, "the row") for cell in cells]).reshape(-1, 1)
    if not sequences:
        raise InputError("holds no numbers")
    parser.finish()
    return Table(sequences, ["each row"])


def _read_columns(rows: Iterator[_Row], layout: Layout) -> Table:
    first = list(itertools.islice(rows, _HEAD_LINES))
    begin, header = _find_header(first, layout)
    by, chosen = _choose_columns(header, layout)
    for column in () if layout.columns else chosen:
        texts = [cell for _, cells in first[begin:] for cell in _cells_at(cells, [column]) if cell]
        if texts and not any(map(_is_number, texts)):
            raise InputError(
                f"column {header[column]} holds text; choose with --columns, or give --by if it names sequences"
            )
    parser = _Parser(layout.decimal)
    groups: dict[str, array[float]] = {}
    wanted = [(column, f"column {header[column] or column + 1}") for column in chosen]
    for line, cells in itertools.chain(first[begin:], rows):
        if len(cells) > len(header):
            raise InputError(f"line {line} has {len(cells)} cells, but the table has {len(header)} columns")
        if begin and cells == first[begin - 1][1]:
            continue  # of files joined end to end
        cells += [""] * (len(header) - len(cells))
        name = "1" if by is None else cells[by]
        if name not in groups:
            if not name:
                raise InputError(f"line {line} does not name its sequence")
            if name.casefold() in _TOTALS:
                raise InputError(f"line {line} is a row of {name!r}, which is no observation; remove it")
            groups[name] = array("d")
        groups[name].extend([parser.parse(cells[column], line, where) for column, where in wanted])
    parser.finish()
    sequences = {name: np.frombuffer(values).reshape(-1, len(chosen)) for name, values in groups.items()}
    return Table(sequences, [header[column] for column in chosen])


def _find_header(rows: list[_Row], layout: Layout) -> tuple[int, list[str]]:
    """Where the data begins, and the columns' names, which are their numbers if the file gives none."""
    shapes = [tuple(i for i, cell in enumerate(cells) if _is_number(cell)) for _, cells in rows]
    if not any(shapes):
        raise InputError("holds no numbers")
    usual = Counter(shape for shape in reversed(shapes) if shape).most_common(1)[0][0]
    begin = shapes.index(usual)
    width = len(rows[begin][1])
    # Rows with a gap or a slip are data too, so that they are refused rather than skipped.
    while begin > 0 and any(
        re.match(r"[+-]?\.?\d\S*\Z|.* -?\d+[.,]\d+\Z", cell) for cell in _cells_at(rows[begin - 1][1], usual)
    ):
        begin -= 1
    if rows[begin][1] == ["", *map(str, range(width - 1))]:  # how pandas heads unnamed columns
        return begin + 1, rows[begin][1]
    line, above = rows[begin - 1] if begin else (0, [])
    if len(above) >= width:
        return begin, above
    if len(above) == 1 and layout.decimal is None and all(_could_be_one_number(cells) for _, cells in rows[begin:]):
        raise InputError(
            f"line {line} heads one column, but the rows have two; give --decimal , if they are single numbers with a "
            "decimal comma, or else --decimal ."
        )
    return begin, [str(column + 1) for column in range(width)]


def _cells_at(cells: list[str], columns: Iterable[int]) -> list[str]:
    return [cells[column] for column in columns if column < len(cells)]


def _could_be_one_number(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?", ",".join(cells)))


def _choose_columns(header: list[str], layout: Layout) -> tuple[int | None, list[int]]:
    keys = [cell.casefold() for cell in header]

    def find(column: str) -> int:
        key = column.strip().casefold()
        if keys.count(key) > 1:
            raise InputError(f"has several columns called {column!r}; choose by number")
        if key in keys:
            return keys.index(key)
        if key.isdecimal() and len(key) < 9 and 1 <= int(key) <= len(keys):
            return int(key) - 1
        raise InputError(f"has no column {column!r}, only {', '.join(header)[:200]}")

    features = [find(column) for column in layout.columns]
    named = next((keys.index(key) for key in _NAMING if key in keys and keys.index(key) not in features), None)
    by = named if layout.by is None else find(layout.by)
    features = features or [i for i, key in enumerate(keys) if i != by and key not in _COUNTING and key not in _NAMING]
    if not features:
        raise InputError(f"has no column of observations among {', '.join(header)[:200]}; choose with --columns")
    return by, features


class _Parser:
    """Reads numbers, and makes sure that a file keeps to one decimal mark and leaves no doubt which."""

    def __init__(self, decimal: str | None) -> None:
        self._decimal, self._given = decimal, decimal is not None
        self._doubt: str | None = None  # where a comma was taken as the decimal mark, but could have grouped thousands
        self._sure = self._given

    def parse(self, cell: str, line: int, where: str) -> float:
        try:
            if self._decimal != "." or "," in cell or "\u2212" in cell:
                return float(self._with_point(cell.replace("\u2212", "-"), line))
            return float(cell)
        except InputError:
            raise
        except ValueError:
            found = f"has {cell[:30]!r}, which is not a number" if cell else "has no value"
            raise InputError(f"line {line}: {where} {found}") from None

    def _with_point(self, cell: str, line: int) -> str:
        if not _NUMBER.match(cell) or not (marks := re.findall(r"[.,]", cell)):
            return cell
        self._decimal = self._decimal or marks[-1]
        other = "," if self._decimal == "." else "."
        if other in marks:
            if not self._given or not _GROUPED[other].match(cell):
                advice = "" if self._given else "; if one groups thousands, give the other with --decimal"
                raise InputError(
                    f"line {line}: {cell[:30]!r} has {other!r} where the decimal mark is {self._decimal!r}{advice}"
                )
            cell = cell.replace(other, "")
        elif _GROUPED[","].match(cell):
            self._doubt = self._doubt or f"line {line}: {cell!r}"
        else:
            self._sure = True
        return cell.replace(",", ".")

    def finish(self) -> None:
        if self._doubt and not self._sure:
            raise InputError(f"{self._doubt} may have a decimal comma or group thousands; give the mark with --decimal")
