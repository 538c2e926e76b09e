"""HMMs between and around two others, as proposals where a tilt has no closed form.

The ideal proposal for a log-likelihood ratio is low(x)^(1 - theta) high(x)^theta. A blend takes those powers path by
path: its states are pairs, and a pair's transitions and emissions are the geometric means of its two members'. At
theta = 0 and 1 it is exact. Between and beyond them, further parameters nudge each weight, mean and spread.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed, log, log_sum, normalized, scale_scores
from hmmtail.models.base import FunctionSampler, Sampler
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.autoregressive import Autoregressive, Lagged, growth
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hidden import Hidden
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.poisson import Poisson
from hmmtail.models.ordinary.trellis import Trellis

_SYMBOL_GROUPS = 8  # a larger alphabet is nudged in so many groups
_OWN_EDGES = 100  # up to so many, each edge has a parameter; beyond, each move of either member has one
_AT_ONCE = 1 << 21  # positions x states, whose posteriors are held


class Member(NamedTuple):
    """One of the two HMMs."""

    trellis: Trellis
    emissions: Emissions

    def by_component(self) -> "Member":
        """A mixture's components as states."""
        if not isinstance(self.emissions, GaussianMixture):
            return self
        weights = log(self.emissions.weights)
        every = np.arange(weights.shape[1], dtype=np.int32)
        source, target = np.repeat(every, len(every)), np.tile(every, len(every))
        free = Trellis(every, np.zeros(len(every)), np.zeros(len(every)), source, target, np.zeros(len(source)))
        return Member(_Pairs(self.trellis, free).trellis(1, 1, weights.ravel()), self.emissions.components)


class _Passing(Hidden):
    @cached_property
    def fingerprint(self) -> str:
        """A proposal lives for one estimate, and is never looked for again."""
        return secrets.token_hex(16)


class Proposal(_Passing):
    """The sequences of one length, or with one pattern of gaps, by weights that need not sum to 1."""

    def __init__(self, trellis: Trellis, emissions: Emissions, length: int | Gaps) -> None:
        self.trellis, self.emissions, self._sampler = trellis, emissions, emissions.own_sampler(trellis, length)

    def sampler(self, length: int | Gaps) -> Sampler:
        return self._sampler

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        logs = self.trellis.on(self.emissions.observe(batch), threads).score(Reduction.sum)
        return logs - self._sampler.log_z


class Either(_Passing):
    """Equal shares of several proposals."""

    def __init__(self, parts: Sequence[Proposal]) -> None:
        self._parts = parts

    def sampler(self, length: int | Gaps) -> Sampler:
        def draw(count: int, seed: int, threads: int | None) -> Batch:
            counts = np.random.default_rng(seed).multinomial(count, np.full(len(self._parts), 1 / len(self._parts)))
            each = enumerate(zip(self._parts, counts.tolist(), strict=True))
            return Batch.join(
                [part.sampler(length).draw(n, derive_seed(seed, k), threads) for k, (part, n) in each if n]
            )

        return FunctionSampler(0.0, draw)

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        return log_sum(np.array([part.log_probability(batch, threads) for part in self._parts]), 0) - np.log(
            len(self._parts)
        )


class Blend:
    """Its parameters are the nudges of the edges, of each state's first and last place, and of the emissions."""

    def __init__(self, low: Member, high: Member) -> None:
        low, high = low.by_component(), high.by_component()
        self._pairs, self._states = _Pairs(low.trellis, high.trellis), len(low.emissions) * len(high.emissions)
        kind = (
            _Symbols
            if isinstance(low.emissions, Categorical)
            else _Counts
            if isinstance(low.emissions, Poisson)
            else _Normals
        )
        self._emissions = kind(low.emissions, high.emissions)
        self._shape = shape = self._pairs.trellis(1, 1, np.zeros(self._states))
        # For each way to group the edges, the parameter of each edge.
        source, target = shape.state[shape.source], shape.state[shape.target]
        ways = [source * self._states + target]
        if len(np.unique(ways[0])) > _OWN_EDGES:
            (a, b), (c, d) = np.divmod(source, len(high.emissions)), np.divmod(target, len(high.emissions))
            ways = [a * self._states + c, b * self._states + d, target, 2 * target + (source == target)]
        numbered = [np.unique(way, return_inverse=True)[1] for way in ways]
        sizes = np.cumsum([0, *(numbers.max(initial=-1) + 1 for numbers in numbered)])
        self._groups = np.array(numbered) + sizes[:-1, None]
        self._ends = np.cumsum([sizes[-1], self._states, self._states])
        self.parameters = int(self._ends[-1]) + self._emissions.parameters

    def proposal(self, theta: float, nudges: Floats, length: int | Gaps) -> Proposal:
        """`theta` is from 0 to 1."""
        edges, first, last, rest = np.split(nudges, self._ends)
        log_integrals, emissions = self._emissions.at(theta, rest)
        trellis = self._pairs.trellis(1 - theta, theta, np.maximum(log_integrals, -1e6))
        nudged = replace(
            trellis,
            initial=trellis.initial + first[trellis.state],
            final=trellis.final + last[trellis.state],
            weights=trellis.weights + edges[self._groups].sum(axis=0),
        )
        return Proposal(nudged, emissions, length)

    def widening(self) -> Floats:
        """Nudges that make rare moves and values commoner."""
        nudges, uses = np.zeros(self.parameters), np.bincount(self._groups[0])
        nudges[: len(uses)] = (
            -np.bincount(self._groups[0], self._pairs.trellis(0.25, 0.25, np.zeros(self._states)).weights) / uses
        )
        nudges[self._ends[-1] :] = self._emissions.widening().ravel()
        return np.minimum(nudges, 3)

    def slopes(self, proposal: Proposal, batch: Batch, threads: int | None) -> Floats:
        """sequences x nudges: the derivatives of the log density, up to a constant each. The lengths are equal."""
        length, rows = int(batch.lengths[0]), []
        step = max(_AT_ONCE // (length * self._states + len(self._shape.source)), 1)
        for part in (batch.take(slice(start, start + step)) for start in range(0, len(batch), step)):
            posteriors, uses = proposal.trellis.on(proposal.emissions.observe(part), threads).uses()
            posteriors, edges = posteriors.reshape(len(part), length, -1), np.zeros((self._ends[0], len(part)))
            for groups in self._groups:
                np.add.at(edges, groups, uses.T)
            emitted = self._emissions.slopes(proposal.emissions, part, posteriors).reshape(len(part), -1)
            rows.append(np.hstack([edges.T, posteriors[:, 0], posteriors[:, -1], emitted]))
        return np.vstack(rows)


class _Pairs:
    """The product of two trellises. Nodes are ordered so that node k is still state k."""

    def __init__(self, a: Trellis, b: Trellis) -> None:
        self._a, self._b, states = a, b, (int(a.state.max()) + 1, int(b.state.max()) + 1)
        u, v = np.divmod(np.arange(len(a.state) * len(b.state)), len(b.state))
        self._nodes = np.argsort((u >= states[0]) | (v >= states[1]), kind="stable")
        self._state, place = (
            (a.state[u] * states[1] + b.state[v])[self._nodes],
            np.argsort(self._nodes).astype(np.int32),
        )
        source, target = (
            place[(one[:, None] * len(b.state) + other).ravel()]
            for one, other in ((a.source, b.source), (a.target, b.target))
        )
        self._edges = np.argsort(source, kind="stable")
        self._source, self._target = source[self._edges], target[self._edges]

    def trellis(self, power_a: float, power_b: float, entering: Floats) -> Trellis:
        """`entering` is a further log weight for each step in each state."""

        def mean(part: str) -> Floats:
            return (
                scale_scores(getattr(self._a, part), power_a)[:, None] + scale_scores(getattr(self._b, part), power_b)
            ).ravel()

        initial = mean("initial")[self._nodes] + entering[self._state]
        weights = mean("weights")[self._edges] + entering[self._state[self._target]]
        return Trellis(self._state, initial, mean("final")[self._nodes], self._source, self._target, weights)


class _Blended(ABC):
    """The emissions of the pairs. Pair (a, b) is state a x (the states of `high`) + b."""

    parameters: int

    def widening(self) -> Floats:
        return np.zeros(self.parameters)

    @abstractmethod
    def at(self, theta: float, nudges: Floats) -> tuple[Floats, Emissions]:
        """The log integral of each pair's geometric mean, and the nudged distributions."""

    @abstractmethod
    def slopes(self, emissions: Emissions, batch: Batch, posteriors: Floats) -> Floats:
        """As Blend.slopes, from sequences x length x states."""


def _side_by_side(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The rows of each pair."""
    return np.repeat(low, len(high), axis=0), np.concatenate([high] * len(low))


class _Symbols(_Blended):
    """A nudge is a log weight for a group of symbols, which are grouped by the member that prefers them."""

    def __init__(self, low: Emissions, high: Emissions) -> None:
        assert isinstance(low, Categorical) and isinstance(high, Categorical)
        self._like, self._logs = low, _side_by_side(log(low.probabilities), log(high.probabilities))
        preference = np.log(high.probabilities.mean(axis=0) + 1e-300) - np.log(low.probabilities.mean(axis=0) + 1e-300)
        groups = min(len(preference), _SYMBOL_GROUPS)
        self._group = np.argsort(np.argsort(preference, kind="stable")) * groups // len(preference)
        self._members = np.zeros((len(low.alphabet.all_symbols), groups))
        self._members[np.arange(len(preference)), self._group] = 1
        self.parameters = len(self._logs[0]) * groups

    def at(self, theta: float, nudges: Floats) -> tuple[Floats, Emissions]:
        logs = scale_scores(self._logs[0], 1 - theta) + scale_scores(self._logs[1], theta)
        nudged = np.exp(logs + np.clip(nudges, -100, 100).reshape(len(logs), -1)[:, self._group])
        return log_sum(logs), self._like.with_parameters(probabilities=normalized(nudged, 1 / logs.shape[1]))

    def slopes(self, emissions: Emissions, batch: Batch, posteriors: Floats) -> Floats:
        assert isinstance(emissions, Categorical)
        seen = posteriors.mT @ self._members[np.array(list(batch))]
        return seen - seen.sum(axis=2, keepdims=True) * (emissions.probabilities @ self._members[: len(self._group)])


class _Counts(_Blended):
    """A nudge is the log of a factor on a rate."""

    def __init__(self, low: Emissions, high: Emissions) -> None:
        assert isinstance(low, Poisson) and isinstance(high, Poisson)
        self._rates = _side_by_side(low.rates, high.rates)
        self.parameters = self._rates[0].size

    def widening(self) -> Floats:
        """A rate is not a spread, so the pairs' rates move apart."""
        logs = np.log(self._rates[0] + self._rates[1] + 1e-300)
        return 0.5 * np.sign(logs - np.median(logs, axis=0) + 1e-9)

    def at(self, theta: float, nudges: Floats) -> tuple[Floats, Emissions]:
        low, high = self._rates
        rates = np.exp(scale_scores(log(low), 1 - theta) + scale_scores(log(high), theta))
        nudged = np.minimum(rates * np.exp(np.clip(nudges, -50, 50)).reshape(rates.shape), 1e10)
        return (rates - (1 - theta) * low - theta * high).sum(axis=1), Poisson(nudged)

    def slopes(self, emissions: Emissions, batch: Batch, posteriors: Floats) -> Floats:
        assert isinstance(emissions, Poisson)
        values = np.array(list(batch))
        return posteriors.mT @ np.nan_to_num(values) - posteriors.mT @ ~np.isnan(values) * emissions.rates


class _Normals(_Blended):
    """Each state is a regression on (1, the earlier steps less their usual value), which without lags is a mean.

    For each feature, the nudges are the log of a factor on its deviation, and changes to its terms. A change of 1 moves
    the mean by about a deviation.
    """

    def __init__(self, low: Emissions, high: Emissions) -> None:
        assert isinstance(low, Gaussian | Autoregressive) and isinstance(high, Gaussian | Autoregressive)
        self._lags, self._full = max(low.lags, high.lags), 3 in (low.variances.ndim, high.variances.ndim)
        self._states, features = len(low) * len(high), low.features
        longer = low if low.lags == self._lags else high
        self._usual, self._spread = np.zeros(0), np.zeros(0)
        if isinstance(longer, Autoregressive):
            self._usual = np.tile(longer.opening["intercepts"][0], self._lags)
            self._spread = np.tile(np.sqrt(np.diagonal(longer.innovations.covariances[len(longer)])), self._lags)
        self._terms, self._covariances = (
            [
                np.concatenate(rows)
                for rows in zip(
                    _side_by_side(a[: len(low)], b[: len(high)]), (a[len(low) :], b[len(high) :]), strict=True
                )
            ]
            for a, b in zip(self._regressions(low), self._regressions(high), strict=True)
        )
        lagged = [each for each in (low, high) if isinstance(each, Autoregressive)]
        self._most_growth = max([1.0, *(growth(each.slopes[: len(each)]).max() for each in lagged)])
        self._precisions = [np.linalg.inv(covariances) for covariances in self._covariances]
        self._shape = len(self._terms[0]), features, 2 + len(self._usual)
        self.parameters = int(np.prod(self._shape))
        self._deviations = np.sqrt(
            np.sqrt(np.prod([np.diagonal(c, axis1=1, axis2=2) for c in self._covariances], axis=0))
        )

    def widening(self) -> Floats:
        return np.broadcast_to(0.4 * np.eye(1, self._shape[2]), self._shape)

    def _regressions(self, given: Gaussian | Autoregressive) -> tuple[Floats, Floats]:
        """The terms and the covariances of its states and of an opening, in which the states are pooled."""
        innovations, states = given.innovations if isinstance(given, Autoregressive) else given, len(given)
        slopes = np.zeros((len(innovations), given.features, len(self._usual)))
        if isinstance(given, Autoregressive):
            slopes[:, :, : given.slopes.shape[2]] = given.slopes
        terms = np.concatenate([(innovations.means + slopes @ self._usual)[..., None], slopes * self._spread], axis=2)
        pooled = terms[:states].mean(axis=0)
        spread = (innovations.covariances[:states] + (terms[:states] - pooled) @ (terms[:states] - pooled).mT).mean(
            axis=0
        )
        further = self._lags - given.lags
        spread = spread if self._full else np.diag(np.diagonal(spread))
        return np.concatenate([terms, *[pooled[None]] * further]), np.concatenate(
            [innovations.covariances, *[spread[None]] * further]
        )

    def at(self, theta: float, nudges: Floats) -> tuple[Floats, Emissions]:
        parts = list(zip((1 - theta, theta), self._precisions, self._terms, strict=True))
        covariances = np.linalg.inv(sum(power * precision for power, precision, _ in parts))
        terms = self._terms[0] + covariances @ (theta * self._precisions[1] @ (self._terms[1] - self._terms[0]))
        # With lags the integral depends on the earlier steps. This is its value where they are usual.
        log_integrals = np.linalg.slogdet(covariances)[1] / 2
        for power, precision, own in parts:
            offsets = (terms - own)[..., :1]
            log_integrals += power * (np.linalg.slogdet(precision)[1] - (offsets.mT @ precision @ offsets).ravel()) / 2

        nudges = nudges.reshape(self._shape)
        factors = np.exp(np.clip(nudges[..., 0], -10, 20))
        covariances = covariances * factors[:, :, None] * factors[:, None, :]
        terms = terms + nudges[..., 1:] * self._deviations[..., None] * self._known[:, None]
        slopes = terms[..., 1:] / self._spread
        if self._lags:  # no nudge may make a state explosive
            damping = self._most_growth / np.maximum(growth(slopes[: self._states]), self._most_growth)
            slopes[: self._states] *= damping[:, None, None] ** (1 + np.arange(slopes.shape[2]) // slopes.shape[1])
        variances = (covariances + covariances.mT) / 2 if self._full else np.diagonal(covariances, axis1=1, axis2=2)
        innovations = Gaussian(terms[..., 0] - slopes @ self._usual, variances)
        return log_integrals[: self._states], Autoregressive.of_regressions(
            innovations, slopes
        ) if self._lags else innovations

    @property
    def _known(self) -> Floats:
        """regressions x terms: 1 for those that it may use."""
        known = np.append(np.full(self._states, self._lags), np.arange(self._lags))
        return (np.arange(self._shape[2] - 1) <= known[:, None] * self._shape[1]).astype(np.float64)

    def slopes(self, emissions: Emissions, batch: Batch, posteriors: Floats) -> Floats:
        assert isinstance(emissions, Gaussian | Autoregressive)
        innovations = emissions.innovations if isinstance(emissions, Autoregressive) else emissions
        values, earlier, known = (
            each.reshape(*posteriors.shape[:2], *each.shape[1:]) for each in Lagged.of(batch, self._lags)
        )
        predictors = np.concatenate([np.ones((*known.shape, 1)), (earlier - self._usual) / self._spread], axis=2)
        found, present = np.empty((len(batch), *self._shape)), ~np.isnan(values)
        for k, precision in enumerate(np.linalg.inv(innovations.covariances)):
            weights = posteriors[..., k] * (known == self._lags) if k < self._states else known == k - self._states
            errors = values - innovations.means[k]
            if isinstance(emissions, Autoregressive):
                errors -= earlier @ emissions.slopes[k].T
            errors, weights = np.where(present, errors, 0), weights[..., None] * present
            pulls = weights * (errors @ precision if self._full else errors * np.diagonal(precision))
            found[:, k, :, 0] = (pulls * errors - weights).sum(axis=1)
            found[:, k, :, 1:] = pulls.mT @ predictors * self._deviations[k, :, None] * self._known[k]
        return found
