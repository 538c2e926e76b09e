"""HMMER files, text and pressed.

The engine reads what HMMER 3 itself writes. pyhmmer parses any other record, one at a time, since it refuses a file
that mixes format versions. It also trusts the length that a record claims, reads a word as the number 0, and reads
freed memory to report an unknown version, so all these are checked first.
"""

import contextlib
import io
import os
import re
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, NamedTuple

from hmmtail import _core, limits
from hmmtail.errors import InputError, whole_number
from hmmtail.models.profile.records import parse_hmm

_READ = 1 << 20  # bytes at once, which stay in the processor's cache

_VERSION = re.compile(r"HMMER(3/[a-f]([ \t]|$)|2\.0)")
_NODES_START = re.compile(r"^[ \t]*HMM\s", re.MULTILINE)
_ALPHABET_SIZES = {"amino": 20, "dna": 4, "rna": 4, "nucleic": 4}


class Unparsed(NamedTuple):
    """A profile, with the call that gives its `pyhmmer.plan7.HMM`."""

    name: str
    accession: str
    parse: Callable[[], Any]


Record = _core.ProfileRecord | Unparsed


def text_records(file: Any, path: str) -> Iterator[Record]:
    """As far as the pressed file beside `path` is up to date, they come from that, which is quicker to read."""
    with contextlib.ExitStack() as stack:
        if offset := (yield from _same_pressed_records(path)):
            file = stack.enter_context(open(path, "rb"))
            file.seek(offset)
        for record in _records(file, binary=False):
            if not isinstance(record, bytes):
                yield record
            elif _content(text := io.TextIOWrapper(io.BytesIO(record), "utf-8", "backslashreplace").read()):
                yield _text_record(text)


def binary_records(file: Any) -> Iterator[Record]:
    for record in _records(file, binary=True):
        if not isinstance(record, bytes):
            yield record
        elif not record:
            raise InputError("is a pressed library that is cut short or damaged")
        else:
            hmm = _parse("in the pressed library", record)
            yield Unparsed(hmm.name, hmm.accession or "", hmm.copy)


def _records(file: Any, binary: bool) -> Iterator[_core.ProfileRecord | bytes]:
    """The bytes of each record that the engine does not read, and of whatever follows the last.

    A binary file that is damaged or cut short ends with empty bytes instead: pyhmmer would read past what they hold.
    """
    buffer, filled = memoryview(bytearray(_READ)), 0
    while read := file.readinto(buffer[filled:]):
        records, used, readable = _core.read_records(buffer[: filled + read], binary)
        yield from records
        rest = bytes(buffer[used : filled + read])
        if not readable:
            yield b""
            return
        if 2 * (filled := len(rest)) > len(buffer):
            buffer = memoryview(bytearray(2 * len(buffer)))
        buffer[:filled] = rest
    if rest := bytes(buffer[:filled]):  # perhaps a text record without its last line end
        yield from [b""] if binary else _core.read_records(memoryview(rest + b"\n"), False)[0] or [rest]


def _same_pressed_records(path: str) -> Generator[_core.ProfileRecord, None, int]:
    """Until one differs from the text's, whose offset it then returns.

    An edit makes the text the newer file. Copying a folder can hide that, so each record is compared with the text too.
    """
    offset = 0
    with contextlib.ExitStack() as stack:
        try:
            if not os.path.isfile(path) or os.stat(path).st_mtime_ns > os.stat(f"{path}.h3m").st_mtime_ns:
                return 0
            text, pressed = (stack.enter_context(open(name, "rb", buffering=0)) for name in (path, f"{path}.h3m"))
        except OSError:
            return 0
        for record in _records(pressed, binary=True):
            if isinstance(record, bytes) or (following := _core.skip_same_record(text.fileno(), offset, record)) < 0:
                break
            offset = following
            yield record
    return offset


def _text_record(record: str) -> Unparsed:
    if not record.rstrip().rpartition("\n")[2].lstrip().startswith("//"):
        raise InputError("is cut short: its last profile does not end in //")
    top = match.start() if (match := _NODES_START.search(record)) else len(record)
    version, *lines = _content(record[:top]) or ["HMM"]
    header = [(words[0], words[1]) for line in lines if len(words := line.split(None, 1)) == 2]
    name, accession = (dict(header).get(tag, "").split()[:1] or [""] for tag in ("NAME", "ACC"))
    return Unparsed(name[0], accession[0], partial(_parse_text, name[0], version, header, record[top:]))


def _content(text: str) -> list[str]:
    """Its lines without comments, blank lines, or the byte-order marks that joining files leaves."""
    lines = (line.strip().lstrip("\ufeff") for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _parse_text(name: str, version: str, header: list[tuple[str, str]], body: str) -> Any:
    """`header` has lost its empty lines. HMMER's own statistics are of no use here, and go too unless whole."""
    fields = dict(header)
    if not _VERSION.match(version):
        raise InputError(f"has {version[:30]!r} where a profile should start with HMMER3/a to HMMER3/f, or HMMER2.0")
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


def _parse(name: str, record: bytes) -> Any:
    try:
        hmm = parse_hmm(record)
        if hmm is None or not hmm.name:
            raise EOFError("it is cut short")
        hmm.accession  # noqa: B018  # raises if it is not text
    except (ValueError, EOFError, RuntimeError, MemoryError) as error:
        raise InputError(f"profile {name}: {str(error).removeprefix('Invalid format in file: ')}") from None
    return hmm
