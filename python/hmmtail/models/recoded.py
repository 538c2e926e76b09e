"""A model seen through another order of its symbols, so that it can be the foreground for a model in that order."""

from dataclasses import replace

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, digest
from hmmtail.errors import InputError
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Chain
from hmmtail.models.base import FunctionSampler, Length, Model, Sampler, Tilt
from hmmtail.models.batch import Batch


class Recoded(Model):
    def __init__(self, model: Model, alphabet: Alphabet | None) -> None:
        theirs = model.alphabet
        codes = [theirs.code(symbol) for symbol in alphabet] if alphabet and theirs else []
        if not alphabet or not theirs or set(codes) != set(range(len(theirs))) or len(codes) != len(theirs):
            raise InputError(f"foreground {model.name} is over other symbols than the model that scores")
        assert isinstance(model.background, Chain)
        self.model, self.name, self.natural_beta = model, model.name, model.natural_beta
        self.alphabet, self.background = alphabet, model.background.on(alphabet)
        self._inward = np.array(codes, alphabet.dtype)
        self._outward = np.argsort(self._inward).astype(alphabet.dtype)

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        return self.model.evaluate(replace(batch, values=self._inward[batch.values]), reduction, tilt, threads)

    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        inner = self.model.sampler(tilt, length, self.model.check_background(background))

        def draw(count: int, seed: int, threads: int | None) -> Batch:
            batch = inner.draw(count, seed, threads)
            return replace(batch, values=self._outward[batch.values])

        return FunctionSampler(inner.log_z, draw)

    def cells(self, length: Length) -> float:
        return self.model.cells(length)

    def check_length(self, length: object) -> Length:
        return self.model.check_length(length)

    @property
    def fingerprint(self) -> str:
        return digest(self.model.fingerprint, self._inward)
