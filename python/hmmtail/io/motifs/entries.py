"""What the readers of motifs share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TextIO

from hmmtail.errors import InputError
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

Lines = list[tuple[int, str]]

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d+)?|\.\d+)([eE][+-]?\d+)?")
_COMMENT = re.compile(r'"?#(?!N/A|[A-Z/0]+[!?])')  # but not a spreadsheet's error in a row's first cell
_SEPARATORS = re.compile(r'[\s;|\[\]"]+')


@dataclass
class Entry:
    """A motif as its file has it. Names repeat within a library, so `name` is the identifier where there are both."""

    name: str = ""
    accession: str = ""
    rows: list[list[float]] = field(default_factory=list)  # position x symbol: counts or probabilities
    alphabet: Alphabet = DNA
    sites: float | None = None  # behind probabilities
    smoothed: bool = False  # made from log-odds, which already hold a pseudocount
    withheld: bool = False  # CIS-BP lists the matrices that it may not publish, without their rows
    background: dict[str, float] | None = None
    both_strands: bool | None = None


def numbered_lines(file: TextIO) -> Lines:
    """Without blank lines, empty rows and comments."""
    lines = enumerate((line.replace("\ufeff", "").replace("\xa0", " ").strip() for line in file), 1)
    return [(number, line) for number, line in lines if words_of(line) and not _COMMENT.match(line)]


def words_of(line: str) -> list[str]:
    """A comma separates words, unless other separators already part numbers that hold one."""
    words = [word for word in _SEPARATORS.split(line) if word]
    if "," not in line:
        return words
    if sum(map(is_number, words)) > 1 and not any(word.endswith(",") for word in words):
        return words
    return [part for word in words for part in word.split(",") if part]


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def numbers_of(line: int, words: Sequence[str], count: int | None = None, *, signed: bool = False) -> list[float]:
    for word in words:
        if not is_number(word) or (word.startswith("-") and not signed and float(word.replace(",", "."))):
            raise InputError(f"line {line}: {word[:20]!r} is not a count or a probability")
        if "," in word and re.fullmatch(r"[1-9]\d{0,2},\d{3}", word):
            raise InputError(f"line {line}: the comma in {word} may mark decimals or thousands; write it without one")
    if count not in (None, len(words)):
        raise InputError(f"line {line}: expected {count} numbers, not {len(words)}")
    return [float(word.replace(",", ".")) for word in words]


def alphabet_with(letters: Sequence[str]) -> Alphabet | None:
    """DNA, RNA or protein, if these are its letters in some order."""
    upper = sorted(letter.upper() for letter in letters)
    return next((alphabet for alphabet in (DNA, RNA, PROTEIN) if upper == list(alphabet.symbols)), None)


def in_order(row: Sequence[float], letters: Sequence[str]) -> list[float]:
    """The values of a position, from the order of `letters` to that of their alphabet."""
    return [value for _, value in sorted(zip(map(str.upper, letters), row, strict=True))]
