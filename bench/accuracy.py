"""Calibrated p-values beside sampling at the very score and length: how far off, and how honest their errors are.

python bench/accuracy.py [PROFILE]
"""

import os
import sys
import tempfile
from collections import defaultdict

import numpy as np

import hmmtail as ht
from common import DATA

LENGTHS = {"local": (25, 90, 180, 370, 1500, 6000), "glocal": (25, 70, 150, 420, 3000), "global": (25, 70, 200)}

if __name__ == "__main__":
    hmm = next(ht.load_all(sys.argv[1] if sys.argv[1:] else DATA / "hmms/txt/RREFam.hmm")).hmm
    misses = defaultdict(list)
    with tempfile.TemporaryDirectory() as os.environ["HMMTAIL_CACHE"]:
        for mode, lengths in LENGTHS.items():
            model = ht.load(hmm, mode=mode)
            calibration = ht.calibrate(model)
            for length in lengths:
                cells = []
                for log10_p in -2, -4, -10, -25, -60:
                    score = calibration.threshold(length=length, log10_rate=log10_p)
                    direct = ht.false_positive_rate(model, score, length, rel_error=0.05 if length < 1000 else 0.1)
                    if not direct.value:  # beyond the top score
                        continue
                    error = np.hypot(
                        calibration.log10_p(score, length)[1], (direct.log10_high - direct.log10_low) / 3.92
                    )
                    misses[log10_p].append((log10_p - direct.log10, (log10_p - direct.log10) / error))
                    cells.append(f"{log10_p - direct.log10:+.2f} ({error:.2f})")
                print(f"{mode:7}{length:5}", *cells, sep="   ", flush=True)
    for log10_p, pairs in misses.items():
        (miss, z), within = np.sqrt(np.mean(np.square(pairs), axis=0)), sum(abs(z) < 2 for _, z in pairs)
        print(
            f"log10 p = {log10_p}: off by {miss:.3f} (rms), {z:.2f} errors; {within} of {len(pairs)} within two errors"
        )
