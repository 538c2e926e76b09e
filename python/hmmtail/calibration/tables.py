"""What has been sampled of a model's tail. A knot is a length that has its own curve."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np

from hmmtail import _core
from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.curves import Curve
from hmmtail.engine import engine
from hmmtail.models.base import Length

# In the order of the enumerations in cpp/tails/table.hpp, which explains them.
Part = Literal["bulk", "near", "far", "rough", "deep"]
End = Literal["open", "complete", "top", "reach"]
Rule = Literal["log", "linear", "split"]
Effort = Literal["full", "cheap", "close"]  # as in cpp/tails/surface.hpp
PARTS, ENDS, RULES, EFFORTS = get_args(Part), get_args(End), get_args(Rule), get_args(Effort)

BULK = 3.0  # the -ln p below which plain draws serve
FAR_FROM = 12.0  # p = 6e-6, which is rarer than any noise in a proteome
_PAIR, _PAIR_MARK = 2**30, 2**60  # the engine takes a pair of lengths as _PAIR_MARK + first * _PAIR + second


class Key(msgspec.Struct, frozen=True):
    """Everything that a calibration depends on."""

    model: str
    kind: str
    temperature: float
    background: str
    anomaly: bool
    seed: int


class Layout(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which lengths are knots, and which part serves a -ln p."""

    knots_per_octave: int  # 0 if every length is a knot
    smooth: bool  # whether the tail is known to follow the log of the length, so that spans need no rule
    window: int  # a length that holds any chance hit; 0 if the model's hits are not local
    borrows: bool  # whether longer targets take their tail from that length
    hit_length: float
    entry_cost: float
    nats: float  # in one unit of a score that sums over paths; 0 for other scores
    longest_bulk: int | None  # beyond this length, even the bulk is borrowed
    far_from: float | None  # the -ln p from which the near part is not consulted
    # The rest is new in format 3, and is left out of older files' checksums.
    far_knots: int = 0  # in an octave, for the far part; if there are any, the engine samples it during a look-up
    bare_from: int | None = None  # the length from which one pool of bare hits gives the bulk and the near part
    corner: int = 0  # a further knot of the far part: the model's own length, beyond which one hit cannot grow
    deep_a_residue: float = 0  # the -ln p from which the deep part serves, for each residue that one hit can have


class Sampled(NamedTuple):
    """One part of one knot."""

    curve: Curve
    end: End


class Needs(NamedTuple):
    """What a look-up lacks. A part comes with the first -ln p that it is ever asked for, and the one to reach."""

    parts: list[tuple[Length, Part, float, float]]
    rules: list[tuple[int, int]]


class Found(NamedTuple):
    """Values of -ln p, or scores, which mean nothing while there are `needs`."""

    values: Floats
    errors: Floats  # of -ln p
    established: Bools  # if not, the curves end before the value that was asked for
    needs: Needs | None


class Tables:
    """They only grow, and no value that they have given changes. Not thread-safe.

    With `tails`, a look-up samples those parts that the engine can.
    """

    def __init__(
        self,
        layout: Layout,
        parts: Mapping[tuple[Length, Part], Sampled] | None = None,
        rules: Mapping[tuple[int, int], Rule] | None = None,
    ) -> None:
        self.layout, self.engine = layout, _core.TailTable(layout)
        self.add(parts or {}, rules or {})

    def __reduce__(self) -> tuple[object, ...]:
        return Tables, (self.layout, self.parts, self.rules)

    @property
    def parts(self) -> dict[tuple[Length, Part], Sampled]:
        return {
            (_unpacked(length), PARTS[part]): Sampled(Curve(points), ENDS[end])
            for length, part, end, points in self.engine.curves()
        }

    @property
    def rules(self) -> dict[tuple[int, int], Rule]:
        return {(low, high): RULES[rule] for low, high, rule in self.engine.rules()}

    def add(self, parts: Mapping[tuple[Length, Part], Sampled], rules: Mapping[tuple[int, int], Rule]) -> None:
        """Of two versions of a part, the longer starts with the shorter."""
        for (length, part), (curve, end) in parts.items():
            packed = int(_packed(np.array([length]))[0])
            self.engine.put_curve(packed, PARTS.index(part), ENDS.index(end), curve.points)
        for span, rule in rules.items():
            self.engine.put_rule(*span, RULES.index(rule))

    def neg_log_ps(self, scores: Floats, lengths: Ints, tails: _core.HitTails | None, threads: int | None) -> Found:
        return _found(*self.engine.neg_log_ps(scores, _packed(lengths), tails, engine(threads)))

    def scores(
        self, neg_log_ps: Floats, lengths: Ints, tails: _core.HitTails | None, threads: int | None, effort: Effort
    ) -> Found:
        return _found(*self.engine.scores(neg_log_ps, _packed(lengths), EFFORTS.index(effort), tails, engine(threads)))


def _found(
    values: Floats,
    errors: Floats,
    established: Bools,
    parts: list[tuple[int, int, float, float]],
    rules: list[tuple[int, int]],
) -> Found:
    missing = [(_unpacked(length), PARTS[part], first, last) for length, part, first, last in parts]
    return Found(values, errors, established, Needs(missing, rules) if parts or rules else None)


def _packed(lengths: Ints) -> Ints:
    return lengths if lengths.ndim == 1 else _PAIR_MARK + lengths @ np.array([_PAIR, 1])


def _unpacked(length: int) -> Length:
    return length if length < _PAIR_MARK else divmod(length - _PAIR_MARK, _PAIR)
