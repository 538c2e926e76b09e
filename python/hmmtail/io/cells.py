"""The rows and cells of a table of numbers, as programs and spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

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


def split_rows(blocks: Iterator[list[str]], decimal: str | None, least: int) -> Iterator[Row | None]:
    """The rows, and None after each block of lines. The first block grows until `least` of its lines hold numbers."""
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
    arrived = blanks = 0

    def lines() -> Iterator[str]:
        nonlocal arrived, blanks
        for block in itertools.chain([first], blocks):
            arrived += len(block)
            for line in block:
                blanks += not line.strip()
                yield _content(line).strip() if separator == " " else _content(line)

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [" ".join(cell.split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells or len(row) > 1:
            yield Row(reader.line_num, cells, len(row), blanks)
            blanks = 0
        if reader.line_num == arrived:
            yield None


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
            if self._decimal != "." or "," in cell or "\u2212" in cell:
                return float(self._with_point(cell.replace("\u2212", "-"), line))
            return float(cell)
        except InputError:
            raise
        except ValueError:
            if MISSING.match(cell):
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
