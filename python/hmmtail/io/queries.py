"""Files of query sequences, as alignment models."""

import itertools
from collections.abc import Iterator
from typing import Any

from hmmtail.errors import InputError
from hmmtail.io.sequences import check_molecule, in_chunks, read_records
from hmmtail.io.streams import Source, source_name
from hmmtail.models.alignment.alignment import Alignment
from hmmtail.models.alignment.substitution import Substitution
from hmmtail.models.alphabet import PROTEIN
from hmmtail.models.molecule import guess_molecule


def load_queries(
    source: Source,
    *,
    matrix: Any = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    background: object = None,
) -> Iterator[Alignment]:
    """An Alignment for each sequence of a file, lazily.

    The defaults are BLAST's: BLOSUM62 with gaps of 11 + k for proteins, and +2/-3 with gaps of 5 + 2k for nucleotides.
    """
    name, records = source_name(source), read_records(source)
    first = next(in_chunks(records, 100_000))
    if matrix is None:
        matrix = "BLOSUM62" if guess_molecule([record.text for record in first]).alphabet == PROTEIN else "BLASTN"
    scores = Substitution.of(matrix)
    check_molecule(first, scores.alphabet, name)
    usual_open, usual_extend = (5, 2) if scores.alphabet.molecule == "nucleotide" else (11, 1)
    for record in itertools.chain(first, records):
        try:
            yield Alignment(
                scores,
                gap_open=usual_open if gap_open is None else gap_open,
                gap_extend=usual_extend if gap_extend is None else gap_extend,
                query=record.text,
                background=background,
                name=record.name,
            )
        except InputError as error:
            raise InputError(f"{name}: record {record.name}: {error}") from None
