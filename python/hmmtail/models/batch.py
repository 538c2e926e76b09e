"""Encoded sequences, as the engine takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Batch:
    """Sequence i is values[starts[i] : starts[i] + lengths[i]]. Sequences may overlap, so subsets copy no values.

    Values are symbol codes (bytes for up to 256 codes, otherwise int32), or rows of numeric observations.
    """

    values: NDArray[Any]
    starts: Ints
    lengths: Ints

    @classmethod
    def of_rows(cls, rows: NDArray[Any]) -> Self:
        """From count x length, or count x length x features."""
        count, length = rows.shape[:2]
        return cls(rows.reshape(count * length, *rows.shape[2:]), np.arange(count) * length, np.full(count, length))

    @classmethod
    def of_arrays(cls, arrays: Sequence[NDArray[Any]]) -> Self:
        lengths = np.array([len(array) for array in arrays], np.int64)
        values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays) if len(arrays) else np.empty(0, np.uint8)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        offsets = np.cumsum([0, *(len(batch.values) for batch in batches[:-1])])
        columns = {
            field.name: np.concatenate([getattr(batch, field.name) for batch in batches])
            for field in fields(batches[0])
        }
        columns["starts"] += np.repeat(offsets, [len(batch) for batch in batches])
        return replace(batches[0], **columns)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self.values[self.starts[index] : self.starts[index] + self.lengths[index]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[i] for i in range(len(self)))

    def cut(self, which: Ints | slice, start: Ints, lengths: Ints) -> Self:
        """A part of each of these sequences. Nothing is copied."""
        return replace(self, starts=self.starts[which] + start, lengths=lengths)

    def take(self, which: Ints | Bools | slice) -> Self:
        return replace(self, starts=self.starts[which], lengths=self.lengths[which])
