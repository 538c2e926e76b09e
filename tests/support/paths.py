"""The first link in the chain of trust: every path of a small model, listed one by one."""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax


def graph_paths(description, text):
    """The (transition, emission) scores of each path of a JSON model that emits the text."""
    states = description["states"]

    def emitted(emit, position):
        """The position after an optional emission and its score, if the text allows it."""
        if emit is None:
            yield position, 0.0
        elif position < len(text) and text[position] in emit:
            yield position + 1, emit[text[position]]

    def enter(name, position, moves, emissions):
        moves += states[name].get("score", 0)
        for here, score in emitted(states[name].get("emit"), position):
            if name == description["end"] and here == len(text):
                yield moves, emissions + score
            for step in description["transitions"]:
                for after, own in emitted(step.get("emit"), here) if step["from"] == name else ():
                    yield from enter(step["to"], after, moves + step.get("score", 0), emissions + score + own)

    return np.array(list(enter(description["start"], 0, 0.0, 0.0))).reshape(-1, 2)


def combined(path_scores, kind, temperature=1.0):
    """Eq 1, 2, 3 and 31."""
    if len(path_scores) == 0:
        return -np.inf
    if kind == "max":
        return path_scores.max()
    if kind == "average":
        return softmax(path_scores / temperature) @ path_scores
    temperature = temperature if kind == "free" else 1
    return temperature * logsumexp(path_scores / temperature)


def all_texts(symbols, length):
    return ["".join(letters) for letters in itertools.product(symbols, repeat=length)]


def chance(background, text):
    return np.prod([background[symbol] for symbol in text])
