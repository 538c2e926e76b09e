"""The p-value of one window's score, between bounds that are computed and not sampled (see cpp/motif/tail.hpp)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmtail import _core, limits
from hmmtail.arrays import LN10, Floats
from hmmtail.engine import engine
from hmmtail.errors import InputError
from hmmtail.models.background import Background, Chain
from hmmtail.sampling.experiment import lowest_tie

_COARSE_POOLS, _FINE_POOLS = 2**9, 2**14
_ALL_POOLS = 2**20  # over the contexts of a Markov chain
_ROUNDING = 1e-9  # in a log probability
_UNTHINNED = 1024  # steps of a bound that are all kept; more would take a gigabyte for 1,000 motifs
_RESOLUTION = 0.002  # of a thinned bound, in log10 p at the cut-off; it doubles one decade below, and so on linearly


class Steps(NamedTuple):
    """A rising step function of the loss: log10_p[i] holds from edges[i - 1] up to edges[i]."""

    edges: Floats
    log10_p: Floats

    def at(self, losses: Floats) -> Floats:
        return self.log10_p[np.searchsorted(self.edges, losses, "right")]


class SiteTail:
    """The upper tail of a width x symbols matrix's score under a chain, down to `pvalue` or to the score `lowest`.

    A word's loss is the best score less its own.
    """

    def __init__(self, scores: Floats, chain: Background, pvalue: float, lowest: float = -np.inf) -> None:
        if not isinstance(chain, Chain):
            raise InputError("the p-values of sites need a background of independent symbols, or a Markov chain")
        if len(chain.probabilities) * _COARSE_POOLS > limits.SITE_POOLS:
            raise InputError(f"a background of order {chain.order} has too many contexts for the p-values of sites")
        tops = scores.max(axis=1, keepdims=True)
        self._losses, self._best, self._chain = tops - scores, float(tops.sum()), chain
        self.log10_cut = (np.log(pvalue) + _ROUNDING) / LN10

        # Narrow the range of losses to one that is still too probable, so that the pools are spent where sites lie.
        reach, previous = np.where(np.isfinite(scores), self._losses, 0).max(axis=1).sum(), np.inf
        reach = min(reach, max(self._best - lowest, 0))
        while reach < previous / 4:
            surely, maybe = self._pool(reach, _COARSE_POOLS)
            enough = surely.edges[surely.log10_p[1:] > self.log10_cut]
            reach, previous = min([reach, *enough[:1]]), reach
        self._reach = reach
        self.rate = min(pvalue, 10 ** maybe.log10_p[-1])  # of sites in noise, at the most
        self.lowest = self._best - reach - _ROUNDING * (1 + reach + np.abs(tops).sum())  # no lower score passes the cut

    def log10_bounds(self, scores: Floats) -> tuple[Floats, Floats]:
        """On the probability of reaching each score, which must not be below `lowest`."""
        low, high = (steps.at(self._best - lowest_tie(scores)) for steps in self._bounds)
        return low, high

    @cached_property
    def _bounds(self) -> tuple[Steps, Steps]:
        """Made for the first site, which most of a library never has in a short sequence."""
        pools = int(np.clip(_ALL_POOLS // len(self._chain.probabilities), _COARSE_POOLS, _FINE_POOLS))
        surely, maybe = self._pool(self._reach, pools)
        return self._thinned(surely, upper=False), self._thinned(maybe, upper=True)

    def _pool(self, reach: float, pools: int) -> tuple[Steps, Steps]:
        """The probability of the words that surely lose no more than some amount, and of those that may."""
        step = (reach + 1e-3 + 1e-5 * (abs(self._best) + reach)) / pools  # with room for ties
        chain = self._chain
        logs, least, greatest = _core.pool_words(
            self._losses, chain.following, chain.probabilities, step, pools, engine(1)
        )
        return _cumulative(greatest, logs), _cumulative(least, logs)

    def _thinned(self, steps: Steps, upper: bool) -> Steps:
        """Joins runs of small steps into one, which an upper bound takes at the first edge and a lower at the last."""
        if len(steps.edges) <= _UNTHINNED:
            return steps
        depth = min(self.log10_cut, steps.log10_p[-1]) - steps.log10_p[1:]
        runs = np.floor(np.log1p(np.maximum(depth, -0.5)) / _RESOLUTION)
        last = np.flatnonzero(np.append(np.diff(runs) != 0, True))
        first = np.append(0, last[:-1] + 1)
        return Steps(steps.edges[first if upper else last], steps.log10_p[np.append(0, last + 1)])


def _cumulative(edges: Floats, logs: Floats) -> Steps:
    order = np.argsort(edges, kind="stable")
    return Steps(edges[order], np.minimum(np.logaddexp.accumulate(np.append(-np.inf, logs[order])), 0) / LN10)
