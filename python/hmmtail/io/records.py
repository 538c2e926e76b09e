"""Named sequences as they were written: one at a time, or many in a few arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Ints
from hmmtail.models.batch import Batch


class Record(NamedTuple):
    """`name` is the header up to its first space. `text` is as written, with any gaps and digits, in one line."""

    name: str
    description: str
    text: str


def record_of(header: str, text: str) -> Record:
    words = header.split(None, 1)
    return Record(words[0] if words else "unnamed", words[1].rstrip() if len(words) > 1 else "", text)


def tabbed(headers: Batch, which: Ints | slice) -> list[str]:
    """Of these `Records.headers`, each one's name, a tab and its description."""
    texts = _decoded(headers.take(which))
    return ["\t".join(record_of(text[1:], "")[:2]) if text[0] == ">" else text[1:] for text in texts]


@dataclass(frozen=True, eq=False)
class Records(Sequence[Record]):
    """A million reads then cost no Python object each."""

    # In UTF-8. Few headers are ever asked for, so each is a line of FASTA, or else a space, a name, a tab and the rest.
    headers: Batch
    texts: Batch

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        headers = _encoded([f" {record.name}\t{record.description}" for record in records])
        return cls(headers, _encoded([record.text for record in records]))

    @classmethod
    def of_fasta(cls, text: str, keep_lines: bool, comments: str) -> Self:
        return cls(*(_joined(*each) for each in _core.split_fasta(text, keep_lines, comments)))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        which = np.atleast_1d(np.arange(len(self))[index])
        pairs = zip(tabbed(self.headers, which), _decoded(self.texts.take(which)), strict=True)
        records = [Record(*header.partition("\t")[::2], text) for header, text in pairs]
        return records if np.ndim(index) or isinstance(index, slice) else records[0]

    def __iter__(self) -> Iterator[Record]:
        return iter(self[:])

    def sample(self, characters: int) -> str:
        """About so many of their characters, spread evenly."""
        return self.texts.values[:: len(self.texts.values) // characters + 1].tobytes().decode("ascii", "ignore")

    def holding(self, letters: str) -> Ints:
        """The indexes of those with any of these letters, in either case."""
        lower = self.texts.values | 32
        places = np.concatenate([np.flatnonzero(lower == ord(letter)) for letter in letters.lower()])
        return np.array(sorted(set((np.searchsorted(self.texts.starts, places, "right") - 1).tolist())), np.int64)


def _joined(values: NDArray[np.uint8], lengths: Ints) -> Batch:
    return Batch(values, np.cumsum(lengths) - lengths, lengths)


def _encoded(texts: list[str]) -> Batch:
    parts = [text.encode(errors="replace") for text in texts]
    return _joined(np.frombuffer(b"".join(parts), np.uint8), np.fromiter(map(len, parts), np.int64, len(parts)))


def _decoded(texts: Batch) -> list[str]:
    data, places = texts.values.data, zip(texts.starts.tolist(), (texts.starts + texts.lengths).tolist(), strict=True)
    return [str(data[start:end], "utf-8", "replace") for start, end in places]
