"""Substitution matrices by name, or from a file in NCBI's layout."""

import os
from typing import Any

from hmmtail.errors import InputError
from hmmtail.io.streams import Source, open_text, source_name


def find_matrix(matrix: Source) -> tuple[str, Any]:
    from Bio.Align import substitution_matrices

    names = substitution_matrices.load()
    if isinstance(matrix, str) and matrix.upper() in names:
        return matrix.upper(), substitution_matrices.load(matrix.upper())
    if not os.path.exists(matrix):
        raise InputError(f"matrix {source_name(matrix)!r} is not a file, nor one of {', '.join(names)}")
    return os.path.basename(matrix), _read(matrix)


def _read(source: Source) -> dict[str, dict[str, float]]:
    """A line of symbols, then a line for each: the symbol and its scores.

    Biopython's reader cannot say which line is at fault.
    """
    with open_text(source) as file:
        lines = [(number, line.partition("#")[0].split()) for number, line in enumerate(file, 1)]
    (_, symbols), *rows = [line for line in lines if line[1]] or [(0, [])]
    matrix: dict[str, dict[str, float]] = {}
    for number, (symbol, *scores) in rows:
        try:
            matrix[symbol] = dict(zip(symbols, map(float, scores), strict=True))
        except ValueError:
            raise InputError(
                f"{source_name(source)}: line {number} is not a symbol and {len(symbols)} scores, one for each column"
            ) from None
    if not rows or sorted(words[0] for _, words in rows) != sorted(symbols):
        raise InputError(f"{source_name(source)}: needs a line of symbols, and then one row for each of them")
    return matrix
