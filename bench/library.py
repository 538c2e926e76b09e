"""A library against a proteome beside hmmsearch: whole processes, from an empty cache and again.

python bench/library.py [PROFILES.hmm PROTEINS.fa]

The profiles need GA lines, and hmmsearch must be on the PATH. The default data are in the pyhmmer wheel.
"""

import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from distributed import LocalCluster

import hmmtail as ht
from common import DATA, HMMTAIL, PROFILES, PROTEOME, run, write_fasta
from hmmtail.io.sequences import read_records

CACHES = count()


def write_library(path, hmms, copies):
    """Each further copy has its own name and slightly other emissions, so that it needs its own calibration."""
    rng = np.random.default_rng(0)
    with open(path, "wb") as file:
        for copy in range(copies):
            for hmm in (each.copy() for each in hmms):
                if copy:
                    emissions = np.asarray(hmm.match_emissions)[1:]
                    emissions *= rng.uniform(0.99, 1.01, emissions.shape)
                    emissions /= emissions.sum(axis=1, keepdims=True)
                    hmm.name = f"{hmm.name}.{copy}"
                hmm.write(file)
    return path


def main(folder, source=None, proteins=PROTEOME):
    sources = [source] if source else [*PROFILES, DATA / "hmms/txt/RREFam.hmm"]
    hmms = [model.hmm for path in sources for model in ht.load_all(path) if "ga" in model.cutoffs]
    texts = [record.text for record in read_records(proteins)]
    library, targets = write_library(folder / "library.hmm", hmms, 1), write_fasta(folder / "targets.fa", texts)
    print(f"{len(hmms)} profiles, {len(texts):,} proteins, {sum(map(len, texts)):,} residues")

    def first_and_later(models, *options):
        cache = folder / f"cache{next(CACHES)}"
        return [run(*HMMTAIL, "scan", models, targets, *options, cache=cache) for _ in range(2)]

    print(f"{'':28} {'hmmsearch':>9} {'first run':>16} {'later run':>16}")
    for threads, *options in (
        (1, "--cut_ga"),
        (1, "--cut_ga", "--fast"),
        (1, "-E", "1e-3"),
        (1, "-E", "1e-3", "--fast"),
        (1, "-E", "10"),
        (2, "--cut_ga"),
        (2, "--cut_ga", "--fast"),
    ):
        peer = "hmmsearch", "--noali", "--cpu", threads * (threads > 1), *(o for o in options if o != "--fast")
        rounds = [
            [run(*peer, library, targets), *first_and_later(library, "--threads", threads, *options)] for _ in range(2)
        ]
        theirs, *ours = (min(seconds for seconds, _, _ in runs) for runs in zip(*rounds, strict=True))
        cells = (f"{seconds:6.1f} s {theirs / seconds:6.2f}x" for seconds in ours)
        print(f"{' '.join(options):18} {threads} threads {theirs:7.1f} s", *cells, flush=True)

    larger = write_library(folder / "larger.hmm", hmms, 10)
    for models, number in (library, len(hmms)), (larger, 10 * len(hmms)):
        cache = folder / f"cache{next(CACHES)}"
        seconds, megabytes, table = run(*HMMTAIL, "scan", models, targets, "--cut_ga", "--threads", 2, cache=cache)
        stored = sum(path.stat().st_size for path in cache.iterdir()) / 1e6
        print(
            f"{number:,} profiles, first run: {seconds:.1f} s, {megabytes:.0f} MB at the peak, {stored:.1f} MB cached"
        )
        if models is library:
            rows = table

    with LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, env={"HMMTAIL_CACHE": str(folder)}
    ) as dask:
        options = "--cut_ga", "--scheduler", dask.scheduler_address
        seconds, _, table = run(*HMMTAIL, "scan", library, targets, *options, cache=folder)
    print(f"two Dask workers, first run: {seconds:.1f} s, and {'the same' if table == rows else 'OTHER'} rows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
