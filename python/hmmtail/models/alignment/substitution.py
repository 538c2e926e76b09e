"""Substitution matrices: by name, from a file in NCBI's layout, or as {a: {b: score}}."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hmmtail import limits
from hmmtail.arrays import Floats, frozen
from hmmtail.errors import InputError, real_number, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

# BLAST's background (Robinson and Robinson 1991), in the order of PROTEIN.
ROBINSON = (
    *(0.07805, 0.01925, 0.05364, 0.06295, 0.03856, 0.07377, 0.02199, 0.05142, 0.05744, 0.09019),
    *(0.02243, 0.04487, 0.05203, 0.04264, 0.05129, 0.07120, 0.05841, 0.06441, 0.01330, 0.03216),
)


class Substitution(NamedTuple):
    name: str
    alphabet: Alphabet
    scores: Floats  # query code x target code, ambiguous ones included

    @classmethod
    def of(cls, matrix: Any) -> "Substitution":
        if isinstance(matrix, str | os.PathLike):
            from hmmtail.io.matrices import find_matrix

            name, matrix = find_matrix(matrix)
        else:
            name = "matrix"
        if hasattr(matrix, "alphabet") and np.ndim(matrix) == 2:  # Biopython's
            matrix = {a: {b: matrix[a, b] for b in matrix.alphabet} for a in matrix.alphabet}
        if not isinstance(matrix, Mapping) or not matrix or not all(isinstance(r, Mapping) for r in matrix.values()):
            raise InputError('matrix must be a name such as "BLOSUM62", a file, or {a: {b: score}}')
        alphabet = _alphabet_of(Alphabet(matrix))
        whole_number("the number of symbols in matrix", len(alphabet), 1, limits.BYTE_SYMBOLS)
        return cls(name, alphabet, frozen(_table(alphabet, matrix)))

    def as_mapping(self) -> dict[str, dict[str, float]]:
        symbols = self.alphabet.all_symbols
        return {a: dict(zip(symbols, row, strict=True)) for a, row in zip(symbols, self.scores.tolist(), strict=True)}


def _alphabet_of(keys: Alphabet) -> Alphabet:
    """The biological alphabet that the keys spell out, with any of its ambiguous codes, or else the keys."""
    upper = {key.upper() for key in keys}
    for alphabet in (PROTEIN, DNA, RNA):
        if len(upper) == len(keys) and upper >= set(alphabet) and all(alphabet.code(key) is not None for key in keys):
            return alphabet
    return keys


def _table(alphabet: Alphabet, matrix: Mapping[str, Mapping[str, float]]) -> Floats:
    """An ambiguous code that the matrix lacks gets the mean score of what it stands for, rounded down if all the others
    are whole. A stop gets the lowest score."""
    keys = {key.upper() if alphabet.molecule else key: key for key in matrix}
    given = {code: keys[symbol] for code, symbol in enumerate(alphabet.all_symbols) if symbol in keys}
    table = np.full((len(alphabet.all_symbols),) * 2, np.nan)
    for row, a in given.items():
        if extra := matrix[a].keys() - matrix.keys():
            raise InputError(f"matrix[{a!r}] has the symbol {min(map(repr, extra))}, which has no row of its own")
        for column, b in given.items():
            if b not in matrix[a]:
                raise InputError(f"matrix[{a!r}] has no score for {b!r}")
            size = limits.SCORE_MAGNITUDE
            table[row, column] = real_number(f"matrix[{a!r}][{b!r}]", matrix[a][b], -size, size)

    plain, members = table[: len(alphabet), : len(alphabet)], np.vstack([np.eye(len(alphabet)), alphabet.membership])
    pairs = np.outer(members.sum(axis=1), members.sum(axis=1))
    means = np.divide(members @ plain @ members.T, pairs, out=np.full(table.shape, plain.min()), where=pairs > 0)
    return np.where(np.isnan(table), means if (plain % 1).any() else np.floor(means), table)
