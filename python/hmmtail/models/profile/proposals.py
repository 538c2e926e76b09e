"""Proposals for the models whose hits a Plan7 profile can draw: profiles themselves, and queries."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, scale_scores
from hmmtail.engine import engine
from hmmtail.models.base import Model, Scoring, Tilt
from hmmtail.models.batch import Batch


class HitDraws(NamedTuple):
    """A sequence and its path are drawn with probability Pr(D|B) w(path, D) F(path) / Z. See cpp/proposals."""

    log_z: float
    batch: Batch
    log_factors: Floats  # log F


class Plan7Weights(NamedTuple):
    """Log weights, as cpp/plan7/plan7.hpp lays them out. The emissions have no ambiguous codes."""

    transitions: Floats
    emissions: Floats
    mode: _core.Mode
    multihit: bool
    flank_beta: float

    @classmethod
    def of_bare_hit(cls, transitions: Floats, emissions: Floats) -> "Plan7Weights":
        """One local hit, between flanks that weigh nothing."""
        return cls(transitions, emissions, _core.Mode.__members__["local"], multihit=False, flank_beta=0.0)

    def tilted(self, tilt: Tilt) -> "Plan7Weights":
        return self._replace(
            transitions=scale_scores(self.transitions, tilt.transition),
            emissions=scale_scores(self.emissions, tilt.emission),
            flank_beta=self.flank_beta * tilt.transition,
        )

    def draw(self, frequencies: Floats, length: int, *, count: int, short_hit: float, seed: int) -> HitDraws:
        """Hits of more than about `short_hit` residues are drawn less often than their weight says."""
        log_z, rows, log_factors = _core.draw_hits(*self, frequencies, short_hit, count, length, seed, engine(1))
        return HitDraws(log_z, Batch.of_rows(rows), log_factors)

    def weigher(self, threads: int | None) -> Callable[[Batch], Floats]:
        """What gives log Z(D), the weight of all paths."""
        native = _core.Plan7(*self)
        return lambda batch: native.score(Reduction.sum, batch, engine(threads))


class HitProposals(NamedTuple):
    """A good proposal at each `beta`: the emissions' inverse temperature, over the model's natural one.

    Transitions get the tilt `stiffness * max(beta^0.45, beta^power)`. Less lets gaps multiply into paths that no high
    score uses. The constants are those that left the log weights the least deviation at a given score, on Pfam and
    Dfam profiles and on queries, at lengths from 12 to 512.
    """

    weights: Plan7Weights  # in the model's own nats or units
    natural_beta: float
    first_beta: float  # where draws begin to leave the bulk
    stiffness: float
    power: float
    warming: float = 0  # of the near tail: its first beta falls by this power of the length, and is `first_beta` at 128

    @property
    def is_local(self) -> bool:
        """Whether a hit may cover any part of the model. The first pool then holds scores of every size."""
        return self.weights.mode == _core.Mode.__members__["local"]

    def tilt(self, beta: float) -> Tilt:
        transition = self.stiffness * max(beta**0.45, beta**self.power)
        return Tilt(self.natural_beta * transition, self.natural_beta * beta)

    def tails(
        self, frequencies: Floats, reduction: Reduction, is_log_odds: bool, unit: float, seed: int
    ) -> _core.HitTails:
        """See cpp/tails/subject.hpp. `unit` is the model's."""
        beta = self.natural_beta
        weights = self.weights if beta == 1 else self.weights.tilted(Tilt(beta, beta))
        # A query's flanks are free, and its scores are often whole. A profile pays for flanks, as its null model does.
        null_length = self.weights.flank_beta > 0
        lattice = float(not null_length and all((each == each.round()).all() for each in self.weights[:2]))
        return _core.HitTails(
            *weights, frequencies, reduction, is_log_odds, self.stiffness, unit * beta, null_length, lattice, seed
        )


class HitModel(Model):
    @abstractmethod
    def hit_proposals(self, scoring: Scoring) -> HitProposals | None:
        """None for a kind of score that they do not suit."""
