"""How time and memory grow: with the database, with the library, and with each of the sizes that have a limit.

python bench/scale.py [database] [library] [sizes]
"""

import sys
import tempfile
from pathlib import Path

import hmmtail as ht
from common import HMMTAIL, PROFILES, PROTEOME, run, write_fasta
from hmmtail.demo import random_profile
from hmmtail.io.sequences import read_records

PROTEINS = [record.text for record in read_records(PROTEOME)]


def show(label, measured):
    print(f"{label}: {measured[0]:.1f} s, {measured[1]:.0f} MB", flush=True)


def database(folder):
    """After a first run has filled the cache."""
    model = ht.load(PROFILES[0])
    for count, options in (20_000, ()), (20_000, ()), (200_000, ()), (20_000, ("--all",)), (200_000, ("--all",)):
        with open(folder / "noise.fa", "w") as file:
            for i in range(0, count, 1000):
                rows = model.background.draw(1000, 260 + i // 1000 % 20 * 20, i, 1)
                file.writelines(f">t{i + j}\n{model.alphabet.decode(codes)}\n" for j, codes in enumerate(rows))
        measured = run(*HMMTAIL, "scan", PROFILES[0], folder / "noise.fa", "-o", folder / "out", *options, cache=folder)
        show(" ".join([f"{count * 450:,} residues", *options]), measured)


def library(folder):
    """On a first run, at -E 1e-3."""
    protein = write_fasta(folder / "one.fa", [next(text for text in PROTEINS if 400 < len(text) < 420)])
    for count in 200, 2000:
        with open(folder / "library.hmm", "wb") as file:
            file.writelines(random_profile(30 + 7 * seed % 290, seed).file_content() for seed in range(count))
        measured = run(*HMMTAIL, "scan", folder / "library.hmm", protein, "-E", 1e-3, cache=folder / str(count))
        show(f"{count:,} profiles of 30 to 320 nodes against one protein", measured)


def sizes(folder):
    """Each at a usual size and at ten times that."""
    programs = {
        "a rate at length {n:,}": (1000, "ht.false_positive_rate(random_profile(100), 40, {n})"),
        "a rate for {n:,} nodes": (200, "ht.false_positive_rate(random_profile({n}), 40, 300)"),
        "a rate from {n:,} draws": (
            50_000,
            "ht.false_positive_rate(random_profile(50), 40, 100, rel_error=1e-4, samples={n})",
        ),
        "a p-value at length {n:,}": (1_000_000, "ht.calibrate(random_profile(100)).log10_p(40, {n})"),
        "a scan of {n:,} bases": (
            10_000_000,
            "m = random_profile(80, molecule='dna'); text = m.alphabet.decode(m.background.draw(1, 10**6, 0, 1)[0]); "
            "list(ht.scan(m, [text * ({n} // 10**6)]))",
        ),
    }
    for label, (usual, program) in programs.items():
        for n in usual, 10 * usual:
            source = f"import hmmtail as ht; from hmmtail.demo import random_profile; {program.format(n=n)}"
            show(label.format(n=n), run(sys.executable, "-c", source, cache=folder / f"{label}{n}"))


if __name__ == "__main__":
    for part in database, library, sizes:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
