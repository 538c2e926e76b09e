"""Following a signal as it arrives."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from hmmtail.arrays import Floats, log_sum, normalized
from hmmtail.errors import InputError
from hmmtail.models.batch import Batch
from hmmtail.models.objects import is_series
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric
from hmmtail.models.ordinary.recordings import Recordings
from hmmtail.models.ordinary.symbols import Symbols, is_missing, is_table
from hmmtail.significance.anomaly import WindowDetector, ordinary

_AT_ONCE = 1 << 20  # steps x nodes


class Monitor:
    """Takes a signal's steps as they come. Its memory, and its time for each step, do not grow with the signal.

    `probabilities` are those of the states at the latest step, given all so far, and `log_likelihood` is that of all
    `steps` so far. With a `window`, `log10_p` is the anomaly p-value of so many latest steps.

    A value that the model rules out makes `log_likelihood` -inf for good. The probabilities treat it as missing.
    """

    def __init__(self, hmm: HMM, window: int | None = None, *, seed: int = 0, threads: int | None = None) -> None:
        self.hmm, self.steps, self.log_likelihood = ordinary(hmm), 0, 0.0
        self._detector = None if window is None else WindowDetector(hmm, seed, threads, window=window, step=None)
        self._trellis = hmm.dynamics.trellis  # its `initial` is where the next step may be
        self._nodes = self._trellis.initial  # log probabilities
        self._blank = hmm.emissions.blank_step
        self._kept = max(self._detector.window if self._detector else 0, hmm.emissions.lags)
        self._store, self._end = self._blank[:0], 0  # the latest values end there

    def __repr__(self) -> str:
        return f"<Monitor of {self.hmm.name}: {self.steps:,} steps, log-likelihood {self.log_likelihood:.4f}>"

    @property
    def probabilities(self) -> Floats:
        """Before the first step, they are those of that step."""
        return normalized(np.bincount(self._trellis.state, np.exp(self._nodes)).astype(np.float64), 0)

    @property
    def log10_p(self) -> float:
        """Until a window is full, it is that of the steps so far. The first at each length takes time to sample."""
        if self._detector is None:
            raise InputError("log10_p needs a Monitor with a window")
        return float(self._detector.judge(Batch.of_rows(self._latest(self._detector.window)[None])).log10_p[0])

    def update(self, values: Any) -> None:
        """Takes the next steps, as a sequence; or one step, as a value or a row of features."""
        steps = _encode_steps(self.hmm, values)
        most = max(_AT_ONCE // len(self._nodes), 1)
        while len(steps):
            taken = self._advance(steps[:most])
            if not taken:
                self.log_likelihood, taken = -np.inf, 1
                self._advance(self._blank)
            self._remember(steps[:taken])
            self.steps, steps = self.steps + taken, steps[taken:]

    def _advance(self, steps: Any) -> int:
        """Filters as many of them as are possible. One more, blank step shows where the next may be."""
        emissions, earlier = self.hmm.emissions, self._latest(self.hmm.emissions.lags)
        observed = emissions.observe_after(np.concatenate([earlier, steps, self._blank]), len(earlier))
        table = self._trellis.on(observed, 1).forward(True)
        if (total := np.logaddexp.reduce(table[-2])) == -np.inf:
            possible = int(np.isfinite(log_sum(table[:-1])).sum())
            return possible and self._advance(steps[:possible])
        self.log_likelihood += float(total)
        self._nodes, self._trellis = table[-2] - total, replace(self._trellis, initial=table[-1] - total)
        return len(steps)

    def _latest(self, count: int) -> Any:
        return self._store[max(self._end - count, 0) : self._end]

    def _remember(self, steps: Any) -> None:
        """In a store of twice the size, which is moved only when it is full."""
        steps = steps[max(len(steps) - self._kept, 0) :]
        if self._end + len(steps) > len(self._store):
            held = np.concatenate([self._latest(self._kept - len(steps)), steps])
            self._store, self._end = np.concatenate([held, held]), len(held)
        else:
            self._store[self._end : self._end + len(steps)] = steps
            self._end += len(steps)


def _encode_steps(hmm: HMM, values: Any) -> Any:
    """One sequence, or one step of one: a value, or a row of features."""
    if is_missing(values):
        return hmm.emissions.blank_step
    several = isinstance(hmm.emissions, Numeric) and hmm.emissions.features > 1
    if hmm.columns and (
        isinstance(values, Mapping) or (several and is_series(values) and values.index.dtype.kind not in "iu")
    ):
        if lacking := [name for name in hmm.columns if name not in values]:
            raise InputError(f"the step has no {lacking[0]!r}, which the model was trained on")
        values = np.array([[values[name] for name in hmm.columns]], object)
    elif isinstance(values, Number | np.bool_):
        values = np.array([values])
    elif isinstance(values, str) and hmm.alphabet and hmm.alphabet.code(values) is not None:
        return np.array([hmm.alphabet.code(values)], hmm.alphabet.dtype)
    elif isinstance(values, list | tuple) and hmm.alphabet and not hmm.alphabet.has_words:
        values = np.array(values, object)  # of characters, which would be so many sequences
    elif (
        several
        and isinstance(values, Collection)
        and len(values)
        and not isinstance(next(iter(values)), Iterable)
        and not is_table(values)
    ):
        values = np.array([list(values)])
    values = Recordings.of(values, hmm.columns).sequences
    batch = (
        hmm.alphabet.encode_part(values) if isinstance(hmm.alphabet, Symbols) else hmm.emissions.encode(values, 1)[0]
    )
    if len(batch) > 1:
        raise InputError(f"these are {len(batch):,} sequences, not the steps of one")
    return batch.values[: batch.lengths.sum()]
