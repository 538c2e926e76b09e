"""How often training from a number of states alone finds the model that made the data, beside hmmlearn.

A fit counts if its log-likelihood is within 5 nats of the true model's, or above it.

Run: python bench/training.py [--seeds 12]
"""

import argparse
import logging
from functools import partial

import numpy as np
from hmmlearn import hmm as hmmlearn

import hmmtail as ht

NOISY = [[0.85, 0.15], [0.15, 0.85]]


def ring(states, stay=0.0):
    """Each state mostly leads to the next."""
    return (0.94 - stay) * np.roll(np.eye(states), 1, 1) + stay * np.eye(states) + 0.06 / states


def model(transitions, emissions):
    shape = np.shape(transitions)[1:]
    return ht.HMM(np.full(shape, 1 / np.prod(shape)), transitions, emissions)


MODELS = {
    "casino": model([[0.95, 0.05], [0.1, 0.9]], [[1 / 6] * 6, [0.1] * 5 + [0.5]]),
    "alternating": model(ring(2), NOISY),
    "period 3, two states alike": model(ring(3), [NOISY[0], *NOISY]),
    "period 5": model(ring(5), [*NOISY, *NOISY, NOISY[1]]),
    "second order": model([[[0.1, 0.9], [0.9, 0.1]], [[0.9, 0.1], [0.1, 0.9]]], [[0.9, 0.1], [0.1, 0.9]]),
    "sticky, 4 states": model(0.92 * np.eye(4) + 0.02, 0.4 * np.eye(4) + 0.15),
    "Gaussian, alternating": model(ring(2), ht.Gaussian([0, 1], [1, 1])),
    "Gaussian, spreads alone differ": model(0.96 * np.eye(2) + 0.02, ht.Gaussian([0, 0], [1, 4])),
    "Gaussian, slow ring of 5": model(ring(5, 0.7), ht.Gaussian([0, 2, 4, 2, 7], np.ones(5))),
    "Gaussian, 4 mixtures of 2": model(
        0.88 * np.eye(4) + 0.03,
        ht.GaussianMixture(np.full((4, 2), 0.5), np.random.default_rng(0).normal(0, 4, (4, 2, 3)), np.ones((4, 2, 3))),
    ),
}


def components(truth):
    return truth.emissions.weights.shape[1] if isinstance(truth.emissions, ht.GaussianMixture) else None


def theirs(truth, data, seed):
    kind = hmmlearn.CategoricalHMM if truth.alphabet else hmmlearn.GaussianHMM
    kind = partial(hmmlearn.GMMHMM, n_mix=components(truth)) if components(truth) else kind
    lengths = [len(sequence) for sequence in data]
    joined = np.concatenate(data).reshape(sum(lengths), -1)
    peer = kind(len(truth.states), n_iter=500, tol=1e-3, random_state=seed, implementation="scaling")
    return peer.fit(joined, lengths).score(joined, lengths)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print("model", "hmmtail", "hmmlearn", sep="\t")
    for name, truth in MODELS.items():
        found, peer = 0, 0 if options.peer and truth.order == 1 else None
        for seed in range(options.seeds):
            data = truth.sample(500, count=10, seed=seed)
            enough = truth.log_likelihood(data).sum() - 5
            found += (
                ht.fit(
                    len(truth.states), data, order=truth.order, components=components(truth), seed=seed, threads=1
                ).log_likelihoods[-1]
                > enough
            )
            if peer is not None:
                peer += theirs(truth, data, seed) > enough
        print(name, found, "" if peer is None else peer, sep="\t", flush=True)


if __name__ == "__main__":
    main()
