"""Input as people keep it: a path or standard input, compressed or not."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from xopen import xopen

from hmmtail.errors import InputError

Source = str | os.PathLike[str]

HEAD_BYTES = 1 << 16

# What people give by mistake, by how it starts.
_KINDS = {
    "a HMMER profile": r"HMMER\d",
    "a JSON file": r'\{\s*["}]|\[\s*\{',
    "a FASTA file": r">",
    "a FASTQ file": r"@.*\n.*\n\+",
    "a GenBank file": r"LOCUS\s",
    "a multiple alignment": r"# STOCKHOLM|CLUSTAL",
    "an Infernal model": r"INFERNAL",
    "a HH-suite profile": r"HHsearch",
    "an HTML or XML page": r"<[!?a-zA-Z]",
    "a Git LFS pointer, without the data": r"version https://git-lfs",
    "a rich text document": r"\{\\rtf",
    "a zip archive or an office document": r"PK\x03\x04",
    "a tar archive": r"(?s:.{257})ustar",
    "UTF-16 text, which must be saved as UTF-8": r"\\xff\\xfe|\\xfe\\xff",
    "a binary file": r"[^\0]*\0",
}


@dataclass(frozen=True)
class Opened(os.PathLike[str]):
    """A source whose start has been looked at, and which may be a pipe. `open_text` gives its file again."""

    name: str
    file: io.TextIOWrapper

    def __fspath__(self) -> str:
        return self.name


def source_name(source: Source) -> str:
    """How messages name it."""
    return "standard input" if source == "-" else os.fsdecode(source)


@contextlib.contextmanager
def open_text(source: Source) -> Iterator[io.TextIOWrapper]:
    """UTF-8 text with Unix line ends, from a path or from standard input ("-").

    Bytes that are not UTF-8 read as escapes such as \\xe9. A fault in opening or reading is an InputError.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(source).__name__}")
    if isinstance(source, Opened):
        yield source.file
        return
    name = source_name(source)
    with contextlib.ExitStack() as stack:
        with _reading(name):
            raw: Any = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
            # A stream without a name makes xopen go by content: downloads often keep ".gz" after being unpacked.
            plain = stack.enter_context(xopen(io.BufferedReader(_Blocks(raw, name)), "rb", threads=0))
        buffer = io.BufferedReader(_Blocks(plain, name), HEAD_BYTES)
        yield stack.enter_context(io.TextIOWrapper(buffer, "utf-8-sig", "backslashreplace"))


def head_bytes(file: io.TextIOWrapper) -> bytes:
    """The first HEAD_BYTES of a file that `open_text` has just opened, which stay unread."""
    assert isinstance(file.buffer, io.BufferedReader)
    return file.buffer.peek()


def head(file: io.TextIOWrapper) -> str:
    """The same as text."""
    return io.TextIOWrapper(io.BytesIO(head_bytes(file)), "utf-8-sig", "backslashreplace").read()


def file_kind(start: str) -> str | None:
    """What a file that starts so plainly is, if anything."""
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, start.lstrip())), None)


def wrong_kind(name: str, start: str, expected: str) -> InputError:
    """The refusal of a file that starts with `start`."""
    if not start.strip():
        return InputError(f"{name}: is empty; expected {expected}")
    kind = file_kind(start)
    found = f"is {kind}" if kind else f"starts with {start.strip().splitlines()[0][:30]!r}"
    return InputError(f"{name}: {found}; expected {expected}")


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except EOFError:
        raise InputError(f"{name}: the compressed file is cut short") from None
    except Exception as error:  # each decompressor has a class of its own
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or f'cannot be read: {error}'}") from None


class _Blocks(io.RawIOBase):
    """Fills each block even from a slow pipe, so that a peek sees enough, and names the file in any fault."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream: Any = stream
        self._name = name

    def readable(self) -> bool:
        return True

    def readinto(self, block: Any) -> int:
        with _reading(self._name):
            return int(self._stream.readinto(block))
