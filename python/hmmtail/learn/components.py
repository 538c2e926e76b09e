"""A start for Gaussian mixtures, from a fit in which each component is a state of its own.

Values alone do not show which components share a state. Their order does: those of one state are entered from the same
places, and lead to the same places.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats, normalized
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.dynamics import Dynamics
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixture import GaussianMixture

MOST_COMPONENTS = 64  # in all states; merging takes their fifth power in steps


def by_component(model: HMM) -> HMM:
    """A blank first-order model with a state for each component."""
    assert isinstance(model.emissions, GaussianMixture)
    count = len(model.emissions.components)
    return HMM(np.full(count, 1 / count), np.full((count, count), 1 / count), model.emissions.components)


def regrouped(model: HMM, fitted: HMM, pieces: Batch, rng: np.random.Generator) -> HMM:
    """`model`, with the states of `fitted` merged into its own, and each one's values clustered afresh."""
    mixture, states = model.emissions, len(model.states)
    assert isinstance(mixture, GaussianMixture) and isinstance(fitted.emissions, Gaussian)
    moves, each = fitted.dynamics.occupancy[:, None] * fitted.transitions, mixture.weights.shape[1]
    members = _merge(moves, states)
    owners, values = members.argmax(axis=1)[fitted.decode_batch(pieces, "posterior", 1)], np.vstack(list(pieces))
    shape, parts = Gaussian(mixture.means[0], mixture.variances[0]), []
    for k in range(states):
        own = np.flatnonzero(members[:, k])
        complete = values[(owners == k) & ~np.isnan(values).any(axis=1)]
        if len(own) == each or len(complete) < 2 * each:
            own = np.resize(own, each)
            parts.append(Gaussian(fitted.emissions.means[own], fitted.emissions.variances[own]))
        else:
            parts.append(shape.randomized(complete, rng))
    emissions = mixture.with_parameters(
        means=np.array([p.means for p in parts]), variances=np.array([p.variances for p in parts])
    )
    transitions = np.broadcast_to(normalized(members.T @ moves @ members + 1e-6, 0), model.transitions.shape)
    return model.with_parts(Dynamics(model.states, model.initial, transitions), emissions)


def _merge(moves: Floats, count: int) -> NDArray[Any]:
    """states x `count` memberships. Each merger keeps the most information that one step has about the next."""

    def information(members: Floats) -> float:
        joint = members.T @ moves @ members + 1e-300
        return float(np.sum(joint * (np.log(joint) - np.log(joint.sum(axis=0)) - np.log(joint.sum(axis=1))[:, None])))

    def merged(members: Floats, pair: tuple[int, int]) -> Floats:
        return np.column_stack([np.delete(members, pair, axis=1), members[:, pair].sum(axis=1)])

    members = np.eye(len(moves))
    while members.shape[1] > count:
        members = max(
            (merged(members, pair) for pair in itertools.combinations(range(members.shape[1]), 2)), key=information
        )
    return members
