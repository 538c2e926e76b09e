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

from hmmtail import _core, limits
from hmmtail.errors import InputError, whole_number

Parse = Callable[[], "pyhmmer.plan7.HMM[Any]"]

# The magic number of a format version, the flags, the number of nodes and the alphabet, as little-endian int32.
_BINARY_RECORD = re.compile(rb"[\xb0-\xba]\xed\xed\xe8...\0(...\0)[\1-\5]\0\0\0", re.DOTALL)
_NODES_START = re.compile(r"^[ \t]*HMM\s", re.MULTILINE)
_ALPHABET_SIZES = {"amino": 20, "dna": 4, "rna": 4, "nucleic": 4}


def text_records(file: TextIO) -> Iterator[tuple[str, str, Parse]]:
    """Each profile's name and accession, and the call that parses it."""
    for record in _split_records(file):
        top = match.start() if (match := _NODES_START.search(record)) else len(record)
        version, *lines = _content(record[:top]) or ["HMM"]
        header = [(words[0], words[1]) for line in lines if len(words := line.split(None, 1)) == 2]
        name, accession = (dict(header).get(tag, "").split()[:1] or [""] for tag in ("NAME", "ACC"))
        yield name[0], accession[0], partial(_parse_text, name[0], version, header, record[top:])


def _split_records(file: TextIO) -> Iterator[str]:
    """Each ends with a line that starts with //. Reading line by line would take longer than parsing."""
    parts: list[str] = []
    while block := file.read(1 << 17) + file.readline():
        start = 0
        for line_start, line_end in _lines_with(block, "/"):
            if block[line_start:line_end].lstrip().startswith("//"):
                yield "".join([*parts, block[start:line_end]])
                parts, start = [], line_end
        parts.append(block[start:])
    if _content("".join(parts)):
        raise InputError("is cut short: its last profile does not end in //")


def _lines_with(text: str, mark: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (found := text.find(mark, end)) >= 0:
        end = text.find("\n", found) + 1 or len(text)
        yield text.rfind("\n", 0, found) + 1, end


def _content(text: str) -> list[str]:
    """Its lines without comments, blank lines, or the byte-order marks that joining files leaves."""
    lines = (line.strip().lstrip("\ufeff") for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _parse_text(name: str, version: str, header: list[tuple[str, str]], body: str) -> "pyhmmer.plan7.HMM[Any]":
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
    count, wrong = _core.check_node_lines(body, symbols, version.startswith("HMMER2"))
    nodes = max((count - 4) // 3, 0)  # three lines a node; up to six others
    if {value for tag, value in header if tag == "LENG"} != {str(nodes)}:
        raise InputError(f"profile {name} has LENG {fields['LENG'][:20]}, but the lines for {nodes} nodes")
    whole_number(f"the length of profile {name}", nodes, 1, limits.PROFILE_NODES)
    if wrong:
        raise InputError(f"profile {name} has something other than a number in the line {wrong[:30]!r}")
    unused = () if sum(tag == "STATS" for tag, _ in header) == 3 else ("STATS",)
    lines = [version, *(f"{tag}  {value}" for tag, value in header if tag not in unused), body, ""]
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
