"""Motifs: position weight matrices. A path is one window of the sequence, on one strand."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, as_floats, digest, frozen, log, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import InputError, real_number, whole_number
from hmmtail.models import log_odds
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Chain, Frequencies
from hmmtail.models.base import Length, Locality, Scoring, Tilt, check_scores
from hmmtail.models.batch import Batch
from hmmtail.models.graph import SILENT, Graph, GraphModel, join_edges
from hmmtail.models.objects import by_labels


class Motif(GraphModel):
    """A width x alphabet matrix of scores. Its `max` score is the best window's, and `forward` sums over windows."""

    background: Chain
    default_kind: ClassVar[str] = "max"

    def __init__(
        self,
        scores: ArrayLike,
        *,
        alphabet: Iterable[str] = "ACGT",
        background: object = None,
        both_strands: bool = False,
        name: str = "motif",
        accession: str = "",
    ) -> None:
        self.name, self.accession, self.both_strands = name, accession, bool(both_strands)
        self.alphabet = Alphabet(alphabet)
        whole_number("the number of symbols in a motif", len(self.alphabet), 1, limits.BYTE_SYMBOLS)
        self.scores = check_scores("a score", _matrix("scores", scores, self.alphabet))
        self.width = len(self.scores)
        if (hopeless := np.flatnonzero(self.scores.max(axis=1) == -np.inf)).size:
            raise InputError(f"position {hopeless[0] + 1} of the motif allows no symbol")
        if both_strands and self.alphabet.molecule != "nucleotide":
            raise InputError("both_strands needs the alphabet of DNA or RNA")
        self.background = Frequencies.of(self.alphabet, None)
        self.background = log_odds.as_chain(self.check_background(background))

    @classmethod
    def from_counts(
        cls,
        counts: ArrayLike,
        *,
        sites: float | None = None,
        pseudocount: float = 1.0,
        alphabet: Iterable[str] = "ACGT",
        background: object = None,
        both_strands: bool = False,
        name: str = "motif",
        accession: str = "",
    ) -> Self:
        """Log-odds in nats. Each position gets `pseudocount` more counts in all, shared as the background is.

        Rows that all sum to 1 are frequencies, and count as `sites` sites: 20 by default, as in MEME.
        """
        alphabet = Alphabet(alphabet)
        matrix = _matrix("counts", counts, alphabet)
        if not ((matrix >= 0) & (matrix < 1e300)).all():
            raise InputError("counts must be finite and not negative")
        if np.allclose(matrix.sum(axis=1), 1, atol=0.05):
            matrix *= 20 if sites is None else real_number("sites", sites, 1e-300, 1e300)
        elif sites is not None:
            raise InputError("sites is for frequencies, and these rows do not sum to 1")
        chain = background.on(alphabet) if isinstance(background, Chain) else Frequencies.of(alphabet, background)
        frequencies = log_odds.composition(chain)
        if (absent := np.flatnonzero(frequencies == 0)).size:
            raise InputError(f"the background never has {alphabet[int(absent[0])]!r}, so there are no log-odds")
        matrix += real_number("pseudocount", pseudocount, 0, 1e300) * frequencies
        if (empty := np.flatnonzero(matrix.sum(axis=1) == 0)).size:
            raise InputError(f"position {empty[0] + 1} of the motif has no counts; give a pseudocount")
        scores = log(matrix / matrix.sum(axis=1, keepdims=True)) - log(frequencies)
        return cls(
            scores, alphabet=alphabet, background=chain, both_strands=both_strands, name=name, accession=accession
        )

    def __repr__(self) -> str:
        return f"<Motif {self.name}: width {self.width}, {'both strands' if self.both_strands else 'one strand'}>"

    @cached_property
    def fingerprint(self) -> str:
        return digest("motif", self.scores, self.both_strands, self.background.fingerprint)

    @cached_property
    def strands(self) -> list[Floats]:
        """The scores of a window as it is written, and then those of its reverse complement."""
        if not self.both_strands:
            return [self.scores]
        return [self.scores, self.scores[::-1, self.alphabet.complements[:4]]]

    @cached_property
    def _frequencies(self) -> Floats:
        return log_odds.composition(self.background)

    @cached_property
    def natural_beta(self) -> float:  # type: ignore[override]
        return log_odds.natural_beta(self.scores, self._frequencies)

    @cached_property
    def emission_scores(self) -> Floats:  # type: ignore[override]
        """The positions of each strand in turn, and then the flanks, which score 0 even at a stop."""
        scores = self.alphabet.with_ambiguous(np.vstack(self.strands), self._frequencies)
        return frozen(np.vstack([scores, np.zeros(scores.shape[1])]))

    def describe(self) -> object:
        return {
            "format": "hmmtail-motif/1",
            "name": self.name,
            "accession": self.accession,
            "alphabet": list(self.alphabet),
            "both_strands": self.both_strands,
            "background": self.background.describe(),
            "scores": self.scores.tolist(),  # JSON gets null for -inf
        }

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        matrices = np.split(scale_scores(self.emission_scores[:-1], tilt.emission), len(self.strands))
        return _core.score_windows(matrices, reduction, batch, engine(threads))

    def graph(self, length: int) -> Graph:
        start, before, after = range(3)
        sites = 3 + np.arange(len(self.strands) * self.width).reshape(-1, self.width)
        end = 3 + sites.size
        return join_edges(
            [SILENT, sites.size, sites.size, *range(sites.size), SILENT],
            ([[before], [start]], [before, *sites[:, 0]], 0.0),
            (sites[:, :-1], sites[:, 1:], 0.0),
            ([after, *sites[:, -1]], [[after], [end]], 0.0),
        )

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        return length * (40 + len(self.strands) * (30 + self.width))

    def locality(self, scoring: Scoring) -> Locality:
        return Locality(max(512, 16 * self.width), one_hit_decides=scoring.kind == "max", hit_length=self.width - 1)

    def check_foreground(self) -> None:
        log_odds.check_log_odds(self.name, self.scores, self._frequencies)


def _matrix(field: str, values: ArrayLike, alphabet: Alphabet) -> Floats:
    matrix = as_floats(field, by_labels(values, lambda _: None, alphabet.code))
    if matrix.ndim != 2 or matrix.shape[1] != len(alphabet):
        raise InputError(
            f"{field} must have a row for each position and {len(alphabet)} columns, one for each symbol; "
            f"its shape is {matrix.shape}"
        )
    whole_number("the width of a motif", len(matrix), 1, limits.MOTIF_WIDTH)
    return matrix
