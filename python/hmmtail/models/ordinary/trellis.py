"""The first-order form of an ordinary HMM, which the engine runs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Floats, scale_scores
from hmmtail.engine import engine
from hmmtail.models.graph import SILENT, Graph, join_edges

Indexes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Trellis:
    """Every node emits, as one of the user's states. Node k is state k, and further nodes are copies.

    Weights are natural logs. Edges are sorted by source, and no two join the same nodes.
    """

    state: Indexes
    initial: Floats
    final: Floats
    source: Indexes
    target: Indexes
    weights: Floats

    def tilted(self, beta: float) -> Self:
        initial, final = scale_scores(self.initial, beta), scale_scores(self.final, beta)
        return replace(self, initial=initial, final=final, weights=beta * self.weights)

    def reversed(self) -> "Trellis":
        order = np.argsort(self.target, kind="stable")
        return Trellis(
            self.state, self.final, self.initial, self.target[order], self.source[order], self.weights[order]
        )

    def matrix(self) -> Floats:
        """The edges' plain weights, by source and target."""
        matrix = np.zeros((len(self.state),) * 2)
        matrix[self.source, self.target] = np.exp(self.weights)
        return matrix

    @cached_property
    def graph(self) -> Graph:
        """The same paths in the general form, whose emitters are the states."""
        nodes, order = 1 + np.arange(len(self.state)), np.argsort(-self.weights, kind="stable")
        return join_edges(
            np.concatenate([[SILENT], self.state, [SILENT]]),
            (1 + self.source[order], 1 + self.target[order], self.weights[order]),
            (0, nodes, self.initial),
            (nodes, len(nodes) + 1, self.final),
        )

    def on(
        self, observed: _core.Observed, threads: int | None, *, beta: float = 1.0, labels: Indexes | None = None
    ) -> _core.TrellisProblem:
        """`beta` tilts the emissions. `labels` gives the state at each position, with the sequences end to end."""
        return _core.TrellisProblem(self, observed, beta, labels, engine(threads))


_NODE, _CERTAIN = np.zeros(1, np.int32), np.zeros(1)
ONE_STATE = Trellis(_NODE, _CERTAIN, _CERTAIN, _NODE, _NODE, _CERTAIN)
