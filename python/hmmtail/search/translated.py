"""The p-values of locations in translated DNA.

Noise there is of two kinds. In a gene of another family, it is like the random proteins of the model's calibration.
Elsewhere it is like random DNA, whose stop codons and amino acids make chance hits about ten times rarer. A p-value is
the mean of the two, weighted by how much the codons on either side of the location look like a gene. Both the weight
and the share of G and C come from the location's own surroundings, so no other target bears on it.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import LN10, Floats, Ints, derive_seed
from hmmtail.calibration.calibration import Tail
from hmmtail.models.alphabet import DNA
from hmmtail.models.batch import Batch
from hmmtail.models.profile.proposals import HitModel
from hmmtail.search import random_dna
from hmmtail.search.columns import Table
from hmmtail.search.database import Slab
from hmmtail.search.nucleotides import codon_table
from hmmtail.search.random_dna import Credit
from hmmtail.search.view import Pieces, Places
from hmmtail.significance.predictor import predictor_for
from hmmtail.significance.significance import Significance

_VERSION = 3  # of cached credits; raise it when their sampling, or the adjusted score, changes
_GC_KNOTS = np.linspace(0.25, 0.75, 6)
_GC_BASES = 384  # on each side of a location's middle
_FLANK = 240  # bases on each side that say whether a location is in a gene
_GENE_PRIOR, _GENE_END = 1 / 6, 1 / 200  # as in a bacterium: one frame of six, and 200 more codons on average
_SURELY_GENE = 0.9  # from this weight on, random DNA is not sampled, since it would take less than a tenth off p
SHORTEST, _LONGEST_DRAW = 8, 256  # codons of a window that is sampled, and of a draw
_LARGEST_CREDIT = 5.5  # nats; few are larger, and a strict search lowers its bar by as much
# Nats of score, from about where samples end. The credit fades over this range, so a strong hit needs no sample.
_FADING = 28, 42
_CREDIT_ERROR = 0.1  # in log10 p: its standard deviation between seeds
_LIKELY_HITS = 0.2  # by chance, in a search
_NOISY_BAR, _MANY_WINDOWS = 0, 50  # nats, a little above the bulk of noise; about as dear to decode as to sample
_ROWS_AT_ONCE = 1024
# Where the two sides' odds of a gene reach 25, a hit is taken to gain at most 2.5 nats, as if its weight were 0.08.
# With 46 Pfam profiles and the E. coli genome at E <= 10, 2 nats lost one row of 736, and 3 took a third longer.
_MASKED_ODDS, _CREDIT_IN_GENE = 25, 2.5
_MOST_ODDS = 1000  # of one side: about those of a whole flank in a gene


class Surroundings(NamedTuple):
    """Of each location."""

    gc: Floats
    gene: Floats  # the probability that its frame is a gene's, given the codons beside it


class TranslatedTail:
    """Of a model whose hits keep their frame. Threads may share it."""

    shift, stop_odds = 0.0, 0.0  # in a gene, as in models/frameshift.py
    frames = 1  # those that a score sums over

    def __init__(self, significance: Significance, genetic_code: int, seed: int) -> None:
        self.significance, self.model, self._seed = significance, significance.model, seed
        assert self.model.alphabet
        self.alphabet, self.table = self.model.alphabet, codon_table(genetic_code, self.model.alphabet)
        self._nats = self.model.natural_beta * self.model.unit  # in a unit of score
        self.largest_credit, self.credit_in_gene = _LARGEST_CREDIT / self._nats, _CREDIT_IN_GENE / self._nats
        self._credits: dict[tuple[int, int], tuple[Credit, Credit]] = {}

    @staticmethod
    def suits(significance: Significance) -> bool:
        """A local score of log-odds, under the model's own background. Any other keeps the p-values of proteins."""
        model, calibration = significance.model, significance.calibration
        proposals = model.hit_proposals(calibration.scoring) if isinstance(model, HitModel) else None
        return proposals is not None and proposals.is_local and calibration.background is model.background

    def surroundings(self, places: Places) -> Surroundings:
        targets, start, end, strand = places
        gc, gene = np.empty((2, len(targets)))
        for first in range(0, len(targets), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            own, steps = targets.take(part), np.arange(_FLANK + 2)
            near = _bases(own, (start[part] + end[part]) // 2, np.arange(-_GC_BASES, _GC_BASES))
            gc[part] = (((near == 1) | (near == 2)).sum(axis=1) + 1) / ((near < 4).sum(axis=1) + 2)
            left, right = _bases(own, start[part] - 2, -steps), _bases(own, end[part], steps)
            after, before = (_COMPLEMENTS[left], _COMPLEMENTS[right]) if strand else (right, left)
            ratios = self._gene_ratios[:, self.table][_nearest_knots(gc[part])]
            odds = np.full(len(own), _GENE_PRIOR / (1 - _GENE_PRIOR))
            for bases, worth in (after, (25, 5, 1)), (before, (1, 5, 25)):  # both are read away from the location
                codons = bases[:, :-2] * worth[0] + bases[:, 1:-1] * worth[1] + bases[:, 2:] * worth[2]
                odds *= _core.gene_odds(np.take_along_axis(ratios, codons, axis=1), self.shift, _GENE_END)
            gene[part] = odds / (1 + odds)
        return Surroundings(gc, gene)

    def look_up(self, places: Places, windows: Batch, scored: Table, highest: float = 0) -> None:
        """Fills in the p-values of rows or of domains, each with the window that it was scored in.

        One whose log10 p is surely above `highest` gets only a lower limit, also above that, which needs no sample.
        """
        if not len(scored):
            return
        around, largest = self.surroundings(places), self.largest_credit
        scores, bias, codons = scored["score"], scored["bias"], windows.lengths // self.frames
        gene = np.where((around.gene >= _SURELY_GENE) | (codons < SHORTEST), 1, around.gene)
        in_gene = np.minimum(self.gene_credits(scored, codons), largest)
        kept = np.interp((scores - bias) * self._nats, _FADING, (1, 0))

        def fill(credits: Floats) -> None:
            credits = in_gene + kept * (np.minimum(credits, largest) - in_gene)
            self._mix(
                windows, scored, gene, np.vstack([np.minimum(in_gene, credits), credits])
            )  # noise in a gene is no quieter

        fill(credits := np.full((2, len(scores)), largest))
        if len(mixed := np.flatnonzero((gene < 1) & (kept > 0) & np.isfinite(scores) & (scored["log10_p"] <= highest))):
            credits[:, mixed] = self._credits_at(scores[mixed], bias[mixed], codons[mixed], around.gc[mixed])
            fill(credits)

    def _mix(self, windows: Batch, scored: Table, gene: Floats, credits: Floats) -> None:
        """`credits` are for the adjusted and the plain scores in a gene, and then for both in random DNA."""
        gains, each = credits - np.outer([1, 0, 1, 0], scored["bias"]), np.tile(np.arange(len(scored)), 4)
        tail = self.protein_tail(windows.take(each), scored["score"][each], gains.ravel())
        log10_p, errors, converged = (column.reshape(2, 2, -1) for column in tail)
        with np.errstate(divide="ignore"):
            terms = np.log([gene, 1 - gene])[:, None] + LN10 * log10_p
        scored["log10_p"], scored["log10_p_background"] = np.minimum(np.logaddexp(*terms) / LN10, 0)
        of_gene = terms[0, 0] >= terms[1, 0]
        scored["log10_p_error"] = np.where(of_gene, errors[0, 0], np.hypot(errors[1, 0], _CREDIT_ERROR))
        scored["converged"] = np.where(of_gene, converged[0, 0], converged[1, 0])

    def largest_credits(
        self, lowest: Floats, codons: Ints, by_chance: float, slab: Slab, tiles: Pieces | None
    ) -> Floats:
        """That can raise a score to `lowest`, the bar in proteins of these lengths, which noise passes so often.

        Most credits are far below the largest possible. They are sampled now where chance hits will need them anyway,
        and where the largest would let most noise through, as it does in short reads.
        """
        largest, windows = (
            np.where(codons >= SHORTEST, self.largest_credit, 0),
            2 * len(slab.batch.values) / max(codons.max(), 1),
        )
        too_low = ((lowest - largest) * self._nats < _NOISY_BAR) & (windows >= _MANY_WINDOWS)
        wanted = (too_low | (by_chance >= _LIKELY_HITS)) & (codons >= SHORTEST) & np.isfinite(lowest)
        if not len(sampled := np.flatnonzero(wanted)):
            return largest
        least, most = _gc_ranges(slab, tiles)
        gc = np.broadcast_to(_GC_KNOTS.clip(least[:, None], most[:, None]), (len(codons), len(_GC_KNOTS)))
        each = sampled.repeat(len(_GC_KNOTS))
        credits = np.zeros(len(each))
        for which, shares, (adjusted, _) in self._knots(codons[each], gc[sampled].ravel()):
            credits[which] += shares * adjusted.reaching(lowest[each[which]])
        largest[sampled] = credits.reshape(-1, len(_GC_KNOTS)).max(axis=1).clip(0, self.largest_credit)
        return largest

    def without_genes(self, slab: Slab, tiles: Pieces) -> Batch:
        """With stops where the codons on both sides are so like a gene that no hit gets more than `credit_in_gene`."""
        knots, lengths = _nearest_knots(np.mean(_gc_ranges(slab, tiles), axis=0)), tiles.batch.lengths
        stop = self.alphabet.all_symbols.index("*")
        values = _core.mask_genes(tiles.batch, self._gene_ratios, knots, _GENE_END, _MOST_ODDS, _MASKED_ODDS, stop)
        return Batch(values, np.cumsum(lengths) - lengths, lengths)

    def gene_credits(self, scored: Table, codons: Ints) -> Floats:
        """What each score lacks of the model's own."""
        return np.zeros(len(scored))

    def protein_tail(self, windows: Batch, scores: Floats, gains: Floats) -> Tail:
        found = self.significance.look_up(windows, scores, -gains)
        return Tail(found.log10_p, found.log10_p_error, found.converged)

    def proposal(self) -> tuple[Floats, Floats]:
        """The plain weights of the transitions and emissions that hits are drawn from."""
        assert isinstance(self.model, HitModel)
        proposals = self.model.hit_proposals(self.significance.calibration.scoring)
        assert proposals
        weights = proposals.weights.tilted(proposals.tilt(1.0))
        return np.exp(weights.transitions), np.exp(weights.emissions)

    def score_draws(self, bases: Batch) -> tuple[Floats, Callable[[Ints], Floats]]:
        """The scores that a search would find in these windows, and what gives the biases of some of them."""
        batch = random_dna.first_frames(bases, self.table)
        scores = self.significance.score(batch)
        return scores, lambda some: self.significance.bias(batch.take(some), scores[some])

    def _credits_at(self, scores: Floats, bias: Floats, codons: Ints, gc: Floats) -> Floats:
        """For the adjusted scores, and for the plain ones."""
        credits = np.zeros((2, len(scores)))
        for which, shares, (adjusted, plain) in self._knots(codons, gc):
            credits[:, which] += shares * [adjusted.at((scores - bias)[which]), plain.at(scores[which])]
        return credits

    def _knots(self, codons: Ints, gc: Floats) -> Iterator[tuple[Ints, Floats, tuple[Credit, Credit]]]:
        """Each sample that some of these need, and its shares in them. Lengths are rounded to half an octave."""
        steps = np.round(2 * np.log2(codons)).astype(int)
        for knot, own in enumerate(np.eye(len(_GC_KNOTS))):
            shares = np.interp(gc, _GC_KNOTS, own)
            for step in set(steps[shares > 0].tolist()):
                if (knot, step) not in self._credits:
                    self._credits[knot, step] = self._cached(float(_GC_KNOTS[knot]), round(2 ** (step / 2)))
                which = np.flatnonzero((shares > 0) & (steps == step))
                yield which, shares[which], self._credits[knot, step]

    def _cached(self, gc: float, codons: int) -> tuple[Credit, Credit]:
        significance = self.significance
        key = _VERSION, significance.null, predictor_for(self.alphabet), self.table.tobytes(), self.shift, gc, codons
        content = significance.calibration.remembered(lambda: np.array(self._sample(gc, codons)).tobytes(), *key)
        adjusted, plain = np.frombuffer(content).reshape(2, 2, -1)
        return Credit(*adjusted), Credit(*plain)

    def _sample(self, gc: float, codons: int) -> tuple[Credit, Credit]:
        """A long window is taken as several shorter ones, each with the cost of entry of the long."""
        model, calibration, drawn = self.model, self.significance.calibration, min(codons, _LONGEST_DRAW)
        transitions, odds = self.proposal()
        odds = np.pad(odds, [(0, 0), (0, len(self.alphabet.all_symbols) - odds.shape[1])])
        seed = derive_seed(self._seed, model.fingerprint, f"{gc:.2f}", drawn)
        draws = random_dna.draw(transitions, odds, self.shift, self.table, gc, drawn, seed)
        scores, bias_of = self.score_draws(draws.bases)
        locality = model.locality(calibration.scoring)
        scores = scores - locality.entry_cost * math.log2(codons / drawn)
        trials = (1 + (codons - drawn) / max(drawn - locality.hit_length, 1)) / self.frames
        bias, some = np.zeros(len(scores)), random_dna.above_bulk(scores, draws.weights, trials)
        bias[some] = bias_of(some)

        def credit(scores: Floats) -> Credit:
            def protein_log10_p(others: Floats) -> Floats:
                return calibration.look_up(others, codons, threads=self.significance.threads).log10_p

            return random_dna.credit(scores, draws.weights, trials, protein_log10_p, self.largest_credit)

        return credit(scores - bias), credit(scores)

    @cached_property
    def _gene_ratios(self) -> Floats:
        """GC knots x symbols: the odds of a gene against random DNA. A gene's amino acids are halfway between
        those of the model's background and those of its DNA."""
        plain, symbols = len(self.alphabet), self.alphabet.all_symbols
        noise = np.array([random_dna.code_frequencies(gc, self.table, len(symbols))[:plain] for gc in _GC_KNOTS])
        usual = self.model.background.probabilities[0]  # type: ignore[attr-defined]
        ratios = np.ones((len(noise), len(symbols)))
        ratios[:, :plain] = (usual / np.maximum(noise, 1e-3) + 1 / noise.sum(axis=1, keepdims=True)) / 2
        ratios[:, symbols.index("*")] = self.stop_odds
        return ratios


_COMPLEMENTS = np.append(DNA.complements[:4], 4).astype(np.uint8)


class _GcTrack:
    """The shares of G and C that `surroundings` finds along a slab, to within a percent or two."""

    def __init__(self, dna: Batch) -> None:
        self._dna, self._step = dna, _GC_BASES // 4
        values = np.pad(dna.values, (_GC_BASES, _GC_BASES + -len(dna.values) % self._step), constant_values=4)
        strong, known = (
            np.convolve(np.count_nonzero(each.reshape(-1, self._step), axis=1), np.ones(8), "valid")
            for each in ((values == 1) | (values == 2), values < 4)
        )
        self._shares = np.pad((strong + 1) / (known + 2), (0, 2), "edge")

    def range_of(self, tiles: Pieces | None) -> tuple[Floats, Floats]:
        """The least and the greatest in each tile, or in all the slab. A short target may have any."""
        if tiles is None:
            edges, lengths = np.array([0, len(self._shares) - 1]), self._dna.lengths.min(keepdims=True)
        else:
            each, lengths = np.arange(len(tiles.target)), self._dna.lengths[tiles.target]
            bases = self._dna.starts[tiles.target] + tiles.on_target(each, 0 * each, tiles.batch.lengths)
            edges = (bases.T // self._step + [0, 2]).ravel()
        order = np.argsort(edges[::2])  # so that the stretches between ranges are short too
        edges, places, short = edges.reshape(-1, 2)[order].ravel(), 2 * np.argsort(order), lengths < 4 * _GC_BASES
        least, most = (each.reduceat(self._shares, edges)[places] for each in (np.minimum, np.maximum))
        return np.where(short, 0, least), np.where(short, 1, most)


def _gc_ranges(slab: Slab, tiles: Pieces | None) -> tuple[Floats, Floats]:
    return slab.derived("gc", lambda: _GcTrack(slab.batch)).range_of(tiles)


def _nearest_knots(gc: Floats) -> Ints:
    return np.abs(gc[:, None] - _GC_KNOTS).argmin(axis=1)


def _bases(dna: Batch, origins: Ints, steps: Ints) -> NDArray[np.uint8]:
    """For each sequence, the bases at so many steps from its origin. Any that is ambiguous or outside it is 4."""
    places = origins[:, None] + steps
    inside = (places >= 0) & (places < dna.lengths[:, None])
    return np.where(inside, np.minimum(dna.values.take(places + dna.starts[:, None], mode="clip"), 4), np.uint8(4))
