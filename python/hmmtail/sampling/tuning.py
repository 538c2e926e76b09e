"""Pilot runs that choose proposals.

The ideal proposal puts its draws around the threshold, and its log ratio to the source is a function of the score
alone, so that the draws that matter weigh alike. Near any parameters, both the mean score and the log ratio are linear
in the family's features. One least-squares fit therefore gives the step that moves the scores as wanted, and leaves the
least deviation of the log ratio about its trend. A trust region makes that a bisection at phase transitions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.sampling.blends import Together, blends_for
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import Distribution, Draws, Experiment, check_emits, lowest_tie
from hmmtail.sampling.families import Family, families_for

_STEPS = 40
_RESHAPINGS = 3  # steps on target that only lower the deviation
_PILOT_CELLS = 1e9


@dataclass
class Pilot:
    """A pilot sample from one proposal. Draws that the model or the source finds impossible are left out."""

    family: Family
    theta: Floats
    proposal: Distribution
    draws: Draws
    scores: Floats
    log_ratios: Floats  # of the proposal to the source
    count: int
    on_target: bool = False

    @cached_property
    def weighted(self) -> Weighted:
        return Weighted(self.scores, -self.log_ratios, self.count)

    @cached_property
    def median(self) -> float:
        return float(np.sort(self.scores)[len(self.scores) // 2])

    @cached_property
    def neg_log_p(self) -> float:
        """Minus the log of the source's tail at the median."""
        return self.neg_log_p_at(self.median)

    def neg_log_p_at(self, score: float) -> float:
        return -float(self.weighted.tails(np.array([lowest_tie(score)])).log_p[0])

    def refutes(self, other: "Pilot") -> bool:
        """A poor proposal can seem to lie deep in the tail, by missing most of it. Another then finds more."""
        return self.neg_log_p_at(other.median) < other.neg_log_p - max(3, 0.05 * other.neg_log_p)

    @cached_property
    def spread(self) -> float:
        """Of the scores; 0 if they all tie."""
        return float(self.scores.std()) if self.scores.min() < lowest_tie(self.scores.max()) else 0.0

    @cached_property
    def score_shift(self) -> float:
        """How far the proposal has raised the mean score, were the source's variance the same."""
        return float(self._covariance(self.log_ratios))

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of the log ratio, and so of the log weight, at a given score."""
        return float(self._detrended(self.log_ratios).std())

    @cached_property
    def features(self) -> Floats:
        return self.family.features(self.theta, self.draws)

    def steps(self, reshape: bool) -> tuple[Floats, Floats, float]:
        """The step that most lowers the deviation at the same mean score; a direction that raises it; and how fast."""
        radial = self.theta - self.family.origin
        if not reshape or self.spread == 0:
            return np.zeros_like(radial), radial, self.score_shift
        features, count = self.features, len(self.scores)
        residuals, gains = self._detrended(features), self._covariance(features)
        # The ridge keeps parameters that do nothing, or that the pilot cannot pin down, where they are.
        ridge = 1e-3 * features.var(axis=0) + (0.1 / self.family.scale(self.theta)) ** 2
        normal = residuals.T @ residuals / count + np.diag(ridge)
        shape, direction = np.linalg.solve(normal, np.column_stack([-residuals.T @ self.log_ratios / count, gains])).T
        gain = float(gains @ direction)
        if gain <= 0.1 * self.spread * (features @ direction).std():
            return np.zeros_like(radial), radial, self.score_shift
        return shape - direction * (gains @ shape) / gain, direction, gain

    def neighbours(self) -> list[Floats]:
        """For two parameters: those on each side that give the same scores by other means, such as more gaps."""
        if len(self.theta) != 2 or self.spread == 0:
            return []
        sideways = self._covariance(self.features)[::-1] * [1, -1]
        size = max((self.features @ sideways).std(), 1e-300)
        if size < 0.3 * np.abs(sideways).max() / self.family.scale(self.theta):
            return []
        sideways /= max(size / 1.2, np.abs(sideways).max() / self.family.scale(self.theta) / 0.25)
        return [self.theta + sideways, self.theta - sideways]

    def weaker(self) -> Floats:
        """The parameters that give scores one standard deviation lower."""
        back = self.spread / self.score_shift if self.score_shift > 0 else 1
        return self.theta - min(back, 0.25) * (self.theta - self.family.origin)

    def _covariance(self, values: Floats) -> Floats:
        return (self.scores - self.scores.mean()) @ (values - values.mean(axis=0)) / len(self.scores)

    def _detrended(self, values: Floats) -> Floats:
        trend = np.vander((self.scores - self.median) / (self.spread or 1), 3 if self.spread else 1)
        return values - trend @ np.linalg.lstsq(trend, values, rcond=1e-8)[0]


# How far a pilot's scores should move; 0 if it is on target, and infinite if only the direction is known.
Goal = Callable[[Pilot], float]


def toward_score(cut: float) -> Goal:
    def miss(pilot: Pilot) -> float:
        hits = pilot.scores[pilot.scores >= cut]
        share = len(hits) / len(pilot.scores)
        if share < 0.25:
            return cut - pilot.median
        beyond_ties = np.mean(lowest_tie(pilot.scores) > hits.min())
        if share <= 0.7 or (share <= 0.9 and beyond_ties <= 0.7):
            return 0.0
        if pilot.spread == 0:
            return -np.inf
        # Go down no further than the source itself, where a threshold below nearly everything has its weight.
        return (
            0.0
            if abs(pilot.score_shift) < 0.3 * pilot.spread
            else max(min(cut - pilot.median, -pilot.spread / 2), -pilot.score_shift)
        )

    return miss


def toward_neg_log_p(neg_log_p: float, slack: float = 0.0) -> Goal:
    """The wanted -ln p may be missed by `slack` of itself."""

    def miss(pilot: Pilot) -> float:
        gap = neg_log_p - pilot.neg_log_p
        width = abs(pilot.score_shift) / pilot.spread if pilot.spread else 0.0  # the range of -ln p that it covers
        if abs(gap) <= max(slack * neg_log_p, 0.5 * width, 0.7) or (gap < 0 and 0 < width < 0.3):
            return 0.0
        return (
            max(gap * pilot.spread / width, -pilot.score_shift)
            if pilot.score_shift > 0 < width
            else np.copysign(np.inf, gap)
        )

    return miss


class Tuner:
    """Tunes for one goal after another, each from where the last left off."""

    def __init__(self, experiment: Experiment, pilot_share: float = 1.0) -> None:
        self.experiment, self.pilot_share = experiment, pilot_share
        self._families = blends_for(experiment) or families_for(experiment)
        self._last: dict[Family, Pilot] = {}

    @cached_property
    def _top(self) -> float:
        return lowest_tie(self.experiment.bounds()[1])

    def tune(self, goal: Goal, deviation: float = 0.5, good_enough: float = 1.5) -> list[Pilot]:
        """The best pilot first. Each family tries to get its deviation below `deviation`, and no other family is tried
        once one is below `good_enough`. The list is empty if no family can draw anything of use."""
        pilots: list[Pilot] = []
        for family in self._families:
            best = pilots[0] if pilots and not family.is_curved else None
            rival = best.deviation if best and best.on_target else np.inf
            if rival <= good_enough or (best and best.deviation <= good_enough and best.median >= self._top):
                break
            pilot = self._last.get(family) or self._first_pilot(family, best)
            if pilot is not None:
                self._last[family] = self._approach(pilot, goal, deviation, rival)
                pilots.append(self._last[family])
                pilots = [pilot for pilot in pilots if not any(other.refutes(pilot) for other in pilots)] or pilots
                pilots.sort(key=lambda pilot: (0, pilot.deviation) if pilot.on_target else (1, -pilot.scores.max()))
        if pilots and pilots[0].family.is_curved:
            return self._together([pilot for pilot in pilots if pilot.on_target == pilots[0].on_target])
        if pilots and pilots[0].on_target:
            self._families.sort(key=lambda family: family is not pilots[0].family)
        return pilots

    def _together(self, pilots: list[Pilot]) -> list[Pilot]:
        """One pilot of them all, but for those that are much worse than the first and find less of the tail."""
        best = pilots[0]
        kept = [
            p for p in pilots if p.deviation < best.deviation + 1 or p.neg_log_p_at(best.median) < best.neg_log_p + 1
        ]
        family = Together(self.experiment, [(pilot.family, pilot.theta) for pilot in kept])
        joint = self._run_pilot(family, family.origin, family.start(None)) if len(kept) > 1 else None
        if joint:
            joint.on_target, joint.deviation = best.on_target, best.deviation  # the others only add to its cover
        return [joint or best]

    def _first_pilot(self, family: Family, best: Pilot | None) -> Pilot | None:
        hint = best.draws if best else None
        if hint is None and family is not self._families[0]:
            hint = self.experiment.draw((self.experiment.natural, 32))
        return self._run_pilot(family, family.origin, family.start(hint) - family.origin)

    def _approach(self, pilot: Pilot, goal: Goal, deviation: float, rival: float) -> Pilot:
        family, radius, heading, reshapings, stalls = pilot.family, 0.2, 0.0, 0, 0
        best = None
        for step in range(_STEPS):
            miss = goal(pilot)
            pilot.on_target = miss == 0
            if pilot.on_target:
                best, reshapings = min(best or pilot, pilot, key=lambda pilot: pilot.deviation), reshapings + 1
                if pilot.deviation <= deviation or reshapings > _RESHAPINGS * (1 + 2 * family.is_curved):
                    break
            elif step >= _RESHAPINGS and miss > 0 and pilot.deviation > 2 * rival:
                break
            stalls = stalls + 1 if miss > 0 and pilot.median >= lowest_tie(pilot.scores.max()) else 0
            if (stalls and pilot.median >= self._top) or stalls > 10 or radius < 1e-5 or step == _STEPS - 1:
                break
            if miss:
                radius = radius / 2 if np.sign(miss) == -heading else min(radius * 1.4, 1) if heading else radius
                heading = np.sign(miss)

            reach = radius * family.scale(pilot.theta)
            shape, direction, gain = pilot.steps(reshape=family.is_curved or pilot.deviation > deviation)
            widest = reach / max(np.abs(direction).max(), 1e-300)
            distance = np.clip(miss / gain, -widest, widest) if gain > 0 else np.sign(miss) * widest
            shape *= min(1, reach / max(np.abs(shape).max(), 1e-300))
            moved = self._run_pilot(family, pilot.theta, shape + distance * direction)
            if moved is None:
                break
            if not miss and np.abs(shape).max() < 0.01 * family.scale(pilot.theta):
                reshapings = _STEPS  # there is no more to gain
            pilot = moved
        return best or pilot

    def _run_pilot(self, family: Family, theta: Floats, step: Floats) -> Pilot | None:
        """Takes as much of the step as leaves a proposal that can be drawn from and used."""
        experiment = self.experiment
        count = experiment.affordable(_PILOT_CELLS, 32, int(family.pilot_size * self.pilot_share))
        for halvings in range(8):
            proposal = family.proposal(theta + step / 2**halvings)
            if proposal.log_z == np.inf:
                continue
            check_emits(proposal)
            draws = experiment.draw((proposal, count))
            scores, source = experiment.scores(draws), experiment.source.log_density(draws)
            usable = np.isfinite(scores) & np.isfinite(source)
            if usable.sum() >= count / 4:
                draws = draws.take(usable)
                log_ratios = proposal.log_density(draws) - source[usable]
                return Pilot(family, theta + step / 2**halvings, proposal, draws, scores[usable], log_ratios, count)
        return None
