"""A profile whose alignments are very uncertain, which is the hardest case for a tilted proposal."""

import numpy as np
import pyhmmer

AMINO = list("ACDEFGHIKLMNPQRSTVWY")


def gappy_hmm(columns=100, rows=30, gaps=0.42):
    """Of rows that differ from one ancestor in 30% of their residues, and have gaps at random."""
    rng, alphabet = np.random.default_rng(0), pyhmmer.easel.Alphabet.amino()
    ancestor, sequences = rng.choice(AMINO, columns), []
    for row in range(rows):
        residues = np.where(rng.random(columns) < 0.3, rng.choice(AMINO, columns), ancestor)
        text = "".join(np.where(rng.random(columns) < gaps, "-", residues))
        sequences.append(pyhmmer.easel.TextSequence(name=f"s{row}", sequence=text))
    msa = pyhmmer.easel.TextMSA(name="gappy", sequences=sequences).digitize(alphabet)
    return pyhmmer.plan7.Builder(alphabet).build_msa(msa, pyhmmer.plan7.Background(alphabet))[0]
