"""Multiple alignments: read from Stockholm, Clustal, aligned FASTA, A2M and A3M, and written in three of them."""

import io
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import IO, Any, TextIO, cast

from pyhmmer.easel import MSA, MSAFile, TextMSA

from hmmtail.errors import InputError, escaped, one_of
from hmmtail.io.formats import Format
from hmmtail.io.sequences import Record, check_molecule, encode_records, read_records
from hmmtail.io.streams import Opened
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.molecule import guess_molecule
from hmmtail.models.msa import MultipleAlignment, as_word, build_hmm, distinct, text_msa
from hmmtail.writing import replacing

FORMATS = "stockholm", "a2m", "afa"
_ENDINGS = {".a2m": "a2m", ".afa": "afa", ".fa": "afa", ".fasta": "afa", ".faa": "afa", ".fna": "afa", ".fas": "afa"}
_ANNOTATION = re.compile(r"ss_(pred|conf|dssp)|sa_dssp|aa_(pred|conf|dssp)")  # rows of an A3M file that are no sequence
_TO_DROP = str.maketrans("*", "-", " \t\0")  # a stop ends a sequence as a gap does
_MARKS = str.maketrans(f"{ascii_uppercase}-{ascii_lowercase}", "x" * 27 + "." * 26)  # of match columns, in A2M
_LINE = 60  # columns of a FASTA record


def read_alignments(opened: Opened, kind: Format) -> Iterator[TextMSA]:
    """Each has a name: its own, or else the file's, or for one sequence that sequence's."""
    stem = "_".join(Path(opened.name).name.lstrip(".").partition(".")[0].split())
    if kind is Format.STOCKHOLM:
        for number, msa in enumerate(_stockholm(opened.file), 1):
            msa.name = msa.name or stem + (f"_{number}" if number > 1 else "")
            yield msa
    elif kind is Format.CLUSTAL:
        _, *lines = itertools.dropwhile(lambda line: not kind.pattern.match(line), opened.file)
        yield of_records(stem, _interleaved(lines))
    else:
        yield of_records(stem, list(read_records(opened)))


def of_records(name: str, records: Sequence[Record]) -> TextMSA:
    """Aligned FASTA, or A2M with or without its dots, which the rows themselves tell apart."""
    records = [r._replace(text=r.text.translate(_TO_DROP)) for r in records if not _ANNOTATION.fullmatch(r.name)]
    names, rows = distinct([record.name for record in records]), [record.text for record in records]
    for record in records:
        if odd := re.search(r"[^A-Za-z0-9.~_-]", record.text):
            raise InputError(f"record {record.name}: {odd[0]!r} is not a residue or a gap")
    whole = "".join(rows)
    if len(rows) > 1 and re.search("[A-Z]", whole) and re.search("[a-z]", whole):
        marks = {row.translate(_MARKS) for row in rows}
        if len(marks) == 1:
            return text_msa(name, rows, marks.pop(), names)
        if re.fullmatch("[A-Za-z-]+", whole) and len({each.count("x") for each in marks}) == 1:
            return MultipleAlignment.of_paths(name, names, rows).to_pyhmmer()
    _check_rows(records)
    if len(rows) > 1:
        return text_msa(name, rows, None, names)
    msa = text_msa(names[0], [re.sub(r"\d", "", rows[0])], None, names)
    msa.description = records[0].description or None
    return msa


def profile_hmm(alignment: MSA | MultipleAlignment, alphabet: Alphabet | None = None, *, hand: bool = False) -> Any:
    """`build_hmm` for an alignment that a user gave, which is checked first. Its alphabet is by default guessed."""
    msa: Any = alignment.to_pyhmmer() if isinstance(alignment, MultipleAlignment) else alignment.copy()
    msa = msa if isinstance(msa, TextMSA) else msa.textize()
    msa.name = msa.name or "alignment"
    records = [Record(name, "", row) for name, row in zip(msa.names, msa.alignment, strict=True)]
    alphabet = alphabet or guess_molecule(msa.alignment).alphabet
    where = f"alignment {msa.name}"
    check_molecule(records, alphabet, where)
    if not encode_records(records, alphabet, where).lengths.any():
        raise InputError(f"{where} is empty")
    if digits := next((record for record in records if re.search(r"\d", record.text)), None):
        raise InputError(f"{where}: record {digits.name} has digits among its residues")
    return build_hmm(msa, alphabet, hand=hand)


def _stockholm(file: TextIO) -> Iterator[TextMSA]:
    """Easel parses each alignment with its annotation, once it is seen to be whole."""
    lines: list[str] = []
    for line in file:
        line = line.lstrip("\ufeff").strip()
        if lines or line.startswith("# STOCKHOLM"):
            lines.append(line)
        elif line.startswith("//"):
            raise InputError("has an alignment without the line # STOCKHOLM 1.0 above it")
        if line.startswith("//"):
            if all(each[:1] in ("", "#") for each in lines[:-1]):
                raise InputError("the alignment is empty")
            try:
                with MSAFile(io.BytesIO("\n".join([*lines, ""]).encode()), "stockholm") as parser:
                    yield cast(TextMSA, parser.read())
            except ValueError as error:
                _check_rows(_interleaved(lines[:-1]))
                raise InputError(str(error).replace("Could not parse file", "is not valid Stockholm")) from None
            lines = []
    if lines:
        raise InputError("is cut short: its last alignment does not end in //")


def _interleaved(lines: Iterable[str]) -> list[Record]:
    """Rows that come in blocks. Easel's reader of Clustal refuses a block that lacks its conservation line."""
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


def _check_rows(records: Sequence[Record]) -> None:
    if not any(re.search("[A-Za-z]", record.text) for record in records):
        raise InputError("the alignment is empty")
    ((usual, _),) = Counter(len(record.text) for record in records).most_common(1)
    if odd := next((record for record in records if len(record.text) != usual), None):
        other = next(record for record in records if len(record.text) == usual)
        lengths = f"{odd.name} has {len(odd.text):,} columns where {other.name} has {usual:,}"
        if any(gap in record.text.rstrip("-") for record in records for gap in "-."):
            raise InputError(f"the rows have unequal lengths: {lengths}")
        raise InputError(f"the sequences are not aligned: they have no gaps, and {lengths}")


def alignment_format(path: str | os.PathLike[str] | None, format: str | None = None) -> str:
    """The one that is asked for, or that the path's ending says, or Stockholm."""
    return one_of("format", format or _ENDINGS.get(Path(path or "").suffix.lower(), "stockholm"), FORMATS)


def save_alignment(alignment: MultipleAlignment, path: str | os.PathLike[str], format: str | None) -> None:
    format = alignment_format(path, format)
    with replacing(path) as file:
        write_alignment(file, alignment, format)


class AlignmentWriter:
    """Any number of alignments to one file, which only Stockholm allows."""

    def __init__(self, file: IO[str], format: str) -> None:
        self._file, self._format, self._written = file, format, False

    def write(self, alignment: MultipleAlignment) -> None:
        if self._written and self._format != "stockholm":
            raise InputError(
                f"a file in {self._format} format holds only one alignment; for several, end its name in .sto"
            )
        write_alignment(self._file, alignment, self._format)
        self._written = True


def write_alignment(file: IO[str], alignment: MultipleAlignment, format: str) -> None:
    """Stockholm has each row on one line, with the confidences. A2M leaves out the dots, as HMMER does."""
    names = distinct([as_word(name) for name in alignment.names])
    descriptions = [escaped(" ".join(text.split())) for text in alignment.descriptions] or [""] * len(names)
    if format != "stockholm":
        for name, description, row in zip(names, descriptions, alignment.rows, strict=True):
            row = row.replace(".", "") if format == "a2m" else row
            file.write(f">{name} {description}".rstrip() + "\n")
            file.writelines(row[start : start + _LINE] + "\n" for start in range(0, len(row), _LINE))
        return
    width = max(map(len, names), default=0) + len("#=GR  PP")
    file.write(f"# STOCKHOLM 1.0\n#=GF ID {as_word(alignment.name)}\n\n")
    file.writelines(f"#=GS {name} DE {text}\n" for name, text in zip(names, descriptions, strict=True) if text)
    file.write("\n" * any(descriptions))
    for name, row, confidence in itertools.zip_longest(names, alignment.rows, alignment.confidences):
        file.write(f"{name:{width}} {row}\n")
        if confidence:
            file.write(f"{f'#=GR {name} PP':{width}} {confidence}\n")
    file.write(f"{'#=GC RF':{width}} {alignment.reference}\n//\n")
