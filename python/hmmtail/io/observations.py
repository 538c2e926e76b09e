"""A file of sequences, in whichever form its model takes: symbols or numbers."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Ints
from hmmtail.errors import InputError, SequenceError
from hmmtail.io.formats import HEAD_BYTES
from hmmtail.io.headers import Layout
from hmmtail.io.numbers import Table, follow_numbers, read_numbers
from hmmtail.io.records import Record
from hmmtail.io.sequences import check_molecule, encode_records, in_chunks, read_records
from hmmtail.io.streams import Opened, Source, head, lines_by_block, open_text, source_name
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric
from hmmtail.models.ordinary.recordings import Times
from hmmtail.models.ordinary.symbols import Symbols

_WORD, _EMPTY_ROW = re.compile(r"[^\s,;]+"), re.compile(r"\s*[,;][,;\s]*")


class Chunk(NamedTuple):
    names: list[str]
    batch: Batch
    times: Sequence[Times | None]  # of each sequence
    lines: Sequence[Ints] = ()  # where each step stands, in a part of a stream

    @classmethod
    def of(cls, names: list[str], batch: Batch) -> "Chunk":
        return cls(names, batch, [None] * len(names))


def read_observations(source: Source, model: Model, layout: Layout, threads: int | None) -> Iterator[Chunk]:
    """Symbols come a part of the file at a time. A table comes whole, since its sequences may be interleaved."""
    name, alphabet = source_name(source), model.alphabet
    if alphabet is None:
        assert isinstance(model, HMM)
        yield _encoded(source, read_features(source, layout, model), model)
        return
    refuse_layout(layout)
    if isinstance(alphabet, Symbols) and alphabet.molecule is None:
        for chunk in in_chunks(read_events(source, alphabet)):
            names = [record.name for record in chunk]
            with naming_records(source, names):
                batch, _ = alphabet.encode([alphabet.split(record.text) for record in chunk], threads)
            yield Chunk.of(names, batch)
        return
    for chunk in in_chunks(read_records(source, plain=True, symbols=alphabet)):
        check_molecule(chunk, alphabet, name)
        yield Chunk.of([record.name for record in chunk], encode_records(chunk, alphabet, name, threads))


def follow_observations(source: Source, model: HMM, layout: Layout, least: int) -> Iterator[Chunk]:
    """Parts of sequences, as they arrive: of a table with a row for each step, or of a column of symbols.

    The first part waits for `least` steps. A file of another form gives whole sequences, without `lines`.
    """
    if model.alphabet is None:
        for table in follow_numbers(source, layout, model.columns or (), least):
            yield _encoded(source, _with_features(source, table, model), model)
        return
    refuse_layout(layout)
    alphabet, done = model.alphabet, 0
    assert isinstance(alphabet, Symbols)
    with open_text(source, live=True) as file:
        first = head(file).rpartition("\n")[0].split("\n")
        if alphabet.code(first[0].strip()) is None or not all(
            _is_one(line.strip(), alphabet) for line in first if line.strip()
        ):
            whole = io.TextIOWrapper(
                io.BufferedReader(io.BytesIO(file.buffer.read()), HEAD_BYTES), file.encoding, file.errors
            )
            yield from read_observations(Opened(source_name(source), whole), model, layout, 1)
            return
        for block in lines_by_block(file):
            kept = {
                number: line.strip()
                for number, line in enumerate(block, done + 1)
                if line.strip() and not _EMPTY_ROW.fullmatch(line)
            }
            for number, text in kept.items():
                if not _is_one(text, alphabet):
                    raise InputError(
                        f"{source_name(source)}: line {number} has several symbols, but those above it have one each"
                    )
            with naming_records(source, ["1"]):
                batch = alphabet.encode_part([list(kept.values())])
            yield Chunk(["1"], batch, [None], [np.array(list(kept), np.int64)])
            done += len(block)


def _encoded(source: Source, table: Table, model: HMM) -> Chunk:
    names = list(table.sequences)
    with naming_records(source, names):
        batch, _ = model.encode(list(table.sequences.values()))
    return Chunk(names, batch, [table.times.get(name) for name in names], list(table.lines.values()))


def _is_one(text: str, alphabet: Symbols) -> bool:
    return len(text) == 1 or (alphabet.has_words and len(alphabet.split(text)) == 1) or alphabet.code(text) is not None


def read_events(source: Source, alphabet: Symbols | None, *, words: bool = False) -> Iterator[Record]:
    """A sequence on each line or in each FASTA record; but a column, with one symbol on each line, is one sequence.

    Without an alphabet, `words` says whether a symbol may be longer than a character.
    """

    def is_one(record: Record) -> bool:
        text = record.text.strip()
        if alphabet is None:
            return len(text) == 1 or (words and not re.search(r"[\s,;]", text))
        return _is_one(text, alphabet)

    records = _without_titles(source, alphabet, words)
    column = []
    for record in records:
        column.append(record)
        if not (record.name.isdecimal() and is_one(record)):
            return itertools.chain(column, records)
    if len(column) < 2:
        return iter(column)
    texts = [record.text.strip() for record in column]
    unknown = alphabet.code(texts[0]) is None if alphabet else len(texts) > 10 * len(set(texts))
    if unknown and texts.count(texts[0]) == 1:
        raise InputError(
            f"{source_name(source)}: {texts[0][:30]!r} occurs only on the first line; if it is a header, remove it"
        )
    return iter([Record("1", "", "\n".join(texts))])


def _without_titles(source: Source, alphabet: Symbols | None, words: bool) -> Iterator[Record]:
    """Skips a spreadsheet's empty rows. A title would be read as unseen words, so it is refused."""
    every = read_records(source, plain=True, symbols=alphabet or (str.split if words else set))
    records: Iterator[Record] = (each for each in every if not _EMPTY_ROW.fullmatch(each.text))
    if (first := next(records, None)) is None:
        return
    if alphabet is None and words:
        others = list(records)
        records, known = iter(others), {word for record in others for word in _WORD.findall(record.text)}
        is_title = len(others) > len(known) / 4 > 0 and known.isdisjoint(_WORD.findall(first.text))
    else:
        is_title = alphabet is not None and alphabet.has_words and alphabet.has_only_unseen(first.text)
    if is_title and first.name.isdecimal():
        raise InputError(
            f"{source_name(source)}: line {first.name} ({first.text.strip()[:30]!r}) has none of the known words; "
            "if it is a header or a title, remove it"
        )
    yield first
    yield from records


def read_features(source: Source, layout: Layout, model: HMM) -> Table:
    return _with_features(source, read_numbers(source, layout, model.columns or ()), model)


def _with_features(source: Source, table: Table, model: HMM) -> Table:
    assert isinstance(model.emissions, Numeric)
    features = model.emissions.features
    if len(table.columns) != features:
        raise InputError(
            f"{source_name(source)}: the model takes {features} column{'s' * (features > 1)}, not {len(table.columns)} "
            f"({', '.join(table.columns)[:100]}); choose with --columns and --by, or --rows if a line is a sequence"
        )
    return table


def refuse_layout(layout: Layout) -> None:
    if layout != Layout():
        raise InputError("--columns, --by, --rows and --decimal are for Gaussian and Poisson models")


@contextlib.contextmanager
def naming_records(source: Source, names: Sequence[str]) -> Iterator[None]:
    """Makes a fault in one of the sequences name its file and record."""
    try:
        yield
    except SequenceError as error:
        raise InputError(f"{source_name(source)}: record {names[error.index]}: {error.cause}") from None
