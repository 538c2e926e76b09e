"""The default estimator: an exact answer where there is one, and otherwise the smaller tail by sampling."""

import math
from dataclasses import replace

import numpy as np

from hmmtail import limits
from hmmtail.arrays import LN10, Floats
from hmmtail.rates import stepwise
from hmmtail.sampling.estimate import Z95, Estimate
from hmmtail.sampling.experiment import Experiment, lowest_tie
from hmmtail.sampling.mixture import FIRST_DRAWS, Pool, Progress
from hmmtail.sampling.refit import refit
from hmmtail.sampling.tuning import Tuner, toward_score

BUDGET_CELLS = 6e10  # for one threshold
BUDGET_DRAWS = 500_000  # at rel_error=0.1
_BEFORE_STEPWISE = 0.05  # the share of the budget after which a lower tail is tried symbol by symbol
COMMON = 0.04  # a tail this heavy is best reached by the source's own draws


def draw_budget(pool: Pool, rel_error: float, samples: int | None, share: float = 1.0) -> int:
    """A finer `rel_error` than the default gets a budget to match."""
    finer = share * max(1, (0.1 / rel_error) ** 2)
    return samples or pool.draws_within(BUDGET_CELLS * finer, 256, int(min(BUDGET_DRAWS * finer, limits.SAMPLES)))


def estimate_tails(
    experiment: Experiment,
    thresholds: Floats,
    upper: bool,
    rel_error: float,
    samples: int | None,
    progress: Progress | None,
) -> list[Estimate]:
    """The chance of a score at or above each threshold, or with `upper` False, of a score below it."""
    cuts = lowest_tie(thresholds)
    sides = {
        True: _Side(experiment.branch("upper"), cuts, rel_error, samples),
        False: _Side(experiment.branch("lower", -1), np.nextafter(-cuts, np.inf), rel_error, samples),
    }
    asked, other = sides[upper], sides[not upper]
    low, high = experiment.bounds()
    found = {
        i: Estimate.exact(0.0 if (cut <= low) == upper else -np.inf, "bound")
        for i, cut in enumerate(cuts)
        if cut <= low or cut > high or cut == np.inf
    }
    rest = [i for i in range(len(cuts)) if i not in found]
    if rest and (every := asked.experiment.enumerate()):
        found |= {
            i: Estimate.exact(p, "enumeration") for i, p in zip(rest, every.tails(asked.cuts[rest]).log_p, strict=True)
        }
    elif rest:
        shares = asked.pilot_shares()
        for side, members in (
            (asked, [i for i in rest if shares[i] <= 0.5]),
            (other, [i for i in rest if shares[i] > 0.5]),
        ):
            for i in sorted(members, key=side.cuts.__getitem__):
                within = progress if len(cuts) == 1 else None
                found[i] = side.rate(i, shares[i], within) if side is asked else side.complement(i, 1 - shares[i])
                if progress and len(cuts) > 1:
                    progress(len(found), len(cuts))

    # Neighbouring thresholds may come from different pools, and a rate must not rise with the cut.
    order, ceiling = np.argsort(asked.cuts, kind="stable"), 0.0
    for i in order:
        estimate = found[i]
        if estimate.converged and estimate.samples:
            ceiling = min(ceiling, estimate.log10)
            found[i] = replace(estimate, log10=ceiling, log10_low=min(estimate.log10_low, ceiling))
    return [found[i] for i in range(len(cuts))]


class _Side:
    """One tail. Its cuts are taken in rising order, and a pool serves all that it covers."""

    def __init__(self, experiment: Experiment, cuts: Floats, rel_error: float, samples: int | None) -> None:
        self.experiment, self.cuts, self.rel_error, self.samples = experiment, cuts, rel_error, samples
        self._natural = self._pool = Pool.natural(experiment)
        self._tuner = Tuner(experiment)
        self._covered = -np.inf  # the highest cut that the pool's proposals suit

    def pilot_shares(self) -> Floats:
        """Reweighted draws may miss most of their source, and then a complement would be wrong: they give 0."""
        if self.experiment.natural is not self.experiment.source:
            return np.zeros(len(self.cuts))
        pilot = Pool.natural(self.experiment)
        pilot.grow(self.experiment.affordable(2e9, 32, 256))
        return np.exp(pilot.weighted.tails(self.cuts).log_p)

    def rate(self, i: int, share: float, progress: Progress | None) -> Estimate:
        return self._estimate(self.cuts[i], share, self.rel_error, 1.0, progress)

    def complement(self, i: int, share: float) -> Estimate:
        """One minus this tail, which itself needs little precision."""
        rel_error = min(max(self.rel_error, 0.1), self.rel_error * (1 - share) / max(share, 1e-9))
        small = self._estimate(self.cuts[i], share, rel_error, 1.0 if share >= COMMON else 0.01, None)
        if not small.converged:  # the source's own draws then bound it better
            self._natural.grow(self.experiment.affordable(1e10, 64, 4096))
            counted = self._natural.weighted.tails(self.cuts[i : i + 1])
            hits, count = counted.effective[0], self._natural.count
            high = min(small.log10_high, math.log10((hits + Z95 * math.sqrt(hits) + 3.7) / count))
            small = replace(small, log10=min(small.log10, high), log10_low=min(small.log10_low, high), log10_high=high)
        large = small.complement()
        narrow = (large.log10_high - large.log10_low) * LN10 <= 2 * Z95 * self.rel_error
        return replace(large, converged=small.converged or narrow)

    def _estimate(
        self, cut: float, share: float, rel_error: float, effort: float, progress: Progress | None
    ) -> Estimate:
        experiment = self.experiment
        if share >= COMMON:
            self._pool = self._natural
        elif cut > self._covered:
            pilots = self._tuner.tune(toward_score(cut))
            floor = min([cut, *(pilot.median for pilot in pilots if not pilot.on_target)])
            self._pool = Pool.around(experiment, pilots, floor)
            self._covered = np.quantile(pilots[0].scores, 0.8) if pilots and pilots[0].on_target else cut
            if effort == 1 and self.samples is None:
                self._improve(cut)
        pool = self._pool

        def estimate(share_of_budget: float) -> Estimate:
            most = draw_budget(pool, rel_error, self.samples, share_of_budget)
            pool.sample(lambda _: np.array([cut]), rel_error, most, progress)
            return pool.estimate(cut, rel_error)

        if effort < 1 or self.samples is not None or experiment.sign > 0:
            return estimate(effort)
        if (first := estimate(_BEFORE_STEPWISE)).converged:
            return first
        if (other := stepwise.lower_tail(experiment, cut, rel_error)) and other.converged:
            return other
        last = estimate(1)  # of two that have not converged, the higher has missed less
        return other if other and not last.converged and other.log10 > last.log10 else last

    def _improve(self, cut: float) -> None:
        """If the first draws show a poor mixture, a new one gets a refitted chain as its main part."""
        pool = self._pool
        pool.grow(pool.draws_within(BUDGET_CELLS / 8, 256, FIRST_DRAWS))
        efficiency = pool.weighted.tails(np.array([cut])).effective[0] / pool.count
        # Where one path decides the score, a tilt's weights vary little, and no chain can do better.
        if efficiency >= 0.01 or (self.experiment.sign > 0 and pool.deviation < 1.5):
            return
        found = refit(self.experiment, pool.parts[0][0], cut)
        if found and found[1] > 3 * efficiency:
            shares = sum(share for _, share in pool.parts)
            self._pool = Pool(self.experiment, [(found[0], 2 * shares), *pool.parts], pool.floor)
            self._pool.deviation, self._covered = pool.deviation, cut
