"""Seeded random models and sequences. Each function takes a numpy Generator."""

import msgspec
import numpy as np
import pyhmmer

from hmmtail.models.boltzmann import FORMAT, Boltzmann, Description


def random_hmm(rng, nodes, *, molecule="amino", zeros=0.0, sharpness=1.0, gaps=0.1):
    """A pyhmmer.plan7.HMM over `amino`, `dna` or `rna`.

    `zeros` is the share of transitions and match emissions that are impossible, `sharpness` the spread of the
    emissions' logs, and `gaps` the usual probability of opening a gap.
    """
    alphabet = getattr(pyhmmer.easel.Alphabet, molecule)()
    hmm = pyhmmer.plan7.HMM(alphabet, nodes, "random")

    def rows(weights):
        kept = rng.random(weights.shape) >= zeros
        kept[np.arange(len(kept)), rng.integers(weights.shape[1], size=len(kept))] |= ~kept.any(axis=1)
        return weights * kept / (weights * kept).sum(axis=1, keepdims=True)

    def moves(*usual):
        return rows(np.array(usual) * rng.uniform(0.3, 1.7, (nodes + 1, len(usual))))

    transitions = np.hstack([moves(1 - gaps, gaps / 2, gaps / 2), moves(0.6, 0.4), moves(0.6, 0.4)])
    transitions[[0, -1], 5:] = 1, 0  # there is no D state before the first node or after the last
    transitions[-1, :3] = 1, 0, 0
    np.asarray(hmm.transition_probabilities)[:] = transitions
    np.asarray(hmm.match_emissions)[1:] = rows(np.exp(sharpness * rng.normal(size=(nodes, alphabet.K))))
    np.asarray(hmm.match_emissions)[0, 0] = 1
    np.asarray(hmm.insert_emissions)[:] = pyhmmer.plan7.Background(alphabet).residue_frequencies
    hmm.set_consensus()
    return hmm


def random_graph(rng, states=4, *, alphabet="abc", density=0.5, zeros=0.2, scale=1.0):
    """A JSON model as a dict, with silent and emitting states and transitions, and no silent cycle.

    `density` is the share of state pairs with a transition, `zeros` the share of impossible emissions, and `scale` the
    spread of all scores. Nothing ensures that it can emit any given length.
    """

    def score():
        return float(scale * rng.normal())

    def emit():
        return {symbol: score() for symbol in alphabet if rng.random() >= zeros}

    emits = rng.random(states) < 0.6
    emits[rng.integers(states)] = True
    transitions = []
    for source, target in np.ndindex(states, states):
        if target == source + 1 or rng.random() < density:
            must_emit = target <= source and not emits[target]
            extra = {"emit": emit()} if must_emit or rng.random() < 0.2 else {}
            transitions.append({"from": f"s{source}", "to": f"s{target}", "score": score(), **extra})
    return {
        "format": FORMAT,
        "alphabet": list(alphabet),
        "background": dict(zip(alphabet, rng.dirichlet(np.full(len(alphabet), 5)).tolist(), strict=True)),
        "start": "s0",
        "end": f"s{states - 1}",
        "states": {
            f"s{i}": {"score": score()} | ({"emit": emit()} if emits[i] else {}) for i in rng.permutation(states)
        },
        "transitions": transitions,
    }


def graph_model(description):
    """The model of a JSON dict, without a file."""
    return Boltzmann(msgspec.convert(description, Description))


def random_text(rng, symbols, length):
    return "".join(rng.choice(list(symbols), length))
