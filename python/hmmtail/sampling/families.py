"""Families of proposals. Each maps parameters to a distribution, and gives the slopes of its log density."""

from abc import ABC, abstractmethod

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, log
from hmmtail.models.background import Background, Chain, context_table, count_steps
from hmmtail.models.base import Model, Tilt
from hmmtail.sampling.experiment import Distribution, Draws, Experiment

_CHAIN_WORDS = 64  # at most; each is a parameter to fit


class Family(ABC):
    origin: Floats  # the parameters that come nearest to the source
    pilot_size: int
    is_curved = False  # whether it has so many parameters that tuning is long, and may end at a poor optimum

    @abstractmethod
    def start(self, hint: Draws | None) -> Floats:
        """First parameters. `hint` holds draws of another family's best proposal."""

    @abstractmethod
    def proposal(self, theta: Floats) -> Distribution: ...

    @abstractmethod
    def features(self, theta: Floats, draws: Draws) -> Floats:
        """draws x parameters: the derivatives of the log density, up to a constant each."""

    @abstractmethod
    def scale(self, theta: Floats) -> float:
        """A change in one parameter that counts as large."""


class Tilts(Family):
    """One model's inverse temperatures, for transitions and for emissions."""

    pilot_size = 128

    def __init__(self, experiment: Experiment, model: Model, background: Background) -> None:
        self.model, self.length, self.background = model, experiment.length, background
        self.beta, upper = model.natural_beta, experiment.sign > 0
        if experiment.source.tilt is not None and experiment.source.model is model:
            self.origin, self._start = np.ones(2), np.array([1.05, 1.05] if upper else [1, 0.9])
        elif upper:
            self.origin, self._start = np.zeros(2), np.full(2, 0.9 * self.beta)
        else:
            self.origin, self._start = np.array([self.beta, 0]), self.beta * np.array([1, -0.3])

    def start(self, hint: Draws | None) -> Floats:
        return self._start

    def proposal(self, theta: Floats) -> Distribution:
        theta = theta / max(np.abs(theta).max() / (1e5 * self.beta), 1)  # any colder, and rounding would spoil log Z
        return Distribution(self.model, self.length, self.background, Tilt(*theta.tolist()))

    def features(self, theta: Floats, draws: Draws) -> Floats:
        step = 0.01 * self.scale(theta)
        here, *beside = (
            draws.evaluate(self.model.surrogate, Reduction.sum, Tilt(*(theta + offset).tolist()))
            for offset in step * np.eye(3, 2, -1)
        )
        return (np.column_stack(beside) - here[:, None]) / step

    def scale(self, theta: Floats) -> float:
        return max(float(np.abs(theta).max()), self.beta / 2)


class Chains(Family):
    """Markov chains, by a log weight for each word of `order` + 1 symbols.

    A tilt favours one path at a time. These serve where the score depends on the whole sequence and on many paths, and
    for lower tails, where every path must score low.
    """

    pilot_size = 512

    def __init__(self, experiment: Experiment, base: Chain, order: int) -> None:
        self.model, self.length, self.alphabet = experiment.model, experiment.length, base.alphabet
        self.order, self._contexts = order, len(self.alphabet) ** order
        self._usual = np.tile(base.probabilities.mean(axis=0), (self._contexts, 1))
        self.origin = np.zeros(self._usual.size)

    def start(self, hint: Draws | None) -> Floats:
        assert hint is not None
        counts = count_steps(self.alphabet, self.order, hint.batch, np.ones(len(hint.batch)))[-self._contexts :]
        counts += len(self.alphabet) * self._usual
        fitted = counts / counts.sum(axis=1, keepdims=True)
        return log(np.divide(fitted, self._usual, out=np.ones_like(fitted), where=self._usual > 0)).ravel()

    def proposal(self, theta: Floats) -> Distribution:
        """The chain whose probabilities are the products of the words' weights, end effects aside: each step is
        weighted by the total weight of the futures that it leads to."""
        following = context_table(len(self.alphabet), self.order)
        first = len(following) - self._contexts
        steps = self._usual * np.exp(np.maximum(theta - theta.max(), -40)).reshape(self._usual.shape)
        matrix = np.zeros((self._contexts, self._contexts))
        np.add.at(matrix, (np.arange(self._contexts)[:, None], following[first:] - first), steps)
        values, vectors = np.linalg.eig(matrix)
        futures = np.zeros(len(following))
        futures[first:] = np.abs(vectors[:, values.real.argmax()]) + 1e-12
        weights = np.vstack([np.tile(self._usual[0], (first, 1)), steps])
        for context in reversed(range(first)):  # the shorter contexts at the start of a sequence
            futures[context] = weights[context] @ futures[following[context]]
        weights *= futures[following]
        chain = Chain(self.alphabet, self.order, weights / weights.sum(axis=1, keepdims=True))
        return Distribution(self.model, self.length, chain)

    def features(self, theta: Floats, draws: Draws) -> Floats:
        one, batch = np.ones(1), draws.batch
        counts = [count_steps(self.alphabet, self.order, batch.take(slice(i, i + 1)), one) for i in range(len(batch))]
        return np.array(counts)[:, -self._contexts :].reshape(len(batch), -1)

    def scale(self, theta: Floats) -> float:
        return 2.0


def families_for(experiment: Experiment) -> list[Family]:
    """The likeliest to serve comes first."""
    source, background = experiment.source, experiment.natural.background
    families: list[Family] = [Tilts(experiment, source.model, background)]
    if source.model is not experiment.model:
        families.append(Tilts(experiment, experiment.model, background))
    if isinstance(background, Chain) and (order := chain_order(experiment)) is not None:
        families.append(Chains(experiment, background, order))
    return families


def chain_order(experiment: Experiment) -> int | None:
    """The highest whose words are few enough to fit, if any is."""
    alphabet, highest = experiment.model.alphabet, 4 if isinstance(experiment.length, int) else 0
    orders = (k for k in range(highest + 1) if alphabet and len(alphabet) ** (k + 1) <= _CHAIN_WORDS)
    return max(orders, default=None)
