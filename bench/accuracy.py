"""Calibrated p-values beside sampling at the very score and length: how far off, and how honest their errors are.

python bench/accuracy.py [PROFILES]

It takes about five minutes. Each length has the next profile of the file, or the next protein as its query.
"""

import itertools
import os
import sys
import tempfile
from collections import defaultdict

import numpy as np

import hmmtail as ht
from common import DATA, PROTEOME
from hmmtail.io.sequences import read_records

LOG10_RATES = -1, -3, -6, -12, -25, -60, -150, -300
CASES = {
    ("local", "forward"): (10, 18, 29, 40, 60, 90, 135, 200, 370, 700, 1500, 6000, 30_000),
    ("local", "max"): (25, 110, 600),
    ("glocal", "forward"): (10, 25, 45, 70, 150, 420, 3000),
    ("global", "forward"): (25, 200),
    ("query", "max"): (20, 70, 180, 330, 600, 1200, 4000),
}


def miss(model, kind, length, log10_rate):
    """The calibrated log10 p less the direct one, and their joint error. None if either does not reach the rate."""
    calibration = ht.calibrate(model, kind=kind)
    score = calibration.threshold(length=length, log10_rate=log10_rate)
    if not np.isfinite(score) or not (found := calibration.look_up(score, length)).converged or np.isinf(found.log10_p):
        return None
    rel_error = 0.3 if log10_rate < -20 or length > 10_000 else 0.05 if length < 1000 else 0.1
    direct = ht.false_positive_rate(model, score, length, kind=kind, rel_error=rel_error, samples=int(4e7 / length))
    error = np.hypot(found.error, (direct.log10_high - direct.log10_low) / 3.92)
    return (found.log10_p - direct.log10, error) if np.isfinite(direct.log10) else None


def summarize(label, pairs):
    differences, errors = np.array(pairs).T
    within = np.sum(abs(differences) < 2 * errors)
    rms = np.sqrt(np.mean(differences**2))
    print(f"{label}: off by {rms:.2f} (rms); {within} of {len(pairs)} within two errors, {within / len(pairs):.0%}")


if __name__ == "__main__":
    hmms = itertools.cycle(
        model.hmm for model in ht.load_all(sys.argv[1] if sys.argv[1:] else DATA / "hmms/txt/RREFam.hmm")
    )
    queries = (record.text.rstrip("*") for record in read_records(PROTEOME))
    by_rate = defaultdict(list)
    with tempfile.TemporaryDirectory() as os.environ["HMMTAIL_CACHE"]:
        for (mode, kind), lengths in CASES.items():
            for length in lengths:
                model = (
                    ht.Alignment("BLOSUM62", query=next(queries)) if mode == "query" else ht.load(next(hmms), mode=mode)
                )
                found = {rate: pair for rate in LOG10_RATES if (pair := miss(model, kind, length, rate))}
                for rate, pair in found.items():
                    by_rate[rate].append(pair)
                cells = (f"{difference:+.2f} ({error:.2f})" for difference, error in found.values())
                print(f"{mode:7}{kind:8}{length:6}", *cells, sep="  ", flush=True)
    for rate, pairs in by_rate.items():
        summarize(f"log10 p = {rate}", pairs)
    summarize("in all", [pair for pairs in by_rate.values() for pair in pairs])
