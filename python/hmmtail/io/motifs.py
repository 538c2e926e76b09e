"""Motif files of counts: JASPAR, MEME and TRANSFAC."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np

from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import HEAD_BYTES, Source, open_text, source_name, wrong_kind
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet
from hmmtail.models.motif import Motif

_STARTS = {
    "MEME": r"^[ \t]*MEME version",
    "TRANSFAC": r"^[ \t]*P[0O][ \t]+[A-Za-z][ \t]",
    "JASPAR": r"\A(\s*+#.*+)*+\s*+(>.*+)?\s*+([ACGTacgt][ \t:|,;\[]+|\[\s*)?\d[\d.e+\- \t,;\]]*$",
}
_SEPARATORS = re.compile(r"[\s,;|\[\]]+")
_MEME_SITES = 20  # behind a matrix that does not say

Lines = Iterable[tuple[int, str]]


@dataclass
class _Entry:
    name: str
    accession: str = ""
    rows: list[list[float]] = field(default_factory=list)  # position x symbol
    alphabet: Alphabet = DNA
    background: dict[str, float] | None = None
    both_strands: bool = True


def motif_format(start: str) -> str | None:
    """The format of a file that starts so, if it holds motifs."""
    return next((name for name, pattern in _STARTS.items() if re.search(pattern, start, re.MULTILINE)), None)


def load_motifs(
    source: Source, *, pseudocount: float = 1.0, background: object = None, both_strands: bool | None = None
) -> list[Motif]:
    """Every motif of a JASPAR, MEME or TRANSFAC file, as `Motif.from_counts` makes it.

    By default a motif of DNA is read on both strands, against a uniform background; a MEME file may say otherwise.
    """
    name = source_name(source)
    pseudocount = real_number("pseudocount", pseudocount, 0, 1e300)
    with open_text(source) as file:
        try:
            return list(read_motifs(file, name, pseudocount, background, both_strands))
        except InputError as error:
            raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


def read_motifs(
    file: TextIO, name: str, pseudocount: float = 1.0, background: object = None, both_strands: bool | None = None
) -> Iterator[Motif]:
    """`name` is the file's. It names a motif that has no name of its own."""
    text = file.read().replace("\ufeff", "")
    found = motif_format(text[:HEAD_BYTES])
    if found is None:
        raise wrong_kind(name, text[:HEAD_BYTES], "motifs in JASPAR, MEME or TRANSFAC format")
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    read = {"JASPAR": _read_jaspar, "MEME": _read_meme, "TRANSFAC": _read_transfac}[found]
    entry = None
    for entry in read(line for line in lines if _words(line[1]) and not line[1].startswith("#")):
        label = entry.name or entry.accession or Path(name).stem
        nucleotide = entry.alphabet.molecule == "nucleotide"
        try:
            if not entry.rows:
                raise InputError("has no matrix, so the file may be cut short")
            yield Motif.from_counts(
                entry.rows,
                pseudocount=pseudocount,
                alphabet=entry.alphabet,
                background=entry.background if background is None else background,
                both_strands=nucleotide and (entry.both_strands if both_strands is None else both_strands),
                name=label,
                accession=entry.accession,
            )
        except InputError as error:
            raise InputError(f"motif {label}: {error}") from None
    if entry is None:
        raise InputError("holds no motif")


def _words(line: str) -> list[str]:
    return [word for word in _SEPARATORS.split(line) if word]


def _numbers(number: int, words: list[str], count: int | None = None) -> list[float]:
    for word in words:
        if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", word):
            raise InputError(f"line {number}: {word[:20]!r} is not a count or a probability")
    if count not in (None, len(words)):
        raise InputError(f"line {number}: expected {count} numbers, not {len(words)}")
    return [float(word) for word in words]


def _named(words: list[str]) -> _Entry:
    """From an identifier and perhaps a name. Names repeat within a library, so the identifier is what results show."""
    return _Entry(words[0] if words else "", words[1] if len(words) > 1 else "")


def _read_jaspar(lines: Lines) -> Iterator[_Entry]:
    """An optional ">ID NAME", then a row for each base, which may start with its letter."""
    entry: _Entry | None = None
    bases: dict[int, list[float]] = {}
    for number, line in lines:
        if line.startswith(">"):
            if entry is not None:
                break
            entry = _named(line[1:].split())
            continue
        words = _words(line)
        code = len(bases)
        if words[0][0].isalpha():
            letter = DNA.code(words.pop(0).rstrip(":"))
            if letter is None or letter > 3 or letter in bases:
                raise InputError(f"line {number}: expected a row for one of A, C, G and T, once each")
            code = letter
        if "[" in line and "]" not in line:
            raise InputError(f"line {number}: has no closing bracket, so the file may be cut short")
        entry = entry or _Entry("")
        bases[code] = _numbers(number, words, next(map(len, bases.values()), None))
        if len(bases) == 4:
            entry.rows = np.array([bases[code] for code in range(4)]).T.tolist()
            yield entry
            entry, bases = None, {}
    if entry is not None:
        raise InputError(
            f"line {number}: motif {entry.name or 'above'} has {len(bases)} rows, not one for each of 4 bases"
        )


def _read_meme(lines: Lines) -> Iterator[_Entry]:
    """The minimal format, and the same parts of MEME's full text output."""
    alphabet, background, both_strands = DNA, None, True
    entry: _Entry | None = None
    rest = list(lines)[::-1]
    while rest:
        number, line = rest.pop()
        words = line.split()
        if line.startswith("ALPHABET"):
            alphabet = _meme_alphabet(number, line)
        elif line.lower().startswith("strands:"):
            both_strands = "-" in words
        elif line.startswith("Background letter frequencies"):
            pairs: list[str] = []
            while rest and len(pairs) < 2 * len(alphabet):
                pairs += rest.pop()[1].split()
            background = dict(zip(pairs[::2], _numbers(number + 1, pairs[1::2], len(alphabet)), strict=False))
            total = sum(background.values())  # of numbers printed to three decimals
            background = {symbol: p / total if abs(total - 1) < 0.02 else p for symbol, p in background.items()}
        elif words[0] == "MOTIF":
            if entry is not None:
                yield entry
            entry = _named(words[1:2] if words[2:3] == ["width"] else words[1:])
        elif line.startswith("letter-probability matrix"):
            if entry is None or entry.rows:
                raise InputError(f"line {number}: this matrix has no MOTIF line of its own")
            stated = dict(re.findall(r"(\w+) ?=\s*(\S+)", line))
            if alphabet is DNA and stated.get("alength") == "20":
                alphabet = PROTEIN
            (sites,) = _numbers(number, [stated.get("nsites", "0")])
            while rest and re.match(r"-?[\d.]", rest[-1][1]):
                at, text = rest.pop()
                row = _numbers(at, _words(text), len(alphabet))
                if abs(sum(row) - 1) > 0.05:
                    raise InputError(f"line {at}: these probabilities sum to {sum(row):.3g}, not 1")
                entry.rows.append([p * (sites or _MEME_SITES) for p in row])
            if "w" in stated and _numbers(number, [stated["w"]]) != [len(entry.rows)]:
                raise InputError(f"line {number}: says w= {stated['w']}, but {len(entry.rows)} rows follow")
            entry.alphabet, entry.background, entry.both_strands = alphabet, background, both_strands
    if entry is not None:
        yield entry


def _meme_alphabet(number: int, line: str) -> Alphabet:
    for alphabet, name in ((DNA, "DNA"), (RNA, "RNA"), (PROTEIN, "Protein")):
        if re.match(rf'ALPHABET\s*(=\s*{alphabet}$|"{name}")', line, re.IGNORECASE):
            return alphabet
    raise InputError(f"line {number}: the alphabet must be {DNA}, {RNA} or {PROTEIN}")


def _read_transfac(lines: Lines) -> Iterator[_Entry]:
    """Records that end in //. A P0 line names the columns, and each numbered line after it is a position."""
    entry = _Entry("")
    columns: list[int | None] = []
    for number, line in lines:
        key, *words = _words(line)
        if key == "//":
            if columns or entry.name:
                yield entry
            entry, columns = _Entry(""), []
        elif key in ("AC", "ID") and words:
            if key == "AC" or not entry.name:
                entry.name, entry.accession = words[0], entry.name
            else:
                entry.accession = words[0]
        elif key in ("P0", "PO"):
            if columns:
                raise InputError(f"line {number}: a second matrix, with no // after the first")
            entry.alphabet = PROTEIN if len(words) == 20 else DNA
            columns = [entry.alphabet.code(word) for word in words]
            if len(columns) != len(entry.alphabet) or set(columns) != set(range(len(columns))):
                raise InputError(f"line {number}: the columns must be the four bases or the twenty amino acids")
        elif key.isdecimal() and columns:
            if key.lstrip("0") != str(len(entry.rows) + 1):
                raise InputError(f"line {number}: expected position {len(entry.rows) + 1}, not {key[:20]}")
            row = _numbers(number, words[:-1] if words and words[-1].isalpha() else words, len(columns))
            entry.rows.append([row[columns.index(code)] for code in range(len(columns))])
    if columns or entry.name:
        raise InputError("is cut short: its last record does not end in //")
