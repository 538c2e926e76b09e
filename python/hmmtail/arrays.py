"""Array types, checks and log-space arithmetic that every layer uses."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LN2 = float(np.log(2))
LN10 = float(np.log(10))


def log(values: ArrayLike) -> Floats:
    """The natural log, quietly -inf at zero."""
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, np.float64))


def log_sum(logs: Floats, axis: int = -1) -> Floats:
    """log(sum(exp(logs))) along an axis; -inf for an empty sum."""
    top = np.max(logs, axis=axis, keepdims=True, initial=-np.inf)
    top[~np.isfinite(top)] = 0
    return log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def scale_scores(scores: Floats, beta: float) -> Floats:
    """beta * scores, where an impossible score stays impossible even if beta <= 0."""
    if beta > 0:
        return scores * beta
    return np.multiply(scores, beta, out=np.full(scores.shape, -np.inf), where=scores > -np.inf)


def normalized(counts: Floats, otherwise: Floats | float) -> Floats:
    """Shares of their sum along the last axis. A row without counts is taken from `otherwise`."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), otherwise)


def frozen(array: Floats) -> Floats:
    """The same array, which can no longer be written to."""
    array.flags.writeable = False
    return array


def best_of_each(groups: Ints, scores: Floats) -> Ints:
    """The index of the highest score in each group, in the order of the groups."""
    order = np.lexsort((-scores, groups))
    return order[np.diff(groups[order], prepend=-1) != 0]


def as_floats(field: str, values: ArrayLike) -> Floats:
    """A new array of numbers without NaN."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{field} must be numbers, in rows of equal length") from None
    if np.isnan(array).any():
        raise InputError(f"{field} holds a NaN")
    return array


def as_distributions(field: str, values: ArrayLike) -> Floats:
    """Probabilities that sum to 1 along the last axis. Sums that are off by rounding in print, 0.002, are mended."""
    array = np.atleast_1d(as_floats(field, values))
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{field} is no distribution: it holds a negative or infinite probability")
    totals = array.sum(axis=-1, keepdims=True)
    wrong = np.flatnonzero(np.abs(totals - 1) > 2e-3)
    if wrong.size:
        where = f"row {wrong[0]} of {field}" if array.ndim > 1 else field
        raise InputError(f"{where} is no distribution: it sums to {totals.flat[wrong[0]]:.6g}, not 1")
    return array / np.where(np.abs(totals - 1) > 1e-12, totals, 1)  # so that saving and loading changes no bit


def digest(*parts: Any) -> str:
    """A stable hash of arrays, and of plain values by their repr."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            # 30 significant bits, so that the last bit of a platform's log() rarely matters.
            fractions, exponents = np.frexp(part.astype(np.float64))
            rounded = np.ldexp(np.round(fractions * 2**30), exponents - 30) + 0.0
            state.update(repr(part.shape).encode() + rounded.astype("<f8").tobytes())
        else:
            state.update(repr(part).encode() + b"\0")
    return state.hexdigest()[:32]


def derive_seed(*parts: int | str) -> int:
    """A 64-bit seed for one use of a caller's seed."""
    return int(digest(*parts)[:16], 16)
