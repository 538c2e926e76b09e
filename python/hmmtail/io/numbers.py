"""Tables of numbers, whole or as their rows arrive."""

import csv
import itertools
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats, Ints
from hmmtail.errors import InputError
from hmmtail.io.cells import HEAD_LINES, MISSING, Parser, Row, Run, cleaned, is_number, split_rows
from hmmtail.io.formats import file_kind, wrong_kind
from hmmtail.io.headers import Layout, cells_at, choose_columns, find_header, is_name, matching, without_units
from hmmtail.io.streams import Source, head, lines_by_block, open_text, source_name
from hmmtail.models.ordinary.recordings import COUNTING, Times, time_keys

_TOTAL = re.compile(r"(?:(?:.* |sub-?)?totals?|sum|average):?\Z", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


class Table(NamedTuple):
    """Each mapping is by the sequences' names."""

    sequences: dict[str, Floats]  # each length x features
    columns: list[str]  # that were read
    named: bool  # whether the header gives each a name of its own
    times: dict[str, Times]  # as they are written; empty if the table has none
    lines: dict[str, Ints]  # where each step stands


def read_numbers(source: Source, layout: Layout, features: Sequence[str] = ()) -> Table:
    """Cells may be separated by tabs, semicolons, commas or spaces. Titles are skipped, and an empty cell is NaN.

    `features` names a model's columns, which a table with a header must have.
    """
    (table,) = _read(source, layout, features, None)
    return table


def follow_numbers(source: Source, layout: Layout, features: Sequence[str], least: int) -> Iterator[Table]:
    """The same in parts, each with the rows that have arrived since the last. The first waits for `least` rows."""
    return _read(source, layout, features, least)


def _read(source: Source, layout: Layout, features: Sequence[str], least: int | None) -> Iterator[Table]:
    name = source_name(source)
    with open_text(source, live=least is not None) as file:
        start = head(file)
        if file_kind(start) or not (start if least else start.strip()):
            raise wrong_kind(name, start, "a table of numbers")
        try:
            rows = split_rows(lines_by_block(file), layout.decimal, least or HEAD_LINES)
            if layout.rows:
                each = (row.rows() if isinstance(row, Run) else [row] for row in rows if row)
                yield _read_rows(itertools.chain.from_iterable(each), layout)
                return
            reader = _Reader(list(itertools.takewhile(bool, rows)), layout, features)  # type: ignore[arg-type]
            for row in itertools.chain([None], rows):
                if isinstance(row, Run):
                    reader.add_run(row)
                elif row:
                    reader.add(row)
                elif least:
                    yield reader.take()
            reader.check_last_row()
            yield reader.take()
        except (InputError, csv.Error) as error:
            raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


def _read_rows(rows: Iterator[Row], layout: Layout) -> Table:
    """A row may start with its sequence's name, and is otherwise named by its line."""
    if layout.columns or layout.by:
        raise InputError("--rows goes with neither --columns nor --by")
    parser, sequences = Parser(layout.decimal), {}
    for line, cells, *_ in itertools.dropwhile(lambda row: not any(map(is_number, row.cells)), rows):
        if not cells:
            continue
        name = str(line) if is_number(cells[0]) or not cells[0] else cells.pop(0)
        if _TOTAL.match(name):
            raise _no_observation(line, name)
        if name in sequences:
            raise InputError(f"line {line} repeats the name {name!r}")
        sequences[name] = np.array([parser.parse(cell, line, "the row") for cell in cells]).reshape(-1, 1)
    if not sequences:
        raise InputError("holds no numbers")
    parser.finish()
    return Table(sequences, ["each row"], False, {}, {})


def _no_observation(line: int, label: str) -> InputError:
    return InputError(f"line {line} is a row of {label[:30]!r}, which is no observation; remove it")


class _Steps(NamedTuple):
    values: "array[float]"
    lines: "array[int]"
    times: list[str]


class _Reader:
    """A table with a row for each step. It learns the table's shape from the first rows."""

    def __init__(self, first: list[Row], layout: Layout, features: Sequence[str]) -> None:
        rows = without_units(first[:HEAD_LINES], features)
        begin, header = find_header(rows, layout)
        self._header, self._repeated = header, rows[begin - 1].cells if begin else None
        self._by, self._chosen = choose_columns(header, matching(layout, header, features))
        texts = [
            [cell for row in rows[begin:] for cell in cells_at(row.cells, [i]) if cell] for i in range(len(header))
        ]
        for column in () if layout.columns else self._chosen:
            if texts[column] and not any(map(is_number, texts[column])):
                raise InputError(
                    f"column {header[column]} holds text; choose with --columns, or give --by if it names sequences"
                )
        others = {cell.casefold(): i for i, cell in enumerate(header) if i not in (self._by, *self._chosen)}
        self._indexed = self._by is not None or any(cell.casefold() in COUNTING for cell in header)
        counting = (i for key, i in others.items() if key in COUNTING and key != "state")
        self._numbered = [i for i in counting if 2 * sum(map(bool, map(_DIGIT.search, texts[i]))) > len(texts[i])]
        self._timing = [others[key] for key in time_keys(others)]
        if not self._timing and others.get("") in self._numbered and not all(map(str.isdecimal, texts[others[""]])):
            self._timing = [others[""]]  # how pandas saves an index of times
        self._labels = sorted({0, self._by or 0} - set(self._chosen))
        self._wanted = [(column, f"column {header[column] or column + 1}") for column in self._chosen]
        self._parser, self._groups = Parser(layout.decimal), dict[str, _Steps]()
        self._empty_rows = self._rows = self._blanks = self._first_blank = self._untimed = 0
        self._last: tuple[int, list[float], str] = 0, [], ""
        self._sums, self._sizes = np.zeros(len(self._chosen)), np.zeros(len(self._chosen))
        for row in rows[begin:] + first[HEAD_LINES:]:
            self.add(row)

    def add(self, row: Row) -> None:
        (line, cells, width, blanks), header = row, self._header
        if blanks and self._rows:
            self._blanks, self._first_blank = self._blanks + blanks, self._first_blank or line - blanks
        if not cells:  # a step that is wholly missing, unless steps have a time or a name, or nothing follows
            self._empty_rows += not self._indexed
            return
        if len(cells) > len(header) or width <= max(self._chosen):
            count = len(cells) if len(cells) > len(header) else width
            raise InputError(
                f"line {line} has {count} cell{'s' * (count > 1)}, but the table has {len(header)} columns"
            )
        if cells == self._repeated:
            return  # of files joined end to end
        cells = cells + [""] * (len(header) - len(cells))
        for column in self._labels:
            if _TOTAL.match(cells[column]):
                raise _no_observation(line, cells[column])
        for column in self._numbered:
            if not _DIGIT.search(cells[column]) and not MISSING.match(cells[column]):
                raise _no_observation(line, cells[column])
        steps, time = self._steps_of("1" if self._by is None else cells[self._by], line), ""
        if self._empty_rows:
            steps.values.extend([np.nan] * (self._empty_rows * len(self._chosen)))
            steps.lines.extend(range(line - self._empty_rows, line))
            self._rows, self._empty_rows = self._rows + self._empty_rows, 0
        if self._timing:
            steps.times.append(time := " ".join([cells[column] for column in self._timing]).strip())
            self._untimed += not time
        steps.values.extend(
            values := [self._parser.parse(cells[column], line, where) for column, where in self._wanted]
        )
        steps.lines.append(line)
        self._rows, self._last = self._rows + 1, (line, values, time)

    def add_run(self, run: Run) -> None:
        """A column at a time, unless some row may need more than to be stored."""
        columns, count = run.columns, len(run.columns[0])
        found = [self._parser.parse_all(columns[i]) for i in self._chosen] if self._is_usual(columns) else [None]
        if len(numbers := [each for each in found if each is not None]) < len(found):
            for row in run.rows():
                self.add(row)
            return
        values, first = np.column_stack(numbers), 0
        times = cleaned(map(" ".join, zip(*(columns[i] for i in self._timing), strict=True)))
        for name, own in itertools.groupby(["1"] * count if self._by is None else columns[self._by]):
            steps, end = self._steps_of(cleaned([name])[0], run.line + first), first + len(list(own))
            steps.values.frombytes(values[first:end].tobytes())
            steps.lines.extend(range(run.line + first, run.line + end))
            steps.times.extend(times[first:end])
            first = end
        self._rows, self._last = self._rows + count, (run.line + count - 1, values[-1].tolist(), "".join(times[-1:]))

    def _is_usual(self, columns: list[tuple[str, ...]]) -> bool:
        if len(columns) != len(self._header) or self._empty_rows:
            return False
        again = cells_at(self._repeated or [], self._chosen[:1])  # a header's cell would fail to parse, or be this
        return not (
            any(is_number(cell) and cell in cleaned(set(columns[self._chosen[0]])) for cell in again)
            or any(any(map(_TOTAL.match, cleaned(set(columns[i])))) for i in self._labels)
            or not all(all(map(_DIGIT.search, columns[i])) for i in self._numbered)
            or not all(all(map(str.strip, columns[i])) for i in self._timing)
        )

    def _steps_of(self, name: str, line: int) -> _Steps:
        if name not in self._groups:
            if not name:
                raise InputError(f"line {line} does not name its sequence")
            self._groups[name] = _Steps(array("d"), array("q"), [])
        return self._groups[name]

    def take(self) -> Table:
        """The rows since the last call."""
        self._parser.finish()
        if len(self._header) == 1 and 0 < self._blanks != self._rows - 1:  # and so not just double spacing
            raise InputError(
                f"line {self._first_blank} is empty, which may be a missing step; write NA there, or remove it"
            )
        self._sums, self._sizes = self._totals()
        groups, self._groups, names = self._groups, {}, [self._header[column] for column in self._chosen]
        return Table(
            sequences={name: np.frombuffer(steps.values).reshape(-1, len(names)) for name, steps in groups.items()},
            columns=names,
            named=len(set(filter(is_name, names))) == len(names),
            times={name: np.array(steps.times, object) for name, steps in groups.items() if self._timing},
            lines={name: np.frombuffer(steps.lines, np.int64) for name, steps in groups.items()},
        )

    def _totals(self) -> tuple[Floats, Floats]:
        """Of each column so far: the sum of its values, and of their squares."""
        values = np.frombuffer(b"".join(steps.values for steps in self._groups.values())).reshape(-1, len(self._chosen))
        values = np.where(np.abs(values) < 1e100, values, 0)
        return self._sums + values.sum(axis=0), self._sizes + (values**2).sum(axis=0)

    def check_last_row(self) -> None:
        """Refuses totals without a label: it alone has no time, or it is the sum of the rest and dwarfs them."""
        (line, values, time), (sums, squares) = self._last, self._totals()
        if time or self._rows < 6:
            return
        last = np.where(np.abs(values) < 1e100, values, 0)
        summed = np.allclose(2 * last, sums, 1e-6, 0) and (last**2 > 3 * (squares - last**2)).any()
        if summed or self._untimed == 1:
            cause = "is the sum of the rows above" if summed else "is the only row without a time"
            raise InputError(f"line {line} {cause}, so it may be a total; remove it")
