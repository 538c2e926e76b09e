"""What score matrices share: their scale under a background."""

import numpy as np

from hmmtail.arrays import Floats, log, log_sum, scale_scores
from hmmtail.errors import InputError
from hmmtail.models.background import Background, Chain


def composition(chain: Chain) -> Floats:
    """The expected frequencies of the symbols in a sequence of 64."""
    contexts, total = np.eye(1, len(chain.probabilities))[0], np.zeros(len(chain.alphabet))
    for _ in range(64 if chain.order else 1):
        steps = contexts[:, None] * chain.probabilities
        total += steps.sum(axis=0)
        contexts = np.bincount(chain.following.ravel(), steps.ravel(), len(contexts))
    return total / total.sum()


def log_means(scores: Floats, chances: Floats, beta: float) -> Floats:
    """log E[exp(beta * score)] for each row of scores. It is 0 at beta = 1 for log-odds in nats."""
    return log_sum(scale_scores(scores, beta) + log(chances))


def find_lambda(scores: Floats, chances: Floats) -> float | None:
    """The beta > 0 that makes the rows' sum a log-odds. There is none unless it is usually negative, yet not always."""
    size = np.abs(scores[np.isfinite(scores)]).max()
    low, high = 1e-4 / max(size, 1e-100), 1e4 / max(size, 1e-100)
    if not log_means(scores, chances, low).sum() < 0 < log_means(scores, chances, high).sum():
        return None
    while high > low * (1 + 1e-5):
        middle = float(np.sqrt(low * high))
        low, high = (middle, high) if log_means(scores, chances, middle).sum() < 0 else (low, middle)
    return float(high)


def natural_beta(scores: Floats, chances: Floats) -> float:
    """Lambda, or failing that the inverse of the scores' spread."""
    return find_lambda(scores, chances) or 1 / max(float(scores[np.isfinite(scores)].std()), 1e-3)


def check_log_odds(name: str, scores: Floats, chances: Floats) -> None:
    """Allows for scores that were rounded to one decimal."""
    if np.abs(log_means(scores, chances, 1.0)).max() > 0.05:
        raise InputError(
            f"the scores of {name} are not log-odds in nats, so it has no foreground of its own; give foreground="
        )


def as_chain(background: Background) -> Chain:
    """For a model's own background, which is saved with it."""
    if not isinstance(background, Chain):
        raise InputError("a model's own background must be a {symbol: probability} mapping or a MarkovBackground")
    return background


def check_independent(background: Background, what: str) -> Chain:
    if not isinstance(background, Chain) or background.order > 0:
        raise InputError(f"{what} needs a background of independent symbols: a {{symbol: probability}} mapping")
    return background
