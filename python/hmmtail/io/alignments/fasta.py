"""Aligned FASTA, A2M and A3M, which look alike but differ in what a small letter means."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from pyhmmer.easel import TextMSA

from hmmtail.errors import InputError, escaped
from hmmtail.io.formats import A3M_ANNOTATION
from hmmtail.io.records import Record
from hmmtail.models.msa import MultipleAlignment, distinct, text_msa

_TO_DROP = str.maketrans("*", "-", " \t\0")  # a stop ends a sequence as a gap does
_MARKS = str.maketrans(f"{ascii_uppercase}-{ascii_lowercase}", "x" * 27 + "." * 26)  # of match columns


def of_records(name: str, records: Sequence[Record], declared: str | None = None) -> TextMSA:
    """Small letters are inserts where dots or unequal lengths show it. Otherwise they are masked residues, unless the
    file is `declared` as "a2m" or "a3m" by its ending, or has HH-suite's rows."""
    if any(A3M_ANNOTATION.fullmatch(record.name) for record in records):
        declared, records = "a3m", [record for record in records if not A3M_ANNOTATION.fullmatch(record.name)]
    records = cleaned(records)
    names, rows = distinct([record.name for record in records]), [record.text for record in records]
    whole = "".join(rows)
    shown = len(set(map(len, rows))) > 1 or (len(rows) > 1 and "." in whole and whole != whole.upper())
    if (declared or shown) and (marking := _with_marks(name, names, rows, declared)):
        msa = marking
    else:
        check_rows(records)
        if len(rows) > 1 and whole not in (whole.upper(), whole.lower()) and _with_marks(name, names, rows, "a3m"):
            warnings.warn(
                f"alignment {escaped(name)}: small letters are read as masked residues; "
                "if they are inserts, end the file's name in .a3m",
                stacklevel=2,
            )
        msa = text_msa(name, rows if len(rows) > 1 else [re.sub(r"\d", "", rows[0])], None, names)
    if len(rows) == 1:
        msa.name, msa.description = names[0], records[0].description or None
    return msa


def cleaned(records: Sequence[Record]) -> list[Record]:
    records = [record._replace(text=record.text.translate(_TO_DROP)) for record in records]
    for record in records:
        if odd := re.search(r"[^A-Za-z0-9.~_-]", record.text):
            raise InputError(f"record {record.name}: {odd[0]!r} is not a residue or a gap")
    return records


def case_marks(rows: Sequence[str]) -> str | None:
    """The reference line that the rows agree on, if they have capitals and - in some columns and only there."""
    marks = {row.translate(_MARKS) for row in rows}
    return marks.pop() if len(marks) == 1 else None


def check_rows(records: Sequence[Record]) -> None:
    if not any(re.search("[A-Za-z]", record.text) for record in records):
        raise InputError("the alignment is empty")
    ((usual, _),) = Counter(len(record.text) for record in records).most_common(1)
    if odd := next((record for record in records if len(record.text) != usual), None):
        other = next(record for record in records if len(record.text) == usual)
        lengths = f"{odd.name} has {len(odd.text):,} columns where {other.name} has {usual:,}"
        if any(gap in record.text.rstrip("-") for record in records for gap in "-."):
            raise InputError(f"the rows have unequal lengths: {lengths}")
        raise InputError(f"the sequences are not aligned: they have no gaps, and {lengths}")


def _with_marks(name: str, names: Sequence[str], rows: Sequence[str], declared: str | None) -> TextMSA | None:
    """As A2M or A3M, if every row then has as many match columns. In A2M, an O marks a place and is no residue."""
    whole = "".join(rows)
    if not re.fullmatch("[A-Za-z.-]+", whole) or not re.search("[A-Z]", whole):
        return None
    readings = [[row.replace("O", "") for row in rows], rows] if "O" in whole else [rows]
    for reading in reversed(readings) if declared == "a3m" else readings:
        if marks := case_marks(reading):
            return text_msa(name, reading, marks, names)
        if len({row.translate(_MARKS).count("x") for row in reading}) == 1 and (declared or "." not in whole):
            return MultipleAlignment.of_paths(name, names, [row.replace(".", "") for row in reading]).to_pyhmmer()
    return None
