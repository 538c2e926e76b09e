"""Sequences of an HMM, drawn a step at a time with a tilt towards low likelihood.

A particle is a prefix x, kept as its filter P(node | x), and with lags also its last values and their number.
With c = P(next value | x), a step draws that value from some
q and has the weight c^beta / q. The mean product of the weights is the integral of P(x)^beta over all sequences.
"""

from collections.abc import Callable

import numpy as np

from hmmtail.arrays import Floats, Ints, log, scale_scores
from hmmtail.models.ordinary.autoregressive import Autoregressive
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric

# From each state's chance to come next, to its probability of the drawn value (up to a factor) and the log weight.
# Particles lie along the last axis. The second argument is what they remember, and is updated in place.
_Emit = Callable[[Floats, Floats, np.random.Generator], tuple[Floats, Floats]]


class Filters:
    def __init__(self, hmm: HMM, beta: float, emit: _Emit) -> None:
        trellis = hmm.dynamics.trellis
        self._beta, self._emit, self._state = beta, emit, trellis.state
        self._entering, self._final = trellis.matrix().T.copy(), np.exp(trellis.final)
        self._remembered = hmm.emissions.slopes.shape[2] + 1 if isinstance(hmm.emissions, Autoregressive) else 0
        self._initial = np.exp(trellis.initial)[:, None]
        self._merging = np.eye(len(hmm.states))[:, trellis.state] if len(trellis.state) > len(hmm.states) else None

    @classmethod
    def of(cls, hmm: HMM, beta: float) -> "Filters | None":
        """None if the integral diverges."""
        emissions = hmm.emissions
        assert isinstance(emissions, Categorical | Numeric)
        emit = _symbols(emissions, beta) if isinstance(emissions, Categorical) else _numbers(emissions, beta)
        return None if emit is None else cls(hmm, beta, emit)

    def step(self, filters: Floats | None, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The next particles, as columns, and the step's log weights. The first step starts from None."""
        size, particles = len(self._state), np.empty((len(self._state) + self._remembered, count))
        nodes, past = particles[:size], particles[size:]
        nodes[:], past[:] = (self._initial, 0) if filters is None else (self._entering @ filters[:size], filters[size:])
        emitted, log_weights = self._emit(nodes if self._merging is None else self._merging @ nodes, past, rng)
        nodes *= emitted if self._merging is None else emitted[self._state]
        nodes /= np.maximum(nodes.sum(axis=0), 1e-300)
        return particles, log_weights

    def ending(self, filters: Floats) -> Floats:
        """The log weight of stopping here."""
        return scale_scores(log(self._final @ filters[: len(self._state)]), self._beta)


def _choose(weights: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A row for each column, by its weight; and the columns' totals."""
    sums = weights.copy()
    for k in range(1, len(sums)):  # quicker than cumsum down the columns
        sums[k] += sums[k - 1]
    return (sums[:-1] <= rng.random(sums.shape[1]) * sums[-1]).sum(axis=0), sums[-1]


def _symbols(emissions: Categorical, beta: float) -> _Emit:
    """q is c^beta itself, so the weight does not depend on the symbol."""

    def emit(chances: Floats, past: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        logs = scale_scores(log(emissions.probabilities.T @ chances), beta)
        top = np.maximum(logs.max(axis=0), -1e300)
        symbols, totals = _choose(np.exp(logs - top), rng)
        return emissions.probabilities.take(symbols, axis=1), log(totals) + top

    return emit


def _numbers(emissions: Numeric, beta: float) -> _Emit | None:
    """q is the sum over states of (chance x density)^beta, which is at least c^beta: the weights are bounded."""
    if (tempered := emissions.tempered(beta, [])) is None:
        return None
    log_integrals, draw = tempered

    def emit(chances: Floats, past: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        rows, powers = np.arange(len(emissions), dtype=np.int32), chances**beta
        if isinstance(emissions, Autoregressive):
            rows = emissions.regressions(rows, int(past[-1, 0]))
        shift = log_integrals[rows].max()
        states, totals = _choose(powers * np.exp(log_integrals[rows] - shift)[:, None], rng)
        values = draw(rows[states], rng)
        if isinstance(emissions, Autoregressive):
            earlier = past[:-1].T
            values += (emissions.slopes[rows[states]] @ earlier[..., None])[..., 0]
            logs = np.array([emissions.log_density(row, values, earlier) for row in rows.tolist()])
            tilted, past[:] = beta * logs, np.vstack([values.T, past[: -1 - emissions.features], past[-1] + 1])
        else:
            logs, tilted = emissions.log_weights(values, beta)
        logs[chances == 0] = tilted[chances == 0] = -np.inf
        top = np.maximum(logs.max(axis=0), -1e300)
        emitted = np.exp(logs - top)
        proposed = np.maximum((powers * np.exp(tilted - beta * top)).sum(axis=0), 1e-300)
        return emitted, log((chances * emitted).sum(axis=0) ** beta * totals / proposed) + shift

    return emit
