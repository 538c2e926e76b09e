"""The normal form that every finite-state model shares, and the seam for the models that have one."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, log, log_sum, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import InputError
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import Length, Model, Sampler, Tilt
from hmmtail.models.batch import Batch

SAMPLER_MEMORY = 48 << 20  # bytes; a larger Z(T) matrix is kept as checkpoints
SILENT = -1


@dataclass(frozen=True, eq=False)
class Graph:
    """A path runs from node 0 to the last node. Both are silent, and no edge enters node 0.

    Entering a node that has an emitter emits one symbol. An edge into a silent node comes from a lower node. Edges are
    sorted by target: node v is entered by edges first_edge[v] to first_edge[v + 1] - 1.
    """

    emitter: NDArray[np.int32]
    first_edge: Ints
    source: NDArray[np.int32]
    scores: Floats  # of the edges, in nats

    @classmethod
    def from_edges(cls, emitter: ArrayLike, source: ArrayLike, target: ArrayLike, scores: ArrayLike) -> "Graph":
        """Drops impossible edges. The sampler tries a node's edges in the order given: list likely ones first."""
        emitter, target, scores = np.asarray(emitter, np.int32), np.asarray(target, np.int64), np.asarray(scores, float)
        kept = np.flatnonzero(scores > -np.inf)
        kept = kept[np.argsort(target[kept], kind="stable")]
        first_edge = np.searchsorted(target[kept], np.arange(len(emitter) + 1))
        return cls(emitter, first_edge, np.asarray(source, np.int32)[kept], scores[kept])

    @cached_property
    def target(self) -> Ints:
        return np.repeat(np.arange(len(self.emitter)), np.diff(self.first_edge))

    def weights(self, beta: float, emitter_weights: Floats) -> Floats:
        """Each edge's log weight: its tilted score, plus the weight of the emitter that it leads to."""
        return beta * self.scores + np.append(emitter_weights, 0)[self.emitter[self.target]]


class PathSampler:
    """Draws paths of one length by their edges' log weights.

    A draw lists a symbol for each emission, by the emitter's row of `symbols`; without that, it lists the emitters.
    """

    def __init__(self, graph: Graph, weights: Floats, symbols: Floats | None, length: int) -> None:
        self._paths = _core.PathSampler(graph, weights, symbols, length, SAMPLER_MEMORY, engine(1))
        self.log_z = self._paths.log_z

    def draw_rows(self, count: int, seed: int, threads: int | None) -> NDArray[Any]:
        return self._paths.draw(count, seed, engine(threads))

    def draw(self, count: int, seed: int, threads: int | None) -> Batch:
        return Batch.of_rows(self.draw_rows(count, seed, threads))


def fold_chain(graph: Graph, beta: float, emissions: Floats, chain: Chain, bonus: Floats | float = 0.0) -> Graph:
    """The product of a tilted graph and a Markov chain, whose paths carry Pr(D|B) too. Its emitters are the symbols.

    Node (v, c) is node v with the chain in context c. An emitting node gets a silent antechamber for each context,
    which sums its edges once for all the symbols. Antechambers come last, since they read the whole row.
    `bonus` is a further log weight for each step of the chain.
    """
    contexts, symbols = chain.probabilities.shape
    nodes, emitting = len(graph.emitter), np.flatnonzero(graph.emitter != SILENT)
    edges = contexts * (len(graph.source) + len(emitting) * symbols)
    if edges > limits.GRAPH_EDGES:
        raise InputError(
            f"this model and a background of order {chain.order} make {edges:,} transitions, above the limit of "
            f"{limits.GRAPH_EDGES:,}; use a lower order"
        )
    entered = np.arange(nodes)
    entered[emitting] = nodes + np.arange(len(emitting))
    end, every = (nodes + len(emitting)) * contexts, np.arange(contexts)

    last_symbol = np.zeros(contexts, np.int32)
    last_symbol[chain.following] = np.arange(symbols)
    emitter = np.full(end + 1, SILENT)
    emitter[emitting[:, None] * contexts + every] = last_symbol

    moves = graph.source[:, None] * contexts + every, entered[graph.target, None] * contexts + every
    steps = (
        entered[emitting, None, None] * contexts + every[:, None],
        emitting[:, None, None] * contexts + chain.following,
    )
    step_scores = emissions[graph.emitter[emitting], None, :] + log(chain.probabilities) + bonus
    return join_edges(
        emitter,
        (*moves, beta * graph.scores[:, None]),
        (*steps, step_scores),
        ((nodes - 1) * contexts + every, end, 0.0),
    )


def symbol_sampler(graph: Graph, beta: float, emissions: Floats, length: int, background: Chain) -> PathSampler:
    """`beta` tilts the edges. `emissions` is emitters x symbols, in log weights that are already tilted."""
    if background.order > 0:
        graph = fold_chain(graph, beta, emissions, background)
        return PathSampler(graph, graph.scores, np.eye(emissions.shape[1]), length)
    joint = emissions + log(background.probabilities)
    averages = log_sum(joint)  # Eq 12
    symbols = np.exp(joint - np.where(averages > -np.inf, averages, 0)[:, None])  # Eq 13
    return PathSampler(graph, graph.weights(beta, averages), symbols, length)


def join_edges(emitter: ArrayLike, *groups: tuple[Any, Any, Any]) -> Graph:
    """A graph from groups of (source, target, score), each broadcast within itself."""
    columns = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    return Graph.from_edges(emitter, *(np.concatenate([part.ravel() for part in column]) for column in columns))


class GraphModel(Model):
    """A model over an alphabet that can be written as a Graph, which then supplies the whole seam."""

    alphabet: Alphabet
    emission_scores: Floats  # emitters x codes, ambiguous ones included, in nats

    @abstractmethod
    def graph(self, length: int) -> Graph:
        """For sequences of this length. A model whose graph depends on it overrides both of the calls with graph(1)."""

    def emission_weights(self, tilt: Tilt) -> Floats:
        return scale_scores(self.emission_scores, tilt.emission)

    @cached_property
    def favours_unknowns(self) -> bool:
        """It scores the mean of its possible scores, which leaves out the impossible ones."""
        if not super().favours_unknowns:
            return False
        possible = np.isfinite(self.emission_scores[:, : len(self.alphabet)])
        return bool((possible.any(axis=1) & ~possible.all(axis=1)).any())

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        graph, emissions = self.graph(1), self.emission_weights(tilt)
        return _core.score_graph(graph, tilt.transition * graph.scores, emissions, reduction, batch, engine(threads))

    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        assert isinstance(length, int) and isinstance(background, Chain)
        graph, emissions = self.graph(length), self.emission_weights(tilt)[:, : len(self.alphabet)]
        return symbol_sampler(graph, tilt.transition, emissions, length, background)

    def log_normalizers(self, tilt: Tilt, lengths: Ints, background: Background, threads: int | None) -> Floats:
        """Z is the sum over paths for a run of one symbol, whose emissions are the averages."""
        if not isinstance(background, Frequencies):
            return super().log_normalizers(tilt, lengths, background, threads)
        averages = log_sum(self.emission_weights(tilt)[:, : len(self.alphabet)] + log(background.frequencies))
        graph, runs = self.graph(1), Batch(np.zeros(lengths.max(), np.uint8), np.zeros_like(lengths), lengths)
        weights = tilt.transition * graph.scores
        return _core.score_graph(graph, weights, averages[:, None], Reduction.sum, runs, engine(threads))

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        return length * (20 + 2 * len(self.graph(length).source))

    def extremes(self, length: Length, reduction: Reduction, tilt: Tilt, background: Background) -> tuple[float, float]:
        """The scores when every emitter gets its worst symbol, and its best."""
        assert isinstance(length, int) and isinstance(background, Chain)
        weights = self.emission_weights(tilt)[:, : len(self.alphabet)][:, background.support]
        runs = Batch.of_rows(np.repeat(np.array([[0], [1]], np.uint8), length, axis=1))
        graph, emissions = self.graph(length), np.column_stack([weights.min(axis=1), weights.max(axis=1)])
        low, high = _core.score_graph(graph, tilt.transition * graph.scores, emissions, reduction, runs, engine(1))
        return low, high
