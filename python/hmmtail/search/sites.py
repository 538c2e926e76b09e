"""Every site of some motifs in some sequences, each with its p-value."""

from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Bools, Ints
from hmmtail.engine import engine
from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.motif import Motif
from hmmtail.search.scan import each_model
from hmmtail.search.site_tail import SiteTail
from hmmtail.search.targets import read_targets

_SITES_AT_ONCE = 100_000  # expected by chance


class Site(NamedTuple):
    """`start` and `end` count from 1 and are inclusive, on either strand. `match` is read in the motif's direction.

    `log10_p` is never too low, and is too high by `log10_p_error` at the most.
    """

    model: str
    target: str
    start: int
    end: int
    strand: str
    score: float
    log10_p: float
    log10_p_error: float
    match: str


class _Scanner:
    """Motifs of one alphabet, made ready for a cut-off. Each strand of each motif is one matrix."""

    def __init__(self, motifs: list[Motif], pvalue: float, background: object, threads: int | None) -> None:
        self.alphabet, self._engine = motifs[0].alphabet, engine(threads)
        if other := next((motif for motif in motifs if motif.alphabet != self.alphabet), None):
            raise InputError(f"motifs {motifs[0].name} and {other.name} have different alphabets; scan them apart")
        strands = [(motif, sign, scores) for motif in motifs for sign, scores in zip("+-", motif.strands, strict=False)]
        self._names = np.array([motif.name for motif, _, _ in strands], object)
        self._signs = np.array([sign for _, sign, _ in strands], object)
        self._widths = np.array([motif.width for motif, _, _ in strands])
        self._tails = [SiteTail(scores, motif.check_background(background), pvalue) for motif, _, scores in strands]
        self._finder = _core.SiteFinder([scores for _, _, scores in strands], [tail.lowest for tail in self._tails])
        self._stride = int(np.clip(_SITES_AT_ONCE / (pvalue * len(strands)), 1 << 10, 1 << 22))

    def sites(self, names: list[str], batch: Batch) -> Iterator[Site]:
        """The batch's sequences lie in order, and are searched as one text."""
        targets, ends = np.array(names, object), batch.starts + batch.lengths
        for begin in range(0, int(ends[-1]), self._stride):
            codes = batch.values[begin : ends[-1]]
            starts, matrices, scores = self._finder.find(codes, min(self._stride, len(codes)), self._engine)
            starts += begin
            low, high = np.empty((2, len(scores)))
            order = np.argsort(matrices, kind="stable")
            present, firsts = np.unique(matrices[order], return_index=True)
            for matrix, own in zip(present, np.split(order, firsts[1:]), strict=False):
                low[own], high[own] = self._tails[matrix].log10_bounds(scores[own])

            records, stops = np.searchsorted(batch.starts, starts, "right") - 1, starts + self._widths[matrices]
            kept = np.flatnonzero((high <= self._tails[0].log10_cut) & (stops <= ends[records]))
            starts, stops, matrices, records = starts[kept], stops[kept], matrices[kept], records[kept]
            columns = (
                self._names[matrices],
                targets[records],
                starts - batch.starts[records] + 1,
                stops - batch.starts[records],
                self._signs[matrices],
                scores[kept],
                high[kept],
                np.subtract(high, low, out=np.zeros_like(high), where=high > low)[kept],
                self._matches(batch.values, starts, self._widths[matrices], self._signs[matrices] == "-"),
            )
            yield from starmap(Site, zip(*(column.tolist() for column in columns), strict=True))

    def _matches(self, values: NDArray[Any], starts: Ints, widths: Ints, minus: Bools) -> NDArray[Any]:
        texts, symbols = np.empty(len(starts), object), np.array(self.alphabet.symbols)
        for width in np.unique(widths):
            own = widths == width
            codes = values[starts[own, None] + np.arange(width)]
            if minus[own].any():
                codes = np.where(minus[own, None], self.alphabet.complements[codes[:, ::-1]], codes)
            if self.alphabet.has_words:
                texts[own] = [" ".join(row) for row in symbols[codes].tolist()]
            else:
                texts[own] = symbols[codes].view(f"U{width}").ravel()
        return texts


def scan_sites(
    motifs: Motif | Source | Iterable[Model],
    sequences: Any,
    *,
    pvalue: float = 1e-4,
    background: object = None,
    threads: int | None = None,
) -> Iterator[Site]:
    """The windows whose p-value is at most `pvalue`, lazily: by target, then by start, then by motif.

    `motifs` and `sequences` are as for `scan`. `background` replaces each motif's own in p-values, not in scores.
    """
    listed = list(each_model(motifs))
    if not listed:
        raise InputError("motifs is empty")
    if other := next((model for model in listed if not isinstance(model, Motif)), None):
        raise InputError(f"models that have sites must be motifs, which {other.name} is not")
    scanner = _Scanner(cast(list[Motif], listed), real_number("pvalue", pvalue, 1e-300, 1), background, threads)
    chunks = read_targets(sequences, scanner.alphabet, threads)
    return chain.from_iterable(scanner.sites([record.name for record in records], batch) for records, batch in chunks)
