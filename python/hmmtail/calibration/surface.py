"""The score at any level and any length, from the curves at a few lengths."""

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, derive_seed
from hmmtail.calibration.knots import BULK, FAR, Knot, Parts
from hmmtail.calibration.spans import Span, choose_rule, first_knots
from hmmtail.calibration.store import Stored
from hmmtail.models.background import Background
from hmmtail.models.base import Length, Model, Scoring
from hmmtail.sampling.experiment import Experiment

# A chance hit at level u is taken to fit in this many times u residues.
_RESIDUES_A_LEVEL = 8
_LONE_HIT = 9  # the level from which the rest of a sequence adds next to nothing to its best hit
_CROWDED = 3  # residues a level, below which hits compete for room

# Lengths that share their knots: a span between two, or one length that is itself a knot.
Place = Span | tuple[Length]


class Surface:
    """Samples what it lacks, into `stored`. Not thread-safe."""

    def __init__(self, model: Model, scoring: Scoring, background: Background, stored: Stored) -> None:
        self.model, self.scoring, self.background, self.stored = model, scoring, background, stored
        self.threads: int | None = None
        self._knots: dict[Length, Knot] = {}
        self.locality = model.locality(scoring)
        window = (
            self.locality.window if background.approximation is background and self.locality.one_hit_decides else None
        )
        self._usual_window = 2 ** math.ceil(math.log2(window)) if window else math.inf

    def _window(self, length: Length) -> float:
        """The length that longer ones borrow their tail from; infinite if this one cannot."""
        borrows = isinstance(length, int) and length > self._usual_window and self._hits_stay_local
        return self._usual_window if borrows else math.inf

    @cached_property
    def _hits_stay_local(self) -> bool:
        """Noise of another composition may match the model all along, so that scores grow with the length."""
        if self.background.fingerprint == self.model.background.fingerprint:
            return True
        short, long = (self.experiment(int(self._usual_window) * times).branch("local") for times in (1, 8))
        bar = np.quantile(short.scores(short.draw((short.natural, 256))), 0.99, method="nearest")
        return bool(np.mean(long.scores(long.draw((long.natural, 32))) > bar - 3 * self.locality.entry_cost) < 0.5)

    def experiment(self, length: Length) -> Experiment:
        key = self.stored.key
        seed = derive_seed(key.seed, key.model, repr(length))
        source = self.model if key.anomaly else self.background
        experiment = Experiment.of(self.model, self.scoring, length, source, seed, self.threads)
        return experiment.branch("curve", -1 if key.anomaly else 1)

    def places(self, lengths: Ints) -> Iterator[tuple[Place, Ints]]:
        """Each place, and the indexes of the lengths that lie in it."""
        if lengths.ndim > 1:
            pairs, members = np.unique(lengths, axis=0, return_inverse=True)
            yield from (((as_length(pair),), np.flatnonzero(members == i)) for i, pair in enumerate(pairs))
            return
        knots = first_knots(self.locality.knots_per_octave, lengths.max(initial=0))
        above = np.searchsorted(knots, lengths)
        for i in np.unique(above):
            yield from self._divide(int(knots[i - 1]) if i else 0, int(knots[i]), lengths, np.flatnonzero(above == i))

    def _divide(self, low: int, high: int, lengths: Ints, members: Ints) -> Iterator[tuple[Place, Ints]]:
        """For lengths above `low` and up to `high`."""
        if (on_knot := lengths[members] == high).any():
            yield (high,), members[on_knot]
        if not len(members := members[~on_knot]):
            return
        rule = self._rule(low, high)
        if rule != "split":
            yield Span(low, high, rule), members
            return
        middle = (low + high) // 2
        yield from self._divide(low, middle, lengths, members[lengths[members] <= middle])
        yield from self._divide(middle, high, lengths, members[lengths[members] > middle])

    def _rule(self, low: int, high: int) -> str:
        if low >= self._window(high):
            return "log"
        if (low, high) not in self.stored.rules:
            self.stored.rules[low, high] = choose_rule(self.experiment, low, high)
        return self.stored.rules[low, high]

    def highest_scores(self, lengths: Ints, levels: Floats | float, errors: Floats) -> Floats:
        """Bounds on the scores. They take a pass each, and so are infinite but where a curve has plainly run out."""
        bound, wanted = cache(lambda length: self.experiment(length).bounds()[1]), errors > 0.3 + 0.02 * levels
        highest = np.full(len(lengths), np.inf)
        highest[wanted] = [bound(as_length(length)) for length in lengths[wanted]]
        return highest

    def scores(self, place: Place, lengths: Ints, levels: Floats, rough: bool = False) -> tuple[Floats, Floats]:
        """lengths x levels: the scores, and the errors of their levels. `rough` ones are cheap, and have no errors."""
        scores, errors = np.zeros((2, len(lengths), len(levels)))
        longest = place.high if isinstance(place, Span) else place[0]
        windows = np.maximum(self._window(longest), 2 ** np.ceil(np.log2(_RESIDUES_A_LEVEL * np.maximum(levels, 1))))
        windows[(levels < BULK) | (windows >= (longest if isinstance(longest, int) else 0))] = 0
        crowded = np.zeros(len(levels), bool)
        if isinstance(place, Span) and self._usual_window < math.inf:
            crowded = levels > max(2 * FAR, place.low / _CROWDED)
            if crowded.any():
                scores[:, crowded], errors[:, crowded] = self._closely(place, lengths, levels[crowded])
        for window in np.unique(windows[~crowded]):
            columns = (windows == window) & ~crowded
            find = partial(self._repeat, int(window)) if window else partial(self._interpolate, place)
            scores[:, columns], errors[:, columns] = find(lengths, levels[columns], rough)
        return scores, errors

    def _closely(self, span: Span, lengths: Ints, levels: Floats) -> tuple[Floats, Floats]:
        """Where hits fill the sequence, the tail bends at each length that fits one more. So these levels get knots of
        their own within the span."""
        parts = math.ceil(
            math.log2(span.high / span.low) * self.locality.knots_per_octave * (4 if span.low > 100 else 8)
        )
        knots = np.unique(np.round(np.geomspace(span.low, span.high, parts + 1)).astype(int)).tolist()
        scores, errors = np.zeros((2, len(lengths), len(levels)))
        above = np.searchsorted(knots, lengths)
        for i in np.unique(above):
            for knot in set(knots[i - 1 : i + 1]) - {span.low, span.high}:
                self._knot(knot, max(span.low / _CROWDED, 2 * FAR) / 1.3)
            part = Span(knots[i - 1], knots[i], span.rule)
            scores[above == i], errors[above == i] = self._interpolate(part, lengths[above == i], levels, False)
        return scores, errors

    def _interpolate(self, place: Place, lengths: Ints, levels: Floats, rough: bool) -> tuple[Floats, Floats]:
        """At equal levels in the near tail. Far out, where levels grow with the length, at equal levels per residue."""
        if not isinstance(place, Span):
            return self._at(place[0], levels, rough)
        column, weight = lengths[:, None], place.weights(lengths)[:, None]
        power = np.where(levels < BULK, 0, levels / (levels + 2 * column))
        (low, low_error), (high, high_error) = (self._at(k, levels * (k / column) ** power, rough) for k in place[:2])
        between = 4 * weight * (1 - weight) * (0.03 + 0.005 * levels)
        error = np.sqrt(((1 - weight) * low_error) ** 2 + (weight * high_error) ** 2 + between**2)
        return (1 - weight) * low + weight * high, error

    def _repeat(self, window: int, lengths: Ints, levels: Floats, rough: bool) -> tuple[Floats, Floats]:
        """A long sequence offers a hit more places than the window does: it is so much likelier, and pays for it."""
        hit, ratio = min(self.locality.hit_length, window / 2), lengths[:, None] / window
        places = (lengths[:, None] - hit) / (window - hit)
        # If hits fall independently, it is -log(1 - p) that grows with the places.
        expected = np.log(-np.log1p(-np.exp(-np.minimum(levels, 30)))) - np.maximum(levels - 30, 0)
        own = np.log(places) - expected
        scores, errors = self._at(window, own, rough)
        errors = np.hypot(errors, 0.1 + 0.005 * levels)
        if self.scoring.reduction == Reduction.sum and not rough and (near := levels < _LONE_HIT).any():
            nats = self.model.unit / self.scoring.temperature
            rest = np.log(places - 1) + self._log_mean_below(window, own[:, near], nats)
            rise = np.logaddexp(0, rest - nats * scores[:, near])
            scores[:, near] += rise / nats
            errors[:, near] = np.hypot(errors[:, near], rise / 2)
        return scores - self.locality.entry_cost * np.log2(ratio), errors

    def _log_mean_below(self, window: int, levels: Floats, nats: float) -> Floats:
        """What each other window adds to a sum over paths: the mean of exp(score), up to each level."""
        grid = BULK + 0.25 * np.arange(math.ceil(4 * (levels.max() - BULK)) + 2)
        terms = nats * self._at(window, grid, False)[0] - grid + math.log(0.25)
        terms[0] += math.log(4 / 0.25)  # the bulk, as on Pfam profiles; it spares sampling one
        return np.interp(levels, grid, np.logaddexp.accumulate(terms))

    def _at(self, length: Length, levels: Floats, rough: bool) -> tuple[Floats, Floats]:
        borrows = isinstance(length, int) and self._window(length) < math.inf
        knot = self._knot(length, max(np.sum(length) / _RESIDUES_A_LEVEL / 4, FAR + 1) if borrows else 5)
        return (knot.rough(levels), np.zeros(levels.shape)) if rough else knot.at(levels)

    def _knot(self, length: Length, first_level: float) -> Knot:
        if length not in self._knots:
            parts = self.stored.knots.setdefault(length, Parts())
            self._knots[length] = Knot(parts, cache(partial(self.experiment, length)), first_level)
        return self._knots[length]


def as_length(length: Ints) -> Length:
    """From a row of an array of lengths."""
    return tuple(length.tolist()) if length.ndim else int(length)
