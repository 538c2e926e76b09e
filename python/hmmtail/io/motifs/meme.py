"""MEME's minimal format, the same parts of the text output of MEME, DREME and STREME, and MEME's XML."""

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from hmmtail.errors import InputError
from hmmtail.io.motifs.entries import Entry, Lines, alphabet_with, is_number, numbers_of, words_of
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

_MATRIX = re.compile(r"(letter-probability|log-odds) matrix", re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


def read_meme(lines: Lines) -> Iterator[Entry]:
    alphabet, background, complementary, both_strands = None, None, None, True
    entry: Entry | None = None
    rest = lines[::-1]
    while rest:
        number, line = rest.pop()
        words = line.split()
        if line.startswith("ALPHABET"):
            alphabet, complementary = _alphabet(number, line, rest)
        elif line.lower().startswith("strands:"):
            both_strands = "-" in line
        elif "background letter frequencies" in line.lower():
            background = _background(number, rest)
            alphabet = alphabet or alphabet_with(list(background))
        elif words[0] == "MOTIF":
            if entry is not None:
                yield entry
            names = [*words[1 : words.index("width") if "width" in words else None], "", ""]
            entry = Entry(names[0], names[1], background=background)
        elif match := _MATRIX.match(line):
            smoothed = match[1].lower() == "log-odds"
            if entry is None or (entry.rows and entry.smoothed == smoothed):
                raise InputError(f"line {number}: this matrix has no MOTIF line of its own")
            rows, sites, entry.alphabet = _matrix(number, line, rest, alphabet, smoothed)
            if not smoothed:
                entry.rows, entry.sites, entry.smoothed = rows, sites, False
            elif not entry.rows and rows:
                usual = [background.get(symbol, 0) if background else 1 for symbol in entry.alphabet]
                entry.rows, entry.smoothed = (usual * np.exp2(np.clip(rows, -1e5, 1e4) / 100)).tolist(), True
            entry.both_strands = both_strands and (entry.alphabet == DNA if complementary is None else complementary)
    if entry is not None:
        yield entry


def _matrix(
    number: int, line: str, rest: Lines, alphabet: Alphabet | None, log_odds: bool
) -> tuple[list[list[float]], float | None, Alphabet]:
    """The rows, the sites behind them, and the alphabet, which a file need not state. Log-odds are in 1/100 bit."""
    stated = dict(re.findall(r"(\w+) ?=\s*(\S+)", line))
    rows = []
    while rest and re.match(r"[+-]?[\d.]", rest[-1][1]):
        at, text = rest.pop()
        words = words_of(text)
        alphabet = alphabet or (PROTEIN if len(words) == len(PROTEIN) else DNA)
        rows.append(numbers_of(at, words, len(alphabet), signed=log_odds))
        if not log_odds and abs(sum(rows[-1]) - 1) > 0.05:
            raise InputError(f"line {at}: these probabilities sum to {sum(rows[-1]):.3g}, not 1")
    if "w" in stated and numbers_of(number, [stated["w"]]) != [len(rows)]:
        raise InputError(f"line {number}: says w= {stated['w']}, but {len(rows)} rows follow")
    return rows, numbers_of(number, [stated.get("nsites", "0")])[0] or None, alphabet or DNA


def _background(number: int, rest: Lines) -> dict[str, float]:
    """Letters and frequencies in turn, on any number of lines."""
    words: list[str] = []
    while rest and all(len(word) == 1 or is_number(word) for word in rest[-1][1].split()):
        words += rest.pop()[1].split()
    if not words:
        raise InputError(f"line {number}: no letters and frequencies follow")
    frequencies = numbers_of(number + 1, words[1::2], len(words[::2]))
    total = sum(frequencies)  # of numbers printed to three decimals
    return {s: p / total if abs(total - 1) < 0.02 else p for s, p in zip(words[::2], frequencies, strict=True)}


def _alphabet(number: int, line: str, rest: Lines) -> tuple[Alphabet, bool | None]:
    """From "ALPHABET= ACGT" or from a definition; and whether a definition gives its symbols complements."""
    if match := re.match(r"ALPHABET\s*=\s*(\S+)", line):
        if alphabet := alphabet_with(match[1]):
            return alphabet, None
        raise InputError(f"line {number}: the alphabet must be {DNA}, {RNA} or {PROTEIN}, or be defined in full")
    core: list[list[str]] = []  # a symbol, or two that complement each other; lines with = define ambiguous ones
    while rest and re.match(r"\S(\s|=|~|$)", rest[-1][1]):
        if "=" not in (definition := _QUOTED.sub("", rest.pop()[1])):
            core.append([part.split()[0] for part in definition.split("~") if part.strip()])
    symbols = [symbol for each in core for symbol in each]
    if symbols:
        # Columns are in MEME's order: letters, then digits, then other characters.
        symbols.sort(key=lambda symbol: (not symbol.isalpha(), not symbol.isdigit(), symbol))
        alphabet = alphabet_with(symbols) or Alphabet(symbols)
        return alphabet, alphabet != RNA and len(symbols) > len(core)
    for name, alphabet in (("DNA", DNA), ("RNA", RNA), ("PROTEIN", PROTEIN)):
        if name in line.upper():
            return alphabet, None
    raise InputError(f"line {number}: this alphabet has no symbols")


def read_meme_xml(file: TextIO) -> Iterator[Entry]:
    """The counts are those of each motif's listed sites."""
    from Bio.motifs import meme

    try:
        record = meme.read(file)
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"is cut short or damaged: {error}") from None
    if not (alphabet := alphabet_with(record.alphabet)):
        raise InputError("is not of DNA, RNA or protein; give MEME's text output instead")
    for motif in record:
        rows = np.transpose([motif.counts[symbol] for symbol in alphabet]).tolist()
        both_strands = alphabet == DNA and "-revcomp" in record.command
        yield Entry(motif.name, motif.alt_id or "", rows, alphabet, both_strands=both_strands)
