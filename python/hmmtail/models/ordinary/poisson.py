"""Emissions of counts."""

import math
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail.arrays import Bools, Floats, log, log_sum, normalized, scale_scores
from hmmtail.errors import InputError
from hmmtail.models.background import Background
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import Prior
from hmmtail.models.ordinary.numeric import Draw, Independent, Numeric, as_means, cluster

_TABLE = 1 << 22  # counts that a tempered distribution may span, over all states and features
_NEGLIGIBLE = 40  # nats below the mode


class Poisson(Numeric):
    """`rates` is one mean count for each state, or states x features for several independent counts."""

    tag = "poisson"
    expected = f"a count: a whole number from 0 to {limits.COUNT:g}"

    def __init__(self, rates: ArrayLike) -> None:
        self.rates = self.means = as_means("rates", rates, 0, limits.COUNT)

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"rates": self.rates}

    @property
    def free_parameters(self) -> dict[str, int]:
        return {"rates": int(np.count_nonzero(self.rates))}

    @staticmethod
    def allows(values: Floats) -> Bools:
        return (values >= 0) & (values <= limits.COUNT) & (values == np.floor(values))

    @property
    def allowed(self) -> Bools:
        return self.rates > 0

    def decode(self, values: NDArray[Any]) -> Any:
        return super().decode(values.astype(np.int64))

    def observe(self, batch: Batch) -> _core.Observed:
        return _core.Observed.poissons(self.rates, log(self.rates), batch)

    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return rng.poisson(self.rates.take(states, axis=0)).astype(np.float64)

    def long_run(self, occupancy: Floats) -> Background:
        rates = np.clip(occupancy @ self.rates, 1e-300 * self.rates.any(axis=0), limits.COUNT)
        return Independent(Poisson(rates[None]))

    def check_background(self, background: object, *, against: bool) -> Background:
        checked = super().check_background(background, against=against)
        assert isinstance(checked, Independent)
        if against and (self.rates.any(axis=0) & (checked.emissions.means == 0)).any():
            raise InputError("background has a rate of 0 where a state has a positive one")
        return checked

    def marginal(self, kept: Bools) -> Self:
        return type(self)(self.rates[:, kept])

    def tempered(self, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """With others, the powers must sum to 1. Then one x! is left, and the rates' powers multiply to a new rate."""
        if not others and beta != 1:
            return _tabulate(self.rates, beta) if beta > 0 else None
        factors: list[tuple[float, Poisson]] = [(beta, self), *others]
        log_rates: Any = sum(scale_scores(log(p.rates), power) for power, p in factors)
        if log_rates.max() >= np.log(limits.COUNT):
            return None
        rates = np.exp(log_rates)
        return (rates - sum(power * p.rates for power, p in factors)).sum(axis=1), Poisson(rates).draw

    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        """The pseudocount is so many further observations at the data's mean."""
        visits, seen, shift, _ = self._moments(statistics)
        rates, weights = np.maximum(self.rates + shift, 0), np.where(seen > 0, seen, 1)
        further = prior.pseudocount * (seen > 0) * (self.rates > 0)
        rates = (weights * rates + further * (normalized(seen.T, 0).T * rates).sum(axis=0)) / (weights + further)
        fitted = self if "rates" in fixed else type(self)(np.minimum(rates, limits.COUNT))
        return fitted, visits, np.zeros(len(self), bool)

    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        """Clusters the square roots, whose spread does not depend on the rate."""
        rates = cluster(np.sqrt(values), len(self), rng)[0] ** 2 + rng.uniform(0.05, 0.25, self.rates.shape)
        return type(self)(np.minimum(rates, limits.COUNT) * (self.rates > 0))


def _tabulate(rates: Floats, beta: float) -> tuple[Floats, Draw] | None:
    """A Poisson probability to a power has no closed form, and is listed over all the counts that matter."""
    tables, room = {}, _TABLE
    for place, rate in np.ndenumerate(rates):
        mode = math.floor(rate)
        reach = 4
        while (
            rate and beta * (_log_poisson(mode, rate) - _log_poisson(mode + reach, rate)) < _NEGLIGIBLE and reach < room
        ):
            reach += reach // 4
        counts = np.arange(max(mode - reach, 0), mode + reach + 1.0)  # the lower side is the steeper
        if (room := room - len(counts)) < 0:
            return None
        logs = _log_poisson(counts[0], rate) + np.append(0, np.cumsum(log(rate / counts[1:])))
        tables[place] = counts, scale_scores(logs, beta)
    log_sums = np.reshape([log_sum(logs) for _, logs in tables.values()], rates.shape)

    def draw(states: NDArray[Any], rng: np.random.Generator) -> Floats:
        values = np.empty((len(states), rates.shape[1]))
        for (k, feature), (counts, logs) in tables.items():
            here = states == k
            values[here, feature] = rng.choice(counts, np.count_nonzero(here), p=np.exp(logs - log_sums[k, feature]))
        return values

    return log_sums.sum(axis=1), draw


def _log_poisson(count: float, rate: float) -> float:
    return (count * math.log(rate) if count else 0) - rate - math.lgamma(count + 1)
