"""What a file holds, told from its first characters. Every reader asks here."""

import re
from collections.abc import Collection
from enum import Enum

from hmmtail.errors import InputError

_ROW = r"""^[ \t]*"?(?:[A-Za-z]"?[ \t:|,;\[]+|\[\s*)?"?[-+.]?\d[\d.eE+\- \t,;"\]]*$"""
_TWO_ROWS = re.compile(rf"{_ROW}(?:\n[ \t,;]*+$)*+(?:\n{_ROW}|\Z)|^Pos(?:\t[ACGTU]){{4}}$", re.MULTILINE)
_GAPPED = re.compile(r"^[^>#;\n]*(?:-|\.\.)", re.MULTILINE)


class Format(Enum):
    """Each has its name in messages, and the pattern of the line where its data start."""

    HMMER = "a HMMER profile", r"(?:\A(?:#(?! STOCKHOLM).*\n\s*)++)?HMMER\d"
    PRESSED = "a pressed HMMER library", r"\A\\x[ab].\\xed\\xed\\xe8"
    JSON = "a JSON file", r"""\A(?:\{\s*(?:["'}]|\Z)|\[\s*\{)|\{\s*"format"\s*:\s*"hmmtail-"""
    STOCKHOLM = "a Stockholm alignment", r"# STOCKHOLM"
    CLUSTAL = "a Clustal alignment", r"CLUSTAL|(?:MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.* alignment"
    MEME = "a file of MEME motifs", r"MEME version"
    MEME_XML = "MEME's XML output", r"\A<\?xml(?s:.*?)<MEME "
    TRANSFAC = "a file of TRANSFAC motifs", r"P[0O](?:[ \t]+[A-Za-z]\b){4}|(?:AC|ID|NA|DE)[ \t].*\n0?[01][ \t]+[\d.]"
    FASTA = "a FASTA file", r">"
    FASTQ = "a FASTQ file", r"@.*\n(?:[A-Za-z*.-]*\n)*+(?:\+|[A-Za-z]*\Z)"
    FLAT = "a GenBank or EMBL file", r"LOCUS\s+\S|ID   \S.*;"
    FREQUENCIES = "a MEME background file", r"\A(?:#.*\n\s*)*+(?:[A-Za-z][ \t]+\d?\.[\deE+-]+\s*){4}"
    # These two look like FASTA, or like any table, so only a reader that expects them is told of them.
    ALIGNED_FASTA = "an alignment in FASTA format", None
    MATRICES = "a table of motifs", None
    # What people give by mistake.
    INFERNAL = "an Infernal model", r"INFERNAL"
    HHSUITE = "a HH-suite profile", r"HHsearch"
    MARKUP = "an HTML or XML page", r"<[!?a-zA-Z]"
    LFS = "a Git LFS pointer, without the data", r"version https://git-lfs"
    RICH_TEXT = "a rich text document", r"\{\\rtf"
    ZIP = "a zip archive or an office document", r"PK\x03\x04"
    TAR = "a tar archive", r"(?s:.{257})ustar"
    UTF_16 = "UTF-16 text, which must be saved as UTF-8", r"\\xff\\xfe|\\xfe\\xff"
    BINARY = "a binary file", r"[^\0]*\0"

    def __init__(self, description: str, pattern: str | None) -> None:
        self.description = description
        self.pattern = re.compile(rf"^[ \t]*(?P<data>{pattern or '(?!)'})", re.MULTILINE)


PROFILES = Format.HMMER, Format.PRESSED
ALIGNMENTS = Format.STOCKHOLM, Format.CLUSTAL, Format.ALIGNED_FASTA
MOTIFS = Format.MEME, Format.MEME_XML, Format.TRANSFAC, Format.MATRICES
MODELS = *PROFILES, *ALIGNMENTS, *MOTIFS, Format.JSON
SEQUENCES = Format.FASTA, Format.FASTQ, Format.FLAT


def file_kind(start: str, expected: Collection[Format] = ()) -> Format | None:
    """The format of a file that starts so. An expected format may have a title above its data."""
    text = start.lstrip()
    kind = next((kind for kind in Format if kind.pattern.match(text)), None)
    if kind is None:
        places = {kind: match.start() for kind in expected if (match := kind.pattern.search(text))}
        kind = min(places, key=places.__getitem__, default=None)
    if Format.MATRICES in expected and kind in (None, Format.FASTA) and _TWO_ROWS.search(text):
        return Format.MATRICES
    if Format.ALIGNED_FASTA in expected and kind in (None, Format.FASTA):
        records = f"\n{text}".partition("\n>")[2].partition("\n")[2]
        if "\n>" in records and _GAPPED.search(records):
            return Format.ALIGNED_FASTA
    return kind


def wrong_kind(name: str, start: str, expected: str) -> InputError:
    """The refusal of a file that starts with `start`."""
    if not start.strip():
        return InputError(f"{name}: is empty; expected {expected}")
    kind = file_kind(start)
    found = f"is {kind.description}" if kind else f"starts with {start.strip().splitlines()[0][:30]!r}"
    return InputError(f"{name}: {found}; expected {expected}")
