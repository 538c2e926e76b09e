"""How soon a long run of an HMM forgets where it started."""

import math
from typing import NamedTuple

import numpy as np

from hmmtail.models.ordinary.trellis import Trellis

_MOST_NODES = 256  # for dense eigenvectors, and dense filters after them


class Mixing(NamedTuple):
    horizon: float  # the steps after which the start is forgotten
    entries: float  # for each step, into the state that is entered most seldom


_NEVER = Mixing(math.inf, 0.0)


def mixing_of(trellis: Trellis) -> Mixing:
    """A run never forgets if the chain is periodic, or has a state that it can stay in but not return to."""
    if len(trellis.state) > _MOST_NODES:
        return _NEVER
    matrix = trellis.matrix()
    lasting = np.isfinite(trellis.initial)  # the nodes that a long path can be in
    for _ in range(len(matrix)):
        lasting = lasting @ matrix > 0
    for _ in range(len(matrix)):
        lasting |= lasting @ matrix > 0
    matrix, state = matrix[lasting][:, lasting], trellis.state[lasting]
    (values, right), (others, left) = np.linalg.eig(matrix), np.linalg.eig(matrix.T)
    sizes = np.sort(np.append(0, np.abs(values)))
    if len(sizes) < 2 or sizes[-2] >= (1 - 1e-9) * sizes[-1]:
        return _NEVER
    flows = np.abs(left[:, np.abs(others).argmax(), None]) * matrix * np.abs(right[:, np.abs(values).argmax()])
    flows, states = flows / flows.sum(), np.unique(state)
    shares = np.bincount(state, flows.sum(axis=0))[states]
    entries = np.bincount(state, (flows * (state[:, None] != state)).sum(axis=0))[states] if len(states) > 1 else shares
    if entries.min() < 1e-12:
        return _NEVER
    # Under a tilt that makes a rare state as likely as the rest, the chain mixes at the geometric mean of the
    # rates into it and out of it. Eight relaxation times leave 0.03% of the start.
    tilted = np.sqrt(shares / len(states)) / entries
    relaxation = max(1 / (1 - sizes[-2] / sizes[-1]), *tilted[shares < 1 / len(states)], 4)
    return Mixing(math.ceil(8 * relaxation), float(entries.min()))


def has_no_rhythm(trellis: Trellis, length: int) -> bool:
    """Whether no stretch of this length keeps a beat or a count: each node tends to stay, or the start is forgotten."""
    loops = trellis.weights[trellis.source == trellis.target]
    return np.count_nonzero(loops > math.log(0.25)) == len(trellis.state) or mixing_of(trellis).horizon <= 2 * length
