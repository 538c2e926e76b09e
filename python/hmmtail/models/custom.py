"""Noise that is known only by its probabilities (Eq 32)."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import InputError
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background
from hmmtail.models.batch import Batch


class CustomBackground:
    """Any background that can give log Pr(D). It goes wherever `background=` does.

    `log_probability` takes a list of sequences of one length and returns the natural log of each one's probability
    among all sequences of that length. Draws come from `approximation`, which is anything else that `background=`
    takes (by default the model's own), and are reweighted. It must be able to emit all that this background can.
    """

    def __init__(self, log_probability: Callable[[list[Any]], Any], approximation: object = None) -> None:
        if not callable(log_probability):
            raise InputError(f"log_probability must be a function, not {type(log_probability).__name__}")
        self.log_probability, self.approximation = log_probability, approximation


class Reweighted(Background):
    """A CustomBackground in one model's codes."""

    def __init__(self, custom: CustomBackground, alphabet: Alphabet | None, approximation: Background) -> None:
        self._function, self._alphabet, self._approximation = custom.log_probability, alphabet, approximation
        self._token = os.urandom(16).hex()

    @property
    def approximation(self) -> Background:
        return self._approximation

    @property
    def fingerprint(self) -> str:
        """A function has no content to digest, so no two are ever taken for the same."""
        return self._token

    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch:
        raise InputError("a CustomBackground cannot be drawn from")

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        sequences = [self._alphabet.decode(codes) if self._alphabet else codes for codes in batch]
        logs = np.asarray(self._function(sequences) if sequences else [], np.float64)
        if logs.shape != (len(batch),) or not (logs < np.inf).all():
            raise InputError("log_probability must return one number for each sequence, and never NaN or +inf")
        return logs
