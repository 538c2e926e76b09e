"""Every kind of search on the pool, with one thread, a few, and more than there are tasks. The oracle is one thread."""

import pytest

import hmmtail as ht
from hmmtail.demo import random_profile
from hmmtail.search import run
from support import data

MODELS = [*ht.load_all(data.RRE_FAMILIES), ht.load(data.DEHYDROGENASE)]
PROTEINS = dict(list(data.read_fasta(data.PROTEOME).items())[:300])
GENOME = "".join(data.read_fasta(data.GENES).values())[:12_000]


def annotation(threads, **options):
    members = {model.name: model.hmm.consensus.upper() * 2 for model in MODELS}
    return ht.annotate(MODELS, PROTEINS | members, threads=threads, **options)


def scan_of_dna(molecule, threads, **options):
    models = [random_profile(30, seed, molecule) for seed in range(2)]
    return ht.scan(models, [GENOME, GENOME[:900]], 20, threads=threads, **options)


SEARCHES = {
    "filtered": annotation,
    "exact": lambda threads: annotation(threads, fast=False),
    "cut-offs": lambda threads: annotation(threads, cutoff={model.name: 20 for model in MODELS}),
    "nucleotides": lambda threads: scan_of_dna("dna", threads),
    "frameshifts": lambda threads: scan_of_dna("amino", threads, translate=True, frameshifts=True),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_rows_are_the_same_with_1_3_and_64_threads(search, monkeypatch, tmp_path):
    def rows(threads):
        monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path / str(threads)))  # so that the threads sample tails too
        return list(SEARCHES[search](threads))

    monkeypatch.setattr(run, "_TASK_CELLS", 1)
    monkeypatch.setattr(run, "_FEWEST_NODES", 50)
    assert rows(1) == rows(3) == rows(64) != []
