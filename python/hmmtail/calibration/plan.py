"""Which lengths a calibration samples, and by which method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from hmmtail._core import Reduction
from hmmtail.arrays import derive_seed
from hmmtail.calibration import general
from hmmtail.calibration.cumulants import Cumulants
from hmmtail.calibration.ladder import FAR_FROM, Ladder
from hmmtail.calibration.tables import Key, Layout, Part, Sampled
from hmmtail.models.background import Background, Chain
from hmmtail.models.base import Length, Model, Scoring
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.models.profile.proposals import HitModel, HitProposals
from hmmtail.sampling.experiment import Experiment

_BOUND_CELLS = 1e8  # a second or two
_STRONG_HIT = 20  # nats of relative entropy in all nodes; hmmbuild gives a short family about 30
_WINDOWS_IN_BULK = 32  # in a longer target, even an ordinary score is some window's best hit


@dataclass(frozen=True)
class Plan:
    """With `anomaly`, the lower tail under the model's own foreground; otherwise the upper tail under noise."""

    model: Model
    scoring: Scoring
    background: Background
    seed: int
    anomaly: bool = False

    @cached_property
    def key(self) -> Key:
        kind, temperature = self.scoring.kind, self.scoring.temperature
        return Key(self.model.fingerprint, kind, temperature, self.background.fingerprint, self.anomaly, self.seed)

    @property
    def is_cacheable(self) -> bool:
        """A function has no content to digest, and a model type from elsewhere may change under one fingerprint."""
        return self.background.approximation is self.background and type(self.model).__module__.startswith("hmmtail.")

    def layout(self) -> Layout:
        layout = self.general_layout()
        if self._proposals:
            layout = replace(layout, far_from=FAR_FROM)
        if layout.smooth and self._proposals:  # a chance hit is short, however large the model
            window = _power_of_two(max(512, 16384 / len(self._proposals.weights.transitions)))
            layout = replace(layout, knots_per_octave=1, window=window)
        if layout.borrows and not self._has_weak_hits():
            return replace(layout, longest_bulk=_WINDOWS_IN_BULK * layout.window)
        return replace(layout, borrows=False)

    def general_layout(self) -> Layout:
        """What the model itself says. It is the layout of every file of format 1."""
        model, locality = self.model, self.model.locality(self.scoring)
        return Layout(
            knots_per_octave=0 if model.length_shape else locality.knots_per_octave,
            smooth=self._proposals is not None and self._proposals.is_local,
            window=self._window,
            borrows=self._hits_stay_local,
            hit_length=locality.hit_length,
            entry_cost=locality.entry_cost,
            nats=model.unit / self.scoring.temperature if self.scoring.reduction == Reduction.sum else 0.0,
            longest_bulk=None,
            far_from=None,
        )

    def experiment(self, length: Length, threads: int | None) -> Experiment:
        """Each length has random numbers of its own, so no curve depends on what else was sampled."""
        seed, source = (
            derive_seed(self.seed, self.key.model, repr(length)),
            self.model if self.anomaly else self.background,
        )
        experiment = Experiment.of(self.model, self.scoring, length, source, seed, threads)
        return experiment.branch("curve", -1 if self.anomaly else 1)

    def top_score(self, length: Length) -> float:
        """No sequence scores more. It is infinite where finding a bound would take long."""
        return self.experiment(length, 1).bounds()[1] if self.model.cells(length) <= _BOUND_CELLS else math.inf

    def pieces(self, length: Length, part: Part, first_neg_log_p: float, threads: int | None) -> Iterator[Sampled]:
        """One part of one knot, in rising pieces. The last one's end is not open."""
        if isinstance(self.model, Likelihood) and isinstance(length, int):
            cumulants = Cumulants.of(self.model, self.seed, threads)
            if cumulants.suits(length):
                yield from cumulants.sampled(length, part)
                return
        experiment = self.experiment(length, threads).branch(part)
        if part == "bulk":
            yield general.sample_bulk(experiment, brief=self._proposals is not None)
        elif exact := general.enumerated(experiment):
            yield exact
        elif self._proposals:
            yield from Ladder(experiment, self._proposals, near=part == "near", first_neg_log_p=first_neg_log_p)
        elif part == "near":
            yield from general.sample_near(experiment)
        else:
            yield from general.sample_far(experiment, first_neg_log_p)

    def _has_weak_hits(self) -> bool:
        """For a profile of a few nodes, no one hit outweighs the rest of a long sequence."""
        proposals = self.model.hit_proposals(Scoring("forward", 1)) if isinstance(self.model, HitModel) else None
        if proposals is None or not isinstance(self.model.background, Chain):
            return False
        odds = np.maximum(proposals.weights.emissions, -100)
        return bool(np.sum(self.model.background.probabilities * np.exp(odds) * odds) < _STRONG_HIT)

    @cached_property
    def _proposals(self) -> HitProposals | None:
        """Those of a ladder, if it suits this model, score and noise."""
        independent = isinstance(self.background, Chain) and self.background.order == 0
        if isinstance(self.model, HitModel) and independent and self._hits_stay_local:
            return self.model.hit_proposals(self.scoring)
        return None

    @cached_property
    def _window(self) -> int:
        locality, drawable = self.model.locality(self.scoring), self.background.approximation is self.background
        return _power_of_two(locality.window) if locality.window and locality.one_hit_decides and drawable else 0

    @cached_property
    def _hits_stay_local(self) -> bool:
        """Noise of another composition may match the model all along. Then at 8 times the window's length, most of it
        beats the window's 99th percentile, less the cost of entry."""
        if not self._window or self.background.fingerprint == self.model.background.fingerprint:
            return bool(self._window)
        short, long = (self.experiment(self._window * times, 1).branch("local") for times in (1, 8))
        percentile = np.quantile(short.scores(short.draw((short.natural, 256))), 0.99, method="nearest")
        bar = percentile - 3 * self.model.locality(self.scoring).entry_cost
        return bool(np.mean(long.scores(long.draw((long.natural, 32))) > bar) < 0.5)


def _power_of_two(length: float) -> int:
    return int(2 ** math.ceil(math.log2(length)))
