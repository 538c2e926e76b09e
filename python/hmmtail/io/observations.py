"""A file of sequences, in whichever form its model takes: symbols or numbers."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hmmtail.arrays import Floats
from hmmtail.errors import InputError, SequenceError
from hmmtail.io.numbers import Layout, read_numbers
from hmmtail.io.sequences import check_molecule, encode_records, in_chunks, read_records
from hmmtail.io.streams import Source, source_name
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric


class Chunk(NamedTuple):
    names: list[str]
    batch: Batch


def read_observations(source: Source, model: Model, layout: Layout, threads: int | None) -> Iterator[Chunk]:
    """Symbols come a part of the file at a time. A table comes whole, since its sequences may be interleaved."""
    name = source_name(source)
    if isinstance(model, HMM) and isinstance(model.emissions, Numeric):
        sequences = read_features(source, layout, model.emissions.features)
        with naming_records(source, list(sequences)):
            batch, _ = model.encode(list(sequences.values()))
        yield Chunk(list(sequences), batch)
        return
    refuse_layout(layout)
    assert model.alphabet is not None
    for chunk in in_chunks(read_records(source, plain=True)):
        check_molecule(chunk, model.alphabet, name)
        yield Chunk([record.name for record in chunk], encode_records(chunk, model.alphabet, name, threads))


def read_features(source: Source, layout: Layout, features: int) -> dict[str, Floats]:
    sequences, columns = read_numbers(source, layout)
    if len(columns) != features:
        raise InputError(
            f"{source_name(source)}: the model takes {features} column{'s' * (features > 1)}, not {len(columns)} "
            f"({', '.join(columns)[:100]}); choose with --columns and --by, or give --rows if a line is a sequence"
        )
    return sequences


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
