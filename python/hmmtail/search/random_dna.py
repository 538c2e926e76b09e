"""How much rarer a score is in translated random DNA than in random proteins.

The difference is a credit: what a score must gain to have, among proteins, the p-value that it has in DNA. It changes
slowly with the score, so one small importance sample gives it, and the protein's calibration does the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats, Ints, derive_seed, log
from hmmtail.engine import engine
from hmmtail.models.batch import Batch
from hmmtail.models.frameshift import codon_profile
from hmmtail.models.profile.profile import II, IM, MI
from hmmtail.models.profile.proposals import Plan7Weights
from hmmtail.search.nucleotides import codons_of, translate

# bench/frameshifts.py counts the chance hits that these give.
_DRAWS, _CHEAP_CODONS = 384, 32  # a shorter window gets more draws, for the same cost
_POWERS = 1, 1.25, 1.5, 2, 2.5, 3  # of the emissions' odds
_FULL_WINDOW = 25  # nats that a sharper profile gains in all of a window; a hit takes about a third of one
_USUAL_HIT = 9  # nats; stronger ones are drawn less often than their weight says
_GAP_COST = 0.15  # nats that a hit loses for each codon, about
_HIGHEST_P, _LOWEST_P = 0.4, 1e-12  # the range in which a credit is measured
_HIGHEST_PLAIN_P = 0.6  # of a draw that is adjusted; for 33 profiles, the others moved a credit by 0.02 bits (rms)
_FEWEST_BEYOND = 8  # draws above the highest score that is used
_POINTS, _BLUR = 32, 0.12  # scores at which it is measured; the kernel that smooths them, as a share of their number


class Draws(NamedTuple):
    """Random DNA: the sum of the weights of any set of draws estimates its probability."""

    bases: Batch
    weights: Floats


class Credit(NamedTuple):
    scores: Floats
    credits: Floats

    def at(self, scores: Floats) -> Floats:
        """Beyond the sample, a credit that was rising stays level, and one that was falling goes on."""
        slope = np.clip((self.credits[-1] - self.credits[0]) / (self.scores[-1] - self.scores[0]), -0.5, 0)
        return np.interp(scores, self.scores, self.credits) + slope * np.maximum(scores - self.scores[-1], 0)

    def reaching(self, equivalents: Floats) -> Floats:
        """At least the credit of the scores that it raises to these."""
        return np.interp(equivalents, self.scores + self.credits, self.credits)


NO_CREDIT = Credit(np.arange(float(_POINTS)), np.zeros(_POINTS))


def base_frequencies(gc: float) -> Floats:
    return np.array([1 - gc, gc, gc, 1 - gc]) / 2


def plain_codons(table: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The codes of the 64 codons that have no N."""
    return table.reshape(5, 5, 5)[:4, :4, :4].ravel()


def code_frequencies(gc: float, table: NDArray[np.uint8], codes: int) -> Floats:
    """Of each amino acid, and of the stop."""
    bases = base_frequencies(gc)
    return np.bincount(plain_codons(table), np.kron(np.kron(bases, bases), bases), codes).astype(float)


def draw(
    transitions: Floats, odds: Floats, shift: float, table: NDArray[np.uint8], gc: float, codons: int, seed: int
) -> Draws:
    """Each holds a hit of a local profile that has these plain weights: without a `shift`, in its first frame.

    A short window has room for no strong hit, unless that is far better than the profile's usual ones. So more are
    drawn from a sharper profile, and each draw is weighed against the mixture of the two.
    """
    noise = code_frequencies(gc, table, odds.shape[1])
    # Each node's mean is 1, so that this noise favours no part of the profile.
    tilted = [(each := (odds + 1e-9) ** power) / (each @ noise)[:, None] for power in _POWERS]
    information = [float(np.mean((each * np.log(each)) @ noise)) for each in tilted]
    sharper = min(int(np.sum(np.multiply(information, codons) < _FULL_WINDOW)), len(_POWERS) - 1)
    proposals = [_Proposal(transitions, tilted[i], information[i], shift) for i in sorted({0, sharper})]
    count = _DRAWS * max(_CHEAP_CODONS // codons, 1)
    given = base_frequencies(gc), plain_codons(table), 1 if shift else 3, count, 3 * codons
    log_zs, rows = zip(
        *(each.native.draw(*given, derive_seed(seed, i), engine(1)) for i, each in enumerate(proposals)), strict=True
    )
    bases = Batch.of_rows(np.vstack(rows))
    codes = codons_of(bases, table) if shift else first_frames(bases, table)
    ratios = [each.log_sums(codes) - log_z for each, log_z in zip(proposals, log_zs, strict=True)]
    return Draws(bases, np.exp(-np.logaddexp.reduce(ratios)) / count)


def first_frames(bases: Batch, table: NDArray[np.uint8]) -> Batch:
    return translate(bases, table).take(slice(None, None, 3))


class _Proposal:
    def __init__(self, transitions: Floats, odds: Floats, information: float, shift: float) -> None:
        """`information` is the nats that a node's emission gains, on average."""
        fade = np.exp(-max(information - _GAP_COST, information / 3, 0.05) / _USUAL_HIT)
        transitions, odds = transitions.copy(), odds * fade * (1 - 2 * shift)
        transitions[:, [MI, II]] *= fade
        transitions[transitions[:, II] >= 1, IM] = 0  # an insert that never ends has no place in a short draw
        self.native = codon_profile(transitions, odds, shift * fade, np.ones(20))
        self._in_frame = None if shift else Plan7Weights.of_bare_hit(log(transitions), log(odds))

    def log_sums(self, codes: Batch) -> Floats:
        """Over the paths in each sequence: of a code for each base, or without frameshifts, for each codon."""
        return self._in_frame.weigher(1)(codes) if self._in_frame else self.native.sum(codes, None, engine(1))


def above_bulk(scores: Floats, weights: Floats, trials: float) -> Ints:
    """The draws that bear on a credit, even once their biases are taken off."""
    order = np.argsort(-scores)
    return order[: np.searchsorted(_tails(weights[order], trials), _HIGHEST_PLAIN_P) + 1]


def _tails(weights: Floats, trials: float) -> Floats:
    """The p-value in a window at each draw, from the highest score down."""
    return -np.expm1(trials * np.log1p(-np.minimum(np.cumsum(weights), 0.999)))


def credit(
    scores: Floats, weights: Floats, trials: float, protein_log10_p: Callable[[Floats], Floats], reach: float
) -> Credit:
    """From the draws' scores. A window is so many `trials` like a draw. No credit is sought beyond +-`reach`."""
    order = np.argsort(-scores)[: np.isfinite(scores).sum()]
    falling, firsts = np.unique(-scores[order], return_index=True)  # equal scores all count for each other
    lasts = np.append(firsts[1:], len(order))[: len(firsts)] - 1
    p = _tails(weights[order], trials)[lasts]
    used = (lasts >= _FEWEST_BEYOND) & (p >= _LOWEST_P) & (p <= _HIGHEST_P)
    if used.sum() < 2:
        return NO_CREDIT
    rising, log10_p = -falling[used][::-1], np.log10(p[used][::-1])
    points = rising[0] + (rising[-1] - rising[0]) * np.linspace(0, 1, _POINTS) ** 2  # the bulk bends most
    others = np.linspace(rising[0] - reach, rising[-1] + reach, 8 * _POINTS)
    depths = np.minimum(-protein_log10_p(others), 300)
    credits = np.interp(-np.interp(points, rising, log10_p), depths, others) - points

    # At each point, the line that fits its neighbours.
    apart = np.subtract.outer(*[np.linspace(0, 1, _POINTS)] * 2)
    kernel = np.exp(-0.5 * (apart / _BLUR) ** 2)
    first, second = ((kernel * apart**power).sum(axis=1, keepdims=True) for power in (1, 2))
    kernel *= second - apart * first
    smooth = kernel @ credits / kernel.sum(axis=1)
    return Credit(points, np.maximum.accumulate(points + smooth) - points)
