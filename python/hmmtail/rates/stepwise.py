"""Far lower tails of best-path scores, from populations of sequences that are drawn symbol by symbol and resampled.

The engine's side is in cpp/graph/stepwise.hpp. Each population gives an unbiased estimate, and counts here as one draw.
"""

import math
from dataclasses import dataclass

import numpy as np

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import LN10, Floats, derive_seed
from hmmtail.engine import engine
from hmmtail.models.background import Chain
from hmmtail.models.base import Model, Tilt
from hmmtail.models.graph import Graph, GraphModel
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.sampling.estimate import Estimate, Weighted
from hmmtail.sampling.experiment import Experiment
from hmmtail.sampling.mixture import unseen_mass

_STEPS = 4e10  # in all, where one particle at one symbol takes `cost` steps of about a nanosecond
_TABLE = 1e7  # length x nodes, for each table of completions
_POPULATIONS = 24  # at the least, and at a time


def lower_tail(experiment: Experiment, cut: float, rel_error: float) -> Estimate | None:
    """The chance that the experiment's negated score reaches the cut; None if the method does not suit it."""
    model, source, length = experiment.model, experiment.source, experiment.length
    chain, tilted = source.background, source.tilt is not None
    if experiment.sign > 0 or experiment.scoring.reduction != Reduction.max or not isinstance(length, int):
        return None
    scorer, emitter = _graph_of(model, length), _graph_of(source.model, length) if tilted else None
    if scorer is None or (tilted and emitter is None) or not isinstance(chain, Chain):
        return None
    graphs = [scorer[0], *([emitter[0]] * 3 if emitter else [])]  # sums take three times as long
    cost = sum(20 + len(graph.source) + len(chain.alphabet) * (15 + len(graph.emitter)) for graph in graphs)
    affordable = _STEPS * max(1, (0.1 / rel_error) ** 2) / (cost * length)  # particles
    if affordable < 20_000 or length * max(len(graph.emitter) for graph in graphs) > _TABLE:
        return None
    below = np.nextafter(-cut, np.inf) * model.unit + model.offset(np.array([length]))[0]
    populations = _Populations(experiment, scorer, emitter, below)
    theta = populations.tune()

    # Larger populations vary less. Ones that vary too much hide their largest values, so they are given up.
    size, logs, spent = 256, np.empty(0), 0
    while True:
        logs = np.append(logs, populations.run(theta, _POPULATIONS, size, spent) - source.log_z)
        spent += _POPULATIONS * size
        tails = Weighted(np.zeros(len(logs)), logs, len(logs)).tails(np.zeros(1))
        even = tails.effective[0] >= len(logs) / 3
        converged = even and len(logs) >= 2 * _POPULATIONS and tails.error[0] <= rel_error
        if not even and spent + 2 * _POPULATIONS * 4 * size <= affordable:
            size, logs = 4 * size, np.empty(0)
        elif converged or spent + _POPULATIONS * size > affordable:
            break
    if not np.isfinite(logs).any():
        return None
    (low,), (high,) = tails.interval()
    if not converged:
        high += unseen_mass(float(logs[np.isfinite(logs)].std()), tails.effective[0], len(logs))
    log10, low, high = (min(float(value), 0) / LN10 for value in (tails.log_p[0], low, high))
    return Estimate(log10, low, high, len(logs) * size, float(tails.effective[0]), bool(converged), "stepwise")


def _graph_of(model: Model, length: int) -> tuple[Graph, Floats] | None:
    """With its emitters x symbols scores."""
    if isinstance(model, GraphModel):
        return model.graph(length), model.emission_scores[:, : len(model.alphabet)]
    if isinstance(model, HMM) and isinstance(model.emissions, Categorical):
        against = model.background
        if isinstance(against, Chain) and against.order == 0:
            return model.dynamics.trellis.graph, model.emissions.weights(Tilt(), against)
    return None


@dataclass(frozen=True)
class _Populations:
    experiment: Experiment
    scorer: tuple[Graph, Floats]
    emitter: tuple[Graph, Floats] | None
    below: float  # in nats

    def run(self, theta: float, count: int, size: int, purpose: int | str) -> Floats:
        experiment, seed = self.experiment, derive_seed(self.experiment.seed, "stepwise", purpose, repr(self.below))
        given = self.scorer, self.emitter, experiment.source.background, experiment.length, self.below
        return _core.lower_tail(*given, theta, count, size, seed, engine(experiment.threads))

    def tune(self) -> float:
        """The log of an unbiased estimate is low by half its variance, so the best theta has the highest logs."""

        def best(thetas: list[float], size: int) -> float:
            merits = [np.maximum(self.run(theta, 3, size, repr(theta)), -1e15).mean() for theta in thetas]
            return thetas[int(np.argmax(merits))]

        theta = best([0.0, *(self.experiment.model.natural_beta * 2.0 ** np.arange(-6, 6))], 64)
        for exponent in (1 / 2, 1 / 4, 1 / 8, 1 / 16) if theta else ():
            theta = best([theta * math.pow(2, side * exponent) for side in (-1, 0, 1)], 128)
        return theta
