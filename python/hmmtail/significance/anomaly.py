"""How abnormal a sequence is for an HMM, as a whole or window by window."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.errors import InputError, check_seed, whole_number
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import likelihood_of
from hmmtail.significance.significance import Significance


@dataclass(frozen=True)
class Anomalies:
    """Arrays with an entry for each sequence, or numbers for one sequence.

    The error is a standard error. Where `converged` is false, p is an upper limit.
    """

    log_likelihood: Floats
    log10_p: Floats
    log10_p_error: Floats
    converged: Bools


@dataclass(frozen=True)
class Windows(Anomalies):
    """Arrays with an entry for each window, which is sequence[start:end]."""

    start: Ints
    end: Ints


def anomaly_pvalues(hmm: HMM, sequences: Any, *, seed: int = 0, threads: int | None = None) -> Anomalies:
    """The chance that the HMM itself emits a sequence of each one's length, with the same values missing, whose
    log-likelihood is this low or lower."""
    detector = Detector(hmm, seed, threads)
    batch, single = hmm.encode(sequences, threads)
    found = detector.judge(batch)
    return Anomalies(*(column[0] for column in vars(found).values())) if single else found


def anomaly_windows(
    hmm: HMM, sequence: Any, *, window: int, step: int | None = None, seed: int = 0, threads: int | None = None
) -> Windows:
    """The anomaly p-value of each stretch of `window` steps, judged as a stretch from anywhere in a long run.

    Windows start `step` apart, by default half a window, and the last one ends with the sequence.
    """
    detector = WindowDetector(hmm, seed, threads, window=window, step=step)
    batch, _ = hmm.encode(sequence, threads)
    if len(batch) != 1:
        raise InputError(f"anomaly_windows takes one sequence, not {len(batch):,}")
    return detector.judge_windows(batch)[0]


class Detector:
    """The lower tail of an HMM's log-likelihood under the HMM itself, for one batch after another."""

    def __init__(self, hmm: Model, seed: int, threads: int | None) -> None:
        self.hmm = _ordinary(hmm)
        model = likelihood_of(self.hmm)
        calibration = Calibration(model, model.scoring(None), model.background, check_seed(seed), anomaly=True)
        self._pipeline = Significance(calibration, threads=threads)

    def judge(self, batch: Batch) -> Anomalies:
        found = self._pipeline.run(batch)
        return Anomalies(found.score, found.log10_p, found.log10_p_error, found.converged)


class WindowDetector(Detector):
    def __init__(self, hmm: Model, seed: int, threads: int | None, *, window: int, step: int | None) -> None:
        self._window = whole_number("window", window, 1, 2**53)
        self._step = (self._window + 1) // 2 if step is None else whole_number("step", step, 1, 2**53)
        super().__init__(_ordinary(hmm).midway(), seed, threads)

    def judge_windows(self, batch: Batch) -> list[Windows]:
        """Those of each sequence. A sequence that is shorter than a window is one."""
        last = np.maximum(batch.lengths - self._window, 0)
        counts = np.where(batch.lengths > 0, 1 - (-last // self._step), 0)
        owner, ends = np.repeat(np.arange(len(batch)), counts), np.cumsum(counts)
        start = np.minimum(self._step * (np.arange(len(owner)) - (ends - counts)[owner]), last[owner])
        lengths = np.minimum(batch.lengths[owner], self._window)
        found = self.judge(Batch(batch.values, batch.starts[owner] + start, lengths))
        columns = (np.split(column, ends[:-1]) for column in (*vars(found).values(), start, start + lengths))
        return [Windows(*parts) for parts in zip(*columns, strict=True)]


def _ordinary(model: Model) -> HMM:
    if not isinstance(model, HMM):
        raise InputError(f"anomaly p-values are for ordinary HMMs, not for a {type(model).__name__}")
    return model
