"""95% intervals must hold exact answers that often. `pytest -m long` counts more runs, on harder cases too."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

import hmmtail as ht
from hmmtail.models.batch import Batch
from support import data
from support.exact import best_run, best_run_tails, counter, log10_binomial


def given(rate, make, threshold, length, truth):
    return partial(rate, make(), threshold, length, kind="max"), truth


def by_listing(make, rank, length):
    """The chance of reaching the sequence of that rank. There are too many for the estimator to list them too."""
    model = make()
    symbols = len(model.alphabet)
    rows = np.indices((symbols,) * length, np.uint8).reshape(length, -1).T.copy()
    scores = model.score_batch(Batch.of_rows(rows), model.scoring("forward"), None)
    threshold = np.sort(scores)[-rank]
    reached = rows[scores >= threshold - 1e-4 - 1e-6 * abs(threshold)]
    truth = model.background.frequencies[reached].prod(axis=1).sum()
    return partial(ht.false_positive_rate, model, threshold, length, kind="forward"), np.log10(truth)


def by_plain_draws(make, threshold, length):
    """Until 3,000 reach the threshold. The truth's own error of 2% lowers the coverage by under 1%."""
    model, reached, rng = make(), [], np.random.default_rng(0)
    while sum(reached) < 3000:
        rows = rng.choice(len(model.alphabet), (50_000, length), p=model.background.frequencies).astype(np.uint8)
        reached.append(np.sum(model.score_batch(Batch.of_rows(rows), model.scoring("forward"), None) >= threshold))
    return partial(ht.false_positive_rate, model, threshold, length), np.log10(np.mean(reached) / 50_000)


def against_an_hmm(rate, of_signal, upper, rank):
    """Three states against two, by all 2^18 sequences."""
    noise = ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.8, 0.2], [0.3, 0.7]])
    moves = [[0.5, 0.4, 0.1], [0.1, 0.5, 0.4], [0.4, 0.1, 0.5]]
    model = ht.HMM([0.3, 0.3, 0.4], moves, [[0.9, 0.1], [0.1, 0.9], [0.4, 0.6]], background=noise)
    every = Batch.of_rows(np.indices((2,) * 18, np.uint8).reshape(18, -1).T.copy())
    scores, logs = (
        model.score_batch(every, model.scoring(None), None),
        (model if of_signal else noise).log_likelihood_batch(every, None),
    )
    threshold = np.sort(scores)[-rank if upper else rank]
    reached = scores >= threshold - 1e-4 - 1e-6 * abs(threshold)
    return partial(rate, model, threshold, 18), np.log10(np.exp(logs[reached == upper]).sum())


def profile(path, mode="local"):
    return lambda: ht.load(data.read_hmm(path), mode=mode)


FPR, TNR, FNR = ht.false_positive_rate, ht.true_negative_rate, ht.false_negative_rate
EASY = {
    "binomial": (given, FPR, counter, 80, 100, log10_binomial(np.arange(80, 101), 100, 0.5)),
    "common": (given, FPR, counter, 57, 100, log10_binomial(np.arange(57, 101), 100, 0.5)),
    "local": (given, FPR, best_run, 25, 120, best_run_tails(25, 120)[0]),
    "forward": (by_listing, best_run, 200, 18),
    "protein profile": (by_listing, profile(data.RRE_FAMILIES), 100, 4),
}
HARD = {
    "HMM as noise": (against_an_hmm, FPR, False, True, 200),
    "HMM as noise, missed signal": (against_an_hmm, FNR, True, False, 30),
    "HMM as noise, top of the signal": (against_an_hmm, ht.true_positive_rate, True, True, 30),
    "local, shallow": (given, FPR, best_run, 12, 1000, best_run_tails(12, 1000)[0]),
    "local, deep": (given, FPR, best_run, 150, 600, best_run_tails(150, 600)[0]),
    "local, lower": (given, TNR, best_run, 4, 600, best_run_tails(4, 600)[1]),
    "missed signal": (given, FNR, counter, 200, 400, log10_binomial(np.arange(200), 400, 1 / (1 + 1 / np.e))),
    "RNA profile": (by_listing, profile(data.RIBOSOMAL_5S), 200, 11),
    "protein profile, length 100": (by_plain_draws, profile(data.RRE_FAMILIES), 6, 100),
    "glocal profile, length 100": (by_plain_draws, profile(data.RRE_FAMILIES, "glocal"), -2, 100),
}
CASES = [pytest.param(case, 80, id=name) for name, case in EASY.items()] + [
    pytest.param(case, 600 if name in EASY else 150, id=f"{name}, long", marks=pytest.mark.long)
    for name, case in (EASY | HARD).items()
]


@pytest.mark.parametrize(("case", "runs"), CASES)
def test_intervals_hold_the_truth(case, runs):
    estimate_rate, truth = case[0](*case[1:])
    estimates = [estimate_rate(seed=seed, threads=1) for seed in range(runs)]
    held = sum(estimate.log10_low <= truth <= estimate.log10_high for estimate in estimates)
    print(f"{held} of {runs} intervals hold the truth, 1e{truth:.1f}")
    assert held >= binom.ppf(0.001, runs, 0.95)
    assert 0 < np.median([each.log10_high - each.log10_low for each in estimates]) < 0.2  # 3.92 x 0.1 / ln 10
    assert np.mean([10 ** (estimate.log10 - truth) for estimate in estimates]) == pytest.approx(1, abs=0.04)
