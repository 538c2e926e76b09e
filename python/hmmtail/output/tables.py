"""Tables of results, in which names from users' files stay text."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, cast

from hmmtail.errors import printable
from hmmtail.writing import json_text, replacing

_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|inf)\Z"
_FORMULA = re.compile(rf"(?!{_NUMBER}) *[=+@-].*\w")
_unfinished: list[str] = []  # the output files that are being written


@contextlib.contextmanager
def open_output(path: str | None, in_place: bool = False) -> Iterator[IO[str]]:
    """Standard output for None or "-", or else a file that appears whole or not at all, unless it is `in_place`."""
    if path is None or path == "-":
        yield cast(IO[str], _StandardOutput())
        return
    _unfinished.append(path)
    try:
        with replacing(path, in_place=in_place) as file:
            yield file
    finally:
        _unfinished.remove(path)


@contextlib.contextmanager
def open_outputs(table: str | None, others: Sequence[str | None]) -> Iterator[tuple[IO[str], list[IO[str] | None]]]:
    """A command's table, and those of its other files that have a path. One that is "-" takes the table's place."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open_output(path)) if path else None for path in others]
        yield stack.enter_context(open_output(table or (os.devnull if "-" in others else None))), files


class _StandardOutput(io.TextIOBase):
    """A reader such as `head` may close it early. That ends a command only if no file would be lost."""

    def write(self, text: str) -> int:
        try:
            return sys.stdout.write(text)
        except BrokenPipeError:
            if not set(_unfinished) - {os.devnull}:
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return len(text)

    def isatty(self) -> bool:
        return sys.stdout.isatty()


def write_tsv(file: IO[str], columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Streams a header and rows. None is an empty cell, and a float has 8 digits unless it comes formatted.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. The header waits for the first row, so
    that bad input leaves no table that looks merely empty.
    """
    lines = map(tsv_line, rows)
    first = next(lines, "")
    file.write(tsv_line(columns) + first)
    file.writelines(lines)


def tsv_line(cells: Iterable[Any]) -> str:
    return "\t".join(map(_tsv_cell, cells)) + "\n"


def write_aligned(file: IO[str], columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """The same table padded for reading, with columns of numbers set to the right."""
    table = [[printable(_text(value)) for value in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    numeric = [all(not cell or re.match(_NUMBER, cell) for cell in column[1:]) for column in zip(*table, strict=True)]
    for row in table:
        cells = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
        file.write("  ".join(cells).rstrip() + "\n")


def write_table(file: IO[str], columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Aligned on a terminal, and TSV anywhere else."""
    (write_aligned if file.isatty() else write_tsv)(file, columns, rows)


def write_records(path: str | None, records: list[dict[str, Any]], as_json: bool) -> None:
    """A table, or JSON: one object for one record and otherwise a list, with null for an infinity."""
    with open_output(path) as file:
        if as_json:
            file.write(json_text(records[0] if len(records) == 1 else records))
        else:
            write_table(file, list(records[0]), (record.values() for record in records))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)


def _tsv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return _text(value)
    if value[:1].isalnum() and value.isprintable():
        return value
    text = printable(value)
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
