"""A made-up protein family, and a small database with some of its members planted in noise."""

from typing import Any, NamedTuple

import numpy as np
import pyhmmer

from hmmtail.arrays import derive_seed
from hmmtail.models.base import Tilt
from hmmtail.models.profile.profile import Profile

_NODES, _NOISE = 60, 2000


class Target(NamedTuple):
    name: str
    truth: str
    text: str


def demo_profile() -> Profile:
    return random_profile(_NODES)


def random_profile(nodes: int, seed: int = 2009, molecule: str = "amino") -> Profile:
    """Each node favours a few residues, some nodes more than others."""
    rng = np.random.RandomState(seed)  # whose stream numpy keeps the same for ever
    alphabet = getattr(pyhmmer.easel.Alphabet, molecule)()
    usual = np.array(pyhmmer.plan7.Background(alphabet).residue_frequencies)
    weights = usual * np.exp(rng.uniform(0.6, 2.2, (nodes, 1)) * rng.normal(size=(nodes, alphabet.K)))
    hmm: Any = pyhmmer.plan7.HMM(alphabet, nodes, "demo")
    np.asarray(hmm.match_emissions)[1:] = weights / weights.sum(axis=1, keepdims=True)
    np.asarray(hmm.match_emissions)[0, 0] = 1
    np.asarray(hmm.insert_emissions)[:] = usual
    moves = np.asarray(hmm.transition_probabilities)
    moves[:] = 0.96, 0.02, 0.02, 0.6, 0.4, 0.6, 0.4
    moves[[0, -1], 5:], moves[-1, :3] = (1, 0), (1, 0, 0)
    hmm.set_consensus()
    hmm.set_composition()
    return Profile(hmm)


def demo_targets(profile: Profile) -> list[Target]:
    """Members, whole or in part; and noise."""
    rng, alphabet = np.random.RandomState(2009), profile.alphabet
    whole = Profile(profile.hmm, mode="global").sampler(Tilt(), _NODES, profile.background)
    members = (alphabet.decode(codes) for codes in whole.draw(8, derive_seed("demo"), 1))

    def noise(length: int) -> str:
        return "".join(alphabet.decode(rng.choice(len(alphabet), length, p=profile.background.frequencies)))

    planted = []
    for size, member in zip((60, 60, 60, 45, 45, 30, 30, 20), members, strict=True):
        before = noise(rng.randint(20, 200))
        truth = f"member at {len(before) + 1}-{len(before) + size}"
        planted.append((truth, before + "".join(member[:size]) + noise(rng.randint(20, 200))))
    planted += [("noise", noise(rng.randint(100, 500))) for _ in range(_NOISE - len(planted))]
    return [Target(f"seq{number:04}", *planted[i]) for number, i in enumerate(rng.permutation(len(planted)), 1)]
