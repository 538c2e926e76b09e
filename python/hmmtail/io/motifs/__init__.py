"""Files of motifs: MEME, TRANSFAC, and tables such as JASPAR's and HOMER's.

Biopython reads MEME's XML here. Its other readers skip a short row, round probabilities to counts or drop an unclosed
record without a word, so the tests use them as the oracle on whole files instead.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from hmmtail.errors import InputError, escaped, real_number
from hmmtail.io.formats import MOTIFS, Format
from hmmtail.io.motifs.entries import Entry, numbered_lines
from hmmtail.io.motifs.meme import read_meme, read_meme_xml
from hmmtail.io.motifs.tables import read_tables
from hmmtail.io.motifs.transfac import read_transfac
from hmmtail.io.streams import Source, naming, open_each
from hmmtail.models.alphabet import DNA
from hmmtail.models.motif import Motif

_READERS = {Format.MEME: read_meme, Format.TRANSFAC: read_transfac, Format.MATRICES: read_tables}


def load_motifs(
    source: Source, *, pseudocount: float | None = None, background: object = None, both_strands: bool | None = None
) -> list[Motif]:
    """Every motif of a file or a folder, as `Motif.from_counts` makes it. `pseudocount` is 1 by default.

    A motif of DNA is read on both strands and any other on one, against a uniform background, unless the file or the
    options say otherwise.
    """
    pseudocount = None if pseudocount is None else real_number("pseudocount", pseudocount, 0, 1e300)
    motifs: list[Motif] = []
    for opened, kind in open_each(source, MOTIFS, "motifs, as JASPAR, MEME, TRANSFAC or HOMER write them"):
        with naming(opened):
            motifs += read_motifs(opened.file, kind, opened.name, pseudocount, background, both_strands)
    return motifs


def read_motifs(
    file: TextIO,
    kind: Format,
    name: str,
    pseudocount: float | None = None,
    background: object = None,
    both_strands: bool | None = None,
) -> Iterator[Motif]:
    """`name` is the file's. It names the motifs that have no name of their own."""
    entries = list(read_meme_xml(file) if kind is Format.MEME_XML else _READERS[kind](numbered_lines(file)))
    for number, entry in enumerate((entry for entry in entries if not entry.name), 1):
        entry.name = Path(name).stem + (f"_{number}" if number > 1 else "")
    if withheld := [entry.name for entry in entries if entry.withheld]:
        if len(withheld) == len(entries):
            raise InputError("holds no motif, only the heading of one")
        warnings.warn(
            f"{name}: skipped {len(withheld):,} motifs without rows, such as {escaped(withheld[0])}", stacklevel=2
        )
    if not entries:
        raise InputError("holds no motif")
    for entry in entries:
        try:
            if not entry.withheld:
                yield _motif(entry, pseudocount, background, both_strands)
        except InputError as error:
            raise InputError(f"motif {entry.name}: {error}") from None


def _motif(entry: Entry, pseudocount: float | None, background: object, both_strands: bool | None) -> Motif:
    if not entry.rows:
        raise InputError("has no matrix, so the file may be cut short")
    if entry.smoothed and pseudocount is not None:
        raise InputError("is a matrix of log-odds, to which a pseudocount does not apply")
    usual = entry.alphabet == DNA if entry.both_strands is None else entry.both_strands
    return Motif.from_counts(
        entry.rows,
        sites=entry.sites,
        pseudocount=0 if entry.smoothed else 1 if pseudocount is None else pseudocount,
        alphabet=entry.alphabet,
        background=entry.background if background is None else background,
        both_strands=usual if both_strands is None else both_strands,
        name=entry.name,
        accession=entry.accession,
    )
