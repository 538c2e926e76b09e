"""The cache: a file of tables for each key. It only ever saves time, so a missing or damaged entry holds nothing."""

import contextlib
import os
import re
import threading
import zlib
from collections.abc import Callable
from functools import cache

import msgspec

from hmmtail.arrays import digest
from hmmtail.calibration.tables import Key, Layout, Tables
from hmmtail.errors import InputError

# Raise it whenever sampling changes, so that the cache starts afresh. A test that pins some values fails until then.
SAMPLING_VERSION = 12

DEFAULT_MEGABYTES = 1000  # all of Pfam takes about half of that, once it has met a few proteomes
_CHECKS = 64  # times that the size is checked, on average, while as much as the limit is written
_KEPT = 0.9  # of the limit, after pruning
_BLOCK = 4096  # bytes; a file takes a whole number of them
_NAME = re.compile("[0-9a-f]{32}")

_DECODER = msgspec.msgpack.Decoder(tuple[Layout, bytes])


def folder() -> str:
    return os.environ.get("HMMTAIL_CACHE") or _usual_folder()


def path_of(key: Key, *more: object) -> str:
    return os.path.join(folder(), digest((SAMPLING_VERSION, *msgspec.structs.astuple(key), *more)))


def read(path: str) -> Tables | None:
    if not (entry := _entry(path)):
        return None
    tables = Tables(entry[0])
    return tables if tables.engine.unpack(entry[1]) else None


def write(path: str, tables: Tables) -> None:
    """First adds to the tables what another run has written meanwhile.

    Two runs that write at once lose some work at worst, and a folder that cannot be written only makes runs slow.
    """
    if other := _entry(path):
        tables.engine.unpack(other[1])
    _store(path, msgspec.msgpack.encode((tables.layout, tables.engine.packed())))


def remembered(path: str, make: Callable[[], bytes]) -> bytes:
    """An entry that never grows."""
    if not (content := _content(path)):
        _store(path, content := make())
    return content


def _store(path: str, content: bytes) -> None:
    limit = _limit()
    checksum, temporary = _checksum(content), f"{path}.{os.getpid()}.{threading.get_ident()}.part"
    try:
        if not os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(temporary, "wb", buffering=0) as file:
            file.write(checksum + content)
        os.replace(temporary, path)
        # Listing a large folder takes long. The checksum serves as a random number, which needs no shared count.
        if int.from_bytes(checksum) / 2**32 * limit < _CHECKS * (len(content) + _BLOCK):
            _prune(os.path.dirname(path), limit)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if not isinstance(error, OSError):
            raise


def _prune(where: str, limit: float) -> None:
    """Deletes the entries that were used longest ago. The folder may be shared with other files, which stay."""
    entries = []
    with os.scandir(where) as listing:
        for file in listing:
            with contextlib.suppress(OSError):
                if _NAME.fullmatch(file.name) and file.is_file():
                    status = file.stat()
                    used = max(status.st_atime, status.st_mtime)
                    entries.append((used, -(-status.st_size // _BLOCK) * _BLOCK, file.path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries) if total > limit else ():
        if total <= _KEPT * limit:
            break
        total -= size
        if _content(path):  # and so an entry, of this version or an earlier one
            with contextlib.suppress(OSError):
                os.unlink(path)


def _limit() -> float:
    """In bytes."""
    given = os.environ.get("HMMTAIL_CACHE_MB") or str(DEFAULT_MEGABYTES)
    with contextlib.suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e6
    raise InputError(f"HMMTAIL_CACHE_MB must be a number of megabytes, not {given[:40]!r}")


def _entry(path: str) -> tuple[Layout, bytes] | None:
    try:
        return _DECODER.decode(content) if (content := _content(path)) else None
    except msgspec.DecodeError:
        return None


def _content(path: str) -> bytes:
    """Empty unless the file is whole."""
    try:
        with open(path, "rb", buffering=0) as file:
            checksum, content = file.read(4), file.readall()
    except OSError:
        return b""
    return content if checksum == _checksum(content) else b""


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def _usual_folder() -> str:
    """A container's user may have no home. Nothing can be read or written below the null device."""
    import platformdirs

    with contextlib.suppress(RuntimeError):
        if os.path.isabs(usual := platformdirs.user_cache_dir("hmmtail")):
            return usual
    return os.devnull
