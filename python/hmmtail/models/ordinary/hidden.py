"""Noise that is itself an HMM."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hmmtail.arrays import Bools, Floats
from hmmtail.errors import InputError
from hmmtail.models.background import Background
from hmmtail.models.base import Sampler
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.numeric import Numeric
from hmmtail.models.ordinary.trellis import Trellis

if TYPE_CHECKING:
    from hmmtail.models.ordinary.hmm import HMM

_MOST_PREFIXES = 10_000  # pairs of sets of nodes that `check_covers` visits


class Hidden(Background):
    """A background with hidden states, which draws around gaps by itself."""

    def sampler(self, length: int | Gaps) -> Sampler:
        raise NotImplementedError

    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch:
        return self.sampler(length).draw(count, seed, threads)


class HiddenNoise(Hidden):
    def __init__(self, hmm: "HMM") -> None:
        self.hmm = hmm

    def __repr__(self) -> str:
        return repr(self.hmm)

    def sampler(self, length: int | Gaps) -> Sampler:
        return self.hmm.emissions.own_sampler(self.hmm.dynamics.trellis, length)

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        return self.hmm.log_likelihood_batch(batch, threads)

    @cached_property
    def fingerprint(self) -> str:
        return self.hmm.fingerprint


def in_terms_of(ours: Emissions, theirs: Emissions, field: str) -> Emissions:
    """Another model's emissions, for our encoded values."""
    if isinstance(ours, Categorical) and isinstance(theirs, Categorical):
        return theirs.over(ours.alphabet, field)
    if not (isinstance(ours, Numeric) and isinstance(theirs, Numeric)) or (
        (ours.expected, ours.features) != (theirs.expected, theirs.features)
    ):
        raise InputError(f"{field} emits another kind of number or symbol: it has {theirs.summary}, not {ours.summary}")
    return theirs


def check_covers(model: "HMM", noise: "HMM") -> None:
    """Refuses noise that rules out a sequence which the model can emit, since its odds would be infinite.

    It follows the sets of nodes that the two can be in after each prefix.
    """
    ours, theirs = model.emissions.allowed, noise.emissions.allowed
    if theirs.all():
        return
    if model.alphabet:
        names, emitted = [repr(symbol) for symbol in model.alphabet], np.vstack([ours, theirs]).T
    else:  # for each state, the counts that are positive wherever it lets them be
        names = [f"the counts of state {state}" for state in model.states]
        emitted = np.array([(np.vstack([ours, theirs]) >= row).all(axis=1) for row in ours])
    emitted, examples = np.unique(emitted, axis=0, return_index=True)
    a, b = model.dynamics.trellis, noise.dynamics.trellis
    waiting: list[tuple[Bools, Bools, list[str]]] = [(a.initial > -np.inf, b.initial > -np.inf, [])]
    seen = set()
    for first, second, prefix in waiting:
        for row, example in zip(emitted, examples, strict=True):
            here, there, longer = first & row[a.state], second & row[len(ours) + b.state], [*prefix, names[example]]
            if here.any() and not there.any():
                raise InputError(
                    f"background gives no chance to a sequence that the model can emit: {', '.join(longer[-8:])}; "
                    "train it with a pseudocount" + " and the same alphabet" * bool(model.alphabet)
                )
            here, there = _onward(a, here), _onward(b, there)
            if here.any() and (key := (here.tobytes(), there.tobytes())) not in seen:
                seen.add(key)
                waiting.append((here, there, longer[-8:]))
        if len(seen) > _MOST_PREFIXES:
            raise InputError("background has too many zeros to be sure that it allows all that the model emits")


def _onward(trellis: Trellis, nodes: Bools) -> Bools:
    return np.bincount(trellis.target[nodes[trellis.source]], minlength=len(nodes)) > 0
