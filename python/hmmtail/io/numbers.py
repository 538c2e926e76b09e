"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import itertools
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import InputError
from hmmtail.io.formats import file_kind, wrong_kind
from hmmtail.io.streams import Source, head, open_text, source_name

# Headers, in lower case, of a column that names the sequence, and of columns that hold no observation.
_NAMING = ("sequence", "target", "trace", "series", "id", "name")
_COUNTING = {"", "position", "index", "step", "t", "time", "timestamp", "date", "datetime", "state", "unnamed: 0"}
_TOTALS = {"total", "totals", "grand total"}

_HEAD_LINES = 200
_NUMBER = re.compile(r"[+\u2212-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?\Z")
_MISSING = re.compile(r"(?:[+-]?nan|#?n/?a|<na>|null|none|[-?.]|)\Z", re.IGNORECASE)
_FAULT = re.compile(r"(?:[+-]?(?:inf|infinity)|#.+[!?])\Z", re.IGNORECASE)  # where a number was meant
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d+)?\Z") for mark in ".,"}


class _Row(NamedTuple):
    line: int
    cells: list[str]  # up to the last that is not empty
    width: int  # with the empty ones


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
    named: bool  # whether the header gives each a name of its own


def read_numbers(source: Source, layout: Layout, features: Sequence[str] = ()) -> Table:
    """Cells may be separated by tabs, semicolons, commas or spaces. Titles are skipped, and an empty cell is NaN.

    `features` names a model's columns, which a table with a header must have.
    """
    name = source_name(source)
    with open_text(source) as file:
        start = head(file)
        if file_kind(start) or not start.strip():
            raise wrong_kind(name, start, "a table of numbers")
        try:
            blank_lines: list[int] = []
            rows = _split(file, layout, blank_lines)
            return _read_rows(rows, layout) if layout.rows else _read_columns(rows, layout, features, blank_lines)
        except (InputError, csv.Error) as error:
            raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


def _split(file: Iterable[str], layout: Layout, blank_lines: list[int]) -> Iterator[_Row]:
    """The numbers of the blank lines are added to the list, as they are met."""

    def content() -> Iterator[str]:
        for number, line in enumerate(file, 1):
            if not line.strip():
                blank_lines.append(number)
            # "" is how pandas saves a gap in a single column.
            yield "\n" if re.match(r"#[^A-Z]|sep=.$", line) else "NA\n" if line == '""\n' else line

    lines = content()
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
        if cells or len(row) > 1:
            yield _Row(reader.line_num, cells, len(row))


def _is_number(cell: str) -> bool:
    return bool(cell and (_NUMBER.match(cell) or _MISSING.match(cell) or _FAULT.match(cell)))


def _read_rows(rows: Iterator[_Row], layout: Layout) -> Table:
    """A row may start with its sequence's name, and is otherwise named by its line."""
    if layout.columns or layout.by:
        raise InputError("--rows goes with neither --columns nor --by")
    parser, sequences = _Parser(layout.decimal), {}
    for line, cells, _ in itertools.dropwhile(lambda row: not any(map(_is_number, row.cells)), rows):
        if not cells:
            continue
        name = str(line) if _is_number(cells[0]) or not cells[0] else cells.pop(0)
        if name in sequences:
            raise InputError(f"line {line} repeats the name {name!r}")
        sequences[name] = np.array([parser.parse(cell, line, "the row") for cell in cells]).reshape(-1, 1)
    if not sequences:
        raise InputError("holds no numbers")
    parser.finish()
    return Table(sequences, ["each row"], False)


def _read_columns(rows: Iterator[_Row], layout: Layout, features: Sequence[str], blank_lines: list[int]) -> Table:
    first = list(itertools.islice(rows, _HEAD_LINES))
    begin, header = _find_header(first, layout)
    by, chosen = _choose_columns(header, _matching(layout, header, features))
    for column in () if layout.columns else chosen:
        texts = [cell for row in first[begin:] for cell in _cells_at(row.cells, [column]) if cell]
        if texts and not any(map(_is_number, texts)):
            raise InputError(
                f"column {header[column]} holds text; choose with --columns, or give --by if it names sequences"
            )
    parser, empty_rows = _Parser(layout.decimal), 0
    groups: dict[str, array[float]] = {}
    wanted = [(column, f"column {header[column] or column + 1}") for column in chosen]
    indexed = by is not None or any(cell.casefold() in _COUNTING for cell in header)
    for line, cells, width in itertools.chain(first[begin:], rows):
        if not cells:  # a step that is wholly missing, unless steps have a time or a name, or nothing follows
            empty_rows += not indexed
            continue
        if len(cells) > len(header) or width <= max(chosen):
            count = len(cells) if len(cells) > len(header) else width
            raise InputError(
                f"line {line} has {count} cell{'s' * (count > 1)}, but the table has {len(header)} columns"
            )
        if begin and cells == first[begin - 1].cells:
            continue  # of files joined end to end
        cells += [""] * (len(header) - len(cells))
        name = "1" if by is None else cells[by]
        if name not in groups:
            if not name:
                raise InputError(f"line {line} does not name its sequence")
            if name.casefold() in _TOTALS:
                raise InputError(f"line {line} is a row of {name!r}, which is no observation; remove it")
            groups[name] = array("d")
        if empty_rows:
            groups[name].extend([np.nan] * (empty_rows * len(chosen)))
            empty_rows = 0
        groups[name].extend([parser.parse(cells[column], line, where) for column, where in wanted])
    parser.finish()
    if len(header) == 1 and groups:
        inner = [blank for blank in blank_lines if first[begin].line < blank < line]
        if 0 < len(inner) != len(groups["1"]) - 1:  # and so not just double spacing
            raise InputError(f"line {inner[0]} is empty, which may be a missing step; write NA there, or remove it")
    sequences = {name: np.frombuffer(values).reshape(-1, len(chosen)) for name, values in groups.items()}
    names = [header[column] for column in chosen]
    return Table(sequences, names, len(set(filter(_is_name, names))) == len(names))


def _is_name(cell: str) -> bool:
    return bool(cell) and not cell.isdecimal()


def _matching(layout: Layout, header: list[str], features: Sequence[str]) -> Layout:
    """Chooses the model's columns by name, unless the table has no names or the user has chosen others."""
    keys, given = {name.casefold() for name in features}, {name.strip().casefold() for name in layout.columns}
    if not features or not any(map(_is_name, header)) or (given and given != keys):
        return layout
    if lacking := [name for name in features if name.casefold() not in map(str.casefold, header)]:
        raise InputError(
            f"has no column {lacking[0]!r}, which the model was trained on, only {', '.join(header)[:200]}; "
            "to use others in the model's order, give --columns"
        )
    return replace(layout, columns=features)


def _find_header(rows: list[_Row], layout: Layout) -> tuple[int, list[str]]:
    """Where the data begins, and the columns' names, which are their numbers if the file gives none."""
    shapes = [tuple(i for i, cell in enumerate(row.cells) if _is_number(cell)) for row in rows]
    if not any(shapes):
        raise InputError("holds no numbers")
    usual = Counter(shape for shape in reversed(shapes) if shape).most_common(1)[0][0]
    begin = top = shapes.index(usual)
    width = len(rows[begin].cells)
    # Rows with a slip are data too, so that they are refused rather than skipped. So are gaps, if a header is above.
    while top > 0:
        cells = _cells_at(rows[top - 1].cells, usual)
        if any(re.match(r"[+-]?\.?\d\S*\Z|.* -?\d+[.,]\d+\Z", cell) for cell in cells):
            begin = top - 1
        elif not all(map(_MISSING.match, cells)):
            break
        elif shapes[top - 1]:
            begin = top - 1
        top -= 1
    if (cells := rows[begin].cells) == ["", *map(str, range(len(cells) - 1))]:  # how pandas heads unnamed columns
        return begin + 1, cells
    line, above, _ = rows[top - 1] if top else _Row(0, [], 0)
    if len(above) >= width:
        return top, above
    if len(above) == 1 and layout.decimal is None and all(_could_be_one_number(row.cells) for row in rows[begin:]):
        raise InputError(
            f"line {line} heads one column, but the rows have two; give --decimal , if they are single numbers with a "
            "decimal comma, or else --decimal ."
        )
    return begin, [str(column + 1) for column in range(max(len(row.cells) for row in rows[begin:]))]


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
            if _MISSING.match(cell):
                return np.nan
            raise InputError(f"line {line}: {where} has {cell[:30]!r}, which is not a number") from None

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
