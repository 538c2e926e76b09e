"""Multiple alignments as Stockholm, A2M, A3M or aligned FASTA."""

import itertools
import os
from pathlib import Path
from typing import IO

from hmmtail.errors import InputError, escaped, one_of
from hmmtail.models.msa import MultipleAlignment, as_word, distinct
from hmmtail.writing import replacing

FORMATS = "stockholm", "a2m", "a3m", "afa"
_ENDINGS = {".a2m": "a2m", ".a3m": "a3m"} | dict.fromkeys((".afa", ".fa", ".fasta", ".faa", ".fna", ".fas"), "afa")
_LINE = 60  # columns of a FASTA record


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
    """Stockholm and A3M have each row on one line. A2M and A3M leave out the dots, as HMMER and HH-suite do."""
    names = distinct([as_word(name) for name in alignment.names])
    descriptions = [escaped(" ".join(text.split())) for text in alignment.descriptions] or [""] * len(names)
    if format != "stockholm":
        for name, description, row in zip(names, descriptions, alignment.rows, strict=True):
            row = row if format == "afa" else row.replace(".", "")
            row = row.replace("O", "X") if format == "a2m" else row  # where an O is no residue
            width = len(row) + 1 if format == "a3m" else _LINE
            file.write(f">{name} {description}".rstrip() + "\n")
            file.writelines(row[start : start + width] + "\n" for start in range(0, len(row), width))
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
