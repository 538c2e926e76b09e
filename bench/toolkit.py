"""Ordinary HMMs beside hmmlearn, on one thread: how many times faster each job is, a monitor's steps a second, and
the memory of long decodings. Training Gaussians and their mixtures must be three times as fast, or the status is 1.

Run: python bench/toolkit.py [--families categorical gaussian mixture poisson] [--no-memory]
"""

import argparse
import copy
import multiprocessing
import resource
import statistics
import time

import numpy as np
from hmmlearn import hmm as hmmlearn

import hmmtail as ht

STATES, TRAINING_TARGET = (2, 8, 64), 3
FAMILIES = {"categorical": "CategoricalHMM", "gaussian": "GaussianHMM", "mixture": "GMMHMM", "poisson": "PoissonHMM"}


def peer(family, states, rng):
    """With hmmlearn's faster arithmetic, which is not its default."""
    model = getattr(hmmlearn, FAMILIES[family])(states, implementation="scaling", init_params="", n_iter=2, tol=-np.inf)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    if family == "categorical":
        model.n_features, model.emissionprob_ = 4, rng.dirichlet(np.ones(4), states)
    elif family == "poisson":
        model.n_features, model.lambdas_ = 1, rng.uniform(1, 20, (states, 1))
    elif family == "mixture":
        model.n_features, model.n_mix, model.weights_ = 2, 2, np.full((states, 2), 0.5)
        model.means_, model.covars_ = rng.normal(0, 2, (states, 2, 2)), np.ones((states, 2, 2))
    else:
        model.n_features, model.means_, model.covars_ = 2, rng.normal(0, 2, (states, 2)), np.ones((states, 2))
    return model


def seconds(work):
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def baum_welch(theirs, joined, lengths):
    """Without the k-means that a GMMHMM runs even when it is given its start."""
    model = copy.deepcopy(theirs)
    if isinstance(model, hmmlearn.GMMHMM):
        model._init = lambda *_: model._init_covar_priors() or model._fix_priors_shape()
    model.fit(joined, lengths)


def ratios(theirs, count, positions):
    ours = ht.from_hmmlearn(theirs)
    sequences = ours.sample(positions // count, count=count)
    joined, lengths = np.concatenate(sequences).reshape(positions, -1), [positions // count] * count
    jobs = {
        "log-likelihood": (lambda: theirs.score(joined, lengths), lambda: ours.log_likelihood(sequences, threads=1)),
        "Viterbi": (lambda: theirs.predict(joined, lengths), lambda: ours.decode(sequences, threads=1)),
        "posteriors": (lambda: theirs.predict_proba(joined, lengths), lambda: ours.posteriors(sequences, threads=1)),
        "Baum-Welch": (
            lambda: baum_welch(theirs, joined, lengths),
            lambda: ht.fit(ours, sequences, iterations=2, tolerance=0, threads=1),
        ),
    }
    return {job: seconds(reference) / seconds(work) for job, (reference, work) in jobs.items()}


def monitor():
    """hmmlearn has no filter, so its users score the latest window again at each step."""
    theirs = peer("gaussian", 8, np.random.default_rng(0))
    ours = ht.from_hmmlearn(theirs)
    values, watcher = ours.sample(100_000), ht.Monitor(ours, window=64, threads=1)

    def follow(steps, piece, judged):
        for start in range(0, steps, piece):
            watcher.update(values[start] if piece == 1 else values[start : start + piece])
            assert not judged or watcher.log10_p <= 0

    follow(64, 64, True)  # which samples the tail
    again = 1000 / seconds(lambda: [theirs.predict_proba(values[i : i + 64]) for i in range(1000)])
    for label, *how in (
        ("one at a time", 1000, 1, False),
        ("each with its p-value", 1000, 1, True),
        ("1,000 at a time", 100_000, 1000, True),
    ):
        rate = how[0] / seconds(lambda how=how: follow(*how))
        print(f"monitor, 8 states, {label}: {rate:,.0f} steps a second, {rate / again:.1f} times hmmlearn")


def peak_memory(method):
    """Of a whole process that decodes 10 million symbols with 8 states, in MB."""
    rng = np.random.default_rng(0)
    model = ht.from_hmmlearn(peer("categorical", 8, rng), alphabet="ACGT")
    text = rng.choice(np.frombuffer(b"ACGT", np.uint8), 10_000_000).tobytes().decode()
    model.posteriors(text) if method == "posterior table" else model.decode(text, method=method)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--memory", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    for method in ("viterbi", "posterior", "posterior table") if options.memory else ():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(f"10 million symbols, 8 states, {method}: {pool.apply(peak_memory, (method,)):.0f} MB")
    monitor()
    short = False
    print("emissions", "sequences", "job", *(f"{states} states" for states in STATES), "geometric mean", sep="\t")
    for family in options.families:
        for count in (200, 1):
            positions = 20_000 if family == "mixture" else 200_000
            found = [ratios(peer(family, states, np.random.default_rng(states)), count, positions) for states in STATES]
            for job in found[0]:
                row = [each[job] for each in found]
                cells = (f"{ratio:.1f}" for ratio in (*row, statistics.geometric_mean(row)))
                print(family, count, job, *cells, sep="\t", flush=True)
                short |= (
                    job == "Baum-Welch"
                    and family in ("gaussian", "mixture")
                    and statistics.geometric_mean(row) < TRAINING_TARGET
                )
    raise SystemExit(int(short))


if __name__ == "__main__":
    main()
