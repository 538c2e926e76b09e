"""What a file holds, told from its first characters. Every reader asks here."""

import re
import string
from collections.abc import Collection
from enum import Enum
from functools import cached_property

from hmmtail.errors import InputError

HEAD_BYTES = 1 << 16  # of a file, by which it is judged
_WHOLE = HEAD_BYTES // 2  # characters; a longer start may end within a record

_ROW = r"""^[ \t]*"?(?:[A-Za-z]"?[ \t:|,;\[]+|\[\s*)?"?[-+.]?\d[\d.eE+\- \t,;"\]]*$"""
_TWO_ROWS = re.compile(rf"{_ROW}(?:\n[ \t,;]*+$)*+(?:\n{_ROW}|\Z)|^Pos(?:\t[ACGTU]){{4}}$", re.MULTILINE)
_GAPPED = re.compile(r"-|\.\.")
_PIECES = re.compile(r"(?:#.*\n\s*)*+" + r"[^\s#>]\S*[ \t]+([A-Za-z.~_*-]{5,})[ \t]*(?:\n|\Z)" * 2)
_PHYLIP = re.compile(r"[1-9]\d{0,8}[ \t]+[1-9]\d{0,8}(?:[ \t]+[A-Za-z])*[ \t]*\n\s*\S.*\n?.*[A-Za-z?-]{3}")
_SELEX = re.compile(r"^#=(?:RF|CS|MM|SS|SA|SQ|AU|ID)\s", re.MULTILINE)
_PASTED_LINE = re.compile(r"(?:[A-Za-z*-]{10}\s+)*+[A-Za-z*-]{0,10}|[A-Za-z*-]+")  # in blocks of ten, or in one

A3M_ANNOTATION = re.compile(r"ss_(pred|conf|dssp)|sa_dssp|aa_(pred|conf|dssp)")  # names of rows that are no sequence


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
    # These look like FASTA, or like any table or text, so only a reader that expects them is told of them.
    ALIGNED_FASTA = "an alignment in FASTA format", None
    PHYLIP = "a PHYLIP alignment", None
    SELEX = "a SELEX alignment", None
    PSIBLAST = "a PSI-BLAST alignment", None
    MATRICES = "a table of motifs", None
    PASTED = "a sequence without a header", None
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
        self.description, self._start = description, pattern

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"^[ \t]*(?P<data>{self._start or '(?!)'})", re.MULTILINE)


PROFILES = Format.HMMER, Format.PRESSED
ALIGNMENTS = Format.STOCKHOLM, Format.CLUSTAL, Format.ALIGNED_FASTA, Format.PHYLIP, Format.SELEX, Format.PSIBLAST
MOTIFS = Format.MEME, Format.MEME_XML, Format.TRANSFAC, Format.MATRICES
MODELS = *PROFILES, *ALIGNMENTS, *MOTIFS, Format.JSON
SEQUENCES = Format.FASTA, Format.FASTQ, Format.FLAT, Format.PASTED


def file_kind(start: str, expected: Collection[Format] = ()) -> Format | None:
    """The format of a file that starts so. An expected format may have a title above its data."""
    text = start.lstrip()
    if "\0" in text and re.match(r"(?:#.*\n\s*)*+>", joined := without_separators(text).lstrip()):
        text = joined
    kind = next((kind for kind in Format if kind.pattern.match(text)), None)
    if kind is None:
        places = {kind: match.start() for kind in expected if (match := kind.pattern.search(text))}
        kind = min(places, key=places.__getitem__, default=None)
    if kind is None and (kind := _without_header(text, expected)):
        return kind
    if Format.MATRICES in expected and kind in (None, Format.FASTA) and _TWO_ROWS.search(text):
        return Format.MATRICES
    if Format.ALIGNED_FASTA in expected and kind in (None, Format.FASTA) and _is_aligned(text):
        return Format.ALIGNED_FASTA
    return kind


def without_separators(text: str) -> str:
    """MMseqs2, and so ColabFold, ends each entry with a NUL. A run of them is damage, and stays."""
    return re.sub(r"(?<!\0)\0(?!\0)", "", re.sub(r"(?<!\0)\0>", "\n>", text))


def is_pasted(text: str) -> bool:
    """Whether it is residues alone, perhaps numbered as databases print them."""
    lines = (line.strip(f"{string.digits} \t\xa0") for line in text.splitlines())
    return bool(re.search("[A-Za-z]", text)) and all(map(_PASTED_LINE.fullmatch, lines))


def _without_header(text: str, expected: Collection[Format]) -> Format | None:
    if Format.PASTED in expected and is_pasted(text):
        return Format.PASTED
    if Format.PHYLIP not in expected or "\n>" in text:
        return None
    if _PHYLIP.match(text):
        return Format.PHYLIP
    if _SELEX.search(text):
        return Format.SELEX
    return Format.PSIBLAST if (first := _PIECES.match(text)) and len(first[1]) == len(first[2]) else None


def _is_aligned(text: str) -> bool:
    """Several records with gaps, with HH-suite's rows, or of one length but for their small letters."""
    entries = [entry.partition("\n") for entry in f"\n{text}".split("\n>")[1:]]
    rows = [re.sub(r"(?m)^[#;].*|\s", "", lines) for _, _, lines in entries]
    if len(rows) < 2:
        return False
    if any(map(_GAPPED.search, rows)) or any(A3M_ANNOTATION.match(header) for header, _, _ in entries):
        return True
    rows = rows[:-1] if len(text) > _WHOLE else rows
    widths = {len(re.sub("[a-z.]", "", row)) for row in rows}
    return len(widths) == 1 and widths != {0} and len(set(map(len, rows))) > 1


def wrong_kind(name: str, start: str, expected: str) -> InputError:
    """The refusal of a file that starts with `start`."""
    if not start.strip():
        return InputError(f"{name}: is empty; expected {expected}")
    kind = file_kind(start)
    found = f"is {kind.description}" if kind else f"starts with {start.strip().splitlines()[0][:30]!r}"
    return InputError(f"{name}: {found}; expected {expected}")
