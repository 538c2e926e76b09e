"""Output files that appear whole or not at all, or are written in place, and whose failures name them."""

import contextlib
import errno
import io
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "w", *, in_place: bool = False) -> Iterator[IO[Any]]:
    """Writes beside `path`, and moves the file into place only if the block ends without an exception.

    Text is UTF-8 with Unix line ends. A device, a pipe or an open descriptor cannot be replaced, and is written to.
    So is any file `in_place`, for a reader that already holds it open.
    """
    with _destination(os.fspath(path), in_place) as binary:
        if "b" in mode:
            yield binary
        else:
            text = io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="")
            yield text
            text.detach()


def scratch_file() -> IO[bytes]:
    """An unnamed file, which moves to TMPDIR when it outgrows memory. A full disk is blamed on that folder."""
    return _Scratch(max_size=1 << 23)


@contextlib.contextmanager
def _destination(path: str, in_place: bool) -> Iterator[IO[bytes]]:
    existing = os.stat(path) if os.path.exists(path) else None
    target = Path(os.path.realpath(path))
    descriptor = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path)
    if existing and (standard := _standard_descriptor(existing)):
        # Held back until it is whole, so that its lines do not mingle with what else goes to that stream.
        with _held_back(lambda: _open(os.dup(standard), "w", path)) as file:
            yield file
            (sys.stdout if standard == 1 else sys.stderr).flush()
    elif in_place or (existing and (descriptor or not stat.S_ISREG(existing.st_mode))):
        with _open(os.dup(int(descriptor[1])) if descriptor else path, "w", path) as file:
            yield file
    elif existing and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    elif existing and not os.access(target.parent, os.W_OK):  # nothing can be made beside it
        with _held_back(lambda: _open(path, "w", path)) as file:
            yield file
    else:
        temporary = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.part")
        try:
            with _open(temporary, "x", path) as file:
                if existing:
                    os.chmod(temporary, stat.S_IMODE(existing.st_mode))
                yield file
            with _blaming(path):
                os.replace(temporary, target)
        finally:
            with contextlib.suppress(OSError):
                temporary.unlink()


@contextlib.contextmanager
def _held_back(destination: Callable[[], IO[bytes]]) -> Iterator[IO[bytes]]:
    """The destination is opened only if the block ends without an exception."""
    with scratch_file() as held:
        yield held
        held.seek(0)
        with destination() as file:
            shutil.copyfileobj(held, file)


def _standard_descriptor(file: os.stat_result) -> int | None:
    """1 or 2, if standard output or standard error goes to this file."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(file, os.fstat(descriptor)) and not os.path.samestat(file, os.stat(os.devnull)):
                return descriptor
    return None


def _open(file: str | Path | int, mode: str, name: str) -> IO[bytes]:
    with _blaming(name):
        raw = _Named(file, mode)
    raw.name = name
    return io.BufferedWriter(raw)


@contextlib.contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = name, None
        raise


class _Named(io.FileIO):
    """The system's errors in writing name no file, and several may be open."""

    def write(self, data: Any) -> int:
        with _blaming(self.name):
            return super().write(data)

    def close(self) -> None:
        with _blaming(getattr(self, "name", "")):
            super().close()


class _Scratch(tempfile.SpooledTemporaryFile[bytes]):
    def write(self, data: Any) -> int:
        try:
            written = super().write(data)
            self.flush()
        except OSError as error:
            with contextlib.suppress(OSError):
                self.close()  # or what is left in its buffer would fail again, unnamed
            raise OSError(error.errno, error.strerror, f"{tempfile.gettempdir()} (TMPDIR)") from None
        return written


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path, "wb") as file:
        file.write(content)


def json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
