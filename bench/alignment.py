"""Smith-Waterman: speed beside parasail and pyopal, the tail beside Gumbel's line, and a rate below 1e-4000.

pip install parasail pyopal; python bench/alignment.py [speed] [tail] [deep]
"""

import sys
import time
import timeit

import numpy as np
import parasail
import pyopal

import hmmtail as ht
from common import PROTEOME
from hmmtail.io.sequences import read_records


def race(label, cells, runs):
    """Checks that all give the same scores, and prints the best of three runs of each, on one thread."""
    assert len({tuple(run()) for run in runs.values()}) == 1, "the scores differ"
    speeds = {
        name: cells / 1e9 / min(timeit.repeat(run, timer=time.process_time, number=1, repeat=3))
        for name, run in runs.items()
    }
    peers = [f"{name} {speed:.1f} (x{speeds['hmmtail'] / speed:.1f})" for name, speed in list(speeds.items())[1:]]
    print(f"{label:<18} hmmtail {speeds['hmmtail']:.1f}", *peers, sep="   ")


def search(query, targets):
    model, database = ht.Alignment("BLOSUM62", query=query), pyopal.Database(targets)
    aligner = pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1)
    narrow, wide = (
        make(query, parasail.blosum62) for make in (parasail.profile_create_sat, parasail.profile_create_16)
    )
    runs = {
        "hmmtail": lambda: model.score(targets, threads=1),
        "pyopal": lambda: [hit.score for hit in aligner.align(query, database, algorithm="sw")],
        "parasail 8/16": lambda: [parasail.sw_striped_profile_sat(narrow, t, 12, 1).score for t in targets],
        "parasail 16": lambda: [parasail.sw_striped_profile_16(wide, t, 12, 1).score for t in targets],
    }
    race(f"query of {len(query)}", len(query) * sum(map(len, targets)), runs)


def speed():
    print("BLOSUM62 11/1, in billions of cells a second")
    proteins = [text for record in read_records(PROTEOME) if "*" not in (text := record.text.rstrip("*"))]
    for length in (50, 300, 1000):
        search(next(text for text in proteins if len(text) >= length)[:length], 4 * proteins)
    pieces = [text[:300] for text in proteins if len(text) >= 300]
    pairs, model = [(a, b) for a in pieces[:5] for b in pieces], ht.Alignment("BLOSUM62")
    runs = {
        "hmmtail": lambda: model.score(pairs, threads=1),
        "parasail 8/16": lambda: [parasail.sw_striped_sat(a, b, 12, 1, parasail.blosum62).score for a, b in pairs],
        "parasail 16": lambda: [parasail.sw_striped_16(a, b, 12, 1, parasail.blosum62).score for a, b in pairs],
    }
    race("pairs of 300", 300 * 300 * len(pairs), runs)


def tail():
    """Gumbel's line has BLAST's slope for long sequences, 0.267, and is pinned to our first rate."""
    model, scores = ht.Alignment("BLOSUM62"), [45, 70, 100, 150, 250, 400, 600, 800, 1000]
    print("BLOSUM62 11/1, two random proteins of 100\nscore  log10 rate  95% interval          Gumbel  converged")
    rates = [ht.false_positive_rate(model, score, (100, 100)) for score in scores]
    for score, rate in zip(scores, rates, strict=True):
        gumbel = rates[0].log10 - 0.267 * (score - scores[0]) / np.log(10)
        interval = f"{rate.log10_low:8.2f} to {rate.log10_high:<8.2f}"
        print(f"{score:5} {rate.log10:11.2f}  {interval}{gumbel:8.2f}  {rate.converged}")


def deep():
    """Only two runs of tryptophan reach this score, so the true rate is known."""
    model, length, start = ht.Alignment("BLOSUM62"), 1100, time.perf_counter()
    rate = ht.false_positive_rate(model, 11 * length, (length, length))
    truth = 2 * length * np.log10(model.background["W"])
    print(f"score {11 * length}, two random proteins of {length}: {rate}")
    print(f"log10 {rate.log10:.2f}, truth {truth:.2f}, in {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    for part in (speed, tail, deep):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
