"""HMMER files, text and pressed.

pyhmmer parses them one record at a time, since it refuses a file that mixes format versions. It also trusts the length
that a record claims, and reads a word as the number 0, so both are checked first.
"""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TextIO

import pyhmmer

from hmmtail import limits
from hmmtail.errors import InputError, whole_number

Parse = Callable[[], "pyhmmer.plan7.HMM[Any]"]

# The magic number of a format version, the flags, the number of nodes and the alphabet, as little-endian int32.
_BINARY_RECORD = re.compile(rb"[\xb0-\xba]\xed\xed\xe8...\0(...\0)[\1-\5]\0\0\0", re.DOTALL)
_SCORES = re.compile(r"[\s\d.*-]*")
_ALPHABET_SIZES = {"amino": 20, "dna": 4, "rna": 4, "nucleic": 4}


def text_records(file: TextIO) -> Iterator[tuple[str, str, Parse]]:
    """Each profile's name and accession, and the call that parses it."""
    lines: list[str] = []
    for line in file:
        if (line := line.lstrip("\ufeff").strip()) and not line.startswith("#"):
            lines.append(line)
        if line.startswith("//"):
            top = next((i for i, line in enumerate(lines) if line.split()[0] == "HMM"), len(lines))
            header = [(words[0], words[1]) for line in lines[1:top] if len(words := line.split(None, 1)) == 2]
            name, accession = (dict(header).get(tag, "").split()[:1] or [""] for tag in ("NAME", "ACC"))
            yield name[0], accession[0], partial(_parse_text, name[0], lines[0], header, lines[top:])
            lines = []
    if lines:
        raise InputError("is cut short: its last profile does not end in //")


def _parse_text(name: str, version: str, header: list[tuple[str, str]], body: list[str]) -> "pyhmmer.plan7.HMM[Any]":
    """`header` has lost its empty lines. HMMER's own statistics are of no use here, and go too unless whole."""
    fields = dict(header)
    if not version.startswith("HMMER"):
        raise InputError(f"has {version[:30]!r} where a profile should start")
    for tag in ("NAME", "LENG", "ALPH"):
        if tag not in fields:
            raise InputError(f"profile {name} has no {tag} line" if name else "has a profile without a NAME line")
    symbols = _ALPHABET_SIZES.get(fields["ALPH"].lower())
    if symbols is None:
        raise InputError(f"profile {name} is not of protein, DNA or RNA")
    nodes = max((len(body) - 4) // 3, 0)  # three lines a node; up to six others
    if {value for tag, value in header if tag == "LENG"} != {str(nodes)}:
        raise InputError(f"profile {name} has LENG {fields['LENG'][:20]}, but the lines for {nodes} nodes")
    whole_number(f"the length of profile {name}", nodes, 1, limits.PROFILE_NODES)
    for line in body[2:-1]:
        if not _SCORES.fullmatch(line) and not _SCORES.fullmatch("".join(line.split()[1 : symbols + 1])):
            raise InputError(f"profile {name} has something other than a number in the line {line[:30]!r}")
    unused = () if sum(tag == "STATS" for tag, _ in header) == 3 else ("STATS",)
    lines = [version, *(f"{tag}  {value}" for tag, value in header if tag not in unused), *body, ""]
    return _parse(name, "\n".join(lines).encode())


def binary_records(file: TextIO) -> Iterator[tuple[str, str, Parse]]:
    pending = b""
    while True:
        block = file.buffer.read(1 << 20)
        pending += block
        starts = sorted({0, *(match.start() for match in _BINARY_RECORD.finditer(pending))})
        for start, end in zip(starts, [*starts[1:], *([] if block else [len(pending)])], strict=False):
            header = _BINARY_RECORD.match(pending, start)
            if not header or int.from_bytes(header[1], "little") * 60 > end - start:  # the bytes of a DNA node
                raise InputError("is a pressed library that is cut short or damaged")
            hmm = _parse("in the pressed library", pending[start:end])
            yield hmm.name, hmm.accession or "", hmm.copy
        if not block:
            return
        pending = pending[starts[-1] :]


def _parse(name: str, record: bytes) -> "pyhmmer.plan7.HMM[Any]":
    try:
        with pyhmmer.plan7.HMMFile(io.BytesIO(record)) as file:
            hmm = file.read()
        if hmm is None or not hmm.name:
            raise EOFError("it is cut short")
        hmm.accession  # noqa: B018  # raises if it is not text
    except (ValueError, EOFError, RuntimeError, MemoryError) as error:
        raise InputError(f"profile {name}: {str(error).removeprefix('Invalid format in file: ')}") from None
    return hmm
