"""TRANSFAC's matrix records, and the looser forms that JASPAR, RSAT and STAMP write."""

from collections.abc import Iterator

from hmmtail.errors import InputError
from hmmtail.io.motifs.entries import Entry, Lines, alphabet_with, in_order, is_number, numbers_of, words_of

_NAMES = "AC", "ID", "NA", "DE"  # the first two that a record has name it


def read_transfac(lines: Lines) -> Iterator[Entry]:
    """Records end in //, or in a file without any, in the XX below their rows."""
    closed = any(line.startswith("//") for _, line in lines)
    record: Lines = []
    for number, line in lines:
        if line.startswith("//") or (not closed and line.startswith("XX") and record and record[-1][1][0].isdecimal()):
            if entry := _entry(record):
                yield entry
            record = []
        else:
            record.append((number, line))
    if any(words_of(line)[0] in (*_NAMES, "P0", "PO") or line[0].isdecimal() for _, line in record):
        raise InputError("is cut short: its last record does not end in //")


def _entry(record: Lines) -> Entry | None:
    """A P0 line names the columns, and each numbered line is a position. A record with neither is no motif.

    Below the matrix, numbered lines are notes, unless they go on with its positions or belong to another name.
    """
    entry, first = Entry(), 1
    below = renamed = noted = False
    letters: list[str] = []
    names: dict[str, str] = {}
    for number, line in record:
        key, *words = words_of(line)
        below = below or (bool(entry.rows) and not key.isdecimal())
        if key in _NAMES and words:
            renamed = renamed or (below and key in names and key != "DE")
            names.setdefault(key, words[0])
        elif key in ("P0", "PO"):
            if letters:
                raise InputError(f"line {number}: a second matrix, with no // after the first")
            letters = [word for word in words if len(word) == 1] or list("ACGT")
            if not (alphabet := alphabet_with(letters)):
                raise InputError(f"line {number}: the columns must be the four bases or the twenty amino acids")
            entry.alphabet = alphabet
        elif key.isdecimal():
            letters = letters or list("ACGT")
            if not entry.rows and not key.strip("0"):
                first = 0
            in_turn = key.lstrip("0") == str(first + len(entry.rows)).lstrip("0")
            if below and not renamed and not (in_turn and words and all(map(is_number, words[:2])) and not noted):
                noted = True
                continue
            if not in_turn:
                raise InputError(f"line {number}: expected position {first + len(entry.rows)}, not {key[:20]}")
            counts = words[:-1] if words and words[-1].isalpha() else words  # the consensus letter is optional
            entry.rows.append(in_order(numbers_of(number, counts, len(letters)), letters))
    entry.name, entry.accession = [*(names[key] for key in _NAMES if key in names), "", ""][:2]
    if "DE" in names and entry.accession == names["DE"] and len(names) == 2:
        entry.accession = ""  # the first word of a description
    return entry if letters else None
