"""Sequences as HMMER reads them, in bounded memory."""

import os
from collections.abc import Iterator
from typing import Any

from hmmtail.io.formats import ALIGNMENTS, SEQUENCES, Format
from hmmtail.io.records import Record
from hmmtail.io.sequences import read_records, records_of
from hmmtail.io.streams import naming, open_as
from hmmtail.models.alphabet import Alphabet
from hmmtail.search.database import Database, Slab, read_slabs
from hmmtail.search.spool import Spool

_RESIDENT = 16  # slabs, of at most 8 MB
_FORMATS = *SEQUENCES, *(kind for kind in ALIGNMENTS if kind is not Format.ALIGNED_FASTA)
_EXPECTED = "sequences in FASTA, FASTQ, GenBank or EMBL format, or an alignment"


class Stream:
    """For any number of passes. A small source stays in memory. A larger file is read again for each pass, so that it
    needs no room on disk either; what cannot be read again waits in TMPDIR. Close it."""

    def __init__(self, source: Any, alphabet: Alphabet, threads: int) -> None:
        self._source, self._threads = source, threads
        self.alphabet = Alphabet(alphabet.symbols, keeps_stops=True)
        self.count = self.residues = 0  # once a pass has ended
        self._kept: Spool[Slab] | None = None
        if isinstance(source, Database) and alphabet.has_codes_of(source.alphabet):
            self._kept, self.count, self.residues = source.slabs, source.count, source.residues

    def slabs(self, last: bool = False) -> Iterator[Slab]:
        """`last` says that no pass will follow."""
        if self._kept is not None:
            yield from self._kept
            return
        kept, residues = None if last else Spool[Slab](_RESIDENT), 0
        for slab in self._read():
            if kept is not None and len(kept) == _RESIDENT and can_reread(self._source):
                kept = None
            if kept is not None:
                kept.append(slab)
            count, residues = slab.first + len(slab.batch), residues + int(slab.batch.lengths.sum())
            self.count, self.residues = max(self.count, count), max(self.residues, residues)
            yield slab
        self._kept = kept

    def close(self) -> None:
        if self._kept is not None and not isinstance(self._source, Database):
            self._kept.close()

    def _read(self) -> Iterator[Slab]:
        if not isinstance(self._source, str | os.PathLike):
            yield from read_slabs(self._source, self.alphabet, self._threads)
            return
        with open_as(self._source, _FORMATS, _EXPECTED) as (opened, kind), naming(self._source):
            yield from read_slabs(opened if kind in SEQUENCES else _rows(opened, kind), self.alphabet, self._threads)


def can_reread(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike) and source != "-"
    return is_path and os.path.isfile(source) and not os.fspath(source).startswith(("/dev/fd/", "/dev/stdin"))


def each_record(source: Any) -> Iterator[Record]:
    """An alignment's are its rows."""
    if not isinstance(source, str | os.PathLike):
        yield from records_of(source)[1]
        return
    with open_as(source, _FORMATS, _EXPECTED) as (opened, kind), naming(source):
        yield from read_records(opened) if kind in SEQUENCES else _rows(opened, kind)


def first_header(header: str) -> str:
    """NCBI joins the headers of equal sequences with control-A, where HMMER stops reading."""
    return header.partition("\x01")[0]


def _rows(opened: Any, kind: Format) -> Iterator[Record]:
    from hmmtail.io.alignments import read_alignments

    for msa in read_alignments(opened, kind):
        yield from (Record(each.name, each.description or "", each.sequence) for each in msa.sequences)
