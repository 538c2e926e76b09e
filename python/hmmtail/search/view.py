"""How a model sees its targets: whole, by strand, by reading frame, and by tile."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hmmtail.arrays import Bools, Ints
from hmmtail.errors import InputError
from hmmtail.models.alphabet import DNA, Alphabet
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Positional
from hmmtail.search.database import Database
from hmmtail.search.nucleotides import codon_table, reverse_complement, translate


class Pieces(NamedTuple):
    """Sequences to score, from one strand. Residue i of a piece lies between origin + step * i and the next such."""

    batch: Batch
    target: Ints  # in the slab
    origin: Ints  # bases or residues of the target before that edge
    step: int  # 1, or 3 for codons; negative on the minus strand

    @property
    def strand(self) -> int:
        """0, or 1 for the minus strand."""
        return int(self.step < 0)

    def take(self, which: Ints | Bools) -> "Pieces":
        return Pieces(self.batch.take(which), self.target[which], self.origin[which], self.step)

    def cut(self, which: Ints, start: Ints, lengths: Ints) -> "Pieces":
        origin = self.origin[which] + self.step * start
        return Pieces(self.batch.cut(which, start, lengths), self.target[which], origin, self.step)

    def on_target(self, which: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """From ranges of pieces (from 0, without their end) to those of targets (from 1, inclusive, ascending)."""
        edges = self.origin[which] + self.step * np.array([start, end])
        return edges.min(axis=0) + 1, edges.max(axis=0)


class Places(NamedTuple):
    """Ranges of one strand of some targets, as `Pieces.on_target` gives them."""

    targets: Batch  # one for each range
    start: Ints
    end: Ints
    strand: int

    def take(self, which: Ints | Bools) -> "Places":
        return Places(self.targets.take(which), self.start[which], self.end[which], self.strand)


class Tiles(NamedTuple):
    """Pieces that overlap by a window. Each answers for the locations whose middles lie in its own range."""

    pieces: Pieces
    own_start: Ints
    own_end: Ints

    @classmethod
    def whole(cls, pieces: Pieces) -> "Tiles":
        return cls(pieces, np.zeros_like(pieces.origin), pieces.batch.lengths)

    @staticmethod
    def cut_at(pieces: Pieces, size: int) -> int:
        """The length of their longest tile of this size. Reads are not cut, and so have the same for every model."""
        return min(size, int(pieces.batch.lengths.max(initial=0)))

    def take(self, which: Ints | Bools) -> "Tiles":
        return Tiles(self.pieces.take(which), self.own_start[which], self.own_end[which])

    def split(self, size: int, window: int) -> "Tiles":
        """Into tiles of this size, but for the last of each."""
        lengths, stride = self.pieces.batch.lengths, size - window
        if np.all((lengths > 0) & (lengths <= size)):
            return self
        counts = np.maximum(-(-(lengths - window) // stride), 1) * (lengths > 0)
        owner = np.repeat(np.arange(len(lengths)), counts)
        start = (np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)) * stride
        rest = lengths[owner] - start
        return Tiles(
            self.pieces.cut(owner, start, np.minimum(size, rest)),
            own_start=np.where(start > 0, window // 2, self.own_start[owner]),
            own_end=np.where(rest > size, size - window // 2, self.own_end[owner] - start),
        )


@dataclass(frozen=True)
class View:
    """With a `window`, a row is a location, which is scored in so many residues. Otherwise it is a whole piece."""

    alphabet: Alphabet  # the model's
    stranded: bool = False
    genetic_code: int | None = None  # NCBI's number, if the targets are translated
    window: int | None = None
    hit_length: float = 0.0

    @classmethod
    def of(cls, model: Model, genetic_code: int | None = None) -> Self:
        alphabet = model.alphabet
        if alphabet is None or model.length_shape:
            raise InputError(f"a scan needs a model of single sequences of symbols, which {model.name} is not")
        if genetic_code is not None:
            if not isinstance(model, Positional) or alphabet.molecule != "protein":
                raise InputError(f"translated targets need a profile or a query of protein, which {model.name} is not")
            codon_table(genetic_code, alphabet)
        elif not isinstance(model, Positional) or alphabet.molecule != "nucleotide":
            return cls(alphabet)
        locality = model.locality(model.scoring(None))
        # Room for a hit with insertions, rounded up to a length that calibration samples itself.
        window = 2 ** math.ceil(math.log2(1.5 * model.size + 64)) if locality.window else None
        return cls(alphabet, stranded=True, genetic_code=genetic_code, window=window, hit_length=locality.hit_length)

    @property
    def target_alphabet(self) -> Alphabet:
        return self.alphabet if self.genetic_code is None else DNA

    @property
    def frames(self) -> int:
        """Of each strand. It is also the bases in a residue."""
        return 1 if self.genetic_code is None else 3

    @property
    def pieces_a_target(self) -> int:
        return 2 * self.frames if self.stranded else 1

    def strands(self, batch: Batch) -> list[Pieces]:
        """The targets as they are written, and then their reverse complements if those count."""
        plus = self._framed(batch, np.zeros_like(batch.lengths), 1)
        if not self.stranded:
            return [plus]
        return [plus, self._framed(reverse_complement(batch, self.target_alphabet), batch.lengths, -1)]

    def trials(self, targets: Database, size: float | None) -> float:
        """The E-value over the p-value. `size` replaces the number of targets, or for locations their megabases.

        A window has window - hit_length places for a hit to start. A shorter piece is one trial, at its own length.
        """
        if not self.window:
            return (size or targets.count) * self.pieces_a_target
        bases, counts = targets.known_lengths
        windows = np.maximum((bases // self.frames - self.hit_length) / (self.window - self.hit_length), bases > 0)
        scale = 1 if size is None else 1e6 * size / max(int(bases @ counts), 1)
        return self.pieces_a_target * max(float(windows @ counts * scale), 1)

    def _framed(self, batch: Batch, origin: Ints, sign: int) -> Pieces:
        target = np.arange(len(batch))
        if self.genetic_code is None:
            return Pieces(batch, target, origin, sign)
        frames = translate(batch, codon_table(self.genetic_code, self.alphabet))
        return Pieces(frames, target.repeat(3), (origin[:, None] + sign * np.arange(3)).ravel(), 3 * sign)
