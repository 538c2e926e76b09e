"""What a search finds, as arrays with a field for each column. Objects are made of them only when someone iterates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Bools, Ints

T = TypeVar("T")
Table = NDArray[Any]  # of one of the types below

_P_VALUES = [("log10_p", "f8"), ("log10_p_error", "f8"), ("log10_p_background", "f8"), ("converged", "?")]

# `model` is an index in the block, and `piece` one in the batch. `lowest` is the least score that could pass.
SCORED = _core.SCORED

# As in cpp/decode/domains.hpp: `row` is an index in a table of SCORED, and ranges are within its piece, from 0. A
# query's domains have NaN for what only posterior decoding gives.
LOCATED = np.dtype([*_core.LOCATED.descr, ("alignment", "O")])  # three rows of text and the confidences, or None

# The fields of `Hit` and `Domain`, where `strand` is 1, -1 or 0, and a `start` of 0 is none.
ROW = np.dtype(
    [
        *SCORED.descr,
        *_P_VALUES,
        *[(name, "i8") for name in ("index", "length", "strand", "start", "end", "domains")],
        *[(name, "f8") for name in ("hmmer_score", "hmmer_bias", "expected")],
        *[(name, "i8") for name in ("regions", "clustered", "overlaps", "envelopes")],
        ("header", "O"),
    ]
)
DOMAIN = np.dtype(
    [
        *[(name, "i8") for name in ("start", "end", "model_start", "model_end", "envelope_start", "envelope_end")],
        *[(name, "f8") for name in ("score", "bias", "hmmer_score", "hmmer_bias", "accuracy")],
        *_P_VALUES,
        ("meets_cutoff", "?"),  # the model's own for a domain, if that decides
        ("alignment", "O"),
    ]
)


def table(dtype: np.dtype[Any], source: Table, **columns: Any) -> Table:
    """With the fields that it shares with `source`, and these. Any other is zero."""
    made, theirs = np.zeros(len(source), dtype), source.dtype.names or ()
    for name in dtype.names or ():
        if name in columns or name in theirs:
            made[name] = columns[name] if name in columns else source[name]
    return made


def made_of(kind: type[T], source: Table, /, **columns: Iterable[Any]) -> Iterator[T]:
    """A dataclass for each entry, whose fields are these columns, or else those of `source`."""
    each = (columns[name] if name in columns else source[name] for name in vars(kind)["__dataclass_fields__"])
    return map(kind, *(column.tolist() if isinstance(column, np.ndarray) else column for column in each))


def objects(values: Iterable[Any], count: int) -> NDArray[np.object_]:
    return np.fromiter(values, object, count)


def runs(keys: Ints) -> list[tuple[int, slice]]:
    """Each run of equal keys, with its key."""
    edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)] if len(keys) else []
    return list(zip(keys[edges[:-1]].tolist(), map(slice, edges, edges[1:]), strict=True))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """All the indexes of these ranges, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


class Found(NamedTuple):
    """Rows, and their domains in the same order."""

    rows: Table
    domains: Table

    @classmethod
    def join(cls, parts: Iterable["Found"]) -> "Found":
        some: Sequence[Found] = [part for part in parts if len(part.rows)] or [NOTHING]
        return some[0] if len(some) == 1 else cls(*map(np.concatenate, zip(*some, strict=True)))

    def take(self, which: Ints | Bools | slice) -> "Found":
        counts = self.rows["domains"]
        return Found(self.rows[which], self.domains[ranges((np.cumsum(counts) - counts)[which], counts[which])])

    def ranked(self, *groups: str) -> "Found":
        """In the order of these fields, and then the best first."""
        rows = self.rows
        return self.take(
            np.lexsort((rows["bias"] - rows["score"], rows["log10_p"], *(rows[name] for name in groups[::-1])))
        )


NOTHING = Found(np.zeros(0, ROW), np.zeros(0, DOMAIN))
