"""Sequences with their names and times, from dicts and data frames. Tables in files follow the same rules."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmtail.errors import InputError, SequenceError
from hmmtail.models.objects import is_series
from hmmtail.models.ordinary.symbols import is_missing, is_table

# Headers, in lower case: of a column that names the sequence, of times, and of all that hold no observation.
NAMING = ("sequence", "target", "trace", "series", "id", "name")
TIMING = ("timestamp", "datetime", "date", "time", "t")
COUNTING = {*TIMING, "", "position", "index", "step", "state", "unnamed: 0"}

Times = NDArray[Any]  # one for each step, of any type


@dataclass(frozen=True)
class Recordings:
    """`sequences` is the user's input with only its observations left. Without names or times, those are empty."""

    sequences: Any
    names: Sequence[Any] = ()
    times: Sequence[Times | None] = ()
    columns: tuple[str, ...] | None = None  # of the first frame
    rows: Sequence[NDArray[Any]] = ()  # of each sequence, if one frame was split

    @classmethod
    def of(cls, given: Any, columns: Sequence[str] | None) -> Self:
        """A frame's features are `columns`, or else all that neither name its sequences nor count their steps."""
        if is_table(given):
            return cls._of_frame(0, given, columns)
        if is_series(given) and len(given) and isinstance(given.iloc[0], np.ndarray | list) and given.index.is_unique:
            given = dict(given.items())
        if is_series(given) and _naming_levels(given) and given.dtype.kind in "fiub":
            return replace(cls._of_frame(0, given.to_frame("value"), None), columns=None)
        if is_series(given):
            return cls(given, times=[_index_times(given)])
        if hasattr(given, "__array__") or isinstance(given, str | bytes) or not isinstance(given, Iterable):
            return cls(given)
        names, items = (list(given), list(given.values())) if isinstance(given, Mapping) else ([], list(given))
        if names and all(np.isscalar(item) and not isinstance(item, str) for item in items):
            raise InputError("a mapping must hold a sequence under each name, not one number")
        if columns and set(columns) <= set(names):
            raise InputError("the keys of this mapping are the model's columns; give it as a data frame")
        if not any(hasattr(kind, "to_numpy") for kind in set(map(type, items))):
            return cls(items if names or not isinstance(given, Sequence) else given, names)
        first = next((item for item in items if is_table(item)), None)
        columns = columns or (None if first is None else cls._of_frame(0, first, None).columns)
        parts = [
            cls._of_frame(i, item, columns) if is_table(item) else cls.of(item, None) for i, item in enumerate(items)
        ]
        for index, part in enumerate(parts):
            if part.rows:
                raise SequenceError(
                    index, f"holds the {len(part.rows):,} sequences of a column of names; give it alone"
                )
        times = [part.times[0] if part.times else None for part in parts]
        return cls([part.sequences for part in parts], names, times, tuple(columns) if columns else None)

    @classmethod
    def _of_frame(cls, index: int, frame: Any, columns: Sequence[str] | None) -> Self:
        frame = frame.reset_index(levels) if (levels := _naming_levels(frame)) else frame
        headers = list(frame.columns)
        if not any(isinstance(header, str) for header in headers):
            return cls(frame, times=[_index_times(frame)])
        keys = {header: str(header).strip().casefold() for header in headers}
        dated = [
            header for header in headers if getattr(getattr(frame[header], "dtype", None), "kind", "") in ("M", "m")
        ]
        features = list(columns or (h for h in headers if keys[h] not in (*COUNTING, *NAMING) and h not in dated))
        features = features or (headers if len(headers) == 1 else [])
        found = ", ".join(map(str, headers))[:200]
        if not features:
            raise SequenceError(index, f"has no column of observations among {found}; rename one, or give columns=")
        for name in features:
            if name not in headers:
                raise SequenceError(index, f"has no column {name!r}, which the model was trained on, only {found}")
        others = {keys[header]: header for header in headers if header not in features}
        timing = [others[key] for key in time_keys(others)] or dated[:1]
        times = join_times([np.asarray(frame[header]) for header in timing]) if timing else _index_times(frame)
        table, named = frame[features], tuple(features) if all(isinstance(name, str) for name in features) else None
        by = next((others[key] for key in NAMING if key in others), None)
        groups: dict[Any, list[int]] = {}
        for row, name in enumerate(() if by is None else np.asarray(frame[by]).tolist()):
            if is_missing(name):
                raise SequenceError(index, f"row {row + 1} does not name its sequence in column {by!r}")
            groups.setdefault(name, []).append(row)
        if len(groups) in (0, 1, len(table)):  # a name for each row only counts the steps
            return cls(table, list(groups) if len(groups) == 1 else [], [times], named)
        rows, values = [np.array(each) for each in groups.values()], np.asarray(table)
        values = values[:, 0] if len(features) == 1 else values
        return cls(
            [values[r] for r in rows], list(groups), [None if times is None else times[r] for r in rows], named, rows
        )

    def name(self, index: int) -> Any:
        return self.names[index] if self.names else index + 1

    def times_of(self, index: int, length: int) -> Times | None:
        """A Series of whole sequences has an index too, which is not theirs."""
        times = self.times[index] if index < len(self.times) else None
        return times if times is not None and len(times) == length else None

    def by_row(self, labels: Any) -> Any:
        """A column beside a frame that was split is split with it."""
        if not self.rows or not isinstance(labels, Sized) or len(labels) != sum(map(len, self.rows)):
            return labels
        column = np.array(list(labels) if isinstance(labels, str) else labels)
        return [column[rows] for rows in self.rows]


def time_keys(keys: Iterable[str]) -> list[str]:
    """Which of these headers hold the time: one, or a date and a time of day."""
    found = [key for key in TIMING if key in set(keys)]
    return found[:2] if found[:2] == ["date", "time"] else found[:1]


def join_times(columns: Sequence[Times]) -> Times:
    if len(columns) == 1:
        return columns[0]
    days = np.datetime_as_string(columns[0], "D") if columns[0].dtype.kind == "M" else columns[0]
    return np.array([f"{day} {time}" for day, time in zip(days, columns[1], strict=True)], object)


def _naming_levels(item: Any) -> list[str]:
    """The levels of a pandas index that name sequences, as such a column would."""
    names = getattr(getattr(item, "index", None), "names", ())
    return [name for name in names if str(name).casefold() in NAMING and name not in getattr(item, "columns", ())]


def _index_times(item: Any) -> Times | None:
    """An index of plain integers only counts the rows."""
    index = getattr(item, "index", None)
    if index is None or getattr(index, "nlevels", 0) != 1:
        return None
    return None if index.dtype.kind in "iu" and str(index.name).casefold() not in TIMING else np.asarray(index)
