"""Backgrounds: where noise comes from."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail.arrays import Bools, Floats, as_distributions, digest
from hmmtail.engine import engine
from hmmtail.errors import InputError, real_number, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, Alphabet
from hmmtail.models.batch import Batch
from hmmtail.models.frozen import Frozen
from hmmtail.models.molecule import guess_molecule


class Background(Frozen):
    """A distribution over the sequences of any given length, which can be drawn from and evaluated."""

    @abstractmethod
    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch: ...

    @abstractmethod
    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        """In nats. A density, for real-valued observations."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of everything that affects its probabilities."""

    @property
    def approximation(self) -> "Background":
        """What is drawn from in its place, if it cannot be."""
        return self


@cache
def context_table(symbols: int, order: int) -> NDArray[np.int32]:
    """The context that follows each (context, symbol). Contexts are the strings of up to `order` symbols, shortest
    first and then in alphabetical order, so the chain starts in context 0."""
    rows, first = [], 0
    for size in range(order + 1):
        count = symbols**size
        extended = np.arange(count * symbols).reshape(count, symbols)
        rows.append(first + (extended % count if size == order else count + extended))
        first += count
    return np.vstack(rows).astype(np.int32)


class Chain(Background):
    """A Markov chain over an alphabet. `probabilities` is contexts x symbols, with the contexts of `context_table`."""

    def __init__(self, alphabet: Alphabet, order: int, probabilities: Floats) -> None:
        self.alphabet, self.order, self.probabilities = alphabet, order, probabilities

    @property
    def following(self) -> NDArray[np.int32]:
        return context_table(len(self.alphabet), self.order)

    @property
    def support(self) -> Bools:
        """The symbols that it can emit."""
        return np.asarray(self.probabilities.any(axis=0))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.alphabet.symbols, self.order, np.log(self.probabilities + 1e-300))

    def describe(self) -> dict[str, float] | list[list[float]]:
        """As the files of motifs and alignments hold it."""
        rows: list[list[float]] = self.probabilities.tolist()
        return rows if self.order else dict(zip(self.alphabet, rows[0], strict=True))

    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch:
        return Batch.of_rows(_core.draw_chain(self.following, self.probabilities, count, length, seed, engine(threads)))

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        return _core.score_chain(self.following, self.probabilities, batch, engine(threads))

    def on(self, alphabet: Alphabet) -> "Chain":
        """The same chain in another alphabet's codes. Symbols that it lacks get probability zero."""
        if alphabet == self.alphabet:
            return self
        codes = _codes_in(alphabet, self.alphabet)
        _check_size(len(alphabet), self.order)
        theirs = context_table(len(alphabet), self.order)
        contexts = np.zeros(len(self.probabilities), np.int64)
        for _ in range(self.order):
            contexts[self.following] = theirs[contexts][:, codes]
        probabilities = np.zeros(theirs.shape)
        probabilities[:, codes] = 1 / len(codes)  # in contexts that are never reached
        probabilities[contexts[:, None], codes] = self.probabilities
        return Chain(alphabet, self.order, probabilities)


def chain_of_rows(alphabet: Alphabet, probabilities: ArrayLike) -> Chain:
    """The number of rows gives the order."""
    rows, symbols = as_distributions("background", probabilities), len(alphabet)
    order, contexts = 0, 1
    while contexts < len(rows):
        order, contexts = order + 1, contexts * symbols + 1
    if rows.shape != (contexts, symbols):
        raise InputError(f"background must have {symbols} columns and a row for each context: 1, {1 + symbols}, ...")
    return Chain(alphabet, order, rows)


class Frequencies(Chain, Mapping[str, float]):
    """Independent symbols. It also reads as a {symbol: probability} mapping."""

    def __init__(self, alphabet: Alphabet, frequencies: ArrayLike, field: str = "background") -> None:
        self.frequencies = as_distributions(field, frequencies)
        if self.frequencies.shape != (len(alphabet),):
            raise InputError(f"{field} needs one probability for each of the {len(alphabet)} symbols")
        super().__init__(alphabet, 0, self.frequencies[None])

    @classmethod
    def of(cls, alphabet: Alphabet, given: object, field: str = "background") -> "Frequencies":
        """From a mapping, or probabilities in the alphabet's order. None gives the uniform distribution."""
        if given is None:
            return cls(alphabet, np.full(len(alphabet), 1 / len(alphabet)))
        if isinstance(given, Mapping):
            frequencies = np.zeros(len(alphabet))
            frequencies[_codes_in(alphabet, given, field)] = [
                real_number(f"{field}[{s!r}]", p) for s, p in given.items()
            ]
            return cls(alphabet, frequencies, field)
        if isinstance(given, list | tuple | np.ndarray):
            return cls(alphabet, given, field)
        raise InputError(f"{field} must be a {{symbol: probability}} mapping, not {type(given).__name__}")

    def __getitem__(self, symbol: str) -> float:
        code = self.alphabet.code(symbol)
        if code is None or code >= len(self):
            raise KeyError(symbol)
        return float(self.frequencies[code])

    def __iter__(self) -> Iterator[str]:
        return iter(self.alphabet)

    def __len__(self) -> int:
        return len(self.alphabet)

    def __repr__(self) -> str:
        return f"Frequencies({dict(self)})"


class MarkovBackground(Chain):
    """Noise in which each symbol depends on the `order` symbols before it.

    `transitions` has a row for each string of `order` symbols, in the alphabet's order (AA, AC, AG, ...), and a column
    for the next symbol. `initial` is the distribution of the first `order` symbols, in the same order as the rows.
    """

    def __init__(self, alphabet: Iterable[str], initial: ArrayLike, transitions: ArrayLike) -> None:
        alphabet = Alphabet(alphabet)
        symbols = len(alphabet)
        rows = as_distributions("transitions", transitions)
        order = round(np.log(rows.size) / np.log(max(symbols, 2))) - 1
        if rows.shape[-1] != symbols or order < 0 or rows.size != symbols ** (order + 1):
            raise InputError(f"transitions must have {symbols} columns and a row for each context: 1, {symbols}, ...")
        _check_size(symbols, order)
        self.transitions = rows.reshape(-1, symbols)
        self.initial = as_distributions("initial", np.ravel(np.asarray(initial, object)).tolist())
        if len(self.initial) != len(self.transitions):
            raise InputError(f"initial needs {len(self.transitions)} probabilities, one for each row of transitions")
        starts = [self.initial.reshape(symbols**size, symbols, -1).sum(axis=2) for size in range(order)]
        super().__init__(alphabet, order, np.vstack([*map(_normalized, starts), self.transitions]))

    @classmethod
    def fit(
        cls, sequences: Any, *, order: int = 1, alphabet: Iterable[str] | None = None, pseudocount: float = 1.0
    ) -> "MarkovBackground":
        """Counts the words of `order` + 1 symbols in a sequence, a list of them, or the file at a `pathlib.Path`.

        Ambiguous residues break words. The alphabet is by default that of the text: DNA, protein, or else the
        characters that occur.
        """
        if isinstance(sequences, os.PathLike):
            from hmmtail.io.sequences import read_records

            sequences = [record.text for record in read_records(sequences)]
        if alphabet is None:
            sequences = DNA.itemize(sequences)[0]  # as any alphabet of letters would
            alphabet = alphabet_of(sequences)
        alphabet = Alphabet(alphabet)
        return cls.fit_batches([alphabet.encode(sequences)[0]], alphabet, order, pseudocount, "sequences")

    @classmethod
    def fit_batches(
        cls, batches: Iterable[Batch], alphabet: Alphabet, order: int, pseudocount: float, source: str
    ) -> "MarkovBackground":
        order = whole_number("order", order, 0, 20)
        _check_size(len(alphabet), order)
        counts = np.zeros((len(alphabet) ** order, len(alphabet)))
        for batch in batches:
            counts += count_steps(alphabet, order, batch, np.ones(len(batch)))[-len(counts) :]
        if not counts.any():
            raise InputError(f"{source}: has no run of {order + 1} unambiguous symbols to fit a background to")
        counts += real_number("pseudocount", pseudocount, 0, 1e300)
        return cls(alphabet, counts.sum(axis=1) / counts.sum(), _normalized(counts))

    def __repr__(self) -> str:
        return f"<MarkovBackground of order {self.order} over {self.alphabet}>"


def count_steps(alphabet: Alphabet, order: int, batch: Batch, weights: Floats) -> Floats:
    """contexts x symbols: the weighted count of each step of a chain through the batch."""
    following = context_table(len(alphabet), order)
    return _core.count_chain(following, batch, weights, engine(1)).reshape(following.shape)


def _normalized(counts: Floats) -> Floats:
    """Rows that sum to 1. An empty row is a context that is never reached, and gets the pooled frequencies."""
    counts = np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(axis=0))
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _check_size(symbols: int, order: int) -> None:
    if order and symbols ** (order + 1) > limits.MARKOV_ENTRIES:
        raise InputError(
            f"a Markov background of order {order} over {symbols} symbols is above the limit of "
            f"{limits.MARKOV_ENTRIES:,} probabilities"
        )


def _codes_in(alphabet: Alphabet, symbols: Iterable[str], field: str = "background") -> list[int]:
    codes: dict[int, str] = {}
    for symbol in symbols:
        code = alphabet.code(symbol)
        if code is None or code >= len(alphabet):
            raise InputError(f"{field} has the symbol {symbol!r}, which is not in the model's alphabet")
        if codes.setdefault(code, symbol) != symbol:
            raise InputError(f"{field} has both {codes[code]!r} and {symbol!r}, which are one symbol to the model")
    return list(codes)


def alphabet_of(sequences: list[Any]) -> Iterable[str]:
    if not all(isinstance(sequence, str) for sequence in sequences):
        raise InputError("give alphabet= to fit a background to anything but strings")
    seen = set().union(*sequences) - set(" \t\r\n")
    guess = guess_molecule(sequences)
    alphabet = PROTEIN if guess.alphabet == PROTEIN else DNA
    fits = seen.isdisjoint(",;:!?") and all(alphabet.code(symbol) is not None for symbol in seen if symbol.isalpha())
    return alphabet if fits and guess.varied else sorted(seen)
