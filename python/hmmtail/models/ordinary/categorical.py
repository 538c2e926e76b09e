"""Emissions of symbols."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Bools, Floats, as_distributions, derive_seed, frozen, log, log_sum, normalized, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import InputError, counted, whole_number
from hmmtail.models.background import Background, Chain, Frequencies, context_table
from hmmtail.models.base import FunctionSampler, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import PathSampler, fold_chain, symbol_sampler
from hmmtail.models.objects import by_labels
from hmmtail.models.ordinary.emissions import Emissions, Prior, divide_out
from hmmtail.models.ordinary.gaps import GappedPaths, Gaps, chain_paths
from hmmtail.models.ordinary.symbols import Symbols
from hmmtail.models.ordinary.trellis import Trellis

_MANY = 16  # sequences of like length, from which a vector lane for each is quicker than a lane for each state


class Categorical(Emissions):
    """states x symbols probabilities, or a {symbol: probability} mapping for each state.

    Without an alphabet the symbols are the indexes 0, 1, ... An ambiguous residue is any of those it stands for.
    """

    alphabet: Symbols
    tag = "categorical"

    def __init__(self, probabilities: Any, alphabet: Iterable[str] | None = None) -> None:
        if alphabet is not None and not isinstance(alphabet, Iterable):
            raise InputError(f"alphabet must be a string or a list of strings, not {type(alphabet).__name__}")
        given = alphabet if alphabet is None or isinstance(alphabet, Symbols) else Symbols(alphabet)
        if isinstance(probabilities, list | tuple) and {isinstance(row, Mapping) for row in probabilities} == {True}:
            given = given or Symbols(dict.fromkeys(symbol for row in probabilities for symbol in row))
            check_size(len(probabilities), len(given))
            probabilities = [
                Frequencies.of(given, row, f"row {k} of emissions").frequencies for k, row in enumerate(probabilities)
            ]
        elif given is not None:
            probabilities = by_labels(probabilities, lambda _: None, given.code)
        self.probabilities = frozen(as_distributions("emissions", probabilities))
        if self.probabilities.ndim != 2 or not self.probabilities.size:
            raise InputError("emissions must be a states x symbols matrix, a Gaussian, a GaussianMixture or a Poisson")
        check_size(*self.probabilities.shape)
        symbols = self.probabilities.shape[1]
        self.alphabet = given or Symbols(map(str, range(symbols)), named=False)
        if len(self.alphabet) != symbols:
            raise InputError(f"emissions has {symbols} columns, but the alphabet has {len(self.alphabet)} symbols")

    def __len__(self) -> int:
        return len(self.probabilities)

    def __repr__(self) -> str:
        return f"Categorical({self.probabilities!r})"

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"probabilities": self.probabilities}

    @property
    def free_parameters(self) -> dict[str, int]:
        return {"probabilities": int(np.count_nonzero(self.probabilities)) - len(self)}

    def with_parameters(self, **changed: Floats) -> Self:
        return self._with(changed.get("probabilities", self.probabilities))

    @property
    def summary(self) -> str:
        return f"emissions of {counted(len(self.alphabet), 'symbol')}"

    def over(self, alphabet: Symbols, field: str) -> Self:
        """The same in another alphabet's codes. Symbols that it lacks get probability zero."""
        if alphabet == self.alphabet:
            return self
        probabilities = np.zeros((len(self), len(alphabet)))
        for symbol, column in zip(self.alphabet, self.probabilities.T, strict=True):
            probabilities[:, alphabet.plain_code(field, symbol)] += column
        return type(self)(probabilities, alphabet)

    def encode(self, sequences: Any, threads: int | None) -> tuple[Batch, bool]:
        return self.alphabet.encode(sequences, threads)

    def decode(self, values: NDArray[Any]) -> Any:
        return self.alphabet.decode(values) if self.alphabet.named else values.astype(np.int64)

    def _log_by_code(self, probabilities: Floats) -> Floats:
        """From rows x symbols to codes x rows."""
        return log(np.vstack([probabilities.T, self.alphabet.membership @ probabilities.T])).copy("C")

    @cached_property
    def _logs(self) -> Floats:
        return self._log_by_code(self.probabilities)

    def observe(self, batch: Batch) -> _core.Observed:
        return _core.Observed.symbols(self._logs, batch)

    def missing(self, values: NDArray[Any]) -> Bools:
        return np.asarray((values >= len(self.alphabet)) & (values != self.alphabet.unseen))

    @property
    def blank(self) -> int:
        return self.alphabet.missing

    @property
    def blank_step(self) -> NDArray[Any]:
        return np.full(1, self.blank, self.alphabet.dtype)

    def draw(self, states: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        codes = np.empty(len(states), self.alphabet.dtype)
        for k, probabilities in enumerate(self.probabilities):
            here = states == k
            codes[here] = rng.choice(len(probabilities), np.count_nonzero(here), p=probabilities)
        return codes

    def own_sampler(self, trellis: Trellis, length: int | Gaps) -> Sampler:
        uniform = Frequencies.of(self.alphabet, None)
        return self.sampler(trellis, Tilt(), length, uniform, uniform)

    @property
    def allowed(self) -> Bools:
        return self.probabilities > 0

    def long_run(self, occupancy: Floats) -> Background:
        frequencies = np.maximum(occupancy @ self.probabilities, 1e-300 * self.probabilities.any(axis=0))
        return Frequencies(self.alphabet, frequencies)

    def check_background(self, background: object, *, against: bool) -> Background:
        chain = background.on(self.alphabet) if isinstance(background, Chain) else None
        chain = Frequencies.of(self.alphabet, background) if chain is None else chain
        lacking = np.flatnonzero(self.probabilities.any(axis=0) & ~chain.probabilities.all(axis=0))
        if against and lacking.size:
            raise InputError(f"background gives no chance to {self.alphabet[lacking[0]]!r}, which a state emits")
        return chain

    def _odds(self, against: Background | None) -> Floats:
        """codes x states. Noise with a memory cannot be divided out symbol by symbol, and is left to the caller."""
        if not _is_independent(against):
            return self._logs
        divisors = self._log_by_code(against.probabilities)
        return self._logs - np.where(divisors > -np.inf, divisors, 0)

    def evaluate(
        self,
        trellis: Trellis,
        batch: Batch,
        reduction: Reduction,
        tilt: Tilt,
        against: Background | None,
        threads: int | None,
    ) -> Floats:
        odds = self._odds(against)
        if batch.lengths.sum() > _MANY * max(batch.lengths.max(initial=0), len(odds)):
            graph, weights = trellis.graph, scale_scores(odds.T, tilt.emission)
            scores = _core.score_graph(
                graph, tilt.transition * graph.scores, weights, reduction, batch, engine(threads)
            )
        else:
            observed = _core.Observed.symbols(odds, batch)
            scores = trellis.tilted(tilt.transition).on(observed, threads, beta=tilt.emission).score(reduction)
        if against is None or _is_independent(against):
            return scores
        return divide_out(scores, against, batch, tilt, threads)

    def weights(self, tilt: Tilt, against: Background) -> Floats:
        """states x symbols."""
        return scale_scores(self._odds(against)[: len(self.alphabet)].T, tilt.emission)

    def sampler(
        self, trellis: Trellis, tilt: Tilt, length: int | Gaps, against: Background, noise: Background
    ) -> Sampler:
        assert isinstance(against, Chain) and isinstance(noise, Chain)
        weights, odds = self.weights(tilt, against), np.zeros(())
        if against.order > 0:
            order = max(against.order, noise.order)
            divisors, noise = _at_order(against, order).probabilities, _at_order(noise, order)
            odds = -tilt.emission * np.log(np.where(divisors > 0, divisors, 1))
        if isinstance(length, Gaps):
            return self.gapped_sampler(trellis.tilted(tilt.transition), weights, noise, odds, length)
        if against.order == 0:
            return symbol_sampler(trellis.graph, tilt.transition, weights, length, noise)
        graph = fold_chain(trellis.graph, tilt.transition, weights, noise, odds)
        return PathSampler(graph, graph.scores, np.eye(len(self.alphabet)), length)

    def gapped_sampler(
        self, trellis: Trellis, weights: Floats, noise: Chain, odds: Floats | float, gaps: Gaps
    ) -> Sampler:
        """`weights` is states x symbols, and `odds` a further log weight for each step of the noise."""
        steps = log(noise.probabilities) + odds
        if noise.order > 0:
            paths, codes = chain_paths(trellis, weights, noise, steps, gaps)
            codes = codes.astype(self.alphabet.dtype)
            return FunctionSampler(paths.log_z, lambda *how: Batch.of_rows(codes[paths.draw_rows(*how)]))
        averages = log_sum(weights + steps)
        shares = np.exp(weights + steps - np.where(averages > -np.inf, averages, 0)[:, None])
        paths = GappedPaths(trellis, np.where(gaps.patterns, 0, averages), gaps)
        tilted = self._with(normalized(shares, 1 / len(self.alphabet)))

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            states = paths.draw_rows(count, seed, threads)
            codes = tilted.draw(states.ravel(), np.random.default_rng(derive_seed(seed, "values")))
            return self.blanked(Batch.of_rows(codes.reshape(states.shape)), gaps.missing)

        return FunctionSampler(paths.log_z, draw)

    def extremes(
        self, trellis: Trellis, tilt: Tilt, length: int, reduction: Reduction, against: Background, noise: Background
    ) -> tuple[float, float]:
        """The scores when every state gets its worst symbol, and its best."""
        if not _is_independent(against) or not isinstance(noise, Chain):
            return -np.inf, np.inf
        weights = self.weights(tilt, against)[:, noise.support]
        runs = Batch.of_rows(np.repeat(np.array([[0], [1]], np.uint8), length, axis=1))
        observed = _core.Observed.symbols(np.array([weights.min(axis=1), weights.max(axis=1)]), runs)
        low, high = trellis.tilted(tilt.transition).on(observed, 1).score(reduction)
        return low, high

    def refit(self, statistics: Floats, prior: Prior, fixed: Collection[str]) -> tuple[Self, Floats, Bools]:
        by_code, members = statistics.reshape(-1, len(self)).T, self.alphabet.membership[1:]
        counts, _, ambiguous = np.hsplit(by_code, [self.alphabet.missing, self.alphabet.missing + 1])
        # An ambiguous residue counts for each of its symbols, by that symbol's share of it.
        totals = self.probabilities @ members.T
        counts = counts + self.probabilities * (ambiguous / np.maximum(totals, 1e-290) @ members)
        fitted = normalized(np.where(self.probabilities > 0, counts + prior.pseudocount, 0), self.probabilities)
        return self if "probabilities" in fixed else self._with(fitted), by_code.sum(axis=1), np.zeros(len(self), bool)

    def randomized(self, values: NDArray[Any], rng: np.random.Generator) -> Self:
        """Half of the starts deal the symbols out to the states, so that their order in the data shows at once."""
        states, symbols = self.probabilities.shape
        weights = rng.exponential(size=(states, symbols)) + 0.1
        if rng.random() < 0.5:
            dealt = (np.arange(states)[:, None] - rng.permutation(symbols)) % min(states, symbols) == 0
            weights = np.sqrt(weights) + 5 * dealt
        counts = np.bincount(values, minlength=symbols)[:symbols] + 1
        return self._with(normalized(counts * weights * (self.probabilities > 0), 0))

    def _with(self, probabilities: ArrayLike) -> Self:
        return type(self)(probabilities, self.alphabet)


def check_size(states: int, symbols: int) -> None:
    whole_number("states x symbols", states * symbols, 1, limits.EMISSION_ENTRIES)


def _is_independent(background: Background | None) -> TypeGuard[Chain]:
    return isinstance(background, Chain) and background.order == 0


def _at_order(chain: Chain, order: int) -> Chain:
    """The same chain, written with longer contexts."""
    following = context_table(len(chain.alphabet), order)
    contexts = np.zeros(len(following), np.int64)
    for _ in range(order):
        contexts[following] = chain.following[contexts]
    return Chain(chain.alphabet, order, chain.probabilities[contexts])
