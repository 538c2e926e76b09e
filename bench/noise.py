"""How often 95% intervals hold the truth where the noise is an HMM, over random pairs of models.

Run: python bench/noise.py [--pairs 25]
"""

import argparse
import time

import numpy as np
from scipy.special import gammaln, logsumexp

import hmmtail as ht

# Each rate, with whether its source is the signal and whether its tail is the upper.
RATES = [
    (ht.false_positive_rate, False, True),
    (ht.true_negative_rate, False, False),
    (ht.true_positive_rate, True, True),
    (ht.false_negative_rate, True, False),
]


def chain(rng, states, emissions):
    stay = rng.choice([0, 0.6, 0.9, 0.99])
    moves = stay * np.eye(states) + (1 - stay) * rng.dirichlet(np.ones(states), states)
    return ht.HMM(rng.dirichlet(np.ones(states)), moves, emissions)


def tails(model, length, scores, of_noise, of_signal, depth):
    """From the score and the log probabilities of every class of sequences. Thresholds lie at a share `depth` of the
    way to the rarest class, in log p."""
    for rate, signal, upper in RATES:
        logs, order = of_signal if signal else of_noise, np.argsort(-scores if upper else scores)
        sums = np.logaddexp.accumulate(logs[order])
        threshold = scores[order][max(np.searchsorted(sums, depth * sums[0]), 10)]
        yield (
            rate,
            model,
            threshold,
            length,
            logsumexp(logs[(scores >= threshold - 1e-4 - 1e-6 * abs(threshold)) == upper]),
        )


def listed(rng):
    """Three hidden states against two, by all 2^18 sequences."""
    signal, noise = (chain(rng, states, 0.02 + 0.96 * rng.dirichlet([0.7, 0.7], states)) for states in (3, 2))
    every = list(np.indices((2,) * 18).reshape(18, -1).T)
    a, b = signal.log_likelihood(every), noise.log_likelihood(every)
    return tails(signal.with_background(noise), 18, a - b, b, a, rng.uniform(0.3, 0.8))


def counted(rng, length=300):
    """Two visible chains, by the number of sequences with each first symbol, number of runs and number of zeros."""
    signal, noise = (chain(rng, 2, np.eye(2)) for _ in range(2))
    first, runs, zeros = np.indices((2, length + 1, length + 1)).reshape(3, -1)
    each, sizes = np.array([(runs + 1 - first) // 2, (runs + first) // 2]), np.array([zeros, length - zeros])
    possible = ((each <= sizes) & ((each > 0) == (sizes > 0))).all(axis=0)
    first, each, sizes = first[possible], each[:, possible], sizes[:, possible]
    ways = (gammaln(np.maximum(sizes, 1)) - gammaln(np.maximum(each, 1)) - gammaln(sizes - each + 1)).sum(axis=0)
    entries = each - (first == [[0], [1]])
    a, b = (
        np.log(m.initial)[first]
        + np.log(np.diag(m.transitions)) @ (sizes - each)
        + np.log(np.diag(m.transitions[::-1])) @ entries
        for m in (signal, noise)
    )
    return tails(signal.with_background(noise), length, a - b, b + ways, a + ways, rng.uniform(0.05, 0.5))


def weighed(rng, length=50):
    """Gaussians, by 200,000 draws from each model. In the other's terms they have the weight exp(-+score)."""
    signal, noise = (chain(rng, n, ht.Gaussian(rng.normal(0, 1, n), rng.uniform(0.5, 2, n))) for n in (3, 2))
    model = signal.with_background(noise)
    for rate, source, sign in (ht.false_positive_rate, signal, 1), (ht.false_negative_rate, noise, -1):
        scores = sign * model.score(source.sample(length, count=200_000))
        middle = np.median(scores)
        yield rate, model, sign * middle, length, logsumexp(-scores[scores >= middle]) - np.log(len(scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=25)
    pairs = parser.parse_args().pairs
    print(
        "truth",
        "rates",
        "converged",
        "held",
        "worst converged, in log10",
        "lowest log10 rate",
        "median seconds",
        sep="\t",
    )
    for cases in listed, counted, weighed:
        rows = []
        for seed in range(pairs):
            for rate, model, threshold, length, log_truth in cases(np.random.default_rng(seed)):
                start, truth = time.process_time(), log_truth / np.log(10)
                found = rate(model, threshold, length, seed=seed, threads=1)
                held, error = (
                    found.log10_low <= truth <= found.log10_high,
                    abs(found.log10 - truth) if found.converged else 0,
                )
                rows.append((found.converged, held, error, truth, time.process_time() - start))
        converged, held, errors, truths, seconds = np.array(rows).T
        cells = (
            f"{converged.sum():.0f}",
            f"{held.sum():.0f}",
            f"{errors.max():.2f}",
            f"{truths.min():.0f}",
            f"{np.median(seconds):.2f}",
        )
        print(cases.__name__, len(rows), *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
