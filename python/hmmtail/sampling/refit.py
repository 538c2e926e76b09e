"""A second try at a tail that tuning served badly: the cross-entropy method.

Tuning needs a score that is roughly linear in the features. An event such as "no stretch scores high" is not, but a
Markov chain fitted to the weighted draws that lie in it soon learns which words to avoid.
"""

import numpy as np

from hmmtail.arrays import Floats, log_sum
from hmmtail.models.background import Chain, count_steps
from hmmtail.sampling.experiment import Distribution, Experiment
from hmmtail.sampling.families import chain_order

_ROUNDS, _DRAWS, _CELLS = 12, 2048, 5e8
_ELITE = 40  # effective draws that each fit rests on


def refit(experiment: Experiment, proposal: Distribution, cut: float) -> tuple[Distribution, float] | None:
    """The best chain that is found from this proposal on, and the share of its draws that are effective."""
    base = experiment.natural.background
    order = chain_order(experiment)
    if order is None or not isinstance(base, Chain):
        return None
    count, best = experiment.affordable(_CELLS, 256, _DRAWS), None
    probabilities = base.probabilities.mean(axis=0)
    for done in range(_ROUNDS):
        draws = experiment.draw((proposal, count))
        scores = experiment.scores(draws)
        goal = min(cut, np.sort(scores)[-2 * _ELITE])
        draws = draws.take(scores >= goal)
        log_weights = experiment.source.log_density(draws) - proposal.log_density(draws)
        if not np.isfinite(log_weights).any():
            break
        if done and goal == cut:
            best = max(best or (proposal, 0.0), (proposal, _effective(log_weights) / count), key=lambda pair: pair[1])
        # Flatten the weights until enough draws count.
        log_weights -= log_weights.max()
        power = next((p for p in 0.8 ** np.arange(30) if _effective(p * log_weights) >= _ELITE), 1e-9)
        weights = np.exp(power * log_weights)
        counts = count_steps(base.alphabet, order, draws.batch, weights * _ELITE / weights.sum()) + 2 * probabilities
        probabilities = counts / counts.sum(axis=1, keepdims=True)
        proposal = Distribution(experiment.model, experiment.length, Chain(base.alphabet, order, probabilities))
    return best


def _effective(log_weights: Floats) -> float:
    return float(np.exp(2 * log_sum(log_weights) - log_sum(2 * log_weights)))
