"""Which rows of an alignment stay, once fragments and near copies are dropped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hmmtail.errors import real_number

_ROUNDING = 1e-9  # so that 7 of 10 is not under 0.7, nor over it
_NUMBERS = np.array([code % 32 * bytes([code]).isalpha() for code in range(256)], np.uint8)  # A is 1, and a gap 0


@dataclass(frozen=True)
class Thinning:
    """Both count match columns alone. As in Easel, identity is a share of the shorter row's residues."""

    max_identity: float | None = None
    min_coverage: float | None = None

    def __post_init__(self) -> None:
        for field, share in vars(self).items():
            if share is not None:
                real_number(field, share, 0, 1)

    def __bool__(self) -> bool:
        return self.max_identity is not None or self.min_coverage is not None

    def kept(self, rows: Sequence[str], columns: Sequence[int]) -> list[int]:
        """The numbers of the rows that stay, in order."""
        if not self or not rows:
            return list(range(len(rows)))
        cells = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1)[:, columns]
        letters = _NUMBERS[cells]
        residues = np.count_nonzero(letters, axis=1)
        covering = np.flatnonzero(residues >= (self.min_coverage or 0) * len(columns) - _ROUNDING)
        if self.max_identity is not None:
            covering = covering[_unlike(letters[covering], residues[covering], self.max_identity)]
        return covering.tolist()


def _unlike(letters: NDArray[np.uint8], residues: NDArray[np.intp], highest: float) -> list[int]:
    """Each row is set against all that were kept, 64 columns at a time: a word holds one bit of each one's letter."""
    letters = np.pad(letters, ((0, 0), (0, -letters.shape[1] % 64)))
    masks = [letters & 1 << bit for bit in range(5)] + [letters]
    words = np.array([np.packbits(np.ascontiguousarray(mask), axis=1).view(np.uint64) for mask in masks])
    bits, present = words[:5].transpose(0, 2, 1), words[5]
    held, held_residues = np.empty(bits.shape, np.uint64), np.empty_like(residues)
    kept: list[int] = []
    for row, count in enumerate(residues):
        differ = np.bitwise_or.reduce(held[:, :, : len(kept)] ^ bits[:, :, row, None])
        same = np.bitwise_count(~differ & present[row, :, None]).sum(axis=0, dtype=np.int32)
        if not (same > highest * np.minimum(held_residues[: len(kept)], count) + _ROUNDING).any():
            held[:, :, len(kept)], held_residues[len(kept)] = bits[:, :, row], count
            kept.append(row)
    return kept
