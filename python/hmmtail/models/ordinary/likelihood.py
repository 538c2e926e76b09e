"""An HMM over a flat background: its score is the log-likelihood, and its foreground is the HMM itself.

Tilt(1, 1) is the HMM. Lower tilts flatten its emissions, which makes them proposals for the lower tail.
"""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, Ints, digest, log, normalized, scale_scores
from hmmtail.errors import InputError
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Frequencies
from hmmtail.models.base import Length, Model, Sampler, Scoring, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.autoregressive import Autoregressive
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixing import Mixing, mixing_of
from hmmtail.models.ordinary.numeric import Numeric

_LEVEL_MEMORY = 400  # steps; a slower level acts on the likelihood only through small differences between states


def likelihood_of(hmm: HMM) -> "Likelihood":
    emissions = hmm.emissions
    assert isinstance(emissions, Categorical | Numeric)
    return _OfSymbols(hmm, emissions) if isinstance(emissions, Categorical) else _OfNumbers(hmm, emissions)


class Likelihood(Model):
    takes_missing_values = True

    def __init__(self, hmm: HMM, background: Background) -> None:
        self.hmm, self.name, self.alphabet, self.background = hmm, hmm.name, hmm.alphabet, background

    @abstractmethod
    def sampler(self, tilt: Tilt, length: Length | Gaps, background: Background) -> Sampler: ...

    def score_batch(self, batch: Batch, scoring: Scoring, threads: int | None) -> Floats:
        return self.hmm.log_likelihood_batch(batch, threads)

    @cached_property
    def mixing(self) -> Mixing:
        mixing, emissions = mixing_of(self.hmm.dynamics.trellis), self.hmm.emissions
        if not isinstance(emissions, Autoregressive):
            return mixing
        return mixing._replace(
            horizon=max(mixing.horizon, math.ceil(min(4 * emissions.memory, _LEVEL_MEMORY)) + emissions.lags)
        )

    def cells(self, length: Length) -> float:
        return self.hmm.cells(length)

    @cached_property
    def fingerprint(self) -> str:
        return digest("likelihood", self.hmm.fingerprint)


class _OfSymbols(Likelihood):
    """The background is uniform. A negative tilt goes by the symbols' long-run frequencies, since a symbol that is rare
    in one state does not lower the likelihood if it is common in another."""

    alphabet: Alphabet

    def __init__(self, hmm: HMM, emissions: Categorical) -> None:
        self._log_frequencies = log(hmm.dynamics.occupancy @ emissions.probabilities)
        self._count, self.alphabet = np.isfinite(self._log_frequencies).sum(), emissions.alphabet
        super().__init__(hmm, self._noise(0))

    def _noise(self, beta: float) -> Frequencies:
        logs = scale_scores(self._log_frequencies, beta)
        return Frequencies(self.alphabet, normalized(np.exp(logs - logs.max()), 0))

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        odds = self.hmm.log_odds(
            batch, reduction, Tilt(tilt.transition, max(tilt.emission, 0)), self.background, threads
        )
        if tilt.emission >= 0:
            return odds
        noise = self._noise(tilt.emission).log_probability(batch, threads)
        return odds + noise - self.background.log_probability(batch, threads)

    def sampler(self, tilt: Tilt, length: Length | Gaps, background: Background) -> Sampler:
        assert not isinstance(length, tuple) and background is self.background
        positive, noise = Tilt(tilt.transition, max(tilt.emission, 0)), self._noise(min(tilt.emission, 0))
        return self.hmm.emissions.sampler(self.hmm.dynamics.trellis, positive, length, background, noise)

    def offset(self, lengths: Ints) -> Floats:
        return lengths.astype(np.float64) * math.log(self._count)


class _OfNumbers(Likelihood):
    """A tilt of 0 or less diverges."""

    def __init__(self, hmm: HMM, emissions: Numeric) -> None:
        super().__init__(hmm, _Flat())
        self._emissions = emissions

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        return self.hmm.surrogate.log_odds(batch, reduction, tilt, None, threads)

    def sampler(self, tilt: Tilt, length: Length | Gaps, background: Background) -> Sampler:
        assert not isinstance(length, tuple) and background is self.background
        return self._emissions.tempered_sampler(self.hmm.dynamics.trellis, tilt, length, [])


class _Flat(Background):
    """Gives every sequence of numbers the weight 1."""

    fingerprint = "flat"

    def draw(self, count: int, length: int, seed: int, threads: int | None) -> Batch:
        raise InputError("a flat background cannot be drawn from")

    def log_probability(self, batch: Batch, threads: int | None) -> Floats:
        return np.zeros(len(batch))
