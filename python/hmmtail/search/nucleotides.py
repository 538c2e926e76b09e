"""The other strand of DNA, and its reading frames."""

import itertools
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats, normalized
from hmmtail.errors import InputError
from hmmtail.models.alphabet import DNA, Alphabet
from hmmtail.models.background import Background, Chain, Frequencies, MarkovBackground
from hmmtail.models.batch import Batch
from hmmtail.models.custom import CustomBackground, Reweighted

_MIXING_STEPS = 1000  # after which a Markov chain over DNA is taken to have forgotten its start


def reverse_complement(batch: Batch, alphabet: Alphabet) -> Batch:
    values = _recoded(batch.values[::-1], alphabet.complements)
    return Batch(values, len(values) - batch.starts - batch.lengths, batch.lengths)


def minus_background(background: Background, alphabet: Alphabet) -> Background:
    """What the minus strand follows, if the plus strand follows `background`. The same object if the two are alike."""
    if not isinstance(background, Chain):
        custom = CustomBackground(partial(_minus_log_probability, background, alphabet))
        return Reweighted(custom, alphabet, minus_background(background.approximation, alphabet))
    order, complements = background.order, alphabet.complements[:4]
    steps, contexts = background.probabilities, np.eye(1, len(background.probabilities))[0]
    for _ in range(_MIXING_STEPS if order else 0):  # a step by halves, so that a periodic chain settles too
        contexts = (contexts + np.bincount(background.following.ravel(), (contexts[:, None] * steps).ravel())) / 2
    words = (contexts[:, None] * steps)[-(4**order) :].reshape((4,) * (order + 1))
    minus = words.T[np.ix_(*[complements] * (order + 1))]
    if np.allclose(minus, words, rtol=1e-6, atol=0):
        return background
    if order == 0:
        return Frequencies(alphabet, minus)
    minus = minus.reshape(-1, 4)
    return MarkovBackground(alphabet, minus.sum(axis=1), normalized(minus, 0.25))


def _minus_log_probability(background: Background, alphabet: Alphabet, sequences: list[Any]) -> Floats:
    return background.log_probability(reverse_complement(alphabet.encode(sequences)[0], alphabet), 1)


def translate(batch: Batch, table: NDArray[np.uint8]) -> Batch:
    """Three sequences for each one of DNA: the codons from its first base, from its second and from its third."""
    return frames_of(batch, by_frame(codons_of(batch, table).values))


def codons_of(batch: Batch, table: NDArray[np.uint8]) -> Batch:
    """For each base, the code of the codon that starts there. The last two of a sequence mean nothing."""
    count = len(batch.values) // 3 + 1
    bases = np.zeros(3 * count + 2, np.uint8)
    np.minimum(batch.values, 4, out=bases[: len(batch.values)])  # any ambiguous base becomes N
    return Batch(_recoded(bases[:-2] * 25 + bases[1:-1] * 5 + bases[2:], table), batch.starts, batch.lengths)


def by_frame(codons: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Of `codons_of`'s values, whose number is 3 n. The one at i moves to (i % 3) n + i // 3."""
    return codons.reshape(-1, 3).T.ravel()


def frames_of(batch: Batch, values: NDArray[np.uint8]) -> Batch:
    """The three frames of each of these ranges of bases, within the values of `by_frame`."""
    firsts, lengths = batch.starts[:, None] + np.arange(3), np.maximum(batch.lengths[:, None] - np.arange(3), 0) // 3
    starts = np.where(lengths > 0, firsts % 3 * (len(values) // 3) + firsts // 3, 0)
    return Batch(values, starts.ravel(), lengths.ravel())


@cache
def codon_table(genetic_code: int, alphabet: Alphabet) -> NDArray[np.uint8]:
    """The amino acid's code for every three of A, C, G, T and N. It is X unless all the readings of an N agree."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

    if genetic_code not in tables:
        raise InputError(f"genetic_code must be one of NCBI's ({', '.join(map(str, tables))}), not {genetic_code!r}")
    amino_acids = tables[genetic_code].forward_table
    plain = [alphabet.code(amino_acids.get("".join(codon), "*")) for codon in itertools.product(DNA, repeat=3)]
    codes, bases = np.eye(len(alphabet.all_symbols))[np.array(plain)], np.vstack([np.eye(4), np.ones(4)])
    readings = np.kron(np.kron(bases, bases), bases) @ codes > 0
    unknown = alphabet.all_symbols.index("X")
    return np.where(readings.sum(axis=1) == 1, readings.argmax(axis=1), unknown).astype(np.uint8)


def _recoded(codes: NDArray[np.uint8], table: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """table[codes], flat and several times faster. Any byte may lie between sequences, and gives 0."""
    return np.frombuffer(codes.tobytes().translate(table.tobytes().ljust(256, b"\0")), np.uint8)
