"""The private C++ engine. Weights are natural logs, already tilted; results are in nats."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats, Ints
from hmmtail.models.batch import Batch
from hmmtail.models.grammar.productions import Productions
from hmmtail.models.graph import Graph
from hmmtail.models.ordinary.trellis import Trellis

# cpp/bindings/module.cpp

class Isa:
    __members__: ClassVar[dict[str, Isa]]

class Reduction:
    max: ClassVar[Reduction]
    sum: ClassVar[Reduction]
    mean: ClassVar[Reduction]

class Pool:
    def __init__(self, cores: int, /) -> None: ...
    def acquire(self) -> None: ...
    def seize(self) -> None: ...
    def release(self) -> None: ...

class Engine:
    def __init__(self, isa: Isa, threads: int, check_in: Callable[[], None], pool: Pool | None, /) -> None: ...

def is_supported(isa: Isa, /) -> bool: ...
def fallback_counts() -> tuple[int, int]: ...

# cpp/bindings/align.cpp

class Scheme:
    def __init__(self, scores: Floats, open: float, extend: float, /) -> None: ...
    def score(self, reduction: Reduction, queries: Batch, targets: Batch, engine: Engine, /) -> Floats: ...
    def locate(self, query: NDArray[np.uint8], targets: Batch, engine: Engine, /) -> Ints: ...
    def trace(self, query: NDArray[np.uint8], target: NDArray[np.uint8], engine: Engine, /) -> str: ...

class PairSampler:
    def __init__(
        self, pair: float, open: float, extend: float, lengths: tuple[int, ...], engine: Engine, /
    ) -> None: ...
    @property
    def log_z(self) -> float: ...
    def draw(self, joint: Floats, single: Floats, count: int, seed: int, engine: Engine, /) -> NDArray[np.uint8]: ...

# cpp/bindings/chain.cpp

def draw_chain(
    following: NDArray[np.int32], probabilities: Floats, count: int, length: int, seed: int, engine: Engine, /
) -> NDArray[Any]: ...
def score_chain(following: NDArray[np.int32], probabilities: Floats, batch: Batch, engine: Engine, /) -> Floats: ...
def count_chain(following: NDArray[np.int32], batch: Batch, weights: Floats, engine: Engine, /) -> Floats: ...

# cpp/bindings/decode.cpp: the arrays of records have the fields of cpp/decode/decode.hpp

class Decoder:
    def __init__(
        self, record: ProfileRecord, residues: Residues, mode: Mode, multihit: bool, max_cells: int, /
    ) -> None: ...
    def survey(self, batch: Batch, engine: Engine, /) -> tuple[NDArray[Any], list[list[int]]]: ...
    def align(self, batch: Batch, engine: Engine, /) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float32]]: ...

# cpp/bindings/frameshift.cpp

class CodonProfile:
    def __init__(self, transitions: Floats, emissions: Floats, shift: float, shares: Floats, /) -> None: ...
    def sum(self, batch: Batch, predictions: NDArray[np.float32] | None, engine: Engine, /) -> Floats: ...
    def locate(self, batch: Batch, engine: Engine, /) -> tuple[Floats, Ints, Ints, Ints, Ints]: ...
    def align(self, batch: Batch, starts: list[int], ends: list[int], engine: Engine, /) -> list[str]: ...
    def draw(
        self,
        frequencies: Floats,
        code: NDArray[np.uint8],
        step: int,
        count: int,
        length: int,
        seed: int,
        engine: Engine,
        /,
    ) -> tuple[float, NDArray[np.uint8]]: ...

def consensus_of(record: ProfileRecord, residues: Residues, /) -> str: ...
def gene_odds(ratios: Floats, shift: float, end: float, /) -> Floats: ...
def mask_genes(
    batch: Batch, ratios: Floats, rows: Ints, end: float, most: float, bar: float, mask: int, /
) -> NDArray[np.uint8]: ...

# cpp/bindings/grammar.cpp

def score_grammar(
    productions: Productions, weights: Floats, emissions: Floats, reduction: Reduction, batch: Batch, engine: Engine, /
) -> Floats: ...
def weigh_lengths(
    productions: Productions, weights: Floats, reduction: Reduction, length: int, engine: Engine, /
) -> Floats: ...
def draw_grammar(
    productions: Productions,
    weights: Floats,
    totals: Floats,
    emissions: Floats,
    count: int,
    seed: int,
    engine: Engine,
    /,
) -> NDArray[np.uint8]: ...

# cpp/bindings/graph.cpp

def lower_tail(
    scorer: tuple[Graph, Floats],
    source: tuple[Graph, Floats] | None,
    background: object,
    length: object,
    cut: float,
    theta: float,
    populations: int,
    particles: int,
    seed: int,
    engine: Engine,
    /,
) -> Floats: ...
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

# cpp/bindings/proposals.cpp

def draw_hits(
    transitions: Floats,
    emissions: Floats,
    mode: Mode,
    multihit: bool,
    beta: float,
    frequencies: Floats,
    short_hit: float,
    count: int,
    length: int,
    seed: int,
    engine: Engine,
    /,
) -> tuple[float, NDArray[np.uint8], Floats]: ...

# cpp/bindings/motif.cpp

def score_windows(matrices: list[Floats], reduction: Reduction, batch: Batch, engine: Engine, /) -> Floats: ...
def pool_words(
    losses: Floats, following: NDArray[np.int32], probabilities: Floats, step: float, pools: int, engine: Engine, /
) -> tuple[Floats, Floats, Floats]: ...

class SiteFinder:
    def __init__(self, matrices: list[Floats], thresholds: list[float], /) -> None: ...
    def find(self, codes: NDArray[np.uint8], starts: int, engine: Engine, /) -> tuple[Ints, Ints, Floats]: ...

# cpp/bindings/null.cpp

LARGEST_RISE: float

class Experts:
    def __init__(
        self,
        compositions: tuple[tuple[float, float, float], ...],
        repeats: tuple[tuple[int, int, int, int, tuple[float, float, float], int, bool], ...],
        background: Floats,
        rows: Floats,
        similarity: NDArray[np.uint8],
        unknown: int,
        reset: float,
        /,
    ) -> None: ...
    def predict(self, batch: Batch, engine: Engine, /) -> tuple[NDArray[np.uint8], NDArray[np.float32]]: ...

class Predictions:
    def __init__(self, source: Experts | NDArray[np.float32], batch: Batch, /) -> None: ...

class Adjusted:
    def __init__(
        self,
        transitions: Floats,
        emissions: Floats,
        frequencies: list[float],
        reduction: Reduction,
        beta: float,
        natural_beta: float,
        /,
    ) -> None: ...
    def profile(
        self, mode: Mode, multihit: bool, batch: Batch, predictions: Predictions, engine: Engine, /
    ) -> Floats: ...
    def query(self, codes: NDArray[np.uint8], batch: Batch, predictions: Predictions, engine: Engine, /) -> Floats: ...

# cpp/bindings/plan7.cpp

class Mode:
    __members__: ClassVar[dict[str, Mode]]

class Plan7:
    def __init__(self, transitions: Floats, emissions: Floats, mode: Mode, multihit: bool, beta: float, /) -> None: ...
    def score(self, reduction: Reduction, batch: Batch, engine: Engine, /) -> Floats: ...
    def bound(self, batch: Batch, engine: Engine, /) -> Floats: ...
    def average(self, compositions: Floats, lengths: Ints, engine: Engine, /) -> Floats: ...

# cpp/bindings/records.cpp

class Residues:
    def __init__(self, letters: str, frequencies: list[float], members: Floats, /) -> None: ...

class ProfileRecord:
    source: bytes
    name: str
    accession: str
    description: str
    saved_mode: str
    structure: str
    reference: str
    mask: str
    molecule: int
    nodes: int
    max_length: int
    statistics: list[float]
    moves: NDArray[np.float32]
    has_zeros: bool
    def __init__(self, source: bytes, /) -> None: ...
    def fault(self) -> tuple[str, int] | None: ...
    def scores(self, residues: Residues, mode: Mode, /) -> tuple[Floats, Floats]: ...

def read_records(buffer: memoryview, binary: bool, /) -> tuple[list[ProfileRecord | bytes], int, bool]: ...
def record_columns(records: list[ProfileRecord], /) -> Floats: ...
def skip_same_record(descriptor: int, offset: int, pressed: ProfileRecord, /) -> int: ...
def check_node_lines(body: str, symbols: int, hmmer2: bool, /) -> tuple[int, str]: ...

# cpp/bindings/search.cpp

SCORED: np.dtype[Any]
LOCATED: np.dtype[Any]

class Database:
    def __init__(self, batch: Batch, codes: int, /) -> None: ...

class Block:
    def __init__(self, records: list[ProfileRecord], residues: Residues, mode: Mode, multihit: bool, /) -> None: ...
    def filter_scores(self, profile: int, gapped: bool, batch: Batch, engine: Engine, /) -> Floats: ...
    def part(self, first: int, end: int, /) -> Block: ...

class FilterLevels:
    def __init__(self, msv: float, viterbi: float, forward: float, bias: bool, /) -> None: ...

def filter_statistics(record: ProfileRecord, /) -> list[float]: ...
def find_windows(
    record: ProfileRecord,
    residues: Residues,
    levels: FilterLevels,
    hit_length: int,
    spans: tuple[int, int, int],
    batch: Batch,
    engine: Engine,
    /,
) -> tuple[NDArray[Any], Ints]: ...

class Pipeline:
    def __init__(
        self,
        block: Block,
        reduction: Reduction,
        temperature: float,
        bounded: bool,
        frequencies: list[float],
        null2: bool,
        alignments: bool,
        longest_target: int,
        hit_length: int,
        covering: bool,
        hmmer: list[FilterLevels | None],
        /,
    ) -> None: ...
    def select(
        self,
        database: Database,
        lowest: Floats,
        margins: Floats | None,
        single_hit: bool,
        predictions: Predictions | None,
        engine: Engine,
        /,
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def locate(
        self, database: Database, rows: NDArray[Any], engine: Engine, /
    ) -> tuple[NDArray[Any], list[tuple[str, str, str, str]]]: ...
    def weigh(
        self,
        database: Database,
        rows: NDArray[Any],
        domains: NDArray[Any],
        predictions: Predictions | None,
        engine: Engine,
        /,
    ) -> NDArray[Any]: ...

# cpp/bindings/tails.cpp

# What was found, its errors, whether it is established, and the curves and rules that are missing.
_Found = tuple[Floats, Floats, NDArray[np.bool_], list[tuple[int, int, float, float]], list[tuple[int, int]]]

LOWEST_SMOOTHED: float

def smooth_tail(scores: Floats, log_weights: Floats, count: int, degree: int, /) -> tuple[Floats, float]: ...

class HitTails:
    def __init__(
        self,
        transitions: Floats,
        emissions: Floats,
        mode: Mode,
        multihit: bool,
        beta: float,
        frequencies: Floats,
        reduction: Reduction,
        is_log_odds: bool,
        stiffness: float,
        unit: float,
        null_length: bool,
        lattice: float,
        seed: int,
        /,
    ) -> None: ...
    def normalizers(self, length: int, engine: Engine, /) -> list[list[float]]: ...
    def cumulants(self, length: int, engine: Engine, /) -> list[list[float]]: ...
    def far(self, length: int, neg_log_p: float, engine: Engine, /) -> tuple[int, Floats]: ...

class TailTable:
    def __init__(self, layout: object, /) -> None: ...
    @property
    def changes(self) -> int: ...
    def put_curve(self, length: int, part: int, end: int, points: Floats, /) -> None: ...
    def put_rule(self, low: int, high: int, rule: int, /) -> None: ...
    def curves(self) -> list[tuple[int, int, int, Floats]]: ...
    def rules(self) -> list[tuple[int, int, int]]: ...
    def packed(self) -> bytes: ...
    def unpack(self, packed: bytes, /) -> bool: ...
    def neg_log_ps(self, scores: Floats, lengths: Ints, tails: HitTails | None, engine: Engine, /) -> _Found: ...
    def scores(
        self, neg_log_ps: Floats, lengths: Ints, effort: int, tails: HitTails | None, engine: Engine, /
    ) -> _Found: ...

# cpp/bindings/text.cpp

def split_fasta(
    text: str, keep_lines: bool, comments: str, /
) -> tuple[tuple[NDArray[np.uint8], Ints], tuple[NDArray[np.uint8], Ints]]: ...
def encode_bytes(
    texts: Batch, table: NDArray[np.uint8], trailing: int, engine: Engine, /
) -> tuple[NDArray[np.uint8], Ints, Ints]: ...
def encode_text(
    strings: list[str], table: NDArray[np.uint8], trailing: int, engine: Engine, /
) -> tuple[NDArray[np.uint8], Ints, Ints]: ...

# cpp/bindings/trellis.cpp

def autoregress(
    slopes: Floats, regressions: NDArray[np.int32], innovations: Floats, largest: float, engine: Engine, /
) -> Floats: ...

class Observed:
    @staticmethod
    def symbols(weights: Floats, batch: Batch, /) -> Observed: ...
    @staticmethod
    def gaussians(means: Floats, whiteners: Floats, peaks: Floats, batch: Batch, /) -> Observed: ...
    @staticmethod
    def poissons(means: Floats, log_means: Floats, batch: Batch, /) -> Observed: ...
    @staticmethod
    def mixtures(components: Observed, log_shares: Floats, power: float, batch: Batch, /) -> Observed: ...
    def log_weights(self) -> Floats: ...

class TrellisProblem:
    def __init__(
        self, trellis: Trellis, observed: Observed, beta: float, labels: NDArray[np.int32] | None, engine: Engine, /
    ) -> None: ...
    def score(self, reduction: Reduction, /) -> Floats: ...
    def decode(self, viterbi: bool, /) -> tuple[Floats, NDArray[np.int32]]: ...
    def decode_stays(
        self, lengths: list[tuple[int, int, float, list[float], bool]], initial: Floats, moves: Floats, final: Floats, /
    ) -> tuple[Floats, NDArray[np.int32]]: ...
    def posteriors(self) -> tuple[Floats, Floats]: ...
    def uses(self) -> tuple[Floats, Floats]: ...
    def forward(self, with_emission: bool, /) -> Floats: ...
    def draw_paths(self, forward: Floats, count: int, seed: int, /) -> NDArray[np.int32]: ...
    def count(self, viterbi: bool, /) -> tuple[Floats, Floats, Floats, Floats, Floats]: ...
