"""The rows and cells of a table of numbers, as programs and spreadsheets save them."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import InputError

HEAD_LINES = 200
_NUMBER = re.compile(r"[+\u2212-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?\Z")
MISSING = re.compile(r"(?:[+-]?nan|#?n/?a|<na>|null|none|[-?.]|)\Z", re.IGNORECASE)
_FAULT = re.compile(r"(?:[+-]?(?:inf|infinity)|#.+[!?])\Z", re.IGNORECASE)  # where a number was meant
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d+)?\Z") for mark in ".,"}


class Row(NamedTuple):
    line: int
    cells: list[str]  # up to the last that is not empty
    width: int  # with the empty ones
    blanks: int = 0  # lines just above it


class Run(NamedTuple):
    """Rows of one width on consecutive lines, which can be read a column at a time. Cells may still have spaces."""

    line: int
    columns: list[tuple[str, ...]]

    def rows(self) -> Iterator[Row]:
        return map(_row, itertools.count(self.line), zip(*self.columns, strict=True))


def split_rows(blocks: Iterator[list[str]], decimal: str | None, least: int) -> Iterator[Row | Run | None]:
    """The rows, and None after each block of lines. The first block grows until `least` of its lines hold numbers,
    and is never a run."""
    first: list[str] = []
    for block in blocks:
        first += block
        if len(first) >= HEAD_LINES or sum(any(map(is_number, re.split(r'[\s,;"]', line))) for line in first) >= least:
            break
    body = [re.sub(r'"[^"]*"', "", line) for line in map(_content, first[:HEAD_LINES]) if re.search(r"\d", line)]
    body = body[len(body) // 2 :]  # below any title
    marks = "\t;" if decimal == "," else "\t;,"
    separator = next((mark for mark in marks if 2 * sum(mark in line for line in body) >= max(len(body), 1)), " ")
    if separator == " " and not any(" " in line.strip() for line in body):
        separator = "\t"  # one column, whose header may have spaces
    waiting = deque[str]()
    arrived = blanks = 0

    def cells_of(lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
        )

    def lines() -> Iterator[str]:
        """A quoted cell may run on into the next block."""
        nonlocal arrived, blanks
        while True:
            waiting.extend(() if waiting else next(blocks, ()))
            if not waiting:
                return
            line = waiting.popleft()
            arrived, blanks = arrived + 1, blanks + (not line.strip())
            yield _content(line)

    reader = cells_of(lines())
    for block in itertools.chain([first], blocks):
        rows = list(cells_of(block)) if arrived and not blanks and _is_plain(block) else []
        if len(set(map(len, rows))) == 1:
            yield Run(arrived + 1, list(zip(*rows, strict=True)))
            arrived += len(block)
        else:
            waiting.extend(block)
        while waiting:
            cells = next(reader)
            if (row := _row(arrived, cells, blanks)).cells or len(cells) > 1:
                yield row
                blanks = 0
        yield None


def _is_plain(lines: list[str]) -> bool:
    """Whether each line is a row, with no comment and no quotes."""
    text = "".join(lines)
    return not any(mark in text for mark in ("#", '"', "sep=")) and all(map(str.strip, lines))


def _row(line: int, given: Sequence[str], blanks: int = 0) -> Row:
    cells = cleaned(given)
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells, len(given), blanks)


def cleaned(cells: Iterable[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]


def _content(line: str) -> str:
    """Without comments. Two quotes are how pandas saves a gap in a single column."""
    return "\n" if re.match(r"#[^A-Z]|sep=.$", line) else "NA\n" if line == '""\n' else line


def is_number(cell: str) -> bool:
    return bool(cell and (_NUMBER.match(cell) or MISSING.match(cell) or _FAULT.match(cell)))


class Parser:
    """Reads numbers, and makes sure that a file keeps to one decimal mark and leaves no doubt which."""

    def __init__(self, decimal: str | None) -> None:
        self._decimal, self._given = decimal, decimal is not None
        self._doubt: str | None = None  # where a comma was taken as the decimal mark, but could have grouped thousands
        self._sure = self._given

    def parse(self, cell: str, line: int, where: str) -> float:
        try:
            if "_" in cell:  # float() would read a label such as 2024_01
                raise ValueError
            if self._decimal != "." or "," in cell or "\u2212" in cell:
                return float(self._with_point(cell.replace("\u2212", "-"), line))
            return float(cell)
        except InputError:
            raise
        except ValueError:
            if MISSING.match(cell):
                return np.nan
            raise InputError(f"line {line}: {where} has {cell[:30]!r}, which is not a number") from None

    def parse_all(self, cells: Sequence[str]) -> Floats | None:
        """None unless all are numbers that leave nothing to settle about the decimal mark."""
        if "_" in (text := "\n".join(cells)):
            return None
        if self._decimal != ".":
            if "." in text or ("," in text and not self._sure):
                return None
            cells = text.replace(",", ".").split("\n")
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return None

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
