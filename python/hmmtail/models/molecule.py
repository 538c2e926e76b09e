"""Whether text is DNA, RNA or protein. This is the only place that guesses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

SAMPLE = 100_000  # characters, spread evenly


class Guess(NamedTuple):
    alphabet: Alphabet  # the likeliest of the three
    certain: bool  # enough to refuse a model of the other molecule
    varied: bool  # it has most of that alphabet's letters, so it is not of a few other symbols, such as H and T


def guess_molecule(texts: Sequence[str]) -> Guess:
    """Judges by the share of A, C, G, T and U, and of the letters that only proteins have. N and X say nothing."""
    step = sum(map(len, texts)) // SAMPLE + 1
    sample = "".join([text[::step] for text in texts]).upper().encode("ascii", "ignore")
    counts = np.bincount(np.frombuffer(sample, np.uint8), minlength=128)

    def count(letters: str) -> int:
        return int(counts[list(letters.encode())].sum())

    letters = int(counts[ord("A") : ord("Z") + 1].sum()) - count("NX")
    bases, amino_only = [count(base) for base in ("A", "C", "G", "TU")], count("EFILPQ")
    # A degenerate primer has many ambiguous bases, but all four plain ones and no letter of protein's own.
    if sum(bases) >= (0.5 if all(bases) and not amino_only else 0.9) * letters:
        # A low-complexity protein may be all A, G and T, but not with C too and nothing else, for this long.
        certain = sum(bases) >= max(100, 0.98 * letters) and min(bases) >= 0.03 * sum(bases)
        return Guess(RNA if count("U") > count("T") else DNA, certain, varied=all(bases[:3]))
    # E, F, I, L, P and Q are a third of a typical protein.
    return Guess(PROTEIN, amino_only >= max(10, 0.1 * letters), varied=sum(map(bool, map(count, PROTEIN))) >= 15)
