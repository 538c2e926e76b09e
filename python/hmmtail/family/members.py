"""The rows of an alignment that starts an iterated search, and the hits that only repeat them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from hmmtail.family.aligning import Row
from hmmtail.io.alignments import checked
from hmmtail.models.msa import MultipleAlignment, marked, match_columns, without_gaps

_LOCATED = re.compile(r"(.+)/(\d{1,18})-(\d{1,18})(?:_\d+)?")


def own_rows(alignment: Any) -> list[Row]:
    """As they are aligned, from the first match column to the last. Those are the columns of `profile_hmm`."""
    msa, alphabet = checked(alignment)
    matches = match_columns(msa.reference) or match_columns(marked(msa, alphabet).reference)
    inserts = np.ones(matches[-1] + 1, bool)
    inserts[matches] = False

    def path(row: str) -> str:
        letters = np.frombuffer(row[: len(inserts)].upper().replace("*", "X").encode(), np.uint8)
        gaps = (letters < ord("A")) | (letters > ord("Z"))
        cells = np.where(gaps, np.where(inserts, 0, ord("-")), letters | inserts * 32).astype(np.uint8)
        return cells[matches[0] :].tobytes().replace(b"\0", b"").decode()

    own = alignment.descriptions if isinstance(alignment, MultipleAlignment) else ()
    rows = zip(msa.names, own or [each.description or "" for each in msa.sequences], msa.alignment, strict=True)
    return [Row(name, description, path(row), "") for name, description, row in rows]


class _Piece(NamedTuple):
    """Of a target. `ends` are as its name has them, and so swapped on the minus strand."""

    ends: tuple[int, int] | None
    residues: str


class Members:
    """A row is among them if it and a member of the same target share over half of the shorter of the two."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._pieces: dict[str, list[_Piece]] = {}
        for row in rows:
            target, piece = _piece(row)
            self._pieces.setdefault(target, []).append(piece)
            if piece.ends:  # the database may hold that very piece, under the row's whole name
                self._pieces.setdefault(row.name, []).append(piece._replace(ends=None))

    def __contains__(self, row: Row) -> bool:
        target, piece = _piece(row)
        return any(_same(piece, own) for own in self._pieces.get(target, ()))


def _piece(row: Row) -> tuple[str, _Piece]:
    residues = without_gaps(row.path).upper()
    if located := _LOCATED.fullmatch(row.name):
        return located[1], _Piece((int(located[2]), int(located[3])), residues)
    return row.name, _Piece(None, residues)


def _same(a: _Piece, b: _Piece) -> bool:
    if a.ends and b.ends:
        (a_start, a_end), (b_start, b_end) = sorted(a.ends), sorted(b.ends)
        shared = min(a_end, b_end) - max(a_start, b_start) + 1
        same_strand = (a.ends[0] > a.ends[1]) == (b.ends[0] > b.ends[1])
        return same_strand and 2 * shared > min(a_end - a_start, b_end - b_start) + 1
    shorter, longer = sorted((a.residues, b.residues), key=len)
    half = (len(shorter) + 1) // 2
    return bool(half) and (shorter[:half] in longer or shorter[-half:] in longer)
