"""Does tilting beat naive sampling for a grammar? An RNA hairpin: against enumeration, and at length 100.

python bench/grammar.py
"""

import time
from pathlib import Path

import numpy as np

import hmmtail as ht
from hmmtail.models.batch import Batch
from hmmtail.sampling.experiment import lowest_tie

MODEL = ht.load(Path(__file__).parents[1] / "tests/data/grammar-1.json")


def against_enumeration(length):
    print(f"All 4^{length} sequences\nkind     threshold  enumerated  estimated")
    every = Batch.of_rows(np.indices((4,) * length, np.uint8).reshape(length, -1).T)
    for kind in ("max", "forward"):
        scores = np.sort(MODEL.score_batch(every, MODEL.scoring(kind), None))[::-1]
        for threshold in scores[[len(scores) // 100, len(scores) // 10_000, 0]]:
            estimate = ht.false_positive_rate(MODEL, threshold, length, kind=kind)
            print(f"{kind:<9}{threshold:9.3f}  {np.mean(scores >= lowest_tie(threshold)):10.3g}  {estimate}")


def against_naive_sampling(length):
    """Naive sampling needs (1 - p) / (p e^2) draws for a relative error of e. Our time includes the pilot runs."""
    start, count = time.process_time(), 4000
    noise = MODEL.score_batch(MODEL.background.draw(count, length, 0, 1), MODEL.scoring("forward"), 1)
    each = (time.process_time() - start) / count
    print(f"Inside scores at length {length}; {count} naive draws take {1e3 * each:.2f} ms each")
    print("threshold  naive hits      rate  error  draws  seconds  gain in draws  gain in time")
    for threshold in (-5, 0, 5, 15, 30):
        start = time.process_time()
        rate = ht.false_positive_rate(MODEL, threshold, length, threads=1)
        seconds = time.process_time() - start
        error = (rate.log10_high - rate.log10_low) * np.log(10) / (2 * 1.96)
        naive = (1 - rate.value) / (rate.value * error**2)
        print(
            f"{threshold:9}{np.sum(noise >= threshold):12}{rate.value:10.2e}{error:7.1%}{rate.samples:7}{seconds:9.1f}"
            f"{naive / rate.samples:15.2g}{naive * each / seconds:14.2g}"
        )


if __name__ == "__main__":
    against_enumeration(10)
    against_naive_sampling(100)
