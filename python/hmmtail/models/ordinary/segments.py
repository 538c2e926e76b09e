"""A decoded path as runs of one state."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hmmtail.errors import InputError
from hmmtail.models.ordinary.recordings import Times


class Segment(NamedTuple):
    """sequence[start:end] is in one state. The times are those of its first and last step, if the data has times."""

    target: Any  # the sequence's name, or its number from 1
    start: int
    end: int
    state: str
    start_time: Any = None
    end_time: Any = None


def segments(path: ArrayLike) -> Iterator[tuple[int, int, Any]]:
    """(start, end, value) for each run of equal values, so that path[start:end] is the run."""
    path = np.asarray(path)
    if path.ndim != 1:
        raise InputError("path must be a flat list of states")
    edges = np.append(np.flatnonzero(np.append(len(path) > 0, path[1:] != path[:-1])), len(path))
    return ((int(start), int(end), path.item(start)) for start, end in itertools.pairwise(edges))


def labelled_segments(
    target: Any, path: ArrayLike, labels: Sequence[str | None], times: Times | None
) -> Iterator[Segment]:
    """Those of the states that have a label."""
    for start, end, state in segments(path):
        if label := labels[state]:
            yield Segment(target, start, end, label, *(() if times is None else (times[start], times[end - 1])))
