"""The p-value of one window's score, between bounds that are computed and not sampled (see cpp/motif/tail.hpp)."""

import numpy as np

from hmmtail import _core, limits
from hmmtail.arrays import LN10, Floats
from hmmtail.engine import engine
from hmmtail.errors import InputError
from hmmtail.models.background import Background, Chain
from hmmtail.sampling.experiment import lowest_tie

_ROUGH_POOLS, _FINE_POOLS = 2**9, 2**14
_ALL_POOLS = 2**20  # over the contexts of a Markov chain
_ROUNDING = 1e-9  # in a log probability


class SiteTail:
    """The upper tail of a width x symbols matrix's score under a chain, as far down as the probability `pvalue`."""

    def __init__(self, scores: Floats, chain: Background, pvalue: float) -> None:
        if not isinstance(chain, Chain):
            raise InputError("the p-values of sites need a background of independent symbols, or a Markov chain")
        contexts = len(chain.probabilities)
        if contexts * _ROUGH_POOLS > limits.SITE_POOLS:
            raise InputError(f"a background of order {chain.order} has too many contexts for the p-values of sites")
        tops = scores.max(axis=1, keepdims=True)
        self._losses, self._best, self._chain = tops - scores, float(tops.sum()), chain
        self.log10_cut = (np.log(pvalue) + _ROUNDING) / LN10

        # Narrow the range of losses to one that is still too probable, so that the pools are spent where sites lie.
        reach, previous = np.where(np.isfinite(scores), self._losses, 0).max(axis=1).sum(), np.inf
        while reach < previous / 4:
            self._pool(reach, _ROUGH_POOLS)
            greatest, log10_p = self._surely
            enough = greatest[log10_p[1:] > self.log10_cut]
            reach, previous = min([reach, *enough[:1]]), reach
        self._pool(reach, int(np.clip(_ALL_POOLS // contexts, _ROUGH_POOLS, _FINE_POOLS)))
        self.lowest = self._best - reach - _ROUNDING * (1 + reach + np.abs(tops).sum())  # no lower score passes the cut

    def log10_bounds(self, scores: Floats) -> tuple[Floats, Floats]:
        """On the probability of reaching each score, which must not be below `lowest`."""
        losses = self._best - lowest_tie(scores)
        low, high = (log10_p[np.searchsorted(edges, losses, "right")] for edges, log10_p in (self._surely, self._maybe))
        return low, high

    def _pool(self, reach: float, pools: int) -> None:
        step = (reach + 1e-3 + 1e-5 * (abs(self._best) + reach)) / pools  # with room for ties
        chain = self._chain
        logs, least, greatest = _core.pool_words(
            self._losses, chain.following, chain.probabilities, step, pools, engine(1)
        )
        self._surely, self._maybe = _cumulative(greatest, logs), _cumulative(least, logs)


def _cumulative(edges: Floats, logs: Floats) -> tuple[Floats, Floats]:
    """The edges in order, and the log10 probability of none of their pools, of the first, of the first two, ..."""
    order = np.argsort(edges, kind="stable")
    return edges[order], np.minimum(np.logaddexp.accumulate(np.append(-np.inf, logs[order])), 0) / LN10
