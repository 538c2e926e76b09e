"""How long a state lasts, where the geometric distribution will not do.

Each kind turns its state into a ladder of copies. From a copy a path may loop, advance to the next, or leave the state.
"""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from hmmtail import limits
from hmmtail.arrays import Floats, as_distributions, normalized
from hmmtail.errors import InputError, whole_number

LOOP, ADVANCE, LEAVE = range(3)  # the columns of a ladder


class _Copies(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`stay` is the state's own entry in the transition matrix, which the copies share."""

    copies: int

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "copies", whole_number("copies", self.copies, 1, limits.GRAPH_STATES))

    def looping(self) -> int:
        """How many of the last copies can loop."""
        raise NotImplementedError

    def ladder(self, stay: float) -> Floats:
        ladder = np.zeros((self.copies, 3))
        ladder[-self.looping() :, LOOP] = stay
        ladder[:-1, ADVANCE], ladder[-1, LEAVE] = 1 - ladder[:-1, LOOP], 1 - stay
        return ladder

    def mean(self, stay: float) -> float:
        return self.copies + self.looping() * stay / (1 - stay) if stay < 1 else np.inf

    def refit(self, counts: Floats, pseudocount: float, stay: float) -> tuple[Self, float]:
        """The likeliest duration and `stay`, for these uses of the ladder's steps."""
        counts = counts[-self.looping() :]
        loops, total = counts[:, LOOP].sum() + pseudocount, counts.sum() + 2 * pseudocount
        return self, loops / total if 0 < stay < 1 and total > 0 else stay


class MinimumDuration(_Copies, frozen=True, tag="minimum"):
    """A chain of copies, of which only the last loops: a stay lasts `copies` steps, and then geometrically more."""

    def looping(self) -> int:
        return 1


class NegativeBinomialDuration(_Copies, frozen=True, tag="negative-binomial"):
    """n copies that each loop with probability p: a stay lasts m steps with chance C(m-1, n-1) (1-p)^n p^(m-n)."""

    def looping(self) -> int:
        return self.copies


class ExplicitDuration(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="explicit"):
    """A stay lasts d steps with chance probabilities[d - 1]. The state's transition to itself must be 0."""

    probabilities: Sequence[float]

    def __post_init__(self) -> None:
        probabilities = as_distributions("a duration's probabilities", self.probabilities)
        if probabilities.ndim != 1:
            raise InputError("a duration's probabilities must be a flat list")
        msgspec.structs.force_setattr(self, "probabilities", tuple(np.trim_zeros(probabilities, "b").tolist()))

    @property
    def copies(self) -> int:
        return len(self.probabilities)

    def ladder(self, stay: float) -> Floats:
        """Copy d is step d of the stay, and is left at the hazard rate."""
        steps = _steps_of(np.array(self.probabilities))
        return steps / steps.sum(axis=1, keepdims=True)

    def mean(self, stay: float) -> float:
        return float(np.dot(self.probabilities, 1 + np.arange(self.copies)))

    def refit(self, counts: Floats, pseudocount: float, stay: float) -> tuple[Self, float]:
        """By the product of the hazards (Kaplan and Meier), so that a stay that was cut short counts as such."""
        counts = counts + _steps_of(np.where(self.probabilities, pseudocount, 0.0))
        ladder = normalized(counts, self.ladder(stay))
        return type(self)((ladder[:, LEAVE] * np.cumprod([1, *ladder[:-1, ADVANCE]])).tolist()), stay


Duration = MinimumDuration | NegativeBinomialDuration | ExplicitDuration


def _steps_of(stays: Floats) -> Floats:
    """The uses of a ladder's steps by so many stays of each length."""
    longer = np.append(np.cumsum(stays[:0:-1])[::-1], 0)
    return np.column_stack([np.zeros(len(stays)), longer, stays])
