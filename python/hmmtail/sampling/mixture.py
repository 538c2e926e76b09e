"""Draws from a mixture of proposals, weighted by the balance heuristic: source(D) / sum_j share_j proposal_j(D)."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hmmtail.arrays import LN10, Floats, log_sum
from hmmtail.models.background import Chain
from hmmtail.sampling.estimate import Estimate, Tails, Weighted
from hmmtail.sampling.experiment import Distribution, Experiment
from hmmtail.sampling.tuning import Pilot

Progress = Callable[[float, float], None]

FIRST_DRAWS = 1024
_BATCH_SYMBOLS = 1 << 25
_SHALLOW = 7.0  # the -ln p, in nats, above which the source's own draws reach a tail too rarely to help


class Pool:
    """A growing sample. Each part is a proposal and its whole number of shares; draws below `floor` are not weighed."""

    def __init__(
        self, experiment: Experiment, parts: Sequence[tuple[Distribution, int]], floor: float = -np.inf
    ) -> None:
        self.experiment, self.parts, self.floor = experiment, parts, floor
        self.deviation = 0.0  # of the best proposal's pilot
        self.weighted = Weighted(np.empty(0), np.empty(0), 1)
        self.count = 0
        self._scores: list[Floats] = []
        self._log_weights: list[Floats] = []

    @classmethod
    def natural(cls, experiment: Experiment) -> "Pool":
        return cls(experiment, [(experiment.natural, 1)])

    @classmethod
    def around(cls, experiment: Experiment, pilots: Sequence[Pilot], floor: float) -> "Pool":
        """The best pilot's proposal, and others that cover what it may miss."""
        if not pilots:
            return cls.natural(experiment)
        best, *others = pilots
        nearby = [best.weaker(), *best.neighbours()]
        parts = [(best.proposal, 6 - len(nearby))] + [(best.family.proposal(theta), 1) for theta in nearby]
        parts += [(pilot.proposal, 1) for pilot in others if pilot.on_target or not best.on_target]
        if best.neg_log_p < _SHALLOW or experiment.sign < 0 or best.deviation > 2:  # such a deviation overstates -ln p
            parts += [(proposal, 1) for proposal in _defences(experiment)]
        pool = cls(experiment, [part for part in parts if math.isfinite(part[0].log_z)], floor)
        pool.deviation = best.deviation
        return pool

    def draws_within(self, cells: float, least: int, most: int) -> int:
        """How many draws take that much work: each is drawn and scored, and about half meet every proposal."""
        return self.experiment.affordable(cells / (2 + len(self.parts) / 2), least, most)

    def grow(self, count: int) -> None:
        """To at least `count` draws."""
        if self.count >= count:
            return
        experiment, shares = self.experiment, np.array([share for _, share in self.parts])
        total = int(shares.sum())
        most = max(_BATCH_SYMBOLS // int(np.sum(experiment.length)), 32)
        while self.count < count:
            rounds = -(-min(count - self.count, most) // total)
            draws = experiment.draw(*((proposal, share * rounds) for proposal, share in self.parts))
            scores = experiment.scores(draws)
            draws = draws.take(scores >= self.floor)
            if [proposal for proposal, _ in self.parts] == [experiment.source]:
                log_weights = np.zeros(len(draws.batch))
            else:
                densities = np.column_stack([proposal.log_density(draws) for proposal, _ in self.parts])
                log_weights = experiment.source.log_density(draws) - log_sum(densities + np.log(shares / total))
            self._scores.append(scores[scores >= self.floor])
            self._log_weights.append(log_weights)
            self.count += rounds * total
        self.weighted = Weighted(np.concatenate(self._scores), np.concatenate(self._log_weights), self.count)

    def sample(
        self, cuts: Callable[[Weighted], Floats], rel_error: float, most: int, progress: Progress | None = None
    ) -> None:
        """Grows until the tails at `cuts` have converged, or to `most` draws."""
        self.grow(min(FIRST_DRAWS, most))
        while self.count < most:
            tails = self.weighted.tails(cuts(self.weighted))
            shortfall = float(np.max(_shortfall(tails, rel_error), initial=0))
            if shortfall <= 1 or (self.count >= 16 * FIRST_DRAWS and not tails.effective.any()):
                return
            if progress:
                progress(self.count, min(self.count * shortfall, most))
            self.grow(min(int(self.count * np.clip(1.1 * shortfall, 1.25, 4)), most))

    def estimate(self, cut: float, rel_error: float) -> Estimate:
        # If no draw reaches the cut, the tail at the highest one still bounds it.
        highest = self.weighted.scores[-1] if len(self.weighted.scores) else -np.inf
        tails = self.weighted.tails(np.array([cut, min(cut, highest)]))
        lows, highs = tails.interval()
        low, high = lows[0], highs[1] if highest > -np.inf else 0.0
        converged = bool(_shortfall(tails, rel_error)[0] <= 1)
        if not converged:
            high = min(high + unseen_mass(self.deviation, tails.effective[1], self.count), 0)
        log10, low, high = (float(min(value, 0) / LN10) for value in (tails.log_p[0], low, high))
        method = "mixture" if len(self.parts) > 1 else "direct"
        return Estimate(log10, low, high, self.count, float(tails.effective[0]), converged, method)


def unseen_mass(deviation: float, effective: float, count: int) -> float:
    """In nats: how far the mean of log-normal weights with this deviation may lie above that of a sample in which a few
    weights prevail. The sample's own variance says nothing of the weights that it missed."""
    reach = math.sqrt(2 * math.log(count)) - 1  # standard deviations that the sample explores
    return (deviation + max(1.2 * deviation - reach, 0) ** 2 / 2) * min(1, 10 / max(effective, 1))


def _shortfall(tails: Tails, rel_error: float) -> Floats:
    """The factor by which the sample must grow. A run that has missed the rare large weights shows a small variance
    too, so the effective size has a floor, and no one weight may count for much."""
    return np.max([(tails.error / rel_error) ** 2, 50 / np.maximum(tails.effective, 1), tails.largest / 0.04], axis=0)


def _defences(experiment: Experiment) -> list[Distribution]:
    """No tilt draws a sequence that the model cannot emit, and those belong to the lower tail. The source does, and a
    chain that makes its rarest symbols commoner finds those that the source hardly ever draws."""
    natural, background = experiment.natural, experiment.natural.background
    least = 1 / np.sum(experiment.length)
    if experiment.sign > 0 or natural.tilt is not None or not isinstance(background, Chain):
        return [natural]
    raised = np.where(background.probabilities > 0, np.maximum(background.probabilities, least), 0)
    if (raised == background.probabilities).all():
        return [natural]
    chain = Chain(background.alphabet, background.order, raised / raised.sum(axis=1, keepdims=True))
    return [natural, Distribution(experiment.model, experiment.length, chain)]
