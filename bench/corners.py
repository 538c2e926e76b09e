"""Every command and public function beside its peer, on a small and a large input, to find the slow corners.

python bench/corners.py [--library PROFILES.hmm] [--proteins PROTEINS.fa] [JOB ...]

Each run is on one thread, from an empty cache. A command is a whole process. A function is one call in a fresh process
that has already imported everything. Ratios are the peer's time over ours. HMMER must be on the PATH.

The small inputs are one profile, 200 proteins, 100,000 bases or 1,000 steps. The large ones are the library and the
proteins that are given, 5 million bases or a million steps. Rates have no true peer: `hmmsim` fits a curve to plain
samples, of which it takes 1,000, and so cannot see below a rate of 0.001.
"""

import argparse
import importlib
import multiprocessing
import os
import pickle
import pkgutil
import shutil
import sys
import tempfile
import time
from pathlib import Path

import Bio.motifs
import Bio.Seq
import numpy as np
import pandas as pd
import pyhmmer
import pyopal

import hmmtail as ht
from common import DATA, HMMTAIL, PROFILES, PROTEOME, run, write_fasta
from hmmtail.io.sequences import read_records
from motif import moods
from toolkit import baum_welch, peer

AMINO = pyhmmer.easel.Alphabet.amino()


class Inputs:
    def __init__(self, folder, large, hmms, texts):
        folder.mkdir()
        rng, self.folder = np.random.default_rng(int(large)), folder
        hmms, self.texts = (hmms, texts) if large else (hmms[:1], texts[:200])
        self.library, self.profile, self.few = (folder / f"{name}.hmm" for name in ("library", "profile", "few"))
        for path, chosen in (self.library, hmms), (self.profile, hmms[:1]), (self.few, hmms[:10]):
            with path.open("wb") as file:
                for hmm in chosen:
                    hmm.write(file)
        self.pressed = self.press(self.library)
        self.proteins, self.length = write_fasta(folder / "proteins.fa", self.texts), 1000 if large else 200
        usual = [text for text in self.texts if 100 < len(text) < 500]
        self.query, self.queries = usual[0], write_fasta(folder / "queries.fa", usual[: 10 if large else 1])
        run("hmmemit", "-N", 5000 if large else 20, "--seed", 1, "-o", members := folder / "members.fa", self.profile)
        run("hmmalign", "-o", rows := folder / "rows.sto", self.profile, members)
        self.members, self.rows = members, rows

        bases = "".join(rng.choice(list("ACGT"), 5_000_000 if large else 100_000))
        self.genome, self.dna = write_fasta(folder / "genome.fa", [bases]), self.press(DATA / "hmms/txt/RF00001.hmm")
        strands = bases, Bio.Seq.reverse_complement(bases)
        frames = (Bio.Seq.translate(each[i : i + len(each) // 3 * 3 - 3]) for each in strands for i in range(3))
        self.frames = write_fasta(folder / "frames.fa", (x for each in frames for x in each.split("*") if len(x) >= 20))
        self.motifs = folder / "motifs.jaspar"
        with self.motifs.open("w") as file:
            for number in range(100 if large else 1):
                counts = rng.multinomial(200, rng.dirichlet([0.3] * 4, rng.integers(8, 21))).T
                print(
                    f">M{number}",
                    *(f"{b} {row.tolist()}" for b, row in zip("ACGT", counts, strict=True)),
                    sep="\n",
                    file=file,
                )
        self.motifs.write_text(self.motifs.read_text().replace(",", ""))

        self.steps, self.theirs = 1_000_000 if large else 1000, peer("gaussian", 4, rng)
        self.hmm, self.model, self.pickled, self.table = (
            ht.from_hmmlearn(self.theirs),
            *(folder / name for name in ("hmm.json", "hmm.pickle", "values.tsv")),
        )
        self.values = self.hmm.sample(self.steps)
        self.hmm.save(self.model)
        self.pickled.write_bytes(pickle.dumps(self.theirs))
        np.savetxt(self.table, self.values, "%.4f", "\t")

    def press(self, library):
        run("hmmpress", path := shutil.copy(library, self.folder / f"pressed-{library.name}"))
        return path


def commands(x):
    """{job: (the peer's command line, ours)}"""

    def hmmer(program, *arguments):
        return program, "--cpu", 0, *arguments

    def hmmlearn(statement):
        values = f"np.loadtxt({str(x.table)!r})"
        start = f"import pickle, sys, numpy as np; model = pickle.load(open({str(x.pickled)!r}, 'rb'))"
        return sys.executable, "-c", f"{start}; {statement.format(values=values, steps=x.steps)}"

    search, one, built = (x.library, x.proteins), ("--threads", 1), x.folder / "built.hmm"
    simulate = "hmmsim", "--fwd", "--fast", "-L", x.length, x.profile
    jobs = {
        "annotate --cut_ga": (hmmer("hmmsearch", "--noali", "--cut_ga", *search), ("--cut_ga", *search, *one)),
        "annotate": (hmmer("hmmsearch", "--noali", "-E", 0.01, *search), (*search, *one)),
        "scan": (hmmer("hmmsearch", "--noali", *search), (*search, *one)),
        "scan --fast": (hmmer("hmmsearch", "--noali", *search), ("--fast", *search, *one)),
        "scan of DNA": (hmmer("nhmmer", "--noali", x.dna, x.genome), (x.dna, x.genome, *one)),
        "scan --translate --fast": (
            hmmer("hmmsearch", "--noali", x.few, x.frames),
            ("--translate", "--fast", x.few, x.genome, *one),
        ),
        "scan of queries": (hmmer("phmmer", "--noali", x.queries, x.proteins), (x.queries, x.proteins, *one)),
        "iterate": (hmmer("jackhmmer", "--noali", x.queries, x.proteins), (x.queries, x.proteins, *one)),
        "build": (hmmer("hmmbuild", built, x.rows), (x.rows, "-o", built)),
        "align": (("hmmalign", x.profile, x.members), (x.profile, x.members, *one)),
        "score": (hmmer("hmmsearch", "--max", "--noali", x.profile, x.proteins), (x.profile, x.proteins, *one)),
        "rate": (simulate, (x.profile, "--threshold", 20, "--length", x.length, *one)),
        "threshold": (simulate, (x.profile, "--rate", 1e-6, "--length", x.length, *one)),
        "calibrate": ((*simulate[:-1], x.few), (x.few, "--length", x.length, *one)),
        "train": (hmmlearn("model.fit({values})"), (x.table, "--model", x.model, "--iterations", 2, *one)),
        "decode": (hmmlearn("np.savetxt(sys.stdout, model.predict({values}), '%d')"), (x.model, x.table, *one)),
        "sample": (hmmlearn("np.savetxt(sys.stdout, model.sample({steps})[0])"), (x.model, "--length", x.steps)),
    }
    for program, *files in (
        ("hmmsearch", *search),
        ("hmmscan", x.pressed, x.proteins),
        ("phmmer", x.queries, x.proteins),
        ("jackhmmer", x.queries, x.proteins),
        ("nhmmer", x.dna, x.genome),
        ("nhmmscan", x.dna, x.genome),
    ):
        jobs[program] = hmmer(program, *files), ("--cpu", 1, *files)
    return {job: (theirs, (*HMMTAIL, job.split()[0], *ours)) for job, (theirs, ours) in jobs.items()}


def profiles(path):
    with pyhmmer.plan7.HMMFile(path) as file:
        return list(file)


def sequences(path):
    with pyhmmer.easel.SequenceFile(path, digital=True, alphabet=AMINO) as file:
        return file.read_block()


def built(path):
    with pyhmmer.easel.MSAFile(path, digital=True, alphabet=AMINO) as file:
        rows = file.read()
    rows.name = "rows"
    return pyhmmer.plan7.Builder(AMINO).build_msa(rows, pyhmmer.plan7.Background(AMINO))


def functions(x):
    """{job: (the peer's call, ours)}"""

    def search(library, **options):
        return lambda: list(pyhmmer.hmmsearch(profiles(library), sequences(x.proteins), cpus=1, **options))

    def jaspar():
        with x.motifs.open() as file:
            return [motif.counts.normalize(0.25).log_odds() for motif in Bio.motifs.parse(file, "jaspar")]

    unfiltered, aligner = search(x.profile, F1=1, F2=1, F3=1), pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1)
    motifs, one = ht.load_motifs(x.motifs), {"threads": 1}
    sites = list(ht.scan_sites(motifs, x.genome))
    return {
        "load_all": (lambda: profiles(x.library), lambda: list(ht.load_all(x.library))),
        "Library": (
            lambda: [hmm.to_profile().to_optimized() for hmm in profiles(x.library)],
            lambda: ht.Library(x.library),
        ),
        "Database": (lambda: sequences(x.proteins), lambda: ht.Database(x.proteins)),
        "load_motifs": (jaspar, lambda: ht.load_motifs(x.motifs)),
        "annotate": (
            search(x.library, bit_cutoffs="gathering"),
            lambda: list(ht.annotate(x.library, x.proteins, cutoff="ga", **one)),
        ),
        "scan, fast": (search(x.library, E=0.01), lambda: list(ht.scan(x.library, x.proteins, 0.01, fast=True, **one))),
        "hmmer.hmmsearch": (search(x.library), lambda: list(ht.hmmer.hmmsearch(x.library, x.proteins, **one))),
        "Model.score": (unfiltered, lambda: ht.load(x.profile).score(x.texts, **one)),
        "pvalues": (unfiltered, lambda: ht.pvalues(ht.load(x.profile), x.texts, **one)),
        "build": (lambda: built(x.rows), lambda: ht.build(x.rows)),
        "align": (
            lambda: pyhmmer.hmmalign(profiles(x.profile)[0], sequences(x.members), cpus=1),
            lambda: ht.align(ht.load(x.profile), x.members, **one),
        ),
        "iterate": (
            lambda: list(pyhmmer.hmmer.jackhmmer(sequences(x.queries), sequences(x.proteins), cpus=1)),
            lambda: list(ht.iterate(x.queries, x.proteins, **one)),
        ),
        "Alignment.score": (
            lambda: aligner.align(x.query, pyopal.Database(x.texts), algorithm="sw"),
            lambda: ht.Alignment("BLOSUM62", query=x.query).score(x.texts, **one),
        ),
        "scan_sites": (lambda: moods(motifs, x.genome), lambda: list(ht.scan_sites(motifs, x.genome, **one))),
        "to_pandas": (lambda: pd.DataFrame(sites), lambda: ht.to_pandas(sites)),
        "HMM.log_likelihood": (lambda: x.theirs.score(x.values), lambda: x.hmm.log_likelihood(x.values, **one)),
        "HMM.decode": (lambda: x.theirs.predict(x.values), lambda: x.hmm.decode(x.values, **one)),
        "HMM.posteriors": (lambda: x.theirs.predict_proba(x.values), lambda: x.hmm.posteriors(x.values, **one)),
        "HMM.sample": (lambda: x.theirs.sample(x.steps // 10), lambda: x.hmm.sample(x.steps // 10)),
        "fit": (
            lambda: baum_welch(x.theirs, x.values, None),
            lambda: ht.fit(x.hmm, x.values, iterations=2, tolerance=0, **one),
        ),
    }


def command_seconds(command):
    with tempfile.TemporaryDirectory() as cache:
        return run(*command, cache=cache)[0]


def function_seconds(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def timed():
        with tempfile.TemporaryDirectory() as os.environ["HMMTAIL_CACHE"]:
            start = time.perf_counter()
            work()
            sender.send(time.perf_counter() - start)

    (child := context.Process(target=timed)).start()
    sender.close()
    child.join()
    return receiver.recv()


def compare(label, pairs, seconds):
    """The best of three runs, or one run where it takes over a second."""
    cells = []
    for pair in pairs:
        times = [[seconds(each)] for each in pair]
        for own, each in 2 * list(zip(times, pair, strict=True)):
            own += [seconds(each)] if own[0] < 1 else []
        theirs, ours = map(min, times)
        cells.append(f"{theirs:8.3f} s {ours:8.3f} s {theirs / ours:7.2f}x")
    print(f"{label:32}", *cells, sep="   ", flush=True)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="such as 'hmmtail scan' or ht.fit")
    parser.add_argument("--library")
    parser.add_argument("--proteins", default=PROTEOME)
    given = parser.parse_args()
    for module in pkgutil.walk_packages(ht.__path__, "hmmtail."):
        if not module.name.startswith(("hmmtail.cli", "hmmtail.__main__")):
            importlib.import_module(module.name)
    sources = [given.library] if given.library else [*PROFILES, DATA / "hmms/txt/RREFam.hmm"]
    hmms = [hmm for path in sources for hmm in profiles(path) if hmm.cutoffs.gathering_available()]
    texts = [record.text.rstrip("*") for record in read_records(given.proteins)]
    inputs = [Inputs(folder / name, name == "large", hmms, texts) for name in ("small", "large")]
    print(
        f"{'':32}", *(f"{size + ': peer':>10} {'hmmtail':>10} {'ratio':>7}" for size in ("small", "large")), sep="   "
    )
    for prefix, jobs, seconds in ("hmmtail ", commands, command_seconds), ("ht.", functions, function_seconds):
        small, large = map(jobs, inputs)
        for job in small:
            if not given.jobs or prefix + job in given.jobs:
                compare(prefix + job, (small[job], large[job]), seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
