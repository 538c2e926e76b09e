"""A file of sequences, in whichever form its model takes: symbols or numbers."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hmmtail.errors import InputError, SequenceError
from hmmtail.io.numbers import Layout, Table, read_numbers
from hmmtail.io.sequences import Record, check_molecule, encode_records, in_chunks, read_records
from hmmtail.io.streams import Source, source_name
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric
from hmmtail.models.ordinary.symbols import Symbols

_WORD, _EMPTY_ROW = re.compile(r"[^\s,;]+"), re.compile(r"\s*[,;][,;\s]*")


class Chunk(NamedTuple):
    names: list[str]
    batch: Batch


def read_observations(source: Source, model: Model, layout: Layout, threads: int | None) -> Iterator[Chunk]:
    """Symbols come a part of the file at a time. A table comes whole, since its sequences may be interleaved."""
    name, alphabet = source_name(source), model.alphabet
    if alphabet is None:
        assert isinstance(model, HMM)
        sequences = read_features(source, layout, model).sequences
        with naming_records(source, list(sequences)):
            batch, _ = model.encode(list(sequences.values()))
        yield Chunk(list(sequences), batch)
        return
    refuse_layout(layout)
    if isinstance(alphabet, Symbols) and alphabet.molecule is None:
        for chunk in in_chunks(read_events(source, alphabet)):
            names = [record.name for record in chunk]
            with naming_records(source, names):
                batch, _ = alphabet.encode([alphabet.split(record.text) for record in chunk], threads)
            yield Chunk(names, batch)
        return
    for chunk in in_chunks(read_records(source, plain=True)):
        check_molecule(chunk, alphabet, name)
        yield Chunk([record.name for record in chunk], encode_records(chunk, alphabet, name, threads))


def read_events(source: Source, alphabet: Symbols | None, *, words: bool = False) -> Iterator[Record]:
    """A sequence on each line or in each FASTA record; but a column, with one symbol on each line, is one sequence.

    Without an alphabet, `words` says whether a symbol may be longer than a character.
    """

    def is_one(record: Record) -> bool:
        text = record.text.strip()
        if alphabet is None:
            return len(text) == 1 or (words and not re.search(r"[\s,;]", text))
        return (
            len(text) == 1 or (alphabet.has_words and len(alphabet.split(text)) == 1) or alphabet.code(text) is not None
        )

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
    records: Iterator[Record] = (
        each for each in read_records(source, plain=True) if not _EMPTY_ROW.fullmatch(each.text)
    )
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
    assert isinstance(model.emissions, Numeric)
    table, features = read_numbers(source, layout, model.columns or ()), model.emissions.features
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
