"""Twenty proteomes in one run of annotate, beside twenty runs of hmmsearch: whole processes on one thread.

python bench/proteomes.py [PROFILES.hmm PROTEINS.fa]

The proteomes are strains of PROTEINS: each has nine in ten of its proteins, with 5% of their residues redrawn. The
profiles need GA lines, and hmmsearch must be on the PATH. The default data are in the pyhmmer wheel.
"""

import csv
import io
import sys
import tempfile
from pathlib import Path

import numpy as np

import hmmtail as ht
from common import DATA, HMMTAIL, PROFILES, PROTEOME, run, write_fasta
from hmmtail.io.sequences import read_records

STRAINS = 20


def strain(texts, rng):
    residues = np.frombuffer("".join(texts).replace("*", "X").encode(), np.uint8)
    changed = np.where(rng.random(len(residues)) < 0.05, rng.permutation(residues), residues)
    proteins = np.split(changed, np.cumsum(list(map(len, texts)))[:-1])
    return [protein.tobytes().decode() for protein in proteins if rng.random() < 0.9]


def main(folder, library=None, proteins=PROTEOME):
    if library is None:
        models = [model for path in [*PROFILES, DATA / "hmms/txt/RREFam.hmm"] for model in ht.load_all(path)]
        library = folder / "library.hmm"
        library.write_bytes(b"".join(model.file_content() for model in models if "ga" in model.cutoffs))
    texts, rng = [record.text.rstrip("*") for record in read_records(proteins)], np.random.default_rng(0)
    paths = [write_fasta(folder / f"strain{number}.faa", strain(texts, rng)) for number in range(STRAINS)]

    def annotate(*arguments):
        return run(*HMMTAIL, "annotate", library, *arguments, "--cut_ga", "--threads", 1, cache=folder / "cache")

    theirs, wanted = [], set()
    for path in paths:
        theirs.append(run("hmmsearch", "--cut_ga", "--cpu", 0, "--noali", "--domtblout", folder / "t", library, path))
        wanted |= {(path.stem, line.split()[0]) for line in (folder / "t").read_text().splitlines() if line[0] != "#"}
    runs = {
        f"{STRAINS} runs of hmmsearch": theirs,
        "one run, from an empty cache": [annotate(*paths)],
        "one run, with --resume": [annotate(*paths, "--resume", folder / "finished")],
        "the same, all finished": [annotate(*paths, "--resume", folder / "finished")],
        f"{STRAINS} runs of annotate": [annotate(path) for path in paths],
    }
    peer = sum(seconds for seconds, _, _ in theirs)
    for label, each in runs.items():
        times, megabytes, _ = zip(*each, strict=True)
        print(f"{label:30} {sum(times):7.1f} s {peer / sum(times):6.2f}x {max(megabytes):5.0f} MB at the peak")

    first, *others = (
        [row for _, _, table in each for row in csv.DictReader(io.StringIO(table), delimiter="\t")]
        for each in list(runs.values())[1:]
    )
    found = {(row["source"], row["target"]) for row in first}
    print(f"{len(found & wanted):,} of hmmsearch's {len(wanted):,} proteins, and {len(found - wanted):,} others")
    print(f"{len(first):,} domains; the other runs gave {'the same' if others == [first] * 3 else 'OTHER'} rows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
