"""A model of the sequences that have one pattern of missing values. All sampling works on it as on any model."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, digest
from hmmtail.errors import InputError
from hmmtail.models.background import Background, Chain
from hmmtail.models.base import Length, Model, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.hidden import Hidden
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.models.ordinary.trellis import ONE_STATE


class Gapped(Model):
    """It has one length, that of the gaps."""

    def __init__(self, model: HMM | Likelihood, gaps: Gaps) -> None:
        self.model, self.gaps = model, gaps
        self.name, self.alphabet, self.background = model.name, model.alphabet, model.background
        self._emissions = (model if isinstance(model, HMM) else model.hmm).emissions

    @property
    def surrogate(self) -> Model:
        return self if self.model.surrogate is self.model else self._surrogate

    @cached_property
    def _surrogate(self) -> Model:
        assert isinstance(self.model, HMM)
        return Gapped(self.model.surrogate, self.gaps)

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        if self.alphabet:  # a short length is enumerated, as complete sequences
            batch = replace(batch, values=self._emissions.blanked(batch, self.gaps.missing).values)
        return self.model.evaluate(batch, reduction, tilt, threads)

    def sampler(self, tilt: Tilt, length: Length, background: Background) -> Sampler:
        return self.model.sampler(tilt, self.gaps, background)

    def draw_noise(self, background: Background, count: int, length: Length, seed: int, threads: int | None) -> Batch:
        if background.approximation is not background:
            raise InputError("a CustomBackground cannot give the p-value of a sequence with missing values")
        if isinstance(background, Hidden):
            return background.sampler(self.gaps).draw(count, seed, threads)
        if isinstance(background, Chain) and background.order > 0:  # which starts afresh after each gap
            assert isinstance(self._emissions, Categorical)
            weights = np.zeros((1, len(self._emissions.alphabet)))
            return self._emissions.gapped_sampler(ONE_STATE, weights, background, 0.0, self.gaps).draw(
                count, seed, threads
            )
        return self._emissions.blanked(background.draw(count, len(self.gaps), seed, threads), self.gaps.missing)

    def offset(self, lengths: Ints) -> Floats:
        return self.model.offset(np.full(len(lengths), np.count_nonzero(~self.gaps.missing)))

    def cells(self, length: Length) -> float:
        return self.model.cells(length)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model.fingerprint, self.gaps.fingerprint)
