"""Which lengths a calibration samples, and by which method."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import derive_seed
from hmmtail.calibration.tables import FAR_FROM, Key, Layout
from hmmtail.models.background import Background, Chain
from hmmtail.models.base import Length, Model, Scoring
from hmmtail.models.profile.proposals import HitModel, HitProposals
from hmmtail.sampling.experiment import Experiment

_BOUND_CELLS = 1e8  # a second or two
_STRONG_HIT = 20  # nats of relative entropy in all nodes; hmmbuild gives a short family about 30
_FAINT_HIT = 4  # the same; with less, a high sum comes from the whole sequence, which a ladder missed at 2 but not at 5
_STEP_ERROR = 0.9  # nats, over the nodes; from counting, for queries and profiles of 2 to 30
_BARE_FROM = 27  # residues; in a shorter target, the ends cut too many hits short for bare ones to stand for them
_LOCAL_KNOTS, _GLOCAL_KNOTS = 4, 16  # in an octave; the far tail bends at each length that fits one more hit
_DEEP_A_RESIDUE = 0.3  # nats; a third of what a member of a Pfam family has, so that most need no more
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
        if self.proposals:
            # The saddlepoints of a local sum of log-odds start too high, so bare hits or a ladder must lead up to them.
            far_knots = _LOCAL_KNOTS if layout.smooth else _GLOCAL_KNOTS
            layout = replace(layout, corner=len(self.proposals.weights.transitions), far_knots=far_knots)
            if self._has_bare_hits:
                return replace(layout, knots_per_octave=far_knots, window=0, borrows=False, bare_from=_BARE_FROM)
            layout = replace(
                layout, far_from=FAR_FROM, far_knots=0 if layout.smooth and self._is_log_odds else far_knots
            )
            layout = replace(layout, deep_a_residue=0 if layout.smooth else _DEEP_A_RESIDUE)
        if layout.smooth and self.proposals:  # a chance hit is short, however large the model
            window = _power_of_two(max(512, 16384 / len(self.proposals.weights.transitions)))
            layout = replace(layout, knots_per_octave=1, window=window)
        if layout.borrows and not self.has_weak_hits:
            return replace(layout, longest_bulk=_WINDOWS_IN_BULK * layout.window)
        return replace(layout, borrows=False)

    def general_layout(self) -> Layout:
        """What the model itself says. It is the layout of every file of format 1."""
        model, locality = self.model, self.model.locality(self.scoring)
        return Layout(
            knots_per_octave=0 if model.length_shape else locality.knots_per_octave,
            smooth=self.proposals is not None and self.proposals.is_local,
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

    @cached_property
    def tails(self) -> _core.HitTails | None:
        """What the engine samples by itself. Not thread-safe."""
        if not self.proposals:
            return None
        assert isinstance(self.background, Chain)
        frequencies, seed = self.background.probabilities[0], derive_seed(self.seed, self.key.model)
        return self.proposals.tails(frequencies, self.scoring.reduction, self._is_log_odds, self.model.unit, seed)

    @property
    def _has_bare_hits(self) -> bool:
        """Whether cpp/tails/near.hpp serves it."""
        multihit = self.proposals is not None and self.proposals.is_local and self.proposals.weights.multihit
        return multihit and self._is_log_odds and not self.has_weak_hits

    @property
    def _is_log_odds(self) -> bool:
        return self.scoring.kind == "forward" and self._has_own_noise

    @property
    def _has_own_noise(self) -> bool:
        own = self.model.background
        return self.background is own or self.background.fingerprint == own.fingerprint

    @property
    def has_weak_hits(self) -> bool:
        """For a profile of a few nodes, no one hit outweighs the rest of a long sequence."""
        return self._information < _STRONG_HIT

    @cached_property
    def _information(self) -> float:
        """A profile's relative entropy in all nodes, in nats; infinite for other models."""
        proposals = self.model.hit_proposals(Scoring("forward", 1)) if isinstance(self.model, HitModel) else None
        if proposals is None or not isinstance(self.model.background, Chain):
            return math.inf
        odds = np.maximum(proposals.weights.emissions, -100)
        return float(((np.exp(odds) * odds) @ self.model.background.probabilities.T).sum())

    @cached_property
    def proposals(self) -> HitProposals | None:
        """Those of a ladder, if it suits this model, score and noise."""
        independent = isinstance(self.background, Chain) and self.background.order == 0
        is_diffuse = self.scoring.reduction == Reduction.sum and self._information < _FAINT_HIT
        if isinstance(self.model, HitModel) and independent and not is_diffuse and self._hits_stay_local:
            return self.model.hit_proposals(self.scoring)
        return None

    @property
    def step_error(self) -> float:
        """Of -ln p. The best paths of a few nodes have few scores, whose uneven steps a curve smooths over."""
        if self.proposals is None or self.scoring.reduction != Reduction.max:
            return 0.0
        return _STEP_ERROR / max(len(self.proposals.weights.transitions), 3)

    @cached_property
    def _window(self) -> int:
        locality, drawable = self.model.locality(self.scoring), self.background.approximation is self.background
        return _power_of_two(locality.window) if locality.window and locality.one_hit_decides and drawable else 0

    @cached_property
    def _hits_stay_local(self) -> bool:
        """Noise of another composition may match the model all along. Then at 8 times the window's length, most of it
        beats the window's 99th percentile, less the cost of entry."""
        if not self._window or self._has_own_noise:
            return bool(self._window)
        short, long = (self.experiment(self._window * times, 1).branch("local") for times in (1, 8))
        percentile = np.quantile(short.scores(short.draw((short.natural, 256))), 0.99, method="nearest")
        bar = percentile - 3 * self.model.locality(self.scoring).entry_cost
        return bool(np.mean(long.scores(long.draw((long.natural, 32))) > bar) < 0.5)


def _power_of_two(length: float) -> int:
    return int(2 ** math.ceil(math.log2(length)))
