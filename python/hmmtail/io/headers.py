"""Where a table's data begins, and what its columns are."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hmmtail.errors import InputError
from hmmtail.io.cells import MISSING, Row, is_number
from hmmtail.models.ordinary.recordings import COUNTING, NAMING, TIMING

_BRACKETED = re.compile(r"\[.*\]\Z|\(.*\)\Z")
_UNIT = re.compile(
    r"(?i:units?|sec|seconds?|min|minutes?|hours?|days?|utc|counts?|rpm|ppm|psi|m?bar|deg ?[cf]?)\Z"
    r"|(?i:[ymdhs]+[-/:.][ymdhs\-/:. ]+)\Z"
    r"|\S*[%/°²³^]\S*\Z|[kMhcmµμun]?(?:[smghlLAVWKNJCFΩ]|Hz|Pa|Wh|Nm|dB|mol)\Z"
)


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


def is_name(cell: str) -> bool:
    return bool(cell) and not cell.isdecimal()


def matching(layout: Layout, header: list[str], features: Sequence[str]) -> Layout:
    """Chooses the model's columns by name, unless the table has no names or the user has chosen others."""
    keys, given = {name.casefold() for name in features}, {name.strip().casefold() for name in layout.columns}
    if not features or not any(map(is_name, header)) or (given and given != keys):
        return layout
    if lacking := [name for name in features if name.casefold() not in map(str.casefold, header)]:
        raise InputError(
            f"has no column {lacking[0]!r}, which the model was trained on, only {', '.join(header)[:200]}; "
            "to use others in the model's order, give --columns"
        )
    return replace(layout, columns=features)


def without_units(rows: list[Row], features: Sequence[str]) -> list[Row]:
    """Drops a row of units between the header and the data."""
    known = {*COUNTING, *NAMING, *(name.casefold() for name in features)} - {""}
    for i, (above, row, below) in enumerate(zip(rows, rows[1:], rows[2:], strict=False), 1):
        if any(cell and is_number(cell) for cell in above.cells):
            break
        keys, texts = [cell.casefold() for cell in above.cells], [cell for cell in row.cells if not MISSING.match(cell)]
        # Text stands where the data has numbers, or text without a digit where it has times.
        misplaced = any(
            not MISSING.match(cell)
            and (is_number(under) or (key in TIMING and re.search(r"\d", under)))
            and not re.match(r"[+-]?\.?\d", cell)
            for key, cell, under in zip(keys, row.cells, below.cells, strict=False)
        )
        # Dashes for quantities without a unit, on a row that lacks the time or the name which the next one has.
        unplaced = any(
            key in (*TIMING, *NAMING) and not cell and under
            for key, cell, under in zip(keys, row.cells, below.cells, strict=False)
        )
        if (
            not (misplaced or (unplaced and not texts and "-" in row.cells))
            or any(map(is_number, texts))
            or known & {text.casefold() for text in texts}
        ):
            continue
        units = [
            bool(_BRACKETED.match(text) or ((len(keys) > 1 or keys[0] in known) and _UNIT.match(text)))
            for text in texts
        ]
        if len(keys) == max(len(row.cells), len(below.cells)) and (all(units) or (any(units) and known & set(keys))):
            return rows[:i] + rows[i + 1 :]
    return rows


def find_header(rows: list[Row], layout: Layout) -> tuple[int, list[str]]:
    """Where the data begins, and the columns' names, which are their numbers if the file gives none."""
    shapes = [tuple(i for i, cell in enumerate(row.cells) if is_number(cell)) for row in rows]
    if not any(shapes):
        raise InputError("holds no numbers")
    usual = Counter(shape for shape in reversed(shapes) if shape).most_common(1)[0][0]
    begin = top = shapes.index(usual)
    width = len(rows[begin].cells)
    # Rows with a slip are data too, so that they are refused rather than skipped. So are gaps, if a header is above.
    while top > 0:
        cells = cells_at(rows[top - 1].cells, usual)
        if any(re.match(r"[+-]?\.?\d\S*\Z|.* -?\d+[.,]\d+\Z", cell) for cell in cells):
            begin = top - 1
        elif not all(map(MISSING.match, cells)):
            break
        elif shapes[top - 1]:
            begin = top - 1
        top -= 1
    if (cells := rows[begin].cells) == ["", *map(str, range(len(cells) - 1))]:  # how pandas heads unnamed columns
        return begin + 1, cells
    line, above, *_ = rows[top - 1] if top else Row(0, [], 0)
    if len(above) >= width:
        return top, above
    if len(above) == 1 and layout.decimal is None and all(_could_be_one_number(row.cells) for row in rows[begin:]):
        raise InputError(
            f"line {line} heads one column, but the rows have two; give --decimal , if they are single numbers with a "
            "decimal comma, or else --decimal ."
        )
    return begin, [str(column + 1) for column in range(max(len(row.cells) for row in rows[begin:]))]


def cells_at(cells: list[str], columns: Iterable[int]) -> list[str]:
    return [cells[column] for column in columns if column < len(cells)]


def _could_be_one_number(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?", ",".join(cells)))


def choose_columns(header: list[str], layout: Layout) -> tuple[int | None, list[int]]:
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
    named = next((keys.index(key) for key in NAMING if key in keys and keys.index(key) not in features), None)
    by = named if layout.by is None else find(layout.by)
    features = features or [i for i, key in enumerate(keys) if i != by and key not in COUNTING and key not in NAMING]
    if not features:
        raise InputError(f"has no column of observations among {', '.join(header)[:200]}; choose with --columns")
    return by, features
