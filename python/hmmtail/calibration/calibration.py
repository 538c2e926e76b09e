"""p-values and thresholds at any score and length."""

import contextlib
import copy
import math
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hmmtail.arrays import LN10, Bools, Floats, Ints, as_floats
from hmmtail.calibration import store
from hmmtail.calibration.knots import BULK, FAR
from hmmtail.calibration.levels import levels_of, scores_at
from hmmtail.calibration.surface import Surface, as_length
from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import Source, source_name
from hmmtail.models.background import Background
from hmmtail.models.base import Length, Model, Scoring
from hmmtail.rates.arguments import check_model, check_seed
from hmmtail.rates.thresholds import log_rate
from hmmtail.sampling.experiment import lowest_tie
from hmmtail.sampling.mixture import Progress


class Tail(NamedTuple):
    """Arrays with an entry for each score. Where `converged` is false, p is an upper limit."""

    log10_p: Floats
    error: Floats  # the standard error of log10_p
    converged: Bools


class Calibration:
    """A model's tail at every length. It samples what a call needs, and keeps that in the cache. `calibrate` makes one.

    With `anomaly`, it is the lower tail under the model's own foreground instead of the upper tail under noise.
    """

    def __init__(
        self, model: Model, scoring: Scoring, background: Background, seed: int, *, anomaly: bool = False
    ) -> None:
        self.model, self.scoring, self.background = model, scoring, background
        self._sign = -1 if anomaly else 1
        self._cached = background.approximation is background
        key = store.Key(model.fingerprint, scoring.kind, scoring.temperature, background.fingerprint, anomaly, seed)
        self.stored = store.Stored(key, model.name)
        self._start()

    def _start(self) -> None:
        if self._cached:
            store.read_cache(self.stored)
        self._lock = threading.RLock()
        self._surface = Surface(self.model, self.scoring, self.background, self.stored)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = vars(self) | {"stored": copy.deepcopy(self.stored)}
        return {name: value for name, value in state.items() if name not in ("_lock", "_surface")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def __repr__(self) -> str:
        return f"<Calibration of {self.model.name}, {self.scoring.kind}: {len(self.lengths)} lengths sampled>"

    @property
    def lengths(self) -> list[Length]:
        """Those that have been sampled so far."""
        return sorted(self.stored.knots)

    def log10_p(self, scores: Any, lengths: Any, *, threads: int | None = None) -> tuple[Any, Any]:
        """The log10 p-value of each score at its length, and its standard error. One length may serve many scores."""
        scores, lengths, shape = self._paired(as_floats("scores", scores), lengths)
        scores = self._sign * scores
        levels, errors = np.where(scores == np.inf, np.inf, 0.0), np.zeros(len(scores))
        known = np.flatnonzero(np.isfinite(scores) & _not_empty(lengths))
        with self._sampling(threads):
            levels[known], errors[known] = levels_of(self._surface, scores[known], lengths[known])
        return (0.0 - levels / LN10).reshape(shape)[()], (errors / LN10).reshape(shape)[()]

    def look_up(self, scores: Floats, lengths: Ints, *, threads: int | None = None) -> Tail:
        """As `log10_p`, for flat arrays of one size."""
        log10_p, error = self.log10_p(scores, lengths, threads=threads)
        return Tail(log10_p, error, error <= 0.3 + 0.02 * np.abs(log10_p))

    def lowest_scores(self, log10_p: float, lengths: Ints, *, threads: int | None = None) -> Floats:
        """For each length, a score below which the p-value is above `log10_p`. It samples far less than `threshold`."""
        bar, lowest = 0.85 * min(-log10_p * LN10, FAR) - 1, np.full(len(lengths), -np.inf)
        known = np.flatnonzero(_not_empty(lengths))
        with self._sampling(threads):
            for place, members in self._surface.places(lengths[known]) if bar >= BULK else ():
                part = known[members]
                lowest[part] = self._surface.scores(place, lengths[part], np.array([bar]), True)[0][:, 0] - 1e-3
        return lowest

    def threshold(
        self,
        rate: float | None = None,
        length: Any = None,
        *,
        log10_rate: float | None = None,
        threads: int | None = None,
    ) -> Any:
        """The score whose p-value is `rate`, at a length or at each of a list of them."""
        level = -log_rate(rate, log10_rate)
        _, lengths, shape = self._paired(np.zeros(()), length, least=1)
        with self._sampling(threads):
            scores = scores_at(self._surface, level, lengths)
        return (self._sign * scores).reshape(shape)[()]

    def might_reach(self, scores: Floats, lengths: Ints, log10_p: float, threads: int | None) -> Bools:
        """False for scores whose p-value is plainly above `log10_p`. It samples far less than their p-values would."""
        level, scores = min(-log10_p * LN10, FAR), self._sign * scores
        if level <= 0:
            return np.ones(len(scores), bool)
        possible = (scores > -np.inf) & _not_empty(lengths)
        if level <= BULK + 0.2:
            return possible
        with self._sampling(threads):
            if len(scores) <= 4 and not self.stored.knots:
                for i in np.flatnonzero(possible):
                    possible[i] = not self._often_beaten(scores[i], as_length(lengths[i]), level)
            for rough, bar in (True, 0.85 * level - 1), (False, level - 0.2):
                known = np.flatnonzero(possible)
                for place, members in self._surface.places(lengths[known]) if bar >= BULK else ():
                    part = known[members]
                    possible[part] = (
                        scores[part]
                        >= self._surface.scores(place, lengths[part], np.array([bar]), rough)[0][:, 0] - 1e-3
                    )
        return possible

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what has been sampled so far, for `calibration=` and `--calibration` to read."""
        with self._lock:
            store.write(path, [self.stored])

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        lengths: Iterable[Any] = (30, 300, 3000),
        down_to: float = -20,
    ) -> Any:
        """p-value against score at these lengths, as a matplotlib figure. It needs the `plot` extra."""
        from hmmtail.plot import plot_calibration

        return plot_calibration(self, lengths, down_to, path)

    def adopt(self, shipped: dict[store.Key, store.Stored], source: str) -> None:
        """Takes this model's entry of a calibration file, in preference to the cache."""
        key = self.stored.key
        if key not in shipped:
            same = [other for other in shipped if other.model == key.model]
            fields = [name for name in key.__struct_fields__ if same and getattr(same[0], name) != getattr(key, name)]
            cause = (
                f"was made with another {' and '.join(fields)} for"
                if same
                else "holds no calibration, in this mode, of"
            )
            raise InputError(f"{source}: {cause} {self.model.name}")
        with self._lock:
            cached, self.stored = self.stored, store.Stored(key, self.model.name)
            self.stored.merge(shipped[key])
            self.stored.merge(cached)
            self._surface = Surface(self.model, self.scoring, self.background, self.stored)

    @contextlib.contextmanager
    def _sampling(self, threads: int | None) -> Iterator[None]:
        with self._lock:
            self._surface.threads, size = threads, self.stored.size()
            try:
                yield
            finally:
                if self._cached and self.stored.size() > size:
                    store.write_cache(self.stored)

    def _paired(self, scores: Floats, lengths: Any, least: int = 0) -> tuple[Floats, Ints, tuple[int, ...]]:
        """Flat and checked, with a length (or a pair of them) for each score; and their common shape."""
        given = as_floats("length", lengths)
        pair = self.model.length_shape
        if given.shape[given.ndim - len(pair) :] != pair:
            raise InputError(f"length must be a pair for {self.model.name}")
        if not (np.isfinite(given) & (given >= least) & (given == np.floor(given)) & (given < 2**53)).all():
            raise InputError(f"length must be a whole number, at least {least}")
        try:
            shape = np.broadcast_shapes(scores.shape, given.shape[: given.ndim - len(pair)])
        except ValueError:
            raise InputError("scores and lengths differ in number") from None
        lengths = np.broadcast_to(given.astype(np.int64), shape + pair).reshape(-1, *pair)
        return np.broadcast_to(scores, shape).ravel(), lengths, shape

    def _often_beaten(self, score: float, length: Length, level: float) -> bool:
        """Whether more of a few dozen draws reach the score than once in a million times would at twice that p."""
        experiment = self._surface.experiment(length).branch("glance")
        if experiment.natural is not experiment.source or 64 * experiment.cells > 1e9:
            return False
        hits = int(np.sum(experiment.scores(experiment.draw((experiment.natural, 64))) >= lowest_tie(score)))
        return hits * (math.log(2 * 64) - level) - math.lgamma(hits + 1) < math.log(1e-6)


def _not_empty(lengths: Ints) -> Bools:
    return np.asarray(lengths > 0 if lengths.ndim == 1 else (lengths > 0).all(axis=1))


def calibrate(
    model: Model,
    *,
    kind: str | None = None,
    temperature: float = 1.0,
    background: object = None,
    lengths: Iterable[Any] = (),
    down_to: float = -30,
    file: Source | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """A calibration, which serves any length and samples when it is first asked.

    For `lengths` it samples now, down to a log10 p-value of `down_to`. `file` is one that `Calibration.save` wrote.
    """
    scoring, noise = check_model(model).scoring(kind, temperature), model.check_background(background)
    calibration = Calibration(model, scoring, noise, check_seed(seed))
    if file is not None:
        calibration.adopt(store.read(file), source_name(file))
    down_to = real_number("down_to", down_to, -1e6, 0)
    wanted = [model.check_length(length) for length in (lengths if isinstance(lengths, Iterable) else [lengths])]
    for done, length in enumerate(wanted, 1):
        calibration.threshold(0.5, length, threads=threads)
        calibration.threshold(length=length, log10_rate=down_to, threads=threads)
        if progress:
            progress(done, len(wanted))
    return calibration
