"""A list that is kept on disk once it is long."""

import pickle
from collections.abc import Iterator
from typing import IO, Generic, Self, TypeVar

from hmmtail.writing import scratch_file

T = TypeVar("T")


class Spool(Generic[T]):
    """The first items stay in memory, and the rest are pickled into an unnamed file. Close it."""

    def __init__(self, resident: float = 1) -> None:
        self._resident = resident
        self._first: list[T] = []
        self._file: IO[bytes] | None = None
        self._offsets: list[int] = []

    def append(self, item: T) -> None:
        if len(self._first) < self._resident:
            self._first.append(item)
            return
        self._file = self._file or scratch_file()
        self._offsets.append(self._file.seek(0, 2))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    @property
    def on_disk(self) -> bool:
        """Whether any item is."""
        return bool(self._offsets)

    def __len__(self) -> int:
        return len(self._first) + len(self._offsets)

    def __getitem__(self, index: int) -> T:
        if index < len(self._first):
            return self._first[index]
        assert self._file
        self._file.seek(self._offsets[index - len(self._first)])
        return pickle.load(self._file)  # our own unnamed file, which nothing else can write

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
