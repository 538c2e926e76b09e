"""Input as people keep it: a path or standard input, compressed or not."""

import codecs
import contextlib
import io
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from hmmtail.errors import InputError, escaped
from hmmtail.io.formats import ALIGNMENTS, HEAD_BYTES, MOTIFS, PROFILES, Format, file_kind, is_pasted, wrong_kind

Source = str | os.PathLike[str]

STANDARD_INPUT, PASTED = "standard input", "pasted"  # the names of sources that are no file

_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # how pzstd starts a file, which xopen does not know
_INDEXES = ".h3f", ".h3i", ".h3p", ".ssi"  # what hmmpress and hmmfetch leave beside a library


@dataclass(frozen=True)
class Opened(os.PathLike[str]):
    """A source whose start has been looked at, and which may be a pipe. `open_text` gives its file again."""

    name: str
    file: io.TextIOWrapper

    def __fspath__(self) -> str:
        return self.name


def source_name(source: Source) -> str:
    """How messages name it."""
    return STANDARD_INPUT if source == "-" else PASTED if is_text(source) else os.fsdecode(source)


def is_text(source: object) -> bool:
    """Whether a string is sequences, and not a path. A short word may be the name of a file that is missing."""
    if not isinstance(source, str) or os.path.exists(source):
        return False
    if source.lstrip().startswith(">"):
        return "\n" in source
    plain = source.isupper() or not source.strip("acgtun")
    return len(source) >= (20 if plain else 60) and is_pasted(source)


def kind_of(source: Source, start: str, formats: Collection[Format]) -> Format | None:
    """Residues without a header are a sequence only if they were pasted. A file of them may have lost its start."""
    pasted = source_name(source) in (STANDARD_INPUT, PASTED)
    return file_kind(start, [kind for kind in formats if pasted or kind is not Format.PASTED])


@contextlib.contextmanager
def open_text(source: Source, *, live: bool = False) -> Iterator[io.TextIOWrapper]:
    """UTF-8 text with Unix line ends, from a path, from standard input ("-"), or from a string that `is_text`.

    Bytes that are not UTF-8 read as escapes such as \\xe9. A fault in opening or reading is an InputError.
    With `live`, a read gives what a pipe holds without waiting for more, so `head` may see little.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(source).__name__}")
    if isinstance(source, Opened):
        yield source.file
        return
    name = source_name(source)
    with contextlib.ExitStack() as stack:
        with _reading(name):
            if is_text(source):
                raw: Any = io.BytesIO(os.fsencode(source))
            else:
                raw = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
            # A stream without a name makes xopen go by content: downloads often keep ".gz" after being unpacked.
            packed = io.BufferedReader(_Blocks(raw, name, live))
            method = "zst" if _SKIPPABLE_FRAME.match(packed.peek()) else None
            plain = stack.enter_context(xopen(packed, "rb", threads=0, format=method))
        buffer = io.BufferedReader(_Blocks(plain, name, live), HEAD_BYTES)
        yield stack.enter_context(io.TextIOWrapper(buffer, "utf-8-sig", "backslashreplace"))


def lines_by_block(file: io.TextIOWrapper) -> Iterator[list[str]]:
    """The lines of a file that `open_text` has just opened, as many at a time as have arrived whole."""
    assert isinstance(file.buffer, io.BufferedReader)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("backslashreplace"), True)
    begun: list[str] = []
    while block := file.buffer.read1(HEAD_BYTES):
        *lines, rest = decoder.decode(block).split("\n")
        if lines:
            lines[0], begun = "".join([*begun, lines[0]]), []
            yield [f"{line}\n" for line in lines]
        begun.append(rest)
    if last := "".join([*begun, decoder.decode(b"", True)]):
        yield [last]


def head(file: io.TextIOWrapper) -> str:
    """The first HEAD_BYTES of a file that `open_text` has just opened, which stay unread."""
    assert isinstance(file.buffer, io.BufferedReader)
    return io.TextIOWrapper(io.BytesIO(file.buffer.peek()), "utf-8-sig", "backslashreplace").read()


@contextlib.contextmanager
def open_as(source: Source, formats: Collection[Format], expected: str) -> Iterator[tuple[Opened, Format]]:
    """The open file and which of `formats` it has. Any other is refused, saying what was `expected`."""
    with open_text(source) as file:
        kind = kind_of(source, start := head(file), formats)
        if kind is None or kind not in formats:
            raise wrong_kind(source_name(source), start, expected)
        yield Opened(source_name(source), file), kind


def open_each(source: Source, formats: Collection[Format], expected: str) -> Iterator[tuple[Opened, Format]]:
    """As `open_as`, for a file or for each model file of a folder."""
    for path in model_files(source, formats, expected)[0] if is_folder(source) else [source]:
        with open_as(path, formats, expected) as opened:
            yield opened


def is_folder(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and source != "-" and os.path.isdir(source)


def model_files(
    folder: Source, formats: Collection[Format], expected: str, warn: bool = True
) -> tuple[list[Path], Format]:
    """By name: a folder's profiles, or if it has none its motifs, alignments or JSON models; and which of those."""
    kinds: dict[Path, Format | None] = {}
    for path in sorted(Path(folder).iterdir()):
        beside_its_text = path.suffix == ".h3m" and path.with_suffix("").exists()
        if path.name.startswith(".") or path.suffix in _INDEXES or beside_its_text:
            continue
        kinds[path] = None
        if not path.is_dir():
            with open_text(path) as file:
                kinds[path] = file_kind(head(file), formats)
    for family in (PROFILES, MOTIFS, ALIGNMENTS, (Format.JSON,)):
        if chosen := [path for path, kind in kinds.items() if kind in family and kind in formats]:
            warn_of_skipped(folder, sorted(kinds.keys() - chosen) if warn else [])
            return chosen, family[0]
    raise InputError(f"{source_name(folder)}: is a folder in which no file holds {expected}")


def warn_of_skipped(folder: Source, entries: list[Path]) -> None:
    if entries:
        listed = ", ".join(escaped(path.name) for path in entries[:3]) + ", ..." * (len(entries) > 3)
        warnings.warn(f"{folder}: skipped {len(entries):,} of its entries: {listed}", stacklevel=3)


@contextlib.contextmanager
def naming(source: Source) -> Iterator[None]:
    """Puts the file's name in front of an InputError that lacks it."""
    try:
        yield
    except InputError as error:
        name = source_name(source)
        raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None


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

    def __init__(self, stream: IO[bytes], name: str, live: bool) -> None:
        self._stream: Any = stream
        self._name, self._live = name, live

    def readable(self) -> bool:
        return True

    def readinto(self, block: Any) -> int:
        with _reading(self._name):
            if not self._live:
                return int(self._stream.readinto(block))
            held = self._stream.read1(len(block))
            block[: len(held)] = held
            return len(held)
