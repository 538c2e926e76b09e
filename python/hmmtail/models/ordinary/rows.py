"""Sequences of numbers, from the arrays, lists and data frames that users have."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats
from hmmtail.errors import InputError, SequenceError
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.symbols import is_missing


def encode_numbers(sequences: Any, features: int | None) -> tuple[Batch, bool]:
    """Rows of numbers, and whether `sequences` was one sequence. Without `features`, the first sequence sets them."""
    is_array = hasattr(sequences, "__array__")
    if isinstance(sequences, str | bytes) or not (np.ndim(sequences) if is_array else isinstance(sequences, Iterable)):
        raise InputError(f"sequences must be numbers, or a list of sequences of them, not {type(sequences).__name__}")
    items: Any = _as_array(sequences) if is_array else list(sequences)
    if is_array and not len(items):
        single = items.ndim < 3
    else:
        first = _as_numbers(0, items[0]) if len(items) else np.empty((0, 0))
        # A list of rows is one multivariate sequence; for one feature, only an array's single column is.
        of_rows = features not in (1, None) or (is_array and (features is None or first.size == 1))
        single = first.ndim == 0 or (first.ndim == 1 and of_rows and first.size > 0)
    if is_array and not single and items.size and items.ndim > 1:  # sequences of one length are read as one
        rows, _ = encode_numbers([items.reshape(-1, *items.shape[2:])], features)
        return Batch.of_rows(rows.values.reshape(*items.shape[:2], -1)), False
    arrays = []
    for index, item in enumerate([items] if single else items):
        values = _as_numbers(index, item)
        features = features or (values.shape[1] if values.ndim == 2 else 1)
        if values.ndim == 1 and (features == 1 or not values.size):
            values = values.reshape(-1, features)
        if values.shape[1:] != (features,):
            raise SequenceError(index, f"has the shape {values.shape}; expected length x {features}")
        arrays.append(values)
    return Batch.of_arrays(arrays or [np.empty((0, features or 1))]).take(slice(len(arrays))), single


def _as_array(item: Any) -> NDArray[Any]:
    """With NaN for what is masked or otherwise missing."""
    values = np.asarray(item)
    if values.dtype == object:
        values = np.where(np.vectorize(is_missing, [bool])(values), np.nan, values)
    return np.where(item.mask, np.nan, values) if np.ma.is_masked(item) else values


def _as_numbers(index: int, item: Any) -> Floats:
    try:
        values = _as_array(item)
        if values.dtype.kind in "biufO":
            return values.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise SequenceError(index, "must be numbers, in rows of equal length")
