"""Real profiles and sequences, from the pyhmmer wheel."""

from functools import cache
from pathlib import Path

import pyhmmer

DATA = Path(pyhmmer.__file__).parent / "tests" / "data"

THIOESTERASE = DATA / "hmms/txt/Thioesterase.hmm"  # protein, 243 nodes
DEHYDROGENASE = DATA / "hmms/txt/PF02826.hmm"  # protein, 178 nodes, with hits in PROTEOME
RRE_FAMILIES = DATA / "hmms/txt/RREFam.hmm"  # ten short protein profiles
RIBOSOMAL_5S = DATA / "hmms/txt/RF00001.hmm"  # RNA
BMYD = DATA / "hmms/txt/bmyD.hmm"  # DNA, with a hit in GENE_CLUSTER

PROTEOME = DATA / "seqs/938293.PRJEB85.HG003687.faa"  # 2,100 proteins
GENES = DATA / "seqs/CP040672.1.genes_100.fna"
GENE_CLUSTER = DATA / "seqs/BGC0001090.gbk"


def read_hmm(path):
    """The first profile of a file, as pyhmmer reads it."""
    with pyhmmer.plan7.HMMFile(path) as file:
        return file.read()


@cache
def read_fasta(path):
    """{name: text}, by a reader that is independent of ours."""
    with pyhmmer.easel.SequenceFile(path) as file:
        return {record.name: record.sequence for record in file}


def real_library():
    """The text of 14 different protein profiles."""
    names = "RREFam", "PF02826", "Thioesterase", "LuxC", "KR"
    return b"".join((DATA / f"hmms/txt/{name}.hmm").read_bytes() for name in names)
