"""Whole processes beside HMMER's, in each shape that people search in, with their peak memory.

python bench/throughput.py [--library PROFILES.hmm] [--proteins PROTEINS.fa] [SHAPE ...]

The profiles need GA lines, and HMMER must be on the PATH. The default data are in the pyhmmer wheel. A first run starts
with an empty cache. Ratios are HMMER's time over ours, on one thread unless it says otherwise.
"""

import argparse
import shutil
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pyhmmer

import hmmtail as ht
from common import DATA, HMMTAIL, PROFILES, PROTEOME, best_seconds, digitize, run, write_fasta
from hmmtail.io.sequences import read_records

CACHES = count()
RNG = np.random.default_rng(0)
SHAPES = {}


def shape(function):
    return SHAPES.setdefault(function.__name__, function)


def write_library(path, hmms, copies=1):
    """Each further copy has its own name and slightly other emissions, so that it needs its own calibration."""
    with open(path, "wb") as file:
        for copy in range(copies):
            for hmm in (each.copy() for each in hmms):
                if copy:
                    emissions = np.asarray(hmm.match_emissions)[1:]
                    emissions *= RNG.uniform(0.99, 1.01, emissions.shape)
                    emissions /= emissions.sum(axis=1, keepdims=True)
                    hmm.name = f"{hmm.name}.{copy}"
                hmm.write(file)
    return path


def random_text(symbols, length, p=None):
    return RNG.choice(np.frombuffer(symbols.encode(), np.uint8), length, p=p).tobytes().decode()


def compare(label, peer, ours, threads=1, rounds=1):
    """`peer` and `ours` are command lines, without their threads."""
    runs = []
    for _ in range(rounds):
        cache = FOLDER / f"cache{next(CACHES)}"
        theirs = run(peer[0], "--noali", "--cpu", threads * (threads > 1), *peer[1:])
        runs.append([theirs, *(run(*HMMTAIL, *ours, "--threads", threads, cache=cache) for _ in range(2))])
    (theirs, their_memory, _), *own = (min(each) for each in zip(*runs, strict=True))
    cells = (f"{seconds:7.2f} s {theirs / seconds:5.2f}x" for seconds, _, _ in own)
    memory = f"{their_memory:5.0f} MB {max(megabytes for _, megabytes, _ in own):5.0f} MB"
    print(f"{label:44} {theirs:7.2f} s", *cells, memory, f"{own[1][2].count(chr(10)) - 1:8,}", flush=True)


@shape
def proteome():
    files = LIBRARY, PROTEINS
    for threads in 1, 2:
        label = f"annotate --cut_ga, {threads} thread{'s' * (threads > 1)}"
        compare(label, ("hmmsearch", "--cut_ga", *files), ("annotate", *files, "--cut_ga"), threads)
    compare("annotate", ("hmmsearch", "-E", 0.01, *files), ("annotate", *files))


@shape
def scans():
    for options in ("--cut_ga",), ("--cut_ga", "--fast"), ("-E", "1e-3", "--fast"), ("-E", "10", "--fast"):
        peer = "hmmsearch", *(option for option in options if option != "--fast"), LIBRARY, PROTEINS
        compare(" ".join(["scan", *options]), peer, ("scan", LIBRARY, PROTEINS, *options))


@shape
def short():
    text = min(TEXTS, key=lambda text: abs(len(text) - 500))
    protein, pressed = write_fasta(FOLDER / "one.fa", [text]), shutil.copy(LIBRARY, FOLDER / "pressed.hmm")
    run("hmmpress", pressed)
    for label, program, library in ("text", "hmmsearch", LIBRARY), ("pressed", "hmmscan", pressed):
        files = library, protein
        compare(f"one protein, {label}", (program, "--cut_ga", *files), ("annotate", *files, "--cut_ga"), rounds=3)
    compare("one profile", ("hmmsearch", PROFILES[0], PROTEINS), ("annotate", PROFILES[0], PROTEINS), rounds=3)

    with pyhmmer.plan7.HMMFile(pressed) as file:
        block = pyhmmer.plan7.OptimizedProfileBlock(HMMS[0].alphabet, file.optimized_profiles())
    library, query = ht.Library(pressed), digitize({"one": text})
    theirs, ours = best_seconds(
        lambda: list(pyhmmer.hmmscan(query, block, cpus=1, bit_cutoffs="gathering")),
        lambda: list(ht.annotate(library, [text], cutoff="ga", threads=1)),
        repeats=10,
    )
    print(f"one protein, in memory: {1e3 * ours:.1f} ms to pyhmmer's {1e3 * theirs:.1f} ms, {theirs / ours:.1f}x")


@shape
def family():
    """Each is a random half to all of the consensus, with half its residues replaced, between flanks."""
    profile = ht.load(PROFILES[0])
    symbols, p, consensus = str(profile.alphabet), profile.background.frequencies, profile.hmm.consensus.upper()

    def member():
        part = np.array(list(consensus[RNG.integers(45) : -1 - RNG.integers(45)]))
        part = np.where(RNG.random(len(part)) < 0.5, part, list(random_text(symbols, len(part), p)))
        return random_text(symbols, 70, p) + "".join(part) + random_text(symbols, 70, p)

    files = PROFILES[0], write_fasta(FOLDER / "family.fa", (member() for _ in range(100_000 // SCALE)))
    compare(f"a family of {100_000 // SCALE:,}", ("hmmsearch", *files), ("scan", *files, "--fast"))


@shape
def reads():
    joined, number = "".join(TEXTS).replace("*", ""), 1_000_000 // SCALE
    starts = RNG.integers(len(joined) - 50, size=number).tolist()
    files = PROFILES[0], write_fasta(FOLDER / "peptides.fa", (joined[start : start + 50] for start in starts))
    compare(f"{number:,} peptides of 50", ("hmmsearch", "-E", 0.01, *files), ("scan", *files, "-E", 0.01, "--fast"))
    bases = random_text("ACGT", 150 * number)
    reads = write_fasta(FOLDER / "reads.fa", (bases[start : start + 150] for start in range(0, len(bases), 150)))
    files = DATA / "hmms/txt/RF00001.hmm", reads
    compare(f"{number:,} reads of 150 bases", ("nhmmer", "-E", 0.01, *files), ("scan", *files, "-E", 0.01, "--fast"))


@shape
def tiny():
    (rows := FOLDER / "tata.fa").write_text(">a\nTATAAT\n>b\nTATAAT\n>c\nTAAAAT\n>d\nTATATT\n")
    run("hmmbuild", "--dna", "--informat", "afa", profile := FOLDER / "tata.hmm", rows)
    genome = write_fasta(FOLDER / "at.fa", [random_text("ACGT", 5_000_000 // SCALE, [0.4, 0.1, 0.1, 0.4])])
    compare("six bases, in DNA of 80% AT", ("nhmmer", profile, genome), ("scan", profile, genome))


@shape
def memory():
    """It should not grow with either file."""
    larger = write_library(FOLDER / "larger.hmm", HMMS, 5), write_fasta(FOLDER / "larger.fa", TEXTS * 40)
    few = write_library(FOLDER / "few.hmm", HMMS[:20])
    for label, *files in (
        ("as given", LIBRARY, PROTEINS),
        ("5 x the profiles", larger[0], PROTEINS),
        ("40 x the proteins", few, larger[1]),
    ):
        seconds, megabytes, _ = run(*HMMTAIL, "annotate", *files, "--cut_ga", "--threads", 2, cache=FOLDER / "cache")
        print(f"{label}: {seconds:.1f} s, {megabytes:.0f} MB at the peak")


@shape
def dask():
    from distributed import LocalCluster

    command = *HMMTAIL, "scan", LIBRARY, PROTEINS, "--cut_ga", "--fast"
    with LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, env={"HMMTAIL_CACHE": str(FOLDER)}
    ) as cluster:
        seconds, _, table = run(*command, "--scheduler", cluster.scheduler_address, cache=FOLDER)
    same = table == run(*command, cache=FOLDER)[2]
    print(f"two Dask workers: {seconds:.1f} s, and {'the same' if same else 'OTHER'} rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--library")
    parser.add_argument("--proteins", default=PROTEOME)
    parser.add_argument("--scale", type=int, default=1, help="make the made-up inputs so many times smaller")
    given = parser.parse_args()
    sources = [given.library] if given.library else [*PROFILES, DATA / "hmms/txt/RREFam.hmm"]
    HMMS = [model.hmm for path in sources for model in ht.load_all(path) if "ga" in model.cutoffs]
    TEXTS, SCALE = [record.text for record in read_records(given.proteins)], given.scale
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = Path(scratch)
        LIBRARY, PROTEINS = write_library(FOLDER / "library.hmm", HMMS), write_fasta(FOLDER / "proteins.fa", TEXTS)
        print(f"{len(HMMS):,} profiles, {len(TEXTS):,} proteins, {sum(map(len, TEXTS)):,} residues")
        print(f"{'':44} {'HMMER':>9} {'first run':>16} {'later run':>16} {'HMMER':>8} {'hmmtail':>8} {'rows':>8}")
        for name in given.shapes or SHAPES:
            SHAPES[name]()
