"""The cache: a file of tables for each key. It only ever saves time, so a missing or damaged entry holds nothing."""

import contextlib
import os
import zlib
from pathlib import Path

import msgspec
import numpy as np

from hmmtail.arrays import digest
from hmmtail.calibration.curves import Curve
from hmmtail.calibration.tables import End, Key, Layout, Part, Rule, Sampled, Tables
from hmmtail.writing import write_bytes

# Raise it whenever sampling changes, so that the cache starts afresh. A test that pins some values fails until then.
SAMPLING_VERSION = 4

_Entry = tuple[Layout, list[tuple[int | tuple[int, ...], Part, End, bytes]], list[tuple[int, int, Rule]]]
_DECODER = msgspec.msgpack.Decoder(_Entry)


def folder() -> Path:
    if given := os.environ.get("HMMTAIL_CACHE"):
        return Path(given)
    import platformdirs

    return platformdirs.user_cache_path("hmmtail")


def read(key: Key) -> Tables | None:
    try:
        content = _path(key).read_bytes()
        if content[:4] != _checksum(content[4:]):
            return None
        layout, parts, rules = _DECODER.decode(content[4:])
    except (OSError, msgspec.DecodeError):
        return None
    return Tables(
        layout,
        {
            (length, part): Sampled(Curve(np.frombuffer(points, "<f8").reshape(-1, 3)), end)
            for length, part, end, points in parts
        },
        {(low, high): rule for low, high, rule in rules},
    )


def write(key: Key, tables: Tables) -> None:
    """Two runs that write at once lose some work at worst, and a folder that cannot be written only makes runs slow."""
    if other := read(key):
        tables = tables.merged(other.parts, other.rules)
    parts = [
        (length, part, end, curve.points.astype("<f8").tobytes())
        for (length, part), (curve, end) in tables.parts.items()
    ]
    content = msgspec.msgpack.encode((tables.layout, parts, [(*span, rule) for span, rule in tables.rules.items()]))
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        write_bytes(_path(key), _checksum(content) + content)


def _path(key: Key) -> Path:
    return folder() / digest(SAMPLING_VERSION, *msgspec.structs.astuple(key))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
