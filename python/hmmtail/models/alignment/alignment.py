"""Smith-Waterman local alignment, with a fixed query or with both sequences random.

The recurrence, and what counts as a path, are in cpp/align.
"""

import math
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, digest, frozen, log, log_sum
from hmmtail.engine import engine
from hmmtail.errors import InputError, real_number, whole_number
from hmmtail.models import log_odds
from hmmtail.models.alignment.substitution import ROBINSON, Substitution
from hmmtail.models.alphabet import PROTEIN, Alphabet, UnknownSymbolError
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import FunctionSampler, Length, Locality, Model, Sampler, Scoring, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import SILENT, Graph, GraphModel, join_edges
from hmmtail.models.locator import Domains, Locator, Rows
from hmmtail.models.profile.proposals import HitModel, HitProposals, Plan7Weights

# Above this weight for all gaps at one place, chance alignments outgrow the window. With BLOSUM62, gaps of 11 + k weigh
# 0.08, BLAST's cheapest (6 + 2k) weigh 0.17, and 0 + 4k weigh 0.39.
_LOCAL_GAP_WEIGHT = 0.18
_PLAN7_SYMBOLS = 25  # as in cpp/plan7/plan7.hpp


class Alignment(Model):
    """Local alignment in which a gap of k residues costs `gap_open + k * gap_extend`.

    `matrix` is a name such as "BLOSUM62", a file, or {query symbol: {target symbol: score}}. With a `query`, the model
    scores targets against it. Without one it scores pairs of sequences, and a length is a pair of lengths.
    """

    alphabet: Alphabet
    background: Chain
    default_kind: ClassVar[str] = "max"

    def __new__(cls, *_: Any, query: Any = None, **__: Any) -> "Alignment":
        return super().__new__(cls if cls is not Alignment else PairAlignment if query is None else QueryAlignment)

    def __init__(
        self,
        matrix: str | os.PathLike[str] | Mapping[str, Mapping[str, float]] | Substitution,
        *,
        gap_open: float = 11,
        gap_extend: float = 1,
        query: Any = None,
        background: object = None,
        name: str | None = None,
    ) -> None:
        self.matrix = matrix if isinstance(matrix, Substitution) else Substitution.of(matrix)
        self.name, self.alphabet = name or self.matrix.name, self.matrix.alphabet
        self.gap_open = real_number("gap_open", gap_open, 0, limits.SCORE_MAGNITUDE)
        self.gap_extend = real_number("gap_extend", gap_extend, 0, limits.SCORE_MAGNITUDE)
        self.query_codes = None if query is None else _encode_query(self.alphabet, query)
        self.background = Frequencies.of(self.alphabet, ROBINSON if self.alphabet == PROTEIN else None)
        self.background = log_odds.as_chain(self.check_background(background))

        # The scores of a random pair of residues, as one row, and their probabilities.
        frequencies = log_odds.composition(self.background)
        self._pair = self._plain_scores.reshape(1, -1), np.outer(frequencies, frequencies).ravel()
        self.natural_beta = log_odds.natural_beta(*self._pair)

    @property
    def query(self) -> str | list[str] | None:
        return None if self.query_codes is None else self.alphabet.decode(self.query_codes)

    @cached_property
    def fingerprint(self) -> str:
        gaps = self.gap_open, self.gap_extend
        return digest("alignment", self.matrix.scores, gaps, self.query, self.background.fingerprint)

    def describe(self) -> object:
        return {
            "format": "hmmtail-alignment/1",
            "name": self.name,
            "gap_open": self.gap_open,
            "gap_extend": self.gap_extend,
            "query": self.query,
            "background": self.background.describe(),
            "matrix": self.matrix.as_mapping(),
        }

    def check_foreground(self) -> None:
        log_odds.check_log_odds(self.name, *self._pair)

    @property
    def _plain_scores(self) -> Floats:
        return self.matrix.scores[: len(self.alphabet), : len(self.alphabet)]

    def _gap_weights(self, beta: float) -> tuple[float, float]:
        """Of a gap's first residue, and of each further one."""
        return -beta * (self.gap_open + self.gap_extend), -beta * self.gap_extend

    def _scheme(self, tilt: Tilt) -> _core.Scheme:
        return _core.Scheme(tilt.emission * self.matrix.scores, *self._gap_weights(tilt.transition))

    if TYPE_CHECKING:  # `Alignment(...)` gives one of the subclasses, which have these

        def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats: ...
        def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler: ...
        def cells(self, length: Length) -> float: ...


class QueryAlignment(GraphModel, Alignment, HitModel, Locator):
    """Targets against one query. In its graph, emitter j is the query's residue j, and the last one scores 0."""

    query_codes: NDArray[Any]
    default_null = "composition"

    @property
    def size(self) -> int:  # type: ignore[override]
        return len(self.query_codes)

    @cached_property
    def emission_scores(self) -> Floats:  # type: ignore[override]
        return frozen(np.vstack([self.matrix.scores[self.query_codes], np.zeros(len(self.matrix.scores))]))

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        return self._scheme(tilt).score(reduction, Batch.of_rows(self.query_codes[None]), batch, engine(threads))

    @cached_property
    def favours_unknowns(self) -> bool:
        """A matrix has its own scores for them, which do no harm unless positive."""
        return bool(self.alphabet.molecule and (self.emission_scores[:, self.alphabet.code("X")] > 0).any())

    def evaluate_adjusted(
        self, batch: Batch, scoring: Scoring, frequencies: Floats, predictions: _core.Predictions, threads: int | None
    ) -> Floats:
        beta = scoring.tilt.emission
        weights = np.array(self._gap_weights(beta)), beta * self.matrix.scores
        adjusted = _core.Adjusted(*weights, frequencies.tolist(), scoring.reduction, beta, self.natural_beta)
        return adjusted.query(self.query_codes, batch, predictions, engine(threads))

    def graph(self, length: int) -> Graph:
        return self._graph

    @cached_property
    def _graph(self) -> Graph:
        size, (opening, extending) = self.size, self._gap_weights(1.0)
        start, before, after, begin = range(4)
        pair, target_only, query_only = (4 + 3 * np.arange(size) + state for state in range(3))
        finish, end = 4 + 3 * size + np.arange(2)
        emitter = np.full(end + 1, SILENT)
        emitter[[before, after, *target_only]], emitter[pair] = size, np.arange(size)
        return join_edges(
            emitter,
            ([before, start], before, 0.0),
            ([before, start], begin, 0.0),
            *((state[:-1], pair[1:], 0.0) for state in (pair, target_only, query_only)),
            (begin, pair, 0.0),
            (pair, target_only, opening),
            (target_only, target_only, extending),
            *((state[:-1], query_only[1:], opening) for state in (pair, target_only)),
            (query_only[:-1], query_only[1:], extending),
            (pair, finish, 0.0),
            ([after, finish], after, 0.0),
            ([after, finish, begin], end, 0.0),  # from `begin`, the empty alignment
        )

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        return length * (self.size + 40)

    def hit_proposals(self, scoring: Scoring) -> HitProposals | None:
        """A unihit local profile with free flanks. It lacks only a gap that follows the opposite gap."""
        if scoring.kind != "max" or len(self.alphabet) >= _PLAN7_SYMBOLS:
            return None
        opening, extending = self._gap_weights(1.0)
        transitions = np.tile([0, 0, opening, opening, 0, extending, 0, extending], (self.size, 1))
        transitions[-1, 1:] = -np.inf
        weights = Plan7Weights.of_bare_hit(transitions, self.emission_scores[:-1, : len(self.alphabet)])
        return HitProposals(weights, self.natural_beta, first_beta=0.95, stiffness=1.4, power=0.8, warming=0.08)

    def locality(self, scoring: Scoring) -> Locality:
        """Where gaps are cheap, or residues usually match, an alignment can stretch over any length."""
        opening, extending = self._gap_weights(self.natural_beta)
        if extending > -0.1 or log_odds.find_lambda(*self._pair) is None:
            return Locality(knots_per_octave=2)
        gap_weight = math.exp(opening) / -math.expm1(extending)  # summed over the gap's length
        return Locality(
            window=max(512, 16384 // self.size, 2 * self.size),
            one_hit_decides=scoring.kind == "max" and gap_weight <= _LOCAL_GAP_WEIGHT,
            hit_length=min(self.size, 30),
            knots_per_octave=2,
        )

    def find_domains(self, batch: Batch, threads: int | None) -> Domains:
        extents = self._scheme(Tilt()).locate(self.query_codes, batch, engine(threads))
        found = np.flatnonzero(extents[:, 1])
        return Domains(found, *extents[found].T)

    def align(self, codes: NDArray[Any], model_start: int, model_end: int) -> Rows:
        query = self.query_codes[model_start:model_end]
        whole_number("the number of cells in an alignment to show", len(query) * len(codes), 0, limits.ALIGNMENT_CELLS)
        queries, targets, symbols = iter(query), iter(codes), self.alphabet.all_symbols
        columns = []
        for step in self._scheme(Tilt()).trace(query, codes, engine(1)):
            a, b = None if step == "I" else next(queries), None if step == "D" else next(targets)
            above, below = ("-" if code is None else symbols[code] for code in (a, b))
            between = above if a == b else "+" if step == "M" and self.matrix.scores[a, b] > 0 else " "
            columns.append([cell.ljust(max(len(above), len(below))) for cell in (above, between, below)])
        space = " " if self.alphabet.has_words else ""
        return Rows(*(space.join(column[row] for column in columns) for row in range(3)))


class PairAlignment(Alignment):
    """Two random sequences. A batch keeps each pair end to end, with a code of no symbol between the two."""

    @property
    def length_shape(self) -> tuple[int, ...]:
        return (2,)

    @property
    def _separator(self) -> int:
        return len(self.alphabet.all_symbols)

    def encode(self, sequences: Any, threads: int | None = 1) -> tuple[Batch, bool]:
        pairs = _listed(sequences)
        single = len(pairs) == 2 and self._is_sequence(pairs[0])
        flat = [sequence for pair in ([pairs] if single else pairs) for sequence in _listed(pair, 2)]
        try:
            halves = list(self.alphabet.encode(flat, threads)[0])
        except UnknownSymbolError as error:
            raise InputError(f"pair {error.index // 2 + 1}, sequence {error.index % 2 + 1}: {error.cause}") from None
        if len(halves) != len(flat):
            raise _not_pairs()
        whole_number("the length of a sequence in a pair", max(map(len, halves), default=0), 0, limits.PAIR_LENGTH)
        between = np.array([self._separator], np.uint8)
        joined = [np.concatenate([a, between, b]) for a, b in zip(halves[::2], halves[1::2], strict=True)]
        return Batch.of_arrays(joined), single

    def _is_sequence(self, item: Any) -> bool:
        if hasattr(item, "upper"):
            return True
        first = next(iter(_listed(item)), 0)
        return (
            bool(self.alphabet.code(first) is not None and self.alphabet.has_words)
            if type(first) is str
            else isinstance(first, int | np.integer)
        )

    def lengths(self, batch: Batch) -> Ints:
        separators = np.flatnonzero(batch.values == self._separator)
        first = separators[np.searchsorted(separators, batch.starts)] - batch.starts
        return np.column_stack([first, batch.lengths - first - 1])

    def check_length(self, length: object) -> Length:
        if not isinstance(length, tuple | list) or len(length) != 2:
            raise InputError(
                f"length must be a pair such as (300, 400), since {self.name} has no query; not {length!r}"
            )
        return tuple(whole_number("length", each, 1, limits.PAIR_LENGTH) for each in length)

    def check_background(self, background: object) -> Background:
        return log_odds.check_independent(super().check_background(background), "an alignment without a query")

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        first, second = self.lengths(batch).T
        queries, targets = (
            Batch(batch.values, batch.starts, first),
            Batch(batch.values, batch.starts + first + 1, second),
        )
        return self._scheme(tilt).score(reduction, queries, targets, engine(threads))

    def draw_noise(self, background: Background, count: int, length: Length, seed: int, threads: int | None) -> Batch:
        assert isinstance(length, tuple)
        return self._separated(
            background.draw(count, sum(length), seed, threads).values.reshape(count, sum(length)), length
        )

    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        assert isinstance(length, tuple) and isinstance(background, Chain)
        (single,) = background.probabilities
        joint = (tilt.emission * self._plain_scores + log(single)[:, None] + log(single)).ravel()
        pair = float(log_sum(joint))
        paths = _core.PairSampler(pair, *self._gap_weights(tilt.transition), length, engine(1))

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            return self._separated(paths.draw(np.exp(joint - pair), single, count, seed, engine(threads)), length)

        return FunctionSampler(paths.log_z, draw)

    def _separated(self, rows: NDArray[Any], length: tuple[int, ...]) -> Batch:
        return Batch.of_rows(np.insert(rows, length[0], self._separator, axis=1))

    def cells(self, length: Length) -> float:
        assert isinstance(length, tuple)
        return 2 * length[0] * length[1] + 40 * sum(length)

    def extremes(self, length: Length, reduction: Reduction, tilt: Tilt, background: Background) -> tuple[float, float]:
        """From the empty alignment, to the score if every pair were the best."""
        assert isinstance(length, tuple) and isinstance(background, Chain)
        best = (tilt.emission * self._plain_scores)[np.ix_(background.support, background.support)].max()
        if reduction == Reduction.max:
            return 0.0, max(best, 0) * min(length) if tilt.transition >= 0 else np.inf
        return 0.0, _core.PairSampler(best, *self._gap_weights(tilt.transition), length, engine(1)).log_z


def _encode_query(alphabet: Alphabet, query: Any) -> NDArray[Any]:
    try:
        batch, single = alphabet.encode(query)
    except UnknownSymbolError as error:
        raise InputError(f"query: {error.cause}") from None
    if not single:
        raise InputError("query must be one sequence, not a list of them")
    whole_number("the length of the query", len(batch[0]), 1, limits.QUERY_LENGTH)
    return batch[0].copy()


def _listed(items: Any, count: int | None = None) -> list[Any]:
    listed = list(items) if isinstance(items, Iterable) and not hasattr(items, "upper") else None
    if listed is None or count not in (None, len(listed)):
        raise _not_pairs()
    return listed


def _not_pairs() -> InputError:
    return InputError("an alignment without a query scores a pair of sequences, or a list of pairs")
