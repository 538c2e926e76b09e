"""Speed beside HMMER, in one run and on one thread unless it says otherwise.

python bench/speed.py [--library PROFILES] [--database PROTEINS] [kernels] [rates] [scans] [hard]

It needs Linux on x86-64, and `scans` needs hmmsearch. The default data are in the pyhmmer wheel.
"""

import argparse
import shutil
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import hmmtail as ht
from common import HMMTAIL, PROFILES, PROTEOME, best_seconds, run, write_fasta
from hmmer_kernels import kernel
from hmmtail import _core
from hmmtail.demo import random_profile
from hmmtail.engine import engine, instruction_set
from hmmtail.io.sequences import read_records
from hmmtail.models.base import Tilt
from hmmtail.models.profile.profile import Profile


def kernels(models, texts, folder):
    """Ours starts from Python strings, and HMMER from codes."""
    races = [
        ("local", "forward", "ForwardParser", 8),
        ("glocal", "forward", "GForward", 80),
        ("local", "max", "ViterbiFilter", 2),
    ]
    for mode, kind, routine, step in races:
        speeds = []
        for model in (Profile(model.hmm, mode=mode) for model in models):
            part = model.encode(texts[::step])[0]
            ours, theirs = best_seconds(partial(model.score, texts, kind=kind, threads=1), kernel(model, routine, part))
            speeds.append(model.nodes / 1e9 * np.array([sum(map(len, texts)) / ours, part.lengths.sum() / theirs]))
        ours, theirs = map(geometric_mean, zip(*speeds, strict=True))
        print(f"{mode} {kind}: {ours:.2f} Gcells/s, HMMER's {routine} {theirs:.2f}: {ours / theirs:.1f}x")


def rates(models, texts, folder):
    """A rate to 10% at length 200, beside the 202 scalar passes that give the paper 100 samples."""
    for model in models:
        passes = kernel(model, "GForward", model.background.draw(202, 200, 0, 1))
        ours, theirs = best_seconds(partial(ht.false_positive_rate, model, 50, 200, threads=1), passes)
        print(f"one rate, {model.nodes} nodes: {ours:.2f} s, the paper's recipe {theirs:.2f} s: {theirs / ours:.2f}x")


def scans(models, texts, folder):
    """Whole processes. `hmmsearch --max` is timed on a tenth of the database, and scaled."""
    if not shutil.which("hmmsearch"):
        raise SystemExit("`scans` needs hmmsearch on the PATH")
    library = folder / "library.hmm"
    library.write_bytes(b"".join(model.file_content() for model in models))
    whole, tenth, one = (
        write_fasta(folder / f"{i}.fa", part) for i, part in enumerate((texts, texts[::10], texts[:1]))
    )
    hmmsearch = partial(run, "hmmsearch", "--cpu", 0, "--noali")

    def scan(*options, cache="warm", database=whole, threads=1):
        return run(*HMMTAIL, "scan", library, database, "--threads", threads, *options, cache=folder / cache)

    exhaustive = hmmsearch("--max", library, tenth)[0] * sum(map(len, texts)) / sum(map(len, texts[::10]))
    cold = scan()[0]
    works = (
        scan,
        partial(scan, threads=2),
        partial(scan, "--fast", "-E", 1e-3),
        partial(hmmsearch, "-E", 1e-3, library, whole),
    )
    warm, two, fast, filtered = best_seconds(*works)
    print(f"hmmsearch --max {exhaustive:.1f} s, and with its filters {filtered:.2f} s")
    print(f"first scan {cold:.1f} s: {exhaustive / cold:.1f}x; later scans {warm:.2f} s: {exhaustive / warm:.1f}x")
    print(f"--fast {fast:.2f} s: {filtered / fast:.2f}x; two threads {two:.2f} s: {warm / two:.2f}x one")
    imports = partial(run, HMMTAIL[0], "-c", "import numpy, pyhmmer, click, msgspec, xopen")
    print(
        "one protein {:.2f} s, the imports alone {:.2f} s".format(*best_seconds(partial(scan, database=one), imports))
    )
    for mode in "local", "glocal":
        outputs = (scan("--mode", mode, "-E", 1e-3, *options)[2] for options in ((), ("--fast",)))
        exact, kept = (len(output.splitlines()) - 1 for output in outputs)
        print(f"--fast keeps {kept} of {exact} {mode} hits at E <= 1e-3")


def hard(models, texts, folder):
    """Off the easy path, beside HMMER's vector Forward on the same targets with the local profile."""
    usual, texts = models[0], texts[:2000]
    hits = [usual.alphabet.decode(codes) for codes in usual.sampler(Tilt(), 400, usual.background).draw(2000, 0, 1)]
    long = "".join(texts).replace("*", "")
    cases = {
        "the usual case": (usual, texts, {}),
        "5 nodes": (random_profile(5), texts, {}),
        "2,000 nodes": (random_profile(2000), texts[:500], {}),
        "peptides of 10": (usual, [long[i : i + 10] for i in range(0, 300_000, 10)], {}),
        "one long sequence": (usual, [long[:300_000]], {}),
        "8 very unequal lengths": (usual, [long[: 30 * 3**i] for i in range(8)], {}),
        "a hit in every target": (usual, hits, {}),
        "unihit, a hit in every target": (Profile(usual.hmm, multihit=False), hits, {}),
        "glocal, targets of 30": (Profile(usual.hmm, mode="glocal"), [text[:30] for text in texts] * 5, {}),
        "global": (Profile(usual.hmm, mode="global"), texts, {}),
        "temperature 0.2": (usual, texts, {"kind": "free", "temperature": 0.2}),
        "temperature 0.02": (usual, texts, {"kind": "free", "temperature": 0.02}),
        "average score": (usual, texts, {"kind": "average"}),
    }
    for label, (model, targets, options) in cases.items():
        batch, before = model.encode(targets)[0], _core.fallback_counts()
        peer = kernel(Profile(model.hmm), "ForwardParser", batch)
        ours, theirs = best_seconds(partial(model.score, targets, threads=1, **options), peer)
        tried, lost = np.subtract(_core.fallback_counts(), before)
        fallback = f"{lost / tried:.0%} fall back" if tried else "never in floats"
        print(
            f"{label}: {batch.lengths.sum() * model.nodes / ours / 1e9:.2f} Gcells/s, {theirs / ours:.1f}x, {fallback}"
        )

    graph, batch = usual.graph(400), usual.background.draw(200, 400, 0, 1)
    arguments = graph, graph.scores, usual.emission_scores, _core.Reduction.sum, batch, engine(1)
    ours, theirs = best_seconds(partial(_core.score_graph, *arguments), kernel(usual, "GForward", batch))
    print(f"as a general graph: {80_000 * usual.nodes / ours / 1e9:.2f} Gcells/s, {theirs / ours:.1f}x GForward")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kernels, rates, scans, hard)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--library", help="by default, four Pfam profiles")
    parser.add_argument("--database", help="by default, 13 copies of a proteome")
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()
    library = [model for path in ([given.library] if given.library else PROFILES) for model in ht.load_all(path)]
    proteins = [record.text for record in read_records(given.database or PROTEOME)] * (1 if given.database else 13)
    print(f"{instruction_set()}; {len(library)} profiles; {sum(map(len, proteins)):,} residues")
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.parts:
            parts[name](library, proteins, Path(scratch))
