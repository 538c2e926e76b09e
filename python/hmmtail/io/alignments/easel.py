"""Stockholm and SELEX, which Easel parses with their annotation."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, TextIO, cast

from pyhmmer.easel import MSAFile, TextMSA

from hmmtail.errors import InputError
from hmmtail.io.alignments.blocks import interleaved
from hmmtail.io.alignments.fasta import check_rows
from hmmtail.models.msa import as_word

_BLANK_FEATURE = re.compile(r"#=GF\s+\S+")
_SELEX_HEADER = re.compile(r"#=(?!RF|CS|MM|SS|SA)(\S*)(.*)")
_NAME = re.compile(r"#=GF\s+ID\s+(\S+)")


def read_stockholm(file: TextIO) -> Iterator[TextMSA]:
    """Each alignment is parsed once it is seen to be whole."""
    lines: list[str] = []
    count = 0
    for line in file:
        line = line.lstrip("\ufeff").strip()
        if lines or line.startswith("# STOCKHOLM"):
            if line[:4] != "#=GF" or not _BLANK_FEATURE.fullmatch(line):
                lines.append(line)
        elif line.startswith("//"):
            raise InputError("has an alignment without the line # STOCKHOLM 1.0 above it")
        if line[:2] == "//":
            count += 1
            try:
                msa = _whole(lines)
            except InputError as error:
                name = next((match[1] for match in map(_NAME.match, lines) if match), count > 1 and count)
                raise InputError(f"alignment {name}: {error}" if name else str(error)) from None
            yield msa
            lines = []
    if lines:
        raise InputError("is cut short: its last alignment does not end in //")


def read_selex(name: str, file: TextIO) -> TextMSA:
    """A residue's place in its line says its column, since a space is a gap."""
    lines = [line.rstrip().expandtabs() for line in file]
    _check_filled(lines)
    header = {match[1]: match[2].strip() for match in map(_SELEX_HEADER.match, lines) if match}
    msa = _parsed([line for line in lines if not _SELEX_HEADER.match(line)], "selex", "SELEX")  # or they would be rows
    msa.name, msa.accession, msa.description = as_word(header.get("ID") or name), header.get("AC"), header.get("DE")
    return msa


def _whole(lines: Sequence[str]) -> TextMSA:
    _check_filled(lines[:-1])
    try:
        return _parsed(lines, "stockholm", "Stockholm")
    except InputError:
        check_rows(records := interleaved(lines[:-1]))
        name, count = Counter(record.name for record in records).most_common(1)[0]
        if count > 1:
            raise InputError(f"has {count} rows called {name}") from None
        raise


def _check_filled(lines: Sequence[str]) -> None:
    if all(line.lstrip()[:1] in ("", "#") for line in lines):
        raise InputError("the alignment is empty")


def _parsed(lines: Sequence[str], format: Literal["stockholm", "selex"], called: str) -> TextMSA:
    try:
        with MSAFile(io.BytesIO("\n".join([*lines, ""]).encode()), format) as parser:
            msa = parser.read()
    except (ValueError, RuntimeError) as error:
        raise InputError(str(error).replace("Could not parse file", f"is not valid {called}")) from None
    return cast(TextMSA, msa)
