"""Emissions of real numbers whose mean is linear in the steps before."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail.arrays import Bools, Floats, Ints, as_floats, derive_seed, frozen
from hmmtail.engine import engine
from hmmtail.errors import InputError, counted, whole_number
from hmmtail.models.background import Background
from hmmtail.models.base import FunctionSampler, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import UNVISITED, Prior
from hmmtail.models.ordinary.gaps import GappedPaths, Gaps
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.numeric import DIVERGED, Draw, Independent, Numeric, emit_around, nearest
from hmmtail.models.ordinary.trellis import Trellis

_FIELDS = ("intercepts", "coefficients", "variances")


class Lagged(NamedTuple):
    """A batch's steps, end to end."""

    values: Floats
    earlier: Floats  # steps x (lags x features), the latest first; only the first `known` of a row's lags mean anything
    known: Ints  # how many complete steps lead up to each, up to the lags

    @classmethod
    def of(cls, batch: Batch, lags: int) -> Self:
        firsts, steps = np.cumsum(batch.lengths) - batch.lengths, np.arange(batch.lengths.sum())
        values = batch.values[steps + np.repeat(batch.starts - firsts, batch.lengths)]
        missing, fresh = np.isnan(values), np.zeros(len(values) + 1, bool)
        fresh[1:], fresh[firsts] = missing.any(axis=1), True
        padded = np.vstack([np.zeros((lags, values.shape[1])), np.where(missing, 0, values)])
        earlier = np.hstack([padded[lags - lag : len(padded) - lag] for lag in range(1, lags + 1)] or [values[:, :0]])
        return cls(values, earlier, np.minimum(steps - np.maximum.accumulate(steps * fresh[:-1]), lags))

    def whole(self) -> Bools:
        """The steps that training can use: those that are complete, as are all their lags."""
        lags = self.earlier.shape[1] // self.values.shape[1]
        if not (whole := (self.known == lags) & ~np.isnan(self.values).any(axis=1)).any():
            raise InputError(f"with lags={lags}, training needs runs of {lags + 1} steps in which nothing is missing")
        return np.asarray(whole)


class Autoregressive(Numeric):
    """In state k a value is Gaussian about intercepts[k] + the sum over lags l of coefficients[k, l] @ x[t - 1 - l].

    `intercepts` and `variances` are as a Gaussian's means and variances. `coefficients` is states x lags for one
    feature, and otherwise states x lags x features x features.

    The first `lags` steps of a sequence, and those after a missing value, follow `opening` whatever their state. It is
    a Gaussian of one state; or a mapping of the same three arguments, with a row for 0, 1, ... known steps.
    """

    tag, expected, background_type = "autoregressive", Gaussian.expected, Gaussian

    def __init__(
        self,
        intercepts: ArrayLike,
        coefficients: ArrayLike,
        variances: ArrayLike,
        opening: Gaussian | Mapping[str, Any],
    ) -> None:
        own = Gaussian(intercepts, variances)
        self.intercepts = self.means = own.means
        self.variances, self.coefficients = own.variances, _as_coefficients("coefficients", coefficients, own)
        self.lags = self.coefficients.shape[1]
        if isinstance(opening, Gaussian) and len(opening) == 1:
            rows = opening.means, np.zeros_like(self.coefficients[:1]), opening.variances
            opening = {name: np.repeat(row, self.lags, axis=0) for name, row in zip(_FIELDS, rows, strict=True)}
        if not isinstance(opening, Mapping) or set(opening) != set(_FIELDS):
            raise InputError(f"opening must be a Gaussian of one state, or a mapping of {', '.join(_FIELDS)}")
        first = Gaussian(opening["intercepts"], opening["variances"])
        early = _as_coefficients("the opening's coefficients", opening["coefficients"], first)
        if early.shape != (self.lags, *self.coefficients.shape[1:]) or early[np.triu_indices(self.lags)].any():
            raise InputError(
                "opening must have the model's features and a row for each lag, which uses only known steps"
            )
        self.opening = dict(zip(_FIELDS, (first.means, early, first.variances), strict=True))

        # The regressions of the states, and then those of the opening.
        spreads = [g.variances if own.full == first.full else g.covariances for g in (own, first)]
        self.innovations = Gaussian(np.vstack([own.means, first.means]), np.concatenate(spreads))
        self.slopes = (
            np.concatenate([self.coefficients, early]).swapaxes(1, 2).reshape(len(self.innovations), self.features, -1)
        )

    @classmethod
    def of_regressions(cls, innovations: Gaussian, slopes: Floats) -> Self:
        """From the two attributes of those names."""
        count, features, width = slopes.shape
        states, coefficients = count - width // features, slopes.reshape(count, features, -1, features).swapaxes(1, 2)
        means, variances = innovations.means, innovations.variances
        opening = dict(zip(_FIELDS, (means[states:], coefficients[states:], variances[states:]), strict=True))
        return cls(means[:states], coefficients[:states], variances[:states], opening)

    @classmethod
    def blank_for(cls, states: Gaussian, batch: Batch, lags: int, prior: Prior) -> Self:
        """With these states, no coefficients, and an opening that is fitted to all steps of the batch."""
        steps, features = Lagged.of(batch, lags), states.features
        whole = steps.whole()
        values, earlier = steps.values[whole], steps.earlier[whole]
        fits = [_regress(values, earlier[:, : known * features], np.ones(len(values))) for known in range(lags)]
        means, spreads = np.array([f.intercepts for f in fits]), np.array([f.spreads(states.full) for f in fits])
        first = Gaussian(means, np.repeat(states.variances[:1], lags, axis=0))
        variances, _ = first.steadied(spreads, means, np.full(means.shape, float(len(values))), prior, 0)
        slopes = np.zeros((len(states) + lags, features, lags * features))
        for known, fit in enumerate(fits):
            slopes[len(states) + known, :, : known * features] = fit.slopes
        return cls.of_regressions(
            Gaussian(np.vstack([states.means, means]), np.concatenate([states.variances, variances])), slopes
        )

    @property
    def parameters(self) -> dict[str, Floats]:
        return dict(zip(_FIELDS, (self.intercepts, self.coefficients, self.variances), strict=True))

    @property
    def free_parameters(self) -> dict[str, int]:
        means, variances = Gaussian(self.means, self.variances).free_parameters.values()
        return dict(zip(_FIELDS, (means, self.coefficients.size, variances), strict=True))

    def with_parameters(self, **changed: Floats) -> Self:
        return type(self)(**self.parameters | changed, opening=self.opening)

    @property
    def summary(self) -> str:
        return f"Gaussian emissions of {counted(self.features, 'feature')} with {counted(self.lags, 'lag')}"

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"opening": {name: rows.tolist() for name, rows in self.opening.items()}}

    @property
    def memory(self) -> float:
        """The steps in which the slowest state forgets a value by a factor of e."""
        radius = growth(self.slopes[: len(self)]).max()
        return max(1 / (1 - float(radius)), self.lags) if radius < 1 else np.inf

    @staticmethod
    def allows(values: Floats) -> Bools:
        return Gaussian.allows(values)

    def regressions(self, states: NDArray[Any], known: Ints | int) -> NDArray[np.int32]:
        """The one that holds in each of these states, after so many known steps."""
        return np.where(known < self.lags, len(self) + known, states).astype(np.int32)

    def log_density(self, regression: int, values: Floats, earlier: Floats) -> Floats:
        return self.innovations.log_density(regression, values - earlier @ self.slopes[regression].T)

    def _table(self, batch: Batch) -> Floats:
        """steps x states."""
        values, earlier, known = Lagged.of(batch, self.lags)
        table = np.column_stack([self.log_density(k, values, earlier) for k in range(len(self))])
        for count in range(self.lags):
            rows = np.flatnonzero(known == count)
            table[rows] = self.log_density(len(self) + count, values[rows], earlier[rows])[:, None]
        return table

    def observe(self, batch: Batch) -> _core.Observed:
        """Each step is a symbol of its own, so the statistics are the steps' posteriors."""
        return _as_symbols(self._table(batch), batch.lengths)

    def observe_backward(self, batch: Batch) -> _core.Observed:
        return _as_symbols(self._table(batch)[::-1], batch.lengths[::-1])

    def observe_after(self, values: NDArray[Any], known: int) -> _core.Observed:
        return _as_symbols(self._table(Batch.of_rows(values[None]))[known:], np.array([len(values) - known]))

    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        """As one sequence."""
        return self.draw_along(states[None], rng).values

    def draw_along(self, paths: NDArray[Any], rng: np.random.Generator) -> Batch:
        regressions = self.regressions(paths, np.arange(paths.shape[1]))
        return self._accumulate(regressions, self.innovations.draw(regressions.ravel(), rng), 1)

    def _accumulate(self, regressions: NDArray[np.int32], innovations: Floats, threads: int | None) -> Batch:
        largest = limits.OBSERVATION_MAGNITUDE
        return Batch.of_rows(_core.autoregress(self.slopes, regressions, innovations, largest, engine(threads)))

    def long_run(self, occupancy: Floats) -> Background:
        return Independent(Gaussian(self.opening["intercepts"][:1], self.opening["variances"][:1]))

    def tempered(self, beta: float, others: Sequence[tuple[float, Any]]) -> tuple[Floats, Draw] | None:
        """Of the innovations of each regression. With others, the integral would depend on the steps before."""
        assert not others
        return self.innovations.tempered(beta, [])

    def tempered_sampler(
        self, trellis: Trellis, tilt: Tilt, length: int | Gaps, others: Sequence[tuple[float, Any]]
    ) -> Sampler:
        assert not others
        gaps = length if isinstance(length, Gaps) else Gaps(np.zeros((length, self.features), bool))
        known = Lagged.of(Batch.of_rows(np.where(gaps.missing, np.nan, 0)[None]), self.lags).known
        each = [found for gap in gaps.patterns if (found := self.innovations.tempered_on(~gap, tilt.emission, []))]
        if len(each) < len(gaps.patterns):
            return DIVERGED
        # A step's integrals go by its pattern and its known steps.
        kinds = Gaps(np.column_stack([gaps.missing, known[:, None] > np.arange(self.lags)]))
        examples, states = np.unique(kinds.pattern_at, return_index=True)[1], np.arange(len(self))
        integrals = [each[gaps.pattern_at[i]][0][self.regressions(states, known[i])] for i in examples]
        paths = GappedPaths(trellis.tilted(tilt.transition), np.array(integrals), kinds)

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            regressions = self.regressions(paths.draw_rows(count, seed, threads), known)
            rng = np.random.default_rng(derive_seed(seed, "values"))
            return self._accumulate(
                regressions, emit_around(gaps, [emit for _, emit in each], regressions, rng), threads
            )

        return FunctionSampler(paths.log_z, draw)

    def summarize(self, statistics: Floats, batch: Batch) -> Floats:
        """A row for each whole step: its posteriors, its values and those before it."""
        steps = Lagged.of(batch, self.lags)
        return np.hstack([statistics.reshape(-1, len(self)), steps.values, steps.earlier])[steps.whole()]

    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        """By weighted least squares."""
        posteriors, values, earlier = np.hsplit(statistics, [len(self), len(self) + self.features])
        visits, own = posteriors.sum(axis=0), Gaussian(self.means, self.variances)
        intercepts, slopes, spreads = self.means.copy(), self.slopes[: len(self)].copy(), self.variances.copy()
        for k in np.flatnonzero(visits > UNVISITED):
            rest = values - (earlier @ slopes[k].T if "coefficients" in fixed else 0)
            given = intercepts[k] if "intercepts" in fixed else None
            fit = _regress(rest, earlier[:, : 0 if "coefficients" in fixed else None], posteriors[:, k], given)
            intercepts[k], spreads[k] = fit.intercepts, fit.spreads(own.full)
            slopes[k, :, : fit.slopes.shape[1]] = fit.slopes
        seen = np.repeat(np.where(visits > UNVISITED, visits, 0)[:, None], self.features, axis=1)
        variances, collapsed = own.steadied(spreads, intercepts, seen, prior, 0)
        if "variances" in fixed:
            variances, collapsed = self.variances, np.zeros(len(self), bool)
        return self._with(intercepts, slopes, variances), visits, collapsed

    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        """One regression for all states. They differ in its errors' size or mean, or in the level of the values."""
        now, earlier = np.hsplit(values, [self.features])
        common, shape = _regress(now, earlier, np.ones(len(values))), Gaussian(self.means, self.variances)
        errors, style = now - earlier @ common.slopes.T, rng.integers(3)
        slopes, found = np.repeat(common.slopes[None], len(self), axis=0), shape.randomized(errors, rng)
        if style == 0:
            scales = np.exp(rng.normal(1, 1.5, len(self))).reshape(-1, *[1] * (self.variances.ndim - 1))
            return self._with(np.repeat(common.intercepts[None], len(self), axis=0), slopes, found.variances * scales)
        if style == 1:
            return self._with(found.means, slopes, found.variances)
        found, scale = shape.randomized(now, rng), np.maximum(now.std(axis=0), 1e-100)
        owners, intercepts = nearest((now - now[0]) / scale, (found.means - now[0]) / scale), found.means.copy()
        for k in range(len(self)):
            fit = _regress(now, earlier, (owners == k) + 1e-9)
            intercepts[k], slopes[k] = fit.intercepts, fit.slopes
        return self._with(intercepts, slopes, found.variances)

    def _with(self, intercepts: Floats, slopes: Floats, variances: Floats) -> Self:
        coefficients = slopes.reshape(len(self), self.features, self.lags, self.features).swapaxes(1, 2)
        intercepts = np.clip(intercepts, -limits.OBSERVATION_MAGNITUDE, limits.OBSERVATION_MAGNITUDE)
        return type(self)(intercepts, coefficients, variances, self.opening)


def growth(slopes: Floats) -> Floats:
    """For each regression's slopes, the factor by which a value's effect grows at each step."""
    count, features, width = slopes.shape
    shift = np.broadcast_to(np.eye(width)[:-features], (count, width - features, width))
    return np.abs(np.linalg.eigvals(np.concatenate([slopes, shift], axis=1))).max(axis=1)


class _Regression(NamedTuple):
    intercepts: Floats
    slopes: Floats  # features x predictors
    covariance: Floats  # of the errors

    def spreads(self, full: bool) -> Floats:
        return self.covariance if full else np.diagonal(self.covariance)


def _regress(values: Floats, predictors: Floats, weights: Floats, intercepts: Floats | None = None) -> _Regression:
    """Weighted least squares, through `intercepts` if they are given. Predictors that say nothing get no slope."""
    weights = weights / weights.sum()
    middle, centre = (weights @ values, weights @ predictors) if intercepts is None else (intercepts, 0 * predictors[0])
    x, y = predictors - centre, values - middle
    products = (weighted := x.T * weights) @ x
    scales = np.sqrt(np.diagonal(products))
    scales = np.where(scales > 1e-12 * np.abs(centre), scales, np.inf)[:, None]
    slopes = np.linalg.lstsq(products / scales / scales.T, weighted @ y / scales, rcond=1e-13)[0] / scales
    errors = y - x @ slopes
    return _Regression(middle - centre @ slopes, slopes.T, (errors.T * weights) @ errors)


def _as_coefficients(field: str, given: ArrayLike, of: Gaussian) -> Floats:
    (states, features), values = of.means.shape, as_floats(field, given)
    if features == 1 and values.ndim <= 2 and values.shape[:1] in ((states,), ()):
        values = values.reshape(min(states, values.size or states), -1, 1, 1)
    if values.ndim != 4 or not values.size or (len(values), *values.shape[2:]) != (states, features, features):
        raise InputError(f"{field} must be {states} x lags" + f" x {features} x {features}" * (features > 1))
    whole_number("lags x features", values.shape[1] * features, 1, limits.LAGGED_VALUES)
    if not np.abs(values).max() <= 1e30:
        raise InputError(f"{field} must be at most 1e+30 in size")
    return frozen(values)


def _as_symbols(table: Floats, lengths: Ints) -> _core.Observed:
    steps = Batch(np.arange(len(table)), np.cumsum(lengths) - lengths, lengths)
    return _core.Observed.symbols(table if len(table) else np.zeros((1, table.shape[1])), steps)
