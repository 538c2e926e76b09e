"""A profile's probabilities and header, as the engine holds them; and the same as pyhmmer holds them."""

import io
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hmmtail import _core, limits
from hmmtail.errors import InputError, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet
from hmmtail.models.background import Frequencies

# HMMER's background, the composition of Swiss-Prot 50.8
_AMINO_ACIDS = (
    *(0.0787945, 0.0151600, 0.0535222, 0.0668298, 0.0397062, 0.0695071, 0.0229198, 0.0590092, 0.0594422, 0.0963728),
    *(0.0237718, 0.0414386, 0.0482904, 0.0395639, 0.0540978, 0.0683364, 0.0540687, 0.0673417, 0.0114135, 0.0304133),
)


class Molecule(NamedTuple):
    alphabet: Alphabet
    background: Frequencies
    residues: _core.Residues  # both, for the engine


@cache
def molecule_of(number: int) -> Molecule:
    """By a record's `molecule`."""
    alphabet = (RNA, DNA, PROTEIN)[number - 1]
    frequencies = np.array(_AMINO_ACIDS if alphabet is PROTEIN else [0.25] * 4, np.float32).astype(float)
    members = np.vstack([np.eye(len(alphabet)), alphabet.membership])
    residues = _core.Residues("".join(alphabet.all_symbols), frequencies.tolist(), members)
    return Molecule(alphabet, Frequencies(alphabet, frequencies), residues)


def record_of(hmm: Any) -> _core.ProfileRecord:
    """Of a `pyhmmer.plan7.HMM`, checked."""
    whole_number(f"the length of profile {hmm.name}", hmm.M, 1, limits.PROFILE_NODES)
    if not (hmm.alphabet.is_amino() or hmm.alphabet.is_dna() or hmm.alphabet.is_rna()):
        raise InputError(f"profile {hmm.name} is not of protein, DNA or RNA")
    if not hmm.name:
        raise InputError("a profile needs a name")
    hmm.write(binary := io.BytesIO(), binary=True)
    record = _core.ProfileRecord(binary.getvalue())
    if fault := record.fault():
        raise InputError(f"profile {hmm.name}: the {fault[0]} of node {fault[1]} are not probabilities")
    return record


def parse_hmm(source: bytes) -> Any:
    """The `pyhmmer.plan7.HMM` of one record's bytes, or None."""
    import pyhmmer

    with pyhmmer.plan7.HMMFile(io.BytesIO(source)) as file:
        return file.read()
