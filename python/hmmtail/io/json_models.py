"""The JSON forms of motifs, alignments and models with scores."""

from typing import Any

import msgspec
import numpy as np

from hmmtail.models import boltzmann
from hmmtail.models.alignment.alignment import Alignment
from hmmtail.models.alignment.substitution import Substitution
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Chain, Frequencies, chain_of_rows
from hmmtail.models.motif import Motif
from hmmtail.schema import convert

# {symbol: probability}, or a Markov chain's row for each context, shortest first.
SavedBackground = dict[str, float] | list[list[float]]


class _Motif(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A score of null is impossible."""

    format: str = "hmmtail-motif/1"
    name: str = "motif"
    accession: str = ""
    alphabet: str | list[str] = "ACGT"
    both_strands: bool = False
    background: SavedBackground | None = None
    scores: list[list[float | None]]


class _Alignment(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: str = "hmmtail-alignment/1"
    name: str | None = None
    gap_open: float = 11
    gap_extend: float = 1
    query: str | list[str] | None = None
    background: SavedBackground | None = None
    matrix: str | dict[str, dict[str, float]]


def read_motif(document: dict[str, Any]) -> Motif:
    saved = convert(document, _Motif)
    return Motif(
        [[-np.inf if score is None else score for score in row] for row in saved.scores],
        alphabet=saved.alphabet,
        background=_read_background(Alphabet(saved.alphabet), saved.background),
        both_strands=saved.both_strands,
        name=saved.name,
        accession=saved.accession,
    )


def read_alignment(document: dict[str, Any]) -> Alignment:
    saved = convert(document, _Alignment)
    matrix = Substitution.of(saved.matrix)
    return Alignment(
        matrix,
        gap_open=saved.gap_open,
        gap_extend=saved.gap_extend,
        query=saved.query,
        background=_read_background(matrix.alphabet, saved.background),
        name=saved.name,
    )


def read_boltzmann(document: dict[str, Any]) -> boltzmann.Boltzmann:
    return boltzmann.Boltzmann(convert(document, boltzmann.Description))


def _read_background(alphabet: Alphabet, saved: SavedBackground | None) -> Chain | None:
    if not isinstance(saved, list):
        return None if saved is None else Frequencies.of(alphabet, saved)
    return chain_of_rows(alphabet, saved)
