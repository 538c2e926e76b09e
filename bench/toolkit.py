"""Ordinary HMMs beside hmmlearn, on one thread: how many times faster each job is, and the memory of long decodings.

Run: python bench/toolkit.py [--families categorical gaussian poisson] [--no-memory]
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

POSITIONS, STATES = 200_000, (2, 8, 64)
FAMILIES = {"categorical": "CategoricalHMM", "gaussian": "GaussianHMM", "poisson": "PoissonHMM"}


def peer(family, states, rng):
    """With hmmlearn's faster arithmetic, which is not its default."""
    model = getattr(hmmlearn, FAMILIES[family])(states, implementation="scaling", init_params="", n_iter=2, tol=-np.inf)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    if family == "categorical":
        model.n_features, model.emissionprob_ = 4, rng.dirichlet(np.ones(4), states)
    elif family == "poisson":
        model.n_features, model.lambdas_ = 1, rng.uniform(1, 20, (states, 1))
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


def ratios(theirs, count):
    ours = ht.from_hmmlearn(theirs)
    sequences = ours.sample(POSITIONS // count, count=count)
    joined, lengths = np.concatenate(sequences).reshape(POSITIONS, -1), [POSITIONS // count] * count
    jobs = {
        "log-likelihood": (lambda: theirs.score(joined, lengths), lambda: ours.log_likelihood(sequences, threads=1)),
        "Viterbi": (lambda: theirs.predict(joined, lengths), lambda: ours.decode(sequences, threads=1)),
        "posteriors": (lambda: theirs.predict_proba(joined, lengths), lambda: ours.posteriors(sequences, threads=1)),
        "Baum-Welch": (
            lambda: copy.deepcopy(theirs).fit(joined, lengths),
            lambda: ht.fit(ours, sequences, iterations=2, tolerance=0, threads=1),
        ),
    }
    return {job: seconds(reference) / seconds(work) for job, (reference, work) in jobs.items()}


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
    print("emissions", "sequences", "job", *(f"{states} states" for states in STATES), "geometric mean", sep="\t")
    for family in options.families:
        for count in (200, 1):
            found = [ratios(peer(family, states, np.random.default_rng(states)), count) for states in STATES]
            for job in found[0]:
                row = [each[job] for each in found]
                cells = (f"{ratio:.1f}" for ratio in (*row, statistics.geometric_mean(row)))
                print(family, count, job, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
