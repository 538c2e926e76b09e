"""Models whose tails are known exactly."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import binom

from support.models import graph_model


def looping_model(emit, background, name="loop"):
    """One state that emits every symbol, so that a score is a sum over the symbols."""
    return graph_model(
        {
            "name": name,
            "alphabet": list(background),
            "background": background,
            "start": "s",
            "end": "s",
            "states": {"s": {}},
            "transitions": [{"from": "s", "to": "s", "emit": emit}],
        }
    )


def counter(heads=0.5):
    """Its score is the number of heads."""
    return looping_model({"H": 1, "T": 0}, {"H": heads, "T": 1 - heads}, "counter")


def log10_binomial(counts, length, p):
    return logsumexp(binom.logpmf(counts, length, p)) / np.log(10)


def best_run(hit=1, miss=-2, p=0.4):
    """A local model. Its max score is that of the best stretch, with `hit` for each a and `miss` for each b."""
    flat = {"a": 0, "b": 0}
    return graph_model(
        {
            "name": "run",
            "alphabet": ["a", "b"],
            "background": {"a": p, "b": 1 - p},
            "start": "before",
            "end": "after",
            "states": {"before": {}, "inside": {}, "after": {}},
            "transitions": [
                {"from": "before", "to": "before", "emit": flat},
                {"from": "before", "to": "inside"},
                {"from": "inside", "to": "inside", "emit": {"a": hit, "b": miss}},
                {"from": "inside", "to": "after"},
                {"from": "after", "to": "after", "emit": flat},
            ],
        }
    )


def best_run_tails(score, length, p=0.4):
    """log10 of the chances that `best_run()` reaches the score and that it does not, by following the running sum."""
    running, reached = np.eye(score)[0], 0.0
    for _ in range(length):
        reached += p * running[-1]
        after = np.append(0, p * running[:-1])
        np.add.at(after, np.maximum(np.arange(score) - 2, 0), (1 - p) * running)
        running = after
    return np.log10(reached), np.log10(running.sum())


def check_log10_p(found, errors, truths):
    """Within 4 reported errors, which themselves meet the aim: some 5% near, and 2% of log p far out."""
    np.testing.assert_array_less(np.abs(found - truths), 4 * errors + 1e-5)
    np.testing.assert_array_less(errors, 0.12 + 0.02 * np.abs(truths))


def best_path_tail(transitions, emissions, frequencies, length):
    """Every best-path score and its chance, for whole-number scores where any state may come first and last.

    A Viterbi row less its largest entry takes few values, so their distribution can be followed with that entry's.
    """
    span = length * int(np.abs(transitions).max() + np.abs(emissions).max()) + 1
    rows = {None: np.eye(1, 2 * span + 1, span)[0]}
    for _ in range(length):
        rows, before = {}, rows
        for row, chances in before.items():
            arriving = 0 if row is None else (np.array(row)[:, None] + transitions).max(axis=0)
            for scores, frequency in zip(np.transpose(emissions), frequencies, strict=True):
                after = arriving + scores
                key = tuple(after - after.max())
                rows[key] = rows.get(key, 0) + frequency * np.roll(chances, after.max())
    return np.arange(-span, span + 1), sum(rows.values())
