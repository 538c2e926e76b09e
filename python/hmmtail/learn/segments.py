"""A decoded path as runs of one state."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmtail.errors import InputError


def segments(path: ArrayLike) -> Iterator[tuple[int, int, Any]]:
    """(start, end, value) for each run of equal values, so that path[start:end] is the run."""
    path = np.asarray(path)
    if path.ndim != 1:
        raise InputError("path must be a flat list of states")
    edges = np.append(np.flatnonzero(np.append(len(path) > 0, path[1:] != path[:-1])), len(path))
    return ((int(start), int(end), path.item(start)) for start, end in itertools.pairwise(edges))
