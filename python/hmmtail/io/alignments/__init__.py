"""Multiple alignments from files, and the checks that one must pass before a profile is built of it."""

import string
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyhmmer.easel import MSA, TextMSA

from hmmtail.errors import InputError, escaped
from hmmtail.io.alignments.blocks import read_clustal, read_phylip, read_psiblast
from hmmtail.io.alignments.easel import read_selex, read_stockholm
from hmmtail.io.alignments.fasta import of_records
from hmmtail.io.alignments.writing import AlignmentWriter, alignment_format, save_alignment, write_alignment
from hmmtail.io.formats import Format
from hmmtail.io.records import Record
from hmmtail.io.sequences import check_molecule, encode_records, read_records
from hmmtail.io.streams import Opened
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.molecule import guess_molecule
from hmmtail.models.msa import FRAGTHRESH, MultipleAlignment, build_hmm, count_fragments, marked, match_columns

__all__ = [
    "AlignmentWriter",
    "alignment_format",
    "checked",
    "of_records",
    "profile_hmm",
    "read_alignments",
    "save_alignment",
    "warn_of_fragments",
    "write_alignment",
]

_READERS = {
    Format.CLUSTAL: read_clustal,
    Format.PHYLIP: read_phylip,
    Format.PSIBLAST: read_psiblast,
    Format.SELEX: read_selex,
}
_NOTABLE_GROWTH = 1.5  # fragments are meant to add some: over a tenth in 52 of 256 alignments of SCOP's families


def read_alignments(opened: Opened, kind: Format) -> Iterator[TextMSA]:
    """Each has a name: its own, or else the file's, or for one sequence that sequence's."""
    stem, *endings = Path(opened.name).name.lstrip(".").split(".")
    stem = "_".join(stem.split())
    if kind is Format.STOCKHOLM:
        for number, msa in enumerate(read_stockholm(opened.file), 1):
            msa.name = msa.name or stem + (f"_{number}" if number > 1 else "")
            yield msa
    elif kind in _READERS:
        yield _READERS[kind](stem, opened.file)
    else:
        declared = next((ending for ending in map(str.lower, endings) if ending in ("a2m", "a3m")), None)
        yield of_records(stem, list(read_records(opened)), declared)


def checked(alignment: MSA | MultipleAlignment, alphabet: Alphabet | None = None) -> tuple[TextMSA, Alphabet]:
    """A copy of an alignment that a user gave, and its alphabet, which is by default guessed."""
    msa: Any = alignment.to_pyhmmer() if isinstance(alignment, MultipleAlignment) else alignment.copy()
    msa = msa if isinstance(msa, TextMSA) else msa.textize()
    msa.name = msa.name or "alignment"
    records = [Record(name, "", row) for name, row in zip(msa.names, msa.alignment, strict=True)]
    alphabet = alphabet or guess_molecule(msa.alignment).alphabet
    where = f"alignment {msa.name}"
    check_molecule(records, alphabet, where)
    if not encode_records(records, alphabet, where).lengths.any():
        raise InputError(f"{where} is empty")
    if digits := next((record for record in records if any(map(record.text.__contains__, string.digits))), None):
        raise InputError(f"{where}: record {digits.name} has digits among its residues")
    return msa, alphabet


def profile_hmm(
    alignment: MSA | MultipleAlignment, alphabet: Alphabet | None = None, *, hand: bool | None = None
) -> Any:
    """`build_hmm` for an alignment that stands in for a profile. By default, any marks say its match columns."""
    msa, alphabet = checked(alignment, alphabet)
    hand = bool(match_columns(msa.reference)) if hand is None else hand
    hmm = build_hmm(msa, alphabet, hand=hand)
    if not hand:
        warn_of_fragments(msa, alphabet, hmm.M)
    return hmm


def warn_of_fragments(msa: TextMSA, alphabet: Alphabet, nodes: int) -> None:
    """A fragment has no say in the columns beyond its ends, so one long row can make them all match columns."""
    if not (fragments := count_fragments(msa, FRAGTHRESH)):
        return
    try:
        otherwise = len(match_columns(marked(msa, alphabet, fragthresh=0).reference))
    except InputError:  # nothing but fragments, which tile the family
        return
    if nodes > _NOTABLE_GROWTH * otherwise:
        warnings.warn(
            f"alignment {escaped(msa.name or '')}: {fragments:,} of {len(msa.names):,} rows are taken as fragments, "
            f"which gives {nodes:,} match columns; build --fragthresh 0 gives {otherwise:,}",
            stacklevel=2,
        )
