"""Anomaly p-values of long traces: their time from an empty cache, and their accuracy where values are missing.

python bench/anomalies.py
"""

import os
import tempfile
import time

import numpy as np

import hmmtail as ht
from hmmtail.models.ordinary.gapped import Gapped
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.likelihood import likelihood_of
from hmmtail.rates.tails import estimate_tails
from hmmtail.sampling.experiment import Experiment


def machine(states):
    transitions = 0.9 * np.eye(states) + 0.1 / states
    return ht.HMM(np.full(states, 1 / states), transitions, ht.Gaussian(2.0 * np.arange(states), np.ones(states)))


def times():
    lengths = np.random.default_rng(0).integers(1000, 10_001, 1000).tolist()
    for label, states, sizes in (
        ("one trace of 100,000 steps", 2, [100_000]),
        ("1,000 traces of 1,000 to 10,000 steps", 3, lengths),
        ("the same with 30 states", 30, lengths),
    ):
        model = machine(states)
        traces = [model.sample(size, seed=seed) for seed, size in enumerate(sizes)]
        start = time.perf_counter()
        found = ht.anomaly_pvalues(model, traces, threads=1)
        print(f"{label}: {time.perf_counter() - start:.1f} s; p <= 0.05 for {np.sum(found.log10_p <= np.log10(0.05))}")


def gaps():
    """A long trace is matched to a complete one. Here that is set beside importance sampling with the same gaps."""
    model, length, rng = machine(2), 2000, np.random.default_rng(0)
    print("missing   log10 p (error)   sampled (error)")
    for share in 0.1, 0.5:
        missing = rng.random(length) < share
        gapped = Gapped(likelihood_of(model), Gaps(missing[:, None]))
        experiment = Experiment.of(gapped, gapped.scoring(None), length, gapped, 0, None)
        for noise in 0.4, 0.6, 0.9:
            trace = np.ravel(model.sample(length)) + rng.normal(0, noise, length)
            found = ht.anomaly_pvalues(model, np.where(missing, np.nan, trace))
            (direct,) = estimate_tails(experiment, np.array([found.log_likelihood]), False, 0.2, 20_000, None)
            error = (direct.log10_high - direct.log10_low) / 3.92
            print(f"{share:7.0%} {found.log10_p:10.2f} ({found.log10_p_error:.2f}) {direct.log10:10.2f} ({error:.2f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["HMMTAIL_CACHE"]:
        times()
        gaps()
