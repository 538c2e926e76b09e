"""A genome-scale scan for motif sites beside MOODS: both strands, p <= 1e-4, one thread.

pip install MOODS-python; python bench/motif.py [GENOME.fa [MOTIFS]]

By default the genome is 50 million random bases, and the motifs are random counts as sharp as JASPAR's. A time covers
reading the file, finding the thresholds and making an object of each site. Only ours gives each site a p-value.
"""

import sys
import tempfile
import time
from pathlib import Path

import MOODS.scan
import MOODS.tools
import numpy as np

import hmmtail as ht
from hmmtail.io.sequences import read_records

PVALUE = 1e-4


def ours(motifs, genome):
    return sum(1 for _ in ht.scan_sites(motifs, genome, pvalue=PVALUE, threads=1))


def moods(motifs, genome):
    background = MOODS.tools.flat_bg(4)
    matrices = [scores.T.tolist() for motif in motifs for scores in motif.strands]
    scanner = MOODS.scan.Scanner(7)
    scanner.set_motifs(matrices, background, [MOODS.tools.threshold_from_p(m, background, PVALUE) for m in matrices])
    return sum(1 for record in read_records(genome) for sites in scanner.scan(record.text) for _ in sites)


def random_genome(rng, path):
    with path.open("wb") as file:
        for i in range(5):
            bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=(125_000, 80), dtype=np.uint8)]
            file.write(b">chr%d\n" % i + np.insert(bases, 80, ord("\n"), axis=1).tobytes())
    return path


def main(folder):
    rng = np.random.default_rng(0)
    genome = sys.argv[1] if sys.argv[1:] else random_genome(rng, folder / "genome.fa")
    counts = (rng.multinomial(200, rng.dirichlet([0.3] * 4, rng.integers(8, 21))) for _ in range(100))
    motifs = (
        ht.load_motifs(sys.argv[2], background=[0.25] * 4)
        if sys.argv[2:]
        else [ht.Motif.from_counts(c, both_strands=True) for c in counts]
    )
    print("motifs   hmmtail s      sites     MOODS s      sites   ratio")
    for count in sorted({1, min(10, len(motifs)), len(motifs)}):
        results = []
        for scan in (ours, moods):
            start = time.process_time()
            results.append((scan(motifs[:count], genome), time.process_time() - start))
        print(
            f"{count:6}",
            *(f"{seconds:11.2f}{sites:11,}" for sites, seconds in results),
            f"{results[1][1] / results[0][1]:7.1f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
