"""95% intervals must hold exact answers that often. `pytest -m long` counts more runs, on harder cases too."""

import numpy as np
import pytest
from scipy.stats import binom

import hmmtail as ht
from support.exact import best_run, best_run_tails, counter, log10_binomial

EASY = {
    "binomial": (ht.false_positive_rate, counter, 80, 100, log10_binomial(np.arange(80, 101), 100, 0.5)),
    "common": (ht.false_positive_rate, counter, 57, 100, log10_binomial(np.arange(57, 101), 100, 0.5)),
    "local": (ht.false_positive_rate, best_run, 25, 120, best_run_tails(25, 120)[0]),
}
HARD = {
    "local, shallow": (ht.false_positive_rate, best_run, 12, 1000, best_run_tails(12, 1000)[0]),
    "local, deep": (ht.false_positive_rate, best_run, 150, 600, best_run_tails(150, 600)[0]),
    "local, lower": (ht.true_negative_rate, best_run, 4, 600, best_run_tails(4, 600)[1]),
    "missed signal": (
        ht.false_negative_rate,
        counter,
        200,
        400,
        log10_binomial(np.arange(200), 400, 1 / (1 + 1 / np.e)),
    ),
}
CASES = [pytest.param(case, 80, id=name) for name, case in EASY.items()] + [
    pytest.param(case, 600 if name in EASY else 150, id=f"{name}, long", marks=pytest.mark.long)
    for name, case in (EASY | HARD).items()
]


@pytest.mark.parametrize(("case", "runs"), CASES)
def test_intervals_hold_the_truth(case, runs):
    rate, make, threshold, length, truth = case
    model = make()
    estimates = [rate(model, threshold, length, kind="max", seed=seed, threads=1) for seed in range(runs)]
    held = sum(estimate.log10_low <= truth <= estimate.log10_high for estimate in estimates)
    print(f"{held} of {runs} intervals hold the truth")
    assert held >= binom.ppf(0.001, runs, 0.95)
    assert np.median([estimate.log10_high - estimate.log10_low for estimate in estimates]) < 0.2  # 3.92 x 0.1 / ln 10
    assert np.mean([10 ** (estimate.log10 - truth) for estimate in estimates]) == pytest.approx(1, abs=0.04)
