"""The private C++ engine. Weights are natural logs, already tilted; results are in nats."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats, Ints
from hmmtail.models.batch import Batch
from hmmtail.models.graph import Graph

# cpp/bindings/module.cpp

class Isa:
    __members__: ClassVar[dict[str, Isa]]

class Reduction:
    max: ClassVar[Reduction]
    sum: ClassVar[Reduction]
    mean: ClassVar[Reduction]

class Engine:
    def __init__(self, isa: Isa, threads: int, /) -> None: ...

def is_supported(isa: Isa, /) -> bool: ...
def fallback_counts() -> tuple[int, int]: ...

# cpp/bindings/chain.cpp

def draw_chain(
    following: NDArray[np.int32], probabilities: Floats, count: int, length: int, seed: int, engine: Engine, /
) -> NDArray[Any]: ...
def score_chain(following: NDArray[np.int32], probabilities: Floats, batch: Batch, engine: Engine, /) -> Floats: ...
def count_chain(following: NDArray[np.int32], batch: Batch, weights: Floats, engine: Engine, /) -> Floats: ...

# cpp/bindings/graph.cpp

def score_graph(
    graph: Graph, edge_weights: Floats, emission_weights: Floats, reduction: Reduction, batch: Batch, engine: Engine, /
) -> Floats: ...

class PathSampler:
    def __init__(
        self, graph: Graph, edge_weights: Floats, symbols: Floats | None, length: int, memory: int, engine: Engine, /
    ) -> None: ...
    @property
    def log_z(self) -> float: ...
    def draw(self, count: int, seed: int, engine: Engine, /) -> NDArray[Any]: ...

# cpp/bindings/plan7.cpp

class Mode:
    __members__: ClassVar[dict[str, Mode]]

class Plan7:
    def __init__(self, transitions: Floats, emissions: Floats, mode: Mode, multihit: bool, beta: float, /) -> None: ...
    def score(self, reduction: Reduction, batch: Batch, engine: Engine, /) -> Floats: ...
    def average(self, compositions: Floats, lengths: Ints, engine: Engine, /) -> Floats: ...

# cpp/bindings/text.cpp

def encode_text(
    strings: list[str], table: NDArray[np.uint8], trailing: int, engine: Engine, /
) -> tuple[NDArray[np.uint8], Ints, Ints]: ...
