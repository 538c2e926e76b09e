"""The family of proposals for an HMM whose noise has hidden states, or whose emissions have lags."""

from collections.abc import Sequence

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.models import log_odds
from hmmtail.models.background import Background, Chain
from hmmtail.models.base import Model
from hmmtail.models.ordinary.blend import Blend, Either, Member, Proposal
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.gapped import Gapped
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.hidden import HiddenNoise
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.numeric import Independent
from hmmtail.models.ordinary.trellis import ONE_STATE
from hmmtail.sampling.experiment import Distribution, Draws, Experiment
from hmmtail.sampling.families import Family

_REACH = 0.5  # a large change in a nudge; at 1 or 2, tuning overshot beyond the signal (bench/noise.py)
_MOST_EDGES = 20_000  # of a blend of two whole models
_MOST_NUDGES = 600  # that a pilot can fit
_EXPONENT = 4.0  # the first parameter at theta = 1, so that a large change in it is as large as one in a nudge


class Blends(Family):
    """The first parameter goes from one model to the other, and the rest are a blend's nudges."""

    is_curved = True

    def __init__(self, experiment: Experiment, blend: Blend, origin: float, start: float, wide: bool = False) -> None:
        self._experiment, self._blend = experiment, blend
        model, length = experiment.model, experiment.length
        assert isinstance(length, int)
        self._length: int | Gaps = model.gaps if isinstance(model, Gapped) else length
        self._nudges = blend.parameters if blend.parameters <= _MOST_NUDGES else 0
        self.origin = np.append(_EXPONENT * origin, np.zeros(self._nudges))
        self._start = np.append(_EXPONENT * start, wide * blend.widening()[: self._nudges])
        self.pilot_size = max(512, 4 * self._nudges)

    def start(self, hint: Draws | None) -> Floats:
        return self._start

    def at(self, theta: Floats) -> Proposal:
        nudges = theta[1:] if self._nudges else np.zeros(self._blend.parameters)
        return self._blend.proposal(float(np.clip(theta[0] / _EXPONENT, 0, 1)), nudges, self._length)

    def proposal(self, theta: Floats) -> Distribution:
        return Distribution(self._experiment.model, self._experiment.length, self.at(theta))

    def features(self, theta: Floats, draws: Draws) -> Floats:
        here, step, along = self.at(theta), 0.01 if theta[0] < _EXPONENT / 2 else -0.01, np.zeros(len(draws.batch))
        if 0 < theta[0] < _EXPONENT:
            beside = self.at(theta + step * np.eye(1, len(theta))[0])
            along = (draws.log_probability(beside) - draws.log_probability(here)) / step
        return np.column_stack(
            [along, *([self._blend.slopes(here, draws.batch, draws.threads)] if self._nudges else [])]
        )

    def scale(self, theta: Floats) -> float:
        return max(_REACH, float(np.abs(theta[1:]).max(initial=0)) / 8)


class Together(Family):
    """Equal shares of tuned blends. Each may have found another way into the tail, and missed the others.

    The one parameter is 0 at their origins, and 1 where they were tuned.
    """

    origin = np.zeros(1)

    def __init__(self, experiment: Experiment, tuned: Sequence[tuple[Family, Floats]]) -> None:
        self._experiment, self.pilot_size = experiment, 512
        self._tuned = [(family, theta - family.origin) for family, theta in tuned if isinstance(family, Blends)]

    def start(self, hint: Draws | None) -> Floats:
        return np.ones(1)

    def proposal(self, theta: Floats) -> Distribution:
        parts = [family.at(family.origin + theta[0] * step) for family, step in self._tuned]
        return Distribution(self._experiment.model, self._experiment.length, Either(parts))

    def features(self, theta: Floats, draws: Draws) -> Floats:
        return self._experiment.scores(draws)[:, None]

    def scale(self, theta: Floats) -> float:
        return 1.0


def blends_for(experiment: Experiment) -> list[Family]:
    """Several that start far apart; or none, where tilts serve."""
    model, source = _plain(experiment.model), experiment.natural
    emitter = _plain(source.model) if source.tilt is not None else None
    if not isinstance(model, HMM):
        return []
    if model.has_tilts(source.background) and not (isinstance(emitter, HMM) and emitter.emissions.lags):
        return []
    # The score rises from `low` to `high`. Any other source takes the place of the end that the tail leads away from.
    low: HMM | Background = model.background
    high: HMM | Background = model
    origin = float(emitter is model)
    if emitter is not model and (emitter or source.background.fingerprint != model.background.fingerprint):
        other = emitter if isinstance(emitter, HMM) else source.background
        low, high, origin = (other, high, 0.0) if experiment.sign > 0 else (low, other, 1.0)
    ends, families = (_member(model, low), _member(model, high)), list[Family]()
    near = 0.9 if experiment.sign > 0 else 0.1  # the end that the tail leads to
    if _edges(ends[0]) * _edges(ends[1]) <= _MOST_EDGES:
        blend = Blend(*ends)
        if blend.parameters <= _MOST_NUDGES:
            starts = (0.5, False), (round(near), False), (near, True)
            return [Blends(experiment, blend, origin, start, wide) for start, wide in starts]
        families.append(Blends(experiment, blend, origin, 0.5))
    # Each of two large models is blended with one state that sums up the other.
    families.append(Blends(experiment, Blend(ends[0], _member(model, high, pooled=True)), origin, 0.05))
    return [*families, Blends(experiment, Blend(_member(model, low, pooled=True), ends[1]), origin, 0.95)]


def _plain(model: Model) -> Model:
    return model.model if isinstance(model, Gapped) else model


def _member(model: HMM, source: HMM | Background, pooled: bool = False) -> Member:
    """A Markov chain is stood in for by its composition."""
    source = source.hmm if isinstance(source, HiddenNoise) else source
    if isinstance(source, HMM) and not pooled:
        return Member(source.dynamics.trellis, source.emissions)
    source = source.emissions.long_run(source.dynamics.occupancy) if isinstance(source, HMM) else source
    if isinstance(source, Chain):
        return Member(ONE_STATE, Categorical(log_odds.composition(source)[None], model.alphabet))
    assert isinstance(source, Independent)
    return Member(ONE_STATE, source.emissions)


def _edges(member: Member) -> int:
    components = member.emissions.weights.shape[1] if isinstance(member.emissions, GaussianMixture) else 1
    return len(member.trellis.source) * components**2
