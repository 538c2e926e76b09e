"""States or components that start out equal. Training treats them alike, so they may never part."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Bools
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixture import GaussianMixture

_ALIKE = 0.1  # nats for each value, on average


def _leaves(emissions: Emissions) -> Emissions:
    return emissions.components if isinstance(emissions, GaussianMixture) else emissions


def equal_groups(model: HMM, fixed: Collection[str]) -> list[NDArray[Any]]:
    """The sets of states, or of a mixture's components, that emit the same and are free not to."""
    leaves = _leaves(model.emissions)
    if set(leaves.parameters) <= set(fixed):
        return []
    groups: dict[bytes, list[int]] = {}
    for k in range(len(leaves)):
        groups.setdefault(b"".join(rows[k].tobytes() for rows in leaves.parameters.values()), []).append(k)
    return [np.array(group) for group in groups.values() if len(group) > 1]


def still_alike(model: HMM, groups: list[NDArray[Any]], pieces: Batch) -> Bools:
    """Which members of the groups have not parted from all the others of theirs."""
    leaves = _leaves(model.emissions)
    logs, alike = np.maximum(leaves.observe(pieces).log_weights(), -1e6), np.zeros(len(leaves), bool)
    for group in groups:
        for k in group:
            alike[k] = np.count_nonzero(np.abs(logs[group] - logs[k]).mean(axis=1) < _ALIKE) > 1
    return alike


def parted(start: HMM, other: Emissions, which: Bools, fixed: Collection[str]) -> HMM:
    """The start, with those states or components taken from other emissions."""
    changed = {}
    for name in _leaves(other).parameters.keys() - set(fixed):
        ours, theirs = start.emissions.parameters[name], other.parameters[name]
        changed[name] = np.where(which[:, None], theirs.reshape(len(which), -1), ours.reshape(len(which), -1)).reshape(
            ours.shape
        )
    return start.with_parts(start.dynamics, start.emissions.with_parameters(**changed))
