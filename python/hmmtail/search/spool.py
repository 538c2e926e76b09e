"""A list that is kept on disk."""

import pickle
from collections.abc import Iterator
from typing import Generic, Self, TypeVar

from hmmtail.writing import scratch_file

T = TypeVar("T")


class Spool(Generic[T]):
    """All but the last item are pickled into an unnamed file, so a single item costs nothing. Close it."""

    def __init__(self) -> None:
        self._file = scratch_file()
        self._offsets: list[int] = []
        self._last: list[T] = []

    def append(self, item: T) -> None:
        if self._last:
            self._offsets.append(self._file.seek(0, 2))
            pickle.dump(self._last.pop(), self._file, pickle.HIGHEST_PROTOCOL)
        self._last.append(item)

    def __len__(self) -> int:
        return len(self._offsets) + len(self._last)

    def __iter__(self) -> Iterator[T]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield pickle.load(self._file)  # our own unnamed file, which nothing else can write
        yield from self._last

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
