"""Sequence files: FASTA, FASTQ, GenBank and EMBL, read one record at a time; and a pasted sequence."""

import itertools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO

import numpy as np

from hmmtail.errors import InputError
from hmmtail.io.formats import SEQUENCES, Format, is_pasted, without_separators, wrong_kind
from hmmtail.io.records import Record, Records, record_of
from hmmtail.io.streams import PASTED, Source, head, kind_of, open_text, source_name
from hmmtail.models.alphabet import FILE_NAME, Alphabet, UnknownSymbolError
from hmmtail.models.batch import Batch
from hmmtail.models.molecule import SAMPLE, guess_molecule
from hmmtail.models.objects import description_of, named, text_of

_BLOCK = 1 << 18  # characters read at once
_RESIDUES = re.compile(r"^[A-Za-z*-]{20,}\s*$", re.MULTILINE)
_NARROWEST = 40  # residues in a line of a wrapped sequence; databases print 50 to 80

KnownSymbols = Iterable[str] | Callable[[str], Iterable[str]]  # or, if they are yet to be learned, what splits a text


def read_records(source: Source, *, plain: bool = False, symbols: KnownSymbols = ()) -> Iterator[Record]:
    """Every record of a file, lazily. A file that is cut short or holds no record is an InputError.

    With `plain`, a file in none of the formats holds one sequence a line, named by its line number. Such sequences may
    be words, so the line breaks within a FASTA record are then kept. A line that starts with # or ; is a comment in
    FASTA, unless one of the model's `symbols` does too.
    """
    for part in _parts(source, plain, symbols, _BLOCK):
        yield from part


def _parts(source: Source, plain: bool, symbols: KnownSymbols, characters: int) -> Iterator[Iterable[Record]]:
    """A FASTA file comes as `Records` of about so many characters, and any other as one part."""
    name = source_name(source)
    with open_text(source) as file:
        start = head(file)
        kind = kind_of(source, start, SEQUENCES)
        if kind in (None, Format.PASTED) and plain and start.strip():
            yield (Record(str(number), "", line.strip("\n")) for number, line in enumerate(file, 1) if line.strip())
            return
        if kind is None or kind not in SEQUENCES:
            raise wrong_kind(name, start, "sequences in FASTA, FASTQ, GenBank or EMBL format")
        if kind is Format.PASTED:
            yield [_read_pasted(file, name)]
            return
        data = re.search(r"(?m)(?:^[ \t]*|\0)(?P<data>>)" if kind is Format.FASTA else kind.pattern, start)
        title = start[: data.start("data") if data else 0]
        if _RESIDUES.search(title):
            raise InputError(f"{name}: has residues before its first header, so its start may be missing")
        file.read(len(title))
        if kind is Format.FASTA:
            if callable(symbols):
                symbols = symbols(re.sub(r"(?m)^[ \t]*[>#;].*", "", start[len(title) :]))
            yield from _read_fasta(file, plain, "".join({"#", ";"} - {symbol[0] for symbol in symbols}), characters)
        else:
            yield {Format.FASTQ: _read_fastq, Format.FLAT: _read_flat}[kind](file, name)


def records_of(sequences: Any) -> tuple[str, Iterator[Record]]:
    """What messages call them, and the records of a path or of sequences in memory.

    Those are a mapping or a pandas Series by name, or any number of texts, (name, text) pairs, or Biopython's or
    pyhmmer's sequences.
    """
    if isinstance(sequences, str | os.PathLike):
        return source_name(sequences), read_records(sequences)
    if hasattr(sequences, "slabs"):  # a Database
        return "sequences", sequences.records()
    if hasattr(sequences, "columns"):
        raise InputError("sequences is a whole table; give the column that holds them")
    if text_of(sequences) is None and not np.iterable(sequences):
        raise InputError(f"sequences must be a path or a list of sequences, not {type(sequences).__name__}")

    if are_paths(sequences):
        raise InputError(f"sequences is a list of files, such as {sequences[0]}; give one path, or the sequences")

    def record(name: object, item: Any) -> Record:
        if isinstance(item, Record):
            return item
        if (text := text_of(item)) is None:
            raise InputError(f"sequence {name} must be a string or a (name, string), not {type(item).__name__}")
        return Record(" ".join(str(name).split()), " ".join(description_of(item).split()), text)

    return "sequences", itertools.starmap(record, named(sequences, pairs=True))


def chunks_of(sequences: Any, characters: int, alphabet: Alphabet | None) -> tuple[str, Iterator[Records]]:
    """As `records_of`, but in chunks of about so many characters. Any alphabet but a molecule's may be plain text."""
    plain = alphabet is not None and alphabet.molecule is None
    name, records = records_of(sequences)
    parts = (
        _parts(sequences, plain, alphabet or (), characters) if isinstance(sequences, str | os.PathLike) else [records]
    )
    each = ([part] if isinstance(part, Records) else map(Records.of, in_chunks(part, characters)) for part in parts)
    return name, itertools.chain.from_iterable(each)


def are_paths(sequences: Any) -> bool:
    """Whether it is a list of files' names, whose letters may all be residues."""
    first = sequences[0] if isinstance(sequences, list | tuple) and sequences else None
    if not isinstance(first, str):
        return isinstance(first, os.PathLike)
    return first == "-" or os.path.exists(first) or bool(FILE_NAME.search(first[-12:]))


def in_chunks(records: Iterable[Record], characters: int = 1 << 24) -> Iterator[list[Record]]:
    """Lists of records that each take about this much memory."""
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record.text) + len(record.description) + 250
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def encode_records(records: Sequence[Record], alphabet: Alphabet, source: str, threads: int | None = 1) -> Batch:
    """The records' codes. An error names the record, and the file as `source`."""
    if isinstance(records, Records) and (batch := alphabet.encode_bytes(records.texts, threads)) is not None:
        return batch
    texts = [record.text.split() if alphabet.has_words else record.text for record in records]
    try:
        return alphabet.encode(texts, threads)[0]
    except UnknownSymbolError as error:
        raise InputError(f"{source}: record {records[error.index].name}: {error.cause}") from None


def check_molecule(records: Sequence[Record], alphabet: Alphabet, source: str) -> None:
    """Refuses DNA for a protein model, and protein for a DNA model, where the records as a whole leave no doubt."""
    if alphabet.molecule is None:
        return
    guess = guess_molecule(
        [records.sample(SAMPLE)] if isinstance(records, Records) else [record.text for record in records]
    )
    if not guess.certain or guess.alphabet.molecule == alphabet.molecule:
        return
    if alphabet.molecule == "nucleotide":
        raise InputError(f"{source}: holds protein sequences, but the model is of DNA or RNA")
    raise InputError(
        f"{source}: holds DNA or RNA, but the model is of protein; only the targets of scan --translate may be DNA"
    )


def _read_fasta(file: TextIO, keep_lines: bool, comments: str, characters: int) -> Iterator[Records]:
    """The engine splits whole blocks, which takes less time for a proteome than importing Biopython's reader does."""
    pieces, size = list[str](), 0
    while block := file.read(min(_BLOCK, characters)):
        block = f"\n{block}{file.readline()}".replace("\ufeff", "")  # files joined end to end keep these marks
        block = (without_separators(block) if "\0" in block else block).removesuffix("\n")
        if (size := size + len(block)) >= characters and pieces and (last := block.rfind("\n>")) >= 0:
            pieces.append(block[:last])
            yield Records.of_fasta(_drain(pieces), keep_lines, comments)
            size = len(block := block[last:])
        pieces.append(block)
    yield Records.of_fasta(_drain(pieces), keep_lines, comments)


def _drain(pieces: list[str]) -> str:
    """Joins and empties the list, so that a chromosome is held only once."""
    text = "".join(pieces)
    pieces.clear()
    return text


def _read_pasted(file: TextIO, name: str) -> Record:
    """Its lines must be wrapped evenly, or they are more likely a list of sequences."""
    if not is_pasted(text := file.read()):
        raise InputError(f"{name}: has residues before its first header, so its start may be missing")
    *full, last = lines = [line for line in re.sub(r"[^\S\n]|\d", "", text).split("\n") if line]
    if any(len(line) != len(full[0]) or len(line) < max(len(last), _NARROWEST) for line in full):
        raise InputError(f"{name}: seems to list several sequences; put a line with > and a name above each")
    if full and len(last) == len(full[0]):
        warnings.warn(f"{name}: its {len(lines):,} lines are read as one sequence", stacklevel=2)
    return Record(PASTED, "", "".join(lines))


def _read_fastq(file: TextIO, name: str) -> Iterator[Record]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    number = 0
    try:
        for header, text, _ in FastqGeneralIterator(file):
            number += 1
            yield record_of(header, text.replace(".", "N").replace("-", "N"))  # an uncalled base, with its quality
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}: FASTQ record {number + 1} is cut short or malformed: {str(error)[:200]}") from None


def _read_flat(file: TextIO, name: str) -> Iterator[Record]:
    """GenBank and EMBL, without their features. Biopython's reader only warns of a record that is cut short."""
    for line in file:
        key, *words = line.lstrip("\ufeff").split() or [""]
        if not key:
            continue
        if key not in ("LOCUS", "ID") or not words:
            raise InputError(f"{name}: expected a LOCUS or ID line after //, not {line.strip()[:30]!r}")
        locus, description = words[0].rstrip(";"), []
        for line in file:
            key = line.split(None, 1)[0] if line[0].isalpha() else key
            if key in ("DEFINITION", "DE"):
                description.append(line.removeprefix(key).strip())
            elif key in ("ORIGIN", "SQ"):
                break
            elif line.startswith(("//", "LOCUS ", "ID   ")):
                raise InputError(f"{name}: record {locus} holds no sequence")
        text = _flat_sequence(file)
        if text is None:
            raise InputError(f"{name}: record {locus} is cut short: it does not end in //")
        yield Record(locus, " ".join(description), text)


def _flat_sequence(file: TextIO) -> str | None:
    """The residues up to the closing //, or None if there is none."""
    layout = str.maketrans("", "", " \t\n0123456789")
    pieces: list[str] = []
    lines: list[str] = []
    for line in file:
        closed = line.startswith("//")
        if closed or len(lines) == 4096:
            pieces.append(_drain(lines).translate(layout))
        if closed:
            return _drain(pieces)
        if line.startswith(("LOCUS ", "ID   ")):
            break
        lines.append(line)
    return None
