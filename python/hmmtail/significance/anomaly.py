"""How abnormal a sequence is for an HMM, as a whole or window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmtail.arrays import LN10, Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.errors import InputError, check_seed, escaped, whole_number
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import likelihood_of
from hmmtail.models.ordinary.recordings import Recordings, Times
from hmmtail.rates.thresholds import Threshold, log_rate
from hmmtail.sampling.estimate import Z95
from hmmtail.significance.significance import Significance

_AT_ONCE = 1 << 22  # positions of overlapping windows, which lags copy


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
    """Arrays with an entry for each window, which is sequence[start:end].

    The times are those of its first and last step, if the data has times.
    """

    start: Ints
    end: Ints
    start_time: Times | None = None
    end_time: Times | None = None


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
    """The anomaly p-value of each stretch of `window` steps, judged as a stretch from anywhere in a run.

    Windows start `step` apart, by default half a window, and the last one ends with the sequence.
    """
    detector = WindowDetector(hmm, seed, threads, window=window, step=step)
    given = Recordings.of(sequence, hmm.columns)
    batch, _ = hmm.emissions.encode(given.sequences, threads)
    if len(batch) != 1:
        raise InputError(f"anomaly_windows takes one sequence, not {len(batch):,}")
    return detector.judge_windows(batch, [given.times_of(0, batch.lengths[0])])[0]


def anomaly_threshold(
    hmm: HMM,
    rate: float | None = None,
    length: int | None = None,
    *,
    window: int | None = None,
    log10_rate: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Threshold:
    """The log-likelihood whose anomaly p-value is `rate`: for a whole sequence of `length`, or for a `window`.

    It is the result's `score`, and holds where no value is missing. Lower ones have lower p-values.
    """
    if (length is None) == (window is None):
        raise InputError("give either length or window")
    detector = (
        Detector(hmm, seed, threads) if window is None else WindowDetector(hmm, seed, threads, window=window, step=None)
    )
    steps = hmm.check_length(window or length)
    calibration, wanted = detector.calibration, log_rate(rate, log10_rate) / LN10
    score = calibration.threshold(None, steps, log10_rate=wanted, threads=threads)
    _, error, converged = calibration.look_up(score, steps, threads=threads)
    low, high = (
        calibration.threshold(None, steps, log10_rate=min(wanted + z * float(error), 0.0), threads=threads)
        for z in (-Z95, Z95)
    )
    noise = f"the HMM {escaped(hmm.name)} itself"
    return Threshold(float(score), float(low), float(high), None, bool(converged and np.isfinite(score)), noise)


class Detector:
    """The lower tail of an HMM's log-likelihood under the HMM itself, for one batch after another."""

    def __init__(self, hmm: Model, seed: int, threads: int | None) -> None:
        self.hmm = ordinary(hmm)
        model = likelihood_of(self.hmm)
        self.calibration = Calibration(model, model.scoring(None), model.background, check_seed(seed), anomaly=True)
        self._pipeline = Significance(self.calibration, threads=threads)

    def judge(self, batch: Batch) -> Anomalies:
        found = self._pipeline.run(batch)
        return Anomalies(found.score, found.log10_p, found.log10_p_error, found.converged)


class WindowDetector(Detector):
    def __init__(self, hmm: Model, seed: int, threads: int | None, *, window: int, step: int | None) -> None:
        self.window = whole_number("window", window, 1, 2**53)
        self.step = (self.window + 1) // 2 if step is None else whole_number("step", step, 1, 2**53)
        super().__init__(ordinary(hmm).midway(self.window), seed, threads)

    def judge_windows(self, batch: Batch, times: Sequence[Times | None]) -> list[Windows]:
        """Those of each sequence. A sequence that is shorter than a window is one."""
        last = np.maximum(batch.lengths - self.window, 0)
        counts = np.where(batch.lengths > 0, 1 - (-last // self.step), 0)
        return self.judge_at(
            batch, [np.minimum(self.step * np.arange(n), end) for n, end in zip(counts, last, strict=True)], times
        )

    def judge_at(self, batch: Batch, starts: Sequence[Ints], times: Sequence[Times | None]) -> list[Windows]:
        """The windows that start at these places in each sequence."""
        counts = [len(each) for each in starts]
        owner, start = np.repeat(np.arange(len(batch)), counts), np.concatenate(starts)
        lengths = np.minimum(batch.lengths[owner], self.window)
        windows, most = Batch(batch.values, batch.starts[owner] + start, lengths), max(_AT_ONCE // self.window, 1)
        parts = [
            vars(self.judge(windows.take(slice(i, i + most)))).values() for i in range(0, max(len(start), 1), most)
        ]
        columns = *map(np.concatenate, zip(*parts, strict=True)), start, start + lengths
        found = [
            Windows(*each)
            for each in zip(*(np.split(column, np.cumsum(counts)[:-1]) for column in columns), strict=True)
        ]
        return [
            each if own is None else replace(each, start_time=own[each.start], end_time=own[each.end - 1])
            for each, own in zip(found, times, strict=True)
        ]


def ordinary(model: Model) -> HMM:
    if not isinstance(model, HMM):
        raise InputError(f"anomaly p-values are for ordinary HMMs, not for a {type(model).__name__}")
    return model
