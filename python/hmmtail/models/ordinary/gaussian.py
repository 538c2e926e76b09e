"""Emissions of real numbers."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail.arrays import Bools, Floats, as_floats, frozen, normalized
from hmmtail.errors import InputError
from hmmtail.models.background import Background
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import Prior
from hmmtail.models.ordinary.numeric import Draw, Independent, Numeric, as_means, cluster

_LOG_TWO_PI = float(np.log(2 * np.pi))
_LARGEST = limits.OBSERVATION_MAGNITUDE
_VARIANCES = (_LARGEST**-2, 100 * _LARGEST**2)  # so that a squared distance in standard deviations cannot overflow
_COLLAPSED = 1e-10  # a state's variance as a share of the data's, at which training without a prior holds it


class Gaussian(Numeric):
    """`means` is states x features, or one number for each state.

    `variances` has the same shape, for independent features, or is states x features x features, for full covariance.
    """

    tag = "gaussian"
    expected = f"a number of at most {_LARGEST:g} in size"

    def __init__(self, means: ArrayLike, variances: ArrayLike) -> None:
        self.means, given = as_means("means", means, -_LARGEST, _LARGEST), as_floats("variances", variances)
        states, features = self.means.shape
        given = given.reshape(-1, 1) if given.ndim < 2 else given
        if given.shape not in ((states, features), (states, features, features)):
            raise InputError(f"variances must be {states} x {features}, or {states} x {features} x {features}")
        self.full = given.ndim == 3
        diagonals = np.diagonal(given, axis1=1, axis2=2) if self.full else given
        if not ((diagonals >= _VARIANCES[0]) & (diagonals <= _VARIANCES[1])).all():
            raise InputError(f"variances must be positive, from {_VARIANCES[0]:g} to {_VARIANCES[1]:g}")
        if self.full:
            for k, matrix in enumerate(given / _outer(np.sqrt(diagonals))):
                if np.abs(matrix).max() > 2 or np.abs(matrix - matrix.T).max() > 1e-4:
                    raise InputError(f"variances[{k}] is not a symmetric, positive definite matrix")
                if np.linalg.eigvalsh(matrix + matrix.T)[0] < 1e-14 * features:
                    raise InputError(f"variances[{k}] is singular or not positive definite")
            given = (given + given.mT) / 2
        self.variances = frozen(given)

        self._roots = np.linalg.cholesky(self._blocks(self.full))
        self._whiteners = np.tril(np.linalg.inv(self._roots))
        self._peaks = _log_determinants(self._whiteners) - features * _LOG_TWO_PI / 2

    def _blocks(self, full: bool) -> Floats:
        """The covariances as states x blocks x size x size: one block for all the features, or one for each."""
        if self.full:
            return self.variances[:, None]
        return self.variances[:, None, None] * np.eye(self.features) if full else self.variances[..., None, None]

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"means": self.means, "variances": self.variances}

    @property
    def free_parameters(self) -> dict[str, int]:
        size = self.means.size
        return {"means": size, "variances": size * (self.features + 1) // 2 if self.full else size}

    @staticmethod
    def allows(values: Floats) -> Bools:
        return np.abs(values) <= _LARGEST

    def observe(self, batch: Batch) -> _core.Observed:
        return _core.Observed.gaussians(self.means, self._whiteners.reshape(self.variances.shape), self._peaks, batch)

    def log_density(self, state: int, values: Floats) -> Floats:
        """Of each row."""
        whiteners, one = self._whiteners.reshape(self.variances.shape), slice(state, state + 1)
        rows = Batch.of_rows(values[None])
        return _core.Observed.gaussians(self.means[one], whiteners[one], self._peaks[one], rows).log_weights()[0]

    @property
    def covariances(self) -> Floats:
        """states x features x features."""
        return self._blocks(True)[:, 0]

    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        values = rng.standard_normal((len(states), self.features))
        if self.full:
            for k, root in enumerate(self._roots[:, 0]):
                values[states == k] @= root.T
        else:
            values *= np.sqrt(self.variances).take(states, axis=0)
        values += self.means.take(states, axis=0)
        return values

    def long_run(self, occupancy: Floats) -> Background:
        mean = np.clip(occupancy @ self.means, -_LARGEST, _LARGEST)
        spreads = self.variances + self._squares(self.means - mean)
        variances = np.tensordot(occupancy, spreads, 1)[None]
        return Independent(Gaussian(mean[None], self._floored(variances, np.zeros(self.features))[0]))

    def marginal(self, kept: Bools) -> Self:
        variances = self.variances[:, kept]
        return type(self)(self.means[:, kept], variances[:, :, kept] if self.full else variances)

    def tempered(self, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """Precisions add, and so do their pulls on the mean. The integral is the peak's height times its width."""
        full = self.full or any(other.full for _, other in others)
        shape = (-1, 1, self.features, 1) if full else (-1, self.features, 1, 1)
        factors = [
            (power, np.linalg.inv(g._blocks(full)), (g.means - self.means).reshape(shape), g._peaks)
            for power, g in [(beta, self), *others]
        ]
        precision: Any = sum(power * own for power, own, _, _ in factors)
        try:
            log_widths = self.features * _LOG_TWO_PI / 2 - _log_determinants(np.linalg.cholesky(precision))
            variances = np.linalg.inv(precision)
            shift = variances @ sum(power * own @ offset for power, own, offset, _ in factors)
            means = self.means + shift.reshape(self.means.shape)
            tempered = type(self)(means, variances[:, 0] if full else variances[..., 0, 0])
        except (np.linalg.LinAlgError, InputError):  # it diverges, or all but does
            return None
        log_heights = sum(
            power * (peaks - ((shift - offset).mT @ own @ (shift - offset)).sum(axis=(1, 2, 3)) / 2)
            for power, own, offset, peaks in factors
        )
        return log_heights + log_widths, tempered.draw

    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        visits, seen, shift, second = self._moments(statistics)
        shift = shift * ("means" not in fixed)
        means, second = np.clip(self.means + shift, -_LARGEST, _LARGEST), second.reshape(self.variances.shape)
        if "variances" in fixed:
            return type(self)(means, self.variances), visits, np.zeros(len(self), bool)
        # After a long move of the mean the subtraction leaves mostly rounding error. The next step is accurate.
        variances, collapsed = self.steadied(second - self._squares(shift), means, seen, prior, 1e-13 * shift**2)
        return type(self)(means, variances), visits, collapsed

    def steadied(
        self, spreads: Floats, means: Floats, seen: Floats, prior: Prior, rounding: Floats | float
    ) -> tuple[Floats, Bools]:
        """The variances for these spreads of `seen` values about their means, and the states whose values have no
        spread to speak of. What a state never saw keeps its variance."""
        floor = np.maximum(np.maximum(prior.floor, rounding), (1e-14 * means) ** 2)
        if prior.pseudocount:
            own = seen / (seen + prior.pseudocount)
            added = (1 - own) * prior.variances
            flat = (own * self._diagonals(spreads) < 1e-3 * added) & (seen > 0)
            spreads = spreads * self._squares(np.sqrt(own)) + (
                added[:, None] * np.eye(self.features) if self.full else added
            )
        else:
            shares, flat = normalized(seen.T, 0).T, np.zeros(seen.shape, bool)
            apart = (means - (shares * means).sum(axis=0)) ** 2
            floor = np.maximum(floor, _COLLAPSED * (shares * (self._diagonals(spreads) + apart)).sum(axis=0))
        variances, low = self._floored(np.where(self._squares(np.sign(seen)), spreads, self.variances), floor)
        return variances, np.asarray(flat.any(axis=1) if prior.pseudocount else low & seen.any(axis=1))

    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        means, within = cluster(values, len(self), rng)
        overall = values.var(axis=0)
        variances = np.clip(np.where(within > 1e-24 * overall, within, 1e-6 * overall), *_VARIANCES)
        variances[np.ptp(values, axis=0) == 0] = 1
        variances = np.broadcast_to(np.diag(variances) if self.full else variances, self.variances.shape)
        return type(self)(np.clip(means, -_LARGEST, _LARGEST), variances)

    def _squares(self, rows: Floats) -> Floats:
        return _outer(rows) if self.full else rows**2

    def _diagonals(self, variances: Floats) -> Floats:
        return np.diagonal(variances, axis1=1, axis2=2) if self.full else variances

    def _floored(self, variances: Floats, floor: Floats) -> tuple[Floats, Bools]:
        """Raises each feature's variance to its floor, and widens a covariance that is flat in some direction."""
        diagonals = self._diagonals(variances)
        raised = np.clip(diagonals, np.maximum(floor, _VARIANCES[0]), _VARIANCES[1] / 2)
        low = np.asarray((raised > diagonals).any(axis=1))
        if not self.full:
            return raised, low
        scales, identity = _outer(np.sqrt(raised)), np.eye(self.features)
        correlations = np.where(identity, 1, (variances + variances.mT) / 2 / scales)
        lift = np.maximum(_COLLAPSED - np.linalg.eigvalsh(correlations)[:, 0], 0)[:, None, None]
        return (correlations + lift * identity) * scales, low | (lift.ravel() > 0)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _log_determinants(triangles: Floats) -> Floats:
    """Of each state's blocks together."""
    return np.log(np.diagonal(triangles, axis1=2, axis2=3)).sum(axis=(1, 2))
