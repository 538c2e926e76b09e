"""What has been sampled of a model's tail. A knot is a length that has its own curve."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, get_args

import msgspec
import numpy as np

from hmmtail import _core
from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.curves import Curve
from hmmtail.models.base import Length

# In the order of the enumerations in cpp/tails/table.hpp, which explains them.
Part = Literal["bulk", "near", "far"]
End = Literal["open", "complete", "top", "reach"]
Rule = Literal["log", "linear", "split"]
PARTS, ENDS, RULES = get_args(Part), get_args(End), get_args(Rule)

BULK = 3.0  # the -ln p below which plain draws serve
_PAIR = 2**31  # the engine takes a pair of lengths as first * _PAIR + second


class Key(msgspec.Struct, frozen=True):
    """Everything that a calibration depends on."""

    model: str
    kind: str
    temperature: float
    background: str
    anomaly: bool
    seed: int


class Layout(msgspec.Struct, frozen=True, kw_only=True):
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


@dataclass(frozen=True, eq=False)
class Tables:
    """Never changes, so a look-up is pure. More samples make new tables."""

    layout: Layout
    parts: Mapping[tuple[Length, Part], Sampled] = field(default_factory=dict)
    rules: Mapping[tuple[int, int], Rule] = field(default_factory=dict)

    def neg_log_ps(self, scores: Floats, lengths: Ints) -> Found:
        return self._found(lengths, *self._engine.neg_log_ps(scores, _packed(lengths)))

    def scores(self, neg_log_ps: Floats, lengths: Ints, *, cheap: bool = False) -> Found:
        """`cheap` gives a lower estimate, from the far parts alone."""
        return self._found(lengths, *self._engine.scores(neg_log_ps, _packed(lengths), cheap))

    def merged(self, parts: Mapping[tuple[Length, Part], Sampled], rules: Mapping[tuple[int, int], Rule]) -> Self:
        """With these too. Of two versions of a part, the longer starts with the shorter."""

        def extent(part: Sampled) -> tuple[bool, float]:
            return part.end != "open", part.curve.top

        longer = {
            at: part for at, part in parts.items() if at not in self.parts or extent(part) > extent(self.parts[at])
        }
        return replace(self, parts={**self.parts, **longer}, rules={**rules, **self.rules})

    def __reduce__(self) -> tuple[object, ...]:
        return Tables, (self.layout, self.parts, self.rules)

    @cached_property
    def _engine(self) -> _core.TailTable:
        curves = [
            (
                length if isinstance(length, int) else length[0] * _PAIR + length[1],
                PARTS.index(part),
                ENDS.index(end),
                curve.points,
            )
            for (length, part), (curve, end) in self.parts.items()
        ]
        return _core.TailTable(self.layout, curves, [(*span, RULES.index(rule)) for span, rule in self.rules.items()])

    @staticmethod
    def _found(
        lengths: Ints,
        values: Floats,
        errors: Floats,
        established: Bools,
        parts: list[tuple[int, int, float, float]],
        rules: list[tuple[int, int]],
    ) -> Found:
        missing: list[tuple[Length, Part, float, float]] = [
            (length if lengths.ndim == 1 else divmod(length, _PAIR), PARTS[part], first, last)
            for length, part, first, last in parts
        ]
        return Found(values, errors, established, Needs(missing, rules) if parts or rules else None)


def _packed(lengths: Ints) -> Ints:
    return lengths if lengths.ndim == 1 else lengths @ np.array([_PAIR, 1])
