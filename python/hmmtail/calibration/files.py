"""Calibration files, which users save and ship. docs/formats.md describes them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from hmmtail.calibration.curves import Curve
from hmmtail.calibration.tables import End, Key, Layout, Part, Rule, Sampled
from hmmtail.errors import InputError
from hmmtail.io.streams import Source, open_text, source_name
from hmmtail.models.base import Length

FORMAT = "hmmtail-calibration/3"

_Points = list[tuple[float, float, float]]
_Parts = dict[tuple[Length, Part], Sampled]


class Saved(NamedTuple):
    """One calibration of a file. Format 1 has no layout."""

    name: str
    key: Key
    layout: Layout | None
    parts: Mapping[tuple[Length, Part], Sampled]
    rules: Mapping[tuple[int, int], Rule]


@dataclass(frozen=True)
class Shipped:
    """The calibrations of one file."""

    source: str
    entries: Mapping[Key, Saved]

    def entry(self, key: Key, name: str) -> Saved:
        if key in self.entries:
            return self.entries[key]
        if same := next((other for other in self.entries if other.model == key.model), None):
            fields = [field for field in key.__struct_fields__ if getattr(same, field) != getattr(key, field)]
            raise InputError(f"{self.source}: was made with another {' and '.join(fields)} for {name}")
        raise InputError(f"{self.source}: holds no calibration, in this mode, of {name}")


class _Curve(msgspec.Struct):
    length: int | tuple[int, int]
    part: Part
    end: End
    points: _Points


class _Entry(msgspec.Struct):
    name: str
    key: Key
    layout: Layout | None
    spans: list[tuple[int, int, Rule]]
    curves: list[_Curve]

    def parts(self) -> _Parts:
        return {(each.length, each.part): Sampled(_curve(each.points), each.end) for each in self.curves}


class _Knot1(msgspec.Struct):
    length: int | tuple[int, int]
    bulk: _Points | None
    near: _Points | None
    rough: _Points
    end: str


class _Entry1(msgspec.Struct):
    name: str
    key: Key
    spans: list[tuple[int, int, Rule]]
    knots: list[_Knot1]

    @property
    def layout(self) -> None:
        return None

    def parts(self) -> _Parts:
        parts: _Parts = {}
        for knot in self.knots:
            end: End = "top" if knot.end == "top" else "reach" if knot.end else "open"
            parts[knot.length, "far"] = Sampled(_curve(knot.rough), end)
            if knot.bulk is not None:
                parts[knot.length, "bulk"] = Sampled(_curve(knot.bulk), "complete")
            if knot.near is not None:
                parts[knot.length, "near"] = Sampled(_curve(knot.near), "complete")
        return parts


class _File(msgspec.Struct):
    format: str
    checksum: str = ""
    calibrations: msgspec.Raw = msgspec.Raw(b"[]")


_ENTRIES: dict[str, Any] = {
    "hmmtail-calibration/1": list[_Entry1],
    "hmmtail-calibration/2": list[_Entry],
    FORMAT: list[_Entry],
}


def text(calibrations: Iterable[Saved]) -> str:
    entries = [
        _Entry(
            name=saved.name,
            key=saved.key,
            layout=saved.layout,
            spans=[(*span, rule) for span, rule in sorted(saved.rules.items())],
            curves=[
                _Curve(length, part, end, curve.points.tolist())  # type: ignore[arg-type]
                for (length, part), (curve, end) in sorted(saved.parts.items())
            ],
        )
        for saved in calibrations
    ]
    entries = msgspec.json.decode(
        msgspec.json.encode(entries), type=list[_Entry]
    )  # as read: a float may be an int here
    content = {"format": FORMAT, "checksum": _checksum(entries), "calibrations": entries}
    return msgspec.json.encode(content).decode() + "\n"


def read(source: Source) -> Shipped:
    name = source_name(source)
    with open_text(source) as file:
        written = file.read()
    try:
        content = msgspec.json.decode(written, type=_File)
        if content.format not in _ENTRIES:
            advice = "; upgrade hmmtail" if content.format.startswith("hmmtail-calibration/") else ""
            raise InputError(f"{name}: has the format {content.format[:40]!r}, not {FORMAT}{advice}")
        entries = msgspec.json.decode(content.calibrations, type=_ENTRIES[content.format])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: is not a whole calibration file: {error}") from None
    if content.checksum != _checksum(entries):
        raise InputError(f"{name}: is damaged: its checksum does not match")
    saved = (Saved(e.name, e.key, e.layout, e.parts(), {(a, b): rule for a, b, rule in e.spans}) for e in entries)
    return Shipped(name, {each.key: each for each in saved})


def _curve(points: _Points) -> Curve:
    return Curve(np.array(points, np.float64).reshape(-1, 3))


def _checksum(entries: object) -> str:
    """Of the values, so that a file may be reformatted."""
    return hashlib.sha256(msgspec.msgpack.encode(entries)).hexdigest()
