"""Calibrations on disk: in the cache, and in files that users ship. Both have the format of docs/formats.md."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from hmmtail.arrays import digest
from hmmtail.calibration.curves import Curve
from hmmtail.calibration.knots import Parts
from hmmtail.errors import InputError
from hmmtail.io.output import write_bytes
from hmmtail.io.streams import Source, open_text, source_name
from hmmtail.models.base import Length

FORMAT = "hmmtail-calibration/1"
_SAMPLING = 1  # raise it when sampling changes, so that the cache starts afresh; shipped files stay valid

_Points = list[tuple[float, float, float]]


class Key(msgspec.Struct, frozen=True):
    """Everything that a calibration depends on."""

    model: str
    kind: str
    temperature: float
    background: str
    anomaly: bool
    seed: int


@dataclass
class Stored:
    key: Key
    name: str
    knots: dict[Length, Parts] = field(default_factory=dict)
    rules: dict[tuple[int, int], str] = field(default_factory=dict)

    def merge(self, other: "Stored") -> None:
        self.rules = other.rules | self.rules
        for length, parts in other.knots.items():
            self.knots.setdefault(length, Parts()).merge(parts)

    def size(self) -> int:
        """Grows with each addition."""
        sizes = (
            sum(1 + len(c.scores) for c in (p.bulk, p.near, p.rough) if c) + bool(p.end) for p in self.knots.values()
        )
        return len(self.rules) + sum(sizes)


class _Knot(msgspec.Struct):
    length: int | tuple[int, ...]
    bulk: _Points | None
    near: _Points | None
    rough: _Points
    end: str


class _Entry(msgspec.Struct):
    name: str
    key: Key
    spans: list[tuple[int, int, str]]
    knots: list[_Knot]


class _Header(msgspec.Struct):
    format: str


class _File(_Header):
    checksum: str
    calibrations: list[_Entry]


def write(path: str | os.PathLike[str], calibrations: Iterable[Stored]) -> None:
    def points(curve: Curve) -> _Points:
        return list(zip(curve.scores.tolist(), curve.levels.tolist(), curve.errors.tolist(), strict=True))

    entries = [
        _Entry(
            stored.name,
            stored.key,
            [(*span, rule) for span, rule in sorted(stored.rules.items())],
            [
                _Knot(length, p.bulk and points(p.bulk), p.near and points(p.near), points(p.rough), p.end)
                for length, p in sorted(stored.knots.items())
            ],
        )
        for stored in calibrations
    ]
    write_bytes(path, msgspec.json.encode(_File(FORMAT, _checksum(entries), entries)) + b"\n")


def read(source: Source) -> dict[Key, Stored]:
    def curve(points: _Points) -> Curve:
        return Curve(*np.array(points, np.float64).reshape(-1, 3).T)

    def parts(knot: _Knot) -> Parts:
        bulk, near = (None if points is None else curve(points) for points in (knot.bulk, knot.near))
        return Parts(bulk, near, curve(knot.rough), knot.end)

    name = source_name(source)
    with open_text(source) as file:
        text = file.read()
    try:
        declared = msgspec.json.decode(text, type=_Header).format
        if declared != FORMAT:
            advice = "; upgrade hmmtail" if declared.startswith("hmmtail-calibration/") else ""
            raise InputError(f"{name}: has the format {declared[:40]!r}, not {FORMAT}{advice}")
        content = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: is not a whole calibration file: {error}") from None
    if content.checksum != _checksum(content.calibrations):
        raise InputError(f"{name}: is damaged: its checksum does not match")
    return {
        entry.key: Stored(
            entry.key,
            entry.name,
            {knot.length: parts(knot) for knot in entry.knots},
            {(low, high): rule for low, high, rule in entry.spans},
        )
        for entry in content.calibrations
    }


def _checksum(entries: list[_Entry]) -> str:
    """Of the values, so that a file may be reformatted."""
    return hashlib.sha256(msgspec.msgpack.encode(entries)).hexdigest()


def cache_folder() -> Path:
    if folder := os.environ.get("HMMTAIL_CACHE"):
        return Path(folder)
    import platformdirs

    return platformdirs.user_cache_path("hmmtail")


def _cache_file(key: Key) -> Path:
    return cache_folder() / f"{digest(FORMAT, _SAMPLING, *msgspec.structs.astuple(key))}.json"


def read_cache(stored: Stored) -> None:
    """Adds what the cache holds. A missing or damaged entry holds nothing."""
    with contextlib.suppress(InputError, KeyError):
        stored.merge(read(_cache_file(stored.key))[stored.key])


def write_cache(stored: Stored) -> None:
    """Two runs that write at once lose some work at worst, and a folder that cannot be written only makes runs slow."""
    read_cache(stored)
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        write(_cache_file(stored.key), [stored])
