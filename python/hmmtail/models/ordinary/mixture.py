"""Emissions of real numbers from several Gaussians in each state."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core
from hmmtail.arrays import Bools, Floats, as_distributions, as_floats, frozen, log, log_sum, normalized, scale_scores
from hmmtail.errors import InputError, counted
from hmmtail.models.background import Background
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import Prior
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.numeric import Draw, Numeric, cluster, nearest
from hmmtail.models.ordinary.trellis import Trellis


class GaussianMixture(Numeric):
    """`weights` is states x components, and `means` has that shape or is states x components x features.

    `variances` has the shape of `means`, or a further axis of features for full covariance.
    """

    tag, expected, background_type = "gaussian-mixture", Gaussian.expected, Gaussian

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        self.weights = frozen(as_distributions("weights", weights))
        if self.weights.ndim != 2:
            raise InputError("weights must be a states x components matrix")
        shape, given = (
            self.weights.shape,
            {"means": as_floats("means", means), "variances": as_floats("variances", variances)},
        )
        for field, values in given.items():
            if values.shape[:2] != shape:
                raise InputError(f"{field} must have an entry for each of the {shape[0]} x {shape[1]} weights")
        self.components = Gaussian(*(values.reshape(self.weights.size, *values.shape[2:]) for values in given.values()))
        self.means, self.variances = (p.reshape(*shape, *p.shape[1:]) for p in self.components.parameters.values())

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    @property
    def free_parameters(self) -> dict[str, int]:
        used = int(np.count_nonzero(self.weights))
        each = {name: count * used // self.weights.size for name, count in self.components.free_parameters.items()}
        return {"weights": used - len(self), **each}

    @property
    def summary(self) -> str:
        return f"mixtures of {counted(self.weights.shape[1], 'Gaussian')} of {counted(self.features, 'feature')}"

    @staticmethod
    def allows(values: Floats) -> Bools:
        return Gaussian.allows(values)

    def observe(self, batch: Batch, power: float = 1.0) -> _core.Observed:
        return _core.Observed.mixtures(self.components.observe(batch), log(self.weights), power, batch)

    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        return self.components.draw(_choose(self.weights, states, rng), rng)

    def long_run(self, occupancy: Floats) -> Background:
        return self.components.long_run((occupancy[:, None] * self.weights).ravel())

    def tempered(self, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        return self.tempered_on(np.ones(self.features, bool), beta, others)

    def tempered_on(self, kept: Bools, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """A power of a sum has no closed form, so each component is raised to it on its own."""
        tempered = self.components.tempered_on(kept, beta, others)
        if tempered is None:
            return None
        logs, draw = scale_scores(log(self.weights), beta) + tempered[0].reshape(self.weights.shape), tempered[1]
        shares = np.exp(logs - log_sum(logs)[:, None])
        return log_sum(logs), lambda states, rng: draw(_choose(shares, states, rng), rng)

    def log_weights(self, values: Floats, beta: float) -> tuple[Floats, Floats]:
        batch = Batch.of_rows(values[None])
        return self.observe(batch).log_weights(), self.observe(batch, beta).log_weights()

    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        components, visits, collapsed = self.components.refit(statistics, prior, fixed)
        visits, weights = visits.reshape(self.weights.shape), self.weights
        if "weights" not in fixed:
            weights = normalized(np.where(weights > 0, visits + prior.pseudocount, 0), weights)
        return (
            self._with(weights, components),
            visits.sum(axis=1),
            np.asarray(collapsed.reshape(visits.shape).any(axis=1)),
        )

    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        """Either each state gets the components of one cluster, or the components are dealt to the states at random."""
        components = self.components.randomized(values, rng)
        order = rng.permutation(self.weights.size)
        if rng.random() < 0.5:
            scale = np.maximum(values.std(axis=0), 1e-100)
            owners = nearest(components.means / scale, cluster(values, len(self), rng)[0] / scale)
            order = np.argsort(owners, kind="stable")
        components = Gaussian(components.means[order], components.variances[order])
        return self._with(normalized(np.sign(self.weights), 0), components)

    def _with(self, weights: Floats, components: Gaussian) -> Self:
        means, variances = (
            components.means.reshape(self.means.shape),
            components.variances.reshape(self.variances.shape),
        )
        return type(self)(weights, means, variances)


class ByComponent(GaussianMixture):
    """The same mixture, where a tilt raises each component to its power as `tempered` does."""

    def _problem(self, trellis: Trellis, batch: Batch, beta: float, threads: int | None) -> _core.TrellisProblem:
        return trellis.on(self.observe(batch, beta), threads)


def _choose(shares: Floats, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """A component of each of the states, counted over all states."""
    chosen, uniforms = states * shares.shape[1], rng.random(len(states))
    bounds = np.cumsum(shares, axis=1)
    for bound in (bounds[:, :-1] / bounds[:, -1:]).T:
        chosen += uniforms >= bound[states]
    return chosen
