"""A database, read once and then held on disk as codes.

E-values need the number of targets before the first row can be judged, and a pipe cannot be read again for each model.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Ints
from hmmtail.errors import InputError
from hmmtail.io.sequences import Record, check_molecule, encode_records, in_chunks, records_of
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.batch import Batch
from hmmtail.search.spool import Spool

_CHUNK = 1 << 23  # characters; fixed, so that executors and threads change no result


class Chunk(NamedTuple):
    batch: Batch
    headers: Batch  # UTF-8: each record's name, a tab and its description
    first: int  # the records before it

    def names(self, which: Iterable[int]) -> list[tuple[str, str]]:
        """The name and description of each of these records."""
        headers = (self.headers[i].tobytes().decode(errors="replace").partition("\t") for i in which)
        return [(name, description) for name, _, description in headers]


class Targets(Spool[Chunk]):
    """The chunks of a database. Any number of scans can take it in place of their sequences, until it is closed."""

    def __init__(self, sequences: Any, alphabet: Alphabet, threads: int | None = None) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.count = self.empty = self.residues = 0
        self._known: Counter[int] = Counter()
        try:
            for records, batch in read_targets(sequences, alphabet, threads):
                self._add(records, batch)
        except BaseException:
            self.close()
            raise

    @property
    def known_lengths(self) -> tuple[Ints, Ints]:
        """For nucleotides: each number of unambiguous bases that a target has, and how many targets have it."""
        return np.array(list(self._known), np.int64), np.array(list(self._known.values()), np.int64)

    def take(self, indexes: Iterable[int]) -> dict[int, NDArray[Any]]:
        """The codes of the targets with these values of `Hit.index`."""
        wanted = np.unique(np.fromiter(indexes, np.int64))
        return {
            index: chunk.batch[index - chunk.first].copy()
            for chunk in self
            for index in wanted[(wanted >= chunk.first) & (wanted < chunk.first + len(chunk.batch))].tolist()
        }

    def _add(self, records: list[Record], batch: Batch) -> None:
        texts = [f"{record.name}\t{record.description}".encode(errors="replace") for record in records]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        headers = Batch(np.frombuffer(b"".join(texts), np.uint8), np.cumsum(lengths) - lengths, lengths)
        self.append(Chunk(batch, headers, self.count))
        self.count += len(batch)
        self.empty += int(np.sum(batch.lengths == 0))
        self.residues += int(batch.lengths.sum())
        if self.alphabet.molecule == "nucleotide":
            self._known.update(int(np.count_nonzero(codes < len(self.alphabet))) for codes in batch)


def read_targets(sequences: Any, alphabet: Alphabet, threads: int | None) -> Iterator[tuple[list[Record], Batch]]:
    """A chunk at a time. `sequences` is whatever `records_of` takes."""
    source, records = records_of(sequences, plain=alphabet.molecule is None)
    empty = True
    for chunk in in_chunks(records, _CHUNK):
        if empty:
            check_molecule(chunk, alphabet, source)
        batch = encode_records(chunk, alphabet, source, threads)
        empty = empty and not batch.lengths.any()
        yield chunk, batch
    if empty:
        raise InputError(f"{source}: holds no residues")
