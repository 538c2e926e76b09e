"""Sequential Monte Carlo: draws that grow a step at a time, and are copied or dropped by their weights."""

import numpy as np

from hmmtail.arrays import Floats, Ints, log_sum


class Populations:
    """The weights of independent populations of one size, whose particles lie end to end.

    Each population's mean weight estimates the same integral without bias, so their spread gives its error.
    """

    def __init__(self, count: int, size: int) -> None:
        self._logs = np.zeros((count, size))

    def __len__(self) -> int:
        return self._logs.size

    def log_means(self, further: Floats) -> Floats:
        """Of each population, with these further log weights."""
        return log_sum(self._logs + further.reshape(self._logs.shape)) - np.log(self._logs.shape[1])

    def weigh(self, log_weights: Floats, rng: np.random.Generator) -> Ints | None:
        """Multiplies the weights. Once under half of the particles are effective, it resamples systematically and gives
        the particle that each new one is to copy."""
        count, size = self._logs.shape
        self._logs += log_weights.reshape(count, size)
        top = self._logs.max(axis=1, keepdims=True)
        weights = np.exp(self._logs - np.where(top > -np.inf, top, 0)) + (top == -np.inf)
        totals = weights.sum(axis=1, keepdims=True)
        if np.mean(totals[:, 0] ** 2 / (weights**2).sum(axis=1)) >= size / 2:
            return None
        self._logs[:] = top + np.log(totals / size)
        sums = np.cumsum(weights, axis=1)
        copies = np.diff(np.floor(sums / sums[:, -1:] * size + 0.999999 * rng.random((count, 1))), prepend=0)
        return np.repeat(np.arange(count * size), copies.astype(np.int64).ravel())
