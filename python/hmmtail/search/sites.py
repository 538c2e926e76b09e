"""Every site of some motifs in some sequences, each with its p-value."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.engine import engine
from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import Source
from hmmtail.models.background import Frequencies
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.motif import Motif
from hmmtail.output.columns import to_pandas
from hmmtail.sampling.experiment import lowest_tie
from hmmtail.search.database import Database, Slab
from hmmtail.search.library import each_model
from hmmtail.search.nucleotides import minus_background
from hmmtail.search.site_tail import SiteTail
from hmmtail.search.spool import Spool
from hmmtail.significance.fdr import Discoveries

if TYPE_CHECKING:
    import pandas

DEFAULT_PVALUE = 1e-4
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
    log10_qvalue: float

    @property
    def qvalue(self) -> float:
        """Benjamini and Hochberg's, over all of this motif's windows on the strands that were searched."""
        return 10**self.log10_qvalue


class _Windows(NamedTuple):
    """Columns of the sites in a part of a slab. `start` counts through all of the slab's codes."""

    record: Ints
    start: Ints
    matrix: Ints
    score: Floats
    low: Floats  # the bounds on log10 p
    high: Floats

    def take(self, which: Bools) -> "_Windows":
        return _Windows(*(column[which] for column in self))  # type: ignore[arg-type]


class Sites:
    """An iterator of sites, which works as it is read. `scan_sites` makes one.

    A q-value needs all of a motif's p-values, so the sites wait on disk until the search ends.
    """

    def __init__(
        self,
        motifs: list[Motif],
        sequences: Any,
        *,
        pvalue: float,
        score: float,
        fdr: float | None,
        background: object,
        threads: int | None,
    ) -> None:
        self.motifs, self._threads = motifs, threads
        self._cuts = math.log10(pvalue) + 1e-9, score, math.log10(fdr or 1)
        # A q-value is at least its p-value, so the sites up to p = fdr are all that bear on those that pass.
        reach = (pvalue, score) if fdr is None else (fdr, -math.inf)
        self._twice = fdr is not None  # those are too many to keep, so they are counted and then found again
        # Each strand of each motif is one matrix.
        self._owners = np.repeat(np.arange(len(motifs)), [len(motif.strands) for motif in motifs])
        self._minus = np.append(False, np.diff(self._owners) == 0)
        self._widths = np.array([motif.width for motif in motifs])[self._owners]
        self._tails = [tail for motif in motifs for tail in _tails(motif, background, *reach)]
        matrices = [scores for motif in motifs for scores in motif.strands]
        self._finder = _core.SiteFinder(matrices, [tail.lowest for tail in self._tails])
        expected = sum(tail.rate for tail in self._tails) + 1e-9
        self._stride = int(np.clip(_SITES_AT_ONCE / expected, 1 << 10, 1 << 22))
        self._sites = self._search(sequences)

    @property
    def of_protein(self) -> bool:
        return self.motifs[0].alphabet.molecule == "protein"

    def __iter__(self) -> Iterator[Site]:
        return self

    def __next__(self) -> Site:
        return next(self._sites)

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)

    def _search(self, sequences: Any) -> Iterator[Site]:
        log10_p, score, log10_q = self._cuts
        with Database.of(sequences, self.motifs[0].alphabet, self._threads) as targets, Spool[_Windows]() as spool:
            discoveries = [Discoveries(math.log10(max(trials, 1))) for trials in self._trials(targets)]
            for slab in targets.slabs:
                for found in self._windows(slab.batch):
                    for motif, own in _groups(self._owners[found.matrix]):
                        discoveries[motif].add(found.high[own])
                    if not self._twice:
                        spool.append(found)
            saved = iter(spool)
            for slab in targets.slabs:
                names = np.array([name for name, _ in slab.names()], object)
                for found in self._windows(slab.batch) if self._twice else islice(saved, len(self._parts(slab.batch))):
                    q = np.empty(len(found.high))
                    for motif, own in _groups(self._owners[found.matrix]):
                        q[own] = discoveries[motif].log10_q(found.high[own])
                    kept = (found.high <= log10_p) & (found.score >= score) & (q <= log10_q)
                    yield from self._rows(slab, names, found.take(kept), q[kept])

    def _trials(self, targets: Database) -> list[int]:
        """For each motif, the windows without an ambiguous residue, on all its strands."""
        runs: Counter[int] = Counter()
        for batch in (slab.batch for slab in targets.slabs):
            unknown = np.flatnonzero(batch.values >= len(targets.alphabet))
            first, last = unknown[np.diff(unknown, prepend=-2) > 1], unknown[np.diff(unknown, append=-2) != 1]
            ends = batch.starts + batch.lengths
            begins, stops = np.sort(np.append(batch.starts, last + 1)), np.sort(np.append(ends, first))
            runs.update((stops - begins).tolist())
        lengths, counts = np.array(list(runs.items())).T
        return [len(m.strands) * int(np.maximum(lengths - m.width + 1, 0) @ counts) for m in self.motifs]

    def _parts(self, batch: Batch) -> range:
        return range(0, int(batch.starts[-1] + batch.lengths[-1]), self._stride)

    def _windows(self, batch: Batch) -> Iterator[_Windows]:
        """The batch's sequences lie in order, and are searched as one text."""
        ends = batch.starts + batch.lengths
        for begin in self._parts(batch):
            codes = batch.values[begin : ends[-1]]
            starts, matrices, scores = self._finder.find(codes, min(self._stride, len(codes)), engine(self._threads))
            starts += begin
            records = np.searchsorted(batch.starts, starts, "right") - 1
            found = _Windows(records, starts, matrices, scores, *np.empty((2, len(scores))))
            found = found.take(starts + self._widths[matrices] <= ends[records])
            for matrix, own in _groups(found.matrix):
                found.low[own], found.high[own] = self._tails[matrix].log10_bounds(found.score[own])
            yield found.take(found.high <= self._tails[0].log10_cut)

    def _rows(self, slab: Slab, names: NDArray[Any], found: _Windows, log10_q: Floats) -> Iterator[Site]:
        starts, minus = found.start - slab.batch.starts[found.record], self._minus[found.matrix]
        models, matches = np.empty((2, len(starts)), object)
        for motif, own in _groups(self._owners[found.matrix]):
            models[own] = self.motifs[motif].name
            matches[own] = _matches(self.motifs[motif], slab.batch.values, found.start[own], minus[own])
        columns = (
            models,
            names[found.record],
            starts + 1,
            starts + self._widths[found.matrix],
            np.where(minus, "-", "+"),
            found.score,
            found.high,
            np.subtract(found.high, found.low, out=np.zeros_like(found.high), where=found.high > found.low),
            matches,
            log10_q,
        )
        return starmap(Site, zip(*(column.tolist() for column in columns), strict=True))


def _tails(motif: Motif, background: object, pvalue: float, lowest: float) -> list[SiteTail]:
    """For each strand. Both have the same where the background is the same on both."""
    chain = motif.check_background(background)
    plus = SiteTail(motif.strands[0], chain, pvalue, lowest)
    if not motif.both_strands:
        return [plus]
    alike = isinstance(chain, Frequencies) and minus_background(chain, motif.alphabet) is chain
    return [plus, plus if alike else SiteTail(motif.strands[1], chain, pvalue, lowest)]


def _groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key that occurs, with its places."""
    order = np.argsort(keys, kind="stable")
    present, firsts = np.unique(keys[order], return_index=True)
    return zip(present.tolist(), np.split(order, firsts[1:]), strict=False)


def _matches(motif: Motif, values: NDArray[Any], starts: Ints, minus: Bools) -> Any:
    alphabet, codes = motif.alphabet, values[starts[:, None] + np.arange(motif.width)]
    if minus.any():
        codes[minus] = alphabet.complements[codes[minus, ::-1]]
    symbols = np.array(alphabet.symbols)[codes]
    return (
        [" ".join(row) for row in symbols.tolist()] if alphabet.has_words else symbols.view(f"U{motif.width}").ravel()
    )


def scan_sites(
    motifs: Motif | Source | Iterable[Model],
    sequences: Any,
    *,
    pvalue: float | None = None,
    score: float | None = None,
    fdr: float | None = None,
    background: object = None,
    threads: int | None = None,
) -> Sites:
    """The windows that meet every cut-off that is given, or else p <= 1e-4: by target, then by start, then by motif.

    `fdr` is the highest q-value. `motifs` and `sequences` are as for `scan`. `background` replaces each motif's own in
    p-values, not in scores.
    """
    listed = list(each_model(motifs))
    if not listed:
        raise InputError("motifs is empty")
    if other := next((model for model in listed if not isinstance(model, Motif)), None):
        raise InputError(f"models that have sites must be motifs, which {other.name} is not")
    first, *others = cast(list[Motif], listed)
    if other := next((motif for motif in others if not motif.alphabet.has_codes_of(first.alphabet)), None):
        raise InputError(f"motifs {first.name} and {other.name} have different alphabets; scan them apart")
    if pvalue is None:
        pvalue = DEFAULT_PVALUE if score is None and fdr is None else 1
    return Sites(
        [first, *others],
        sequences,
        pvalue=real_number("pvalue", pvalue, 1e-300, 1),
        score=-math.inf if score is None else float(lowest_tie(real_number("score", score, -1e300, 1e300))),
        fdr=None if fdr is None else real_number("fdr", fdr, 1e-300, 1),
        background=background,
        threads=threads,
    )
