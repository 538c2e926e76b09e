"""Targets, read and encoded once.

E-values need the number of targets before the first row can be judged, and a pipe cannot be read again for each model.
"""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np

from hmmtail.arrays import Ints
from hmmtail.errors import InputError, one_of
from hmmtail.io.records import Record, Records, tabbed
from hmmtail.io.sequences import check_molecule, chunks_of, encode_records
from hmmtail.models.alphabet import ALPHABETS, Alphabet
from hmmtail.models.batch import Batch
from hmmtail.models.molecule import SAMPLE, guess_molecule
from hmmtail.search.spool import Spool

T = TypeVar("T")

_SLAB = 1 << 23  # bytes, about, while it is searched; fixed, so that executors and threads change no result
_CHUNKS = 16  # that are read for a slab, since reading holds several copies of the text
_RECORD = 128  # bytes that a search's arrays take for a protein; the frames of DNA take twice what a protein does
_RESIDENT = 2  # slabs of a file that stay in memory; the others wait on disk


@dataclass(eq=False)
class Slab:
    """The targets of one task."""

    batch: Batch
    headers: Batch  # as `Records` has them
    first: int  # the records before it
    spellings: dict[int, str] = field(default_factory=dict)  # of the records whose codes do not say their letters
    _derived: dict[Hashable, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Slab, (self.batch, self.headers, self.first, self.spellings)

    @classmethod
    def of(cls, records: Records, batch: Batch, alphabet: Alphabet, first: int) -> Self:
        which = records.holding("UO") if alphabet.molecule == "protein" else np.zeros(0, np.int64)
        spellings = {
            i: alphabet.spelling(record.text) or "" for i, record in zip(which.tolist(), records[which], strict=True)
        }
        return cls(batch, records.headers, first, spellings)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Of consecutive records."""
        first = parts[0].first
        spellings = {part.first - first + i: text for part in parts for i, text in part.spellings.items()}
        batches, headers = [part.batch for part in parts], [part.headers for part in parts]
        return cls(Batch.join(batches), Batch.join(headers), first, spellings)

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """What every model would otherwise make of it again, such as its other strand."""
        return self._derived[key] if key in self._derived else self._derived.setdefault(key, make())

    def header_texts(self, which: Ints | slice) -> list[str]:
        """Each one's name, a tab and its description."""
        return tabbed(self.headers, which)

    def names(self) -> list[tuple[str, str]]:
        """The name and description of each record."""
        return [header.partition("\t")[::2] for header in self.header_texts(slice(None))]


class Database:
    """Sequences that are read and prepared once, for any number of searches. It goes wherever a path of sequences does,
    and threads can share it. It takes about a byte a residue, and its headers.

    `source` is as `scan` takes it. `alphabet` is "protein", "dna", "rna" or a model's; by default the letters decide.
    """

    def __init__(self, source: Any, *, alphabet: Alphabet | str | None = None, threads: int | None = None) -> None:
        if isinstance(alphabet, str):
            alphabet = ALPHABETS[one_of("alphabet", alphabet.lower(), ALPHABETS)]
        self._read(source, alphabet, threads, Spool(math.inf))

    @classmethod
    @contextlib.contextmanager
    def of(cls, source: Any, alphabet: Alphabet, threads: int | None) -> Iterator[Self]:
        """For one search, in bounded memory; or `source` itself, if it is one that has this alphabet's codes."""
        if isinstance(source, cls) and alphabet.has_codes_of(source.alphabet):
            yield source
            return
        with Spool[Slab](_RESIDENT) as slabs:
            database = cls.__new__(cls)
            database._read(source, alphabet, threads, slabs)
            yield database

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"<Database of {self.count:,} sequences, {self.residues:,} residues>"

    def records(self) -> Iterator[Record]:
        for slab in self.slabs:
            for i, (names, codes) in enumerate(zip(slab.names(), slab.batch, strict=True)):
                text = slab.spellings.get(i) or self.alphabet.decode(codes)
                yield Record(*names, text if isinstance(text, str) else " ".join(text))

    @property
    def known_lengths(self) -> tuple[Ints, Ints]:
        """For nucleotides: each number of unambiguous bases that a target has, and how many targets have it."""
        return np.array(list(self._known), np.int64), np.array(list(self._known.values()), np.int64)

    def _read(self, source: Any, alphabet: Alphabet | None, threads: int | None, slabs: Spool[Slab]) -> None:
        self.slabs, self.count, self.empty, self.residues = slabs, 0, 0, 0
        self._known: Counter[int] = Counter()
        name, chunks = chunks_of(source, _SLAB // _CHUNKS, alphabet)
        if alphabet is None:
            chunks = itertools.chain([first := next(chunks, Records.of([]))], chunks)
            alphabet = guess_molecule([first.sample(SAMPLE)]).alphabet
        self.alphabet = alphabet
        parts, size, strands = list[Slab](), 0, 2 if alphabet.molecule == "nucleotide" else 1
        for chunk, batch in _encoded(chunks, alphabet, name, threads):
            parts.append(Slab.of(chunk, batch, alphabet, self.count))
            self._count(batch)
            size += len(chunk.headers.values) + strands * (len(batch.values) + _RECORD * len(batch))
            if size >= _SLAB:
                slabs.append(Slab.join(parts))
                parts, size = [], 0
        if parts:
            slabs.append(Slab.join(parts))

    def _count(self, batch: Batch) -> None:
        self.count += len(batch)
        self.empty += int(np.sum(batch.lengths == 0))
        self.residues += int(batch.lengths.sum())
        if self.alphabet.molecule == "nucleotide":
            unknown = np.flatnonzero(batch.values >= len(self.alphabet))
            before = np.searchsorted(unknown, [batch.starts, batch.starts + batch.lengths])
            self._known.update((batch.lengths - (before[1] - before[0])).tolist())


def read_slabs(sequences: Any, alphabet: Alphabet, threads: int | None) -> Iterator[Slab]:
    """One pass, which keeps none. Every record may be empty."""
    (source, chunks), first = chunks_of(sequences, _SLAB, None), 0
    for chunk, batch in _encoded(chunks, alphabet, source, threads, may_be_empty=True):
        yield Slab.of(chunk, batch, alphabet, first)
        first += len(batch)


def read_targets(sequences: Any, alphabet: Alphabet, threads: int | None) -> Iterator[tuple[Records, Batch]]:
    """A chunk at a time. `sequences` is whatever `records_of` takes."""
    source, chunks = chunks_of(sequences, _SLAB, alphabet)
    return _encoded(chunks, alphabet, source, threads)


def _encoded(
    chunks: Iterable[Records], alphabet: Alphabet, source: str, threads: int | None, may_be_empty: bool = False
) -> Iterator[tuple[Records, Batch]]:
    empty = True
    for chunk in chunks:
        if empty:
            check_molecule(chunk, alphabet, source)
        batch = encode_records(chunk, alphabet, source, threads)
        empty = empty and not batch.lengths.any()
        yield chunk, batch
    if empty and not may_be_empty:
        raise InputError(f"{source}: holds no residues")
