"""Alignments whose rows come in blocks: Clustal, PSI-BLAST and PHYLIP.

Easel's readers refuse a Clustal block that lacks its conservation line, and PHYLIP with names of several widths.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from pyhmmer.easel import TextMSA

from hmmtail.errors import InputError
from hmmtail.io.alignments.fasta import case_marks, check_rows, cleaned
from hmmtail.io.formats import Format
from hmmtail.io.records import Record
from hmmtail.models.msa import as_word, distinct, text_msa

_PHYLIP_NAME = 10  # characters, in the strict form


def read_clustal(name: str, file: TextIO) -> TextMSA:
    _, *lines = itertools.dropwhile(lambda line: not Format.CLUSTAL.pattern.match(line), file)
    return _aligned(name, interleaved(lines))


def read_psiblast(name: str, file: TextIO) -> TextMSA:
    """Columns of small letters among those of capitals are inserts. Any gap is -."""
    records = interleaved(file)
    msa = _aligned(name, records)
    rows = list(msa.alignment)
    inserts = ["".join(column).islower() for column in zip(*rows, strict=True)]
    dotted = [
        "".join("." if letter == "-" and insert else letter for letter, insert in zip(row, inserts, strict=True))
        for row in (rows if any(inserts) and not "".join(rows).islower() else ())
    ]
    return text_msa(name, rows, marks, msa.names) if (marks := case_marks(dotted)) else msa


def read_phylip(name: str, file: TextIO) -> TextMSA:
    """Interleaved or sequential, with names of one word or of ten characters: whichever fits the first line's sizes."""
    first, *lines = (line.rstrip() for line in file if line.strip())
    count, width = map(int, first.split()[:2])
    for layout, strict in itertools.product((_across_blocks, _row_by_row), (False, True)):
        records = list(layout(lines, count, width, strict))
        if len(records) == count and all(len(record.text) == width for record in records):
            if dotted := next((record for record in records if "." in record.text), None):
                raise InputError(f"record {dotted.name}: in PHYLIP a dot may be a gap or the first row's residue")
            return _aligned(name, [record._replace(text=record.text.replace("?", "X")) for record in records])
    raise InputError(f"does not hold the {count:,} rows of {width:,} columns that its first line gives, as PHYLIP must")


def interleaved(lines: Iterable[str]) -> list[Record]:
    """Each line has a name and a piece of its row."""
    rows: dict[tuple[str, int], list[str]] = {}
    in_block: Counter[str] = Counter()  # Clustal cuts names short, which may make two alike
    for line in lines:
        if re.fullmatch(r"[\s*:.]*", line):
            in_block.clear()
        elif not line.startswith("#"):
            name, *pieces = line.split()
            in_block[name] += 1
            rows.setdefault((name, in_block[name]), []).extend(piece for piece in pieces if not piece.isdecimal())
    return [Record(name, "", "".join(pieces)) for (name, _), pieces in rows.items()]


def _aligned(name: str, records: Sequence[Record]) -> TextMSA:
    check_rows(records := cleaned(records))
    return text_msa(name, [record.text for record in records], None, distinct([record.name for record in records]))


def _across_blocks(lines: Sequence[str], count: int, width: int, strict: bool) -> Iterator[Record]:
    for row, line in enumerate(lines[:count]):
        name, start = _named(line, strict)
        yield Record(name, "", start + "".join(map(_residues, lines[count + row :: count])))


def _row_by_row(lines: Sequence[str], count: int, width: int, strict: bool) -> Iterator[Record]:
    rest = iter(lines)
    for line in rest:
        name, text = _named(line, strict)
        while len(text) < width and (more := next(rest, None)):
            text += _residues(more)
        yield Record(name, "", text)


def _named(line: str, strict: bool) -> tuple[str, str]:
    name = line[:_PHYLIP_NAME] if strict else line.split()[0]
    return as_word(name), _residues(line.partition(name)[2])


def _residues(text: str) -> str:
    return re.sub(r"[\s\d]", "", text)
