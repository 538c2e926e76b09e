"""A protein profile on DNA that has insertions and deletions of single bases. See cpp/frameshift/recurrence.hpp.

Sequences here have a code for each base: that of the amino acid whose codon starts there.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core, limits
from hmmtail.arrays import LN2, Floats, Ints
from hmmtail.engine import engine
from hmmtail.errors import whole_number
from hmmtail.models.batch import Batch
from hmmtail.models.locator import EXTRA_BASE, MISSING_BASE, Rows
from hmmtail.models.profile.profile import Profile

_CODES = 32  # in a row of the engine's emissions


class Located(NamedTuple):
    """Of each sequence: the log of its sum over paths, and where most of that lies. Ranges are from 0, without ends."""

    log_odds: Floats
    start: Ints
    end: Ints
    model_start: Ints
    model_end: Ints


def codon_profile(transitions: Floats, odds: Floats, shift: float, frequencies: Floats) -> _core.CodonProfile:
    """From plain weights: nodes x 8, and nodes x codes. `frequencies` are those of the noise's amino acids."""
    shares = odds[:, : len(frequencies)]
    shares = shares / np.maximum(shares @ frequencies, 1e-300)[:, None]
    emissions = np.pad(odds, [(0, 0), (0, _CODES - odds.shape[1])])
    return _core.CodonProfile(transitions, emissions, shift, shares)


class Frameshifted:
    """`error_rate` is the chance that a base is lost or has another inserted after it, by halves. A codon then has two
    bases with the chance `shift`, and four with the same, and says nothing of its amino acid. A stop codon in a match
    state has the odds `error_rate`."""

    def __init__(self, profile: Profile, error_rate: float) -> None:
        self.profile, self.error_rate, self.shift = profile, error_rate, 1.5 * error_rate
        plain, odds = len(profile.alphabet), np.exp(profile.emission_scores[:-1])
        odds[:, plain:] = np.minimum(odds[:, plain:], 1)  # an unknown residue is no evidence
        odds[:, profile.alphabet.all_symbols.index("*")] = error_rate
        self.transitions, self.odds = np.exp(profile.transition_scores), odds * (1 - 2 * self.shift)
        self._native = codon_profile(self.transitions, self.odds, self.shift, profile.background.probabilities[0])

    def sums(self, batch: Batch, threads: int | None, predictions: NDArray[np.float32] | None = None) -> Floats:
        """In nats, over all paths. With a row of `predictions` for each of the values, they are adjusted."""
        return self._native.sum(batch, predictions, engine(threads))

    def locate(self, batch: Batch, threads: int | None) -> Located:
        return Located(*self._native.locate(batch, engine(threads)))

    def to_scores(self, log_odds: Floats, codons: Ints) -> Floats:
        """In bits, with what the profile's own score pays for one hit in a protein of so many residues."""
        codons = np.maximum(codons, 1)
        flanks = -2 * np.log1p(codons / 3) - codons * np.log1p(3 / codons) - LN2
        return np.asarray((log_odds + flanks - self.profile.offset(codons)) / LN2)

    def align(self, batch: Batch, model_start: Ints, model_end: Ints, threads: int | None) -> list[Rows]:
        """The best path through all of each sequence, and all of its range of the model. A codon of two or four bases
        is an X, with a mark above it."""
        cells = int((batch.lengths * (model_end - model_start)).max(initial=0))
        whole_number(f"the size of an alignment to {self.profile.name}", cells, 0, limits.ALIGNMENT_CELLS)
        firsts = model_start.tolist()
        paths = self._native.align(batch, firsts, model_end.tolist(), engine(threads))
        consensus, gains = _core.consensus_of(self.profile.record, self.profile.residues), (self.odds > 1).tolist()
        return [self._rows(*each, consensus, gains) for each in zip(paths, batch, firsts, strict=True)]

    def _rows(self, path: str, codes: NDArray[Any], node: int, consensus: str, gains: list[list[bool]]) -> Rows:
        letters, own, base, columns = self.profile.alphabet.all_symbols, codes.tobytes(), 0, []
        for step in path:
            if step == "3":
                letter, usual = letters[own[base]], consensus[node]
                columns.append(usual + (usual if usual.upper() == letter else " +"[gains[node][own[base]]]) + letter)
            elif step == "I":
                columns.append(f". {letters[own[base]].lower()}")
            else:
                columns.append(consensus[node] + _MARKS[step])
            base, node = base + _BASES[step], node + (step != "I")
        text = "".join(columns)
        return Rows(text[::3], text[1::3], text[2::3])


_MARKS = {"D": " -", "2": MISSING_BASE + "X", "4": EXTRA_BASE + "X"}
_BASES = {"D": 0, "2": 2, "3": 3, "I": 3, "4": 4}
