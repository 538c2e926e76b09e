"""p-values and thresholds at any score and length."""

import copy
import dataclasses
import os
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hmmtail import _core
from hmmtail.arrays import LN10, Bools, Floats, Ints, as_floats
from hmmtail.calibration import cache
from hmmtail.calibration.plan import Plan
from hmmtail.calibration.tables import BULK, Effort, Found, Tables
from hmmtail.errors import InputError, check_seed, real_number
from hmmtail.models.background import Background
from hmmtail.models.base import Length, Model, Scoring, check_model
from hmmtail.sampling.experiment import just_above, lowest_tie
from hmmtail.writing import write_bytes

if TYPE_CHECKING:  # A scan of profiles needs none of these, and they are slow to import.
    from hmmtail.calibration import files
    from hmmtail.calibration.build import Builder
    from hmmtail.io.streams import Source
    from hmmtail.sampling.mixture import Progress

# `lowest_scores` goes no deeper than a quarter of the length, within these bounds on -ln p. Hits are rare by then, and
# deeper tails would need further pools at every length.
_SCREEN_DEPTHS = 9, 40
_BARE_DEPTH = 25  # -ln p; a pool of bare hits reaches about as far
_PRECISE_TO = 8.5  # -ln p; from 9 on, a long target's tail follows another rule (cpp/tails/surface.cpp)
_GRID_STEP = 0.2  # of -ln p, in cpp/tails/lookup.cpp; a score is read between two points of that grid
_CLOSE_MARGIN = 1  # nats; the worst of 1,800 close lower estimates, on Pfam and on a gappy profile, was 0.6 too high
_CLOSE_TO = 20  # -ln p; a score that gets so far needs no near tail
_PLAINLY_FAR = 20  # bits; noise reaches a log-odds of s bits with a chance of at most about 2^-s
_LIKELY_HITS = 0.2  # by chance; real sequence gives several times as many


class Tail(NamedTuple):
    """Arrays with an entry for each score. Where `converged` is false, p is an upper limit."""

    log10_p: Floats
    error: Floats  # the standard error of log10_p
    converged: Bools


class Calibration:
    """A model's tail at every length. It samples what a call needs, and keeps that in the cache. `calibrate` makes one.

    With `anomaly`, it is the lower tail under the model's own foreground instead of the upper tail under noise.
    With a `shipped` file it starts from that, and leaves the cache alone.
    """

    def __init__(
        self,
        model: Model,
        scoring: Scoring,
        background: Background,
        seed: int,
        *,
        anomaly: bool = False,
        shipped: "files.Shipped | None" = None,
    ) -> None:
        self.model, self.scoring, self.background = model, scoring, background
        self._plan, self._sign = Plan(model, scoring, background, seed, anomaly), -1 if anomaly else 1
        self._uses_cache = shipped is None and self._plan.is_cacheable
        self._tables: Tables | None = None
        if shipped is not None:
            saved = shipped.entry(self._plan.key, model.name)
            self._tables = Tables(saved.layout or self._plan.general_layout(), saved.parts, saved.rules)
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = {name: value for name, value in vars(self).items() if name not in ("_lock", "_builder", "_path")}
            return state | {"_plan": dataclasses.replace(self._plan), "_tables": copy.copy(self._tables)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<Calibration of {self.model.name}, {self.scoring.kind}: {len(self.lengths)} lengths sampled>"

    @property
    def lengths(self) -> list[Length]:
        """Those that have been sampled so far."""
        return sorted({length for length, _ in self.saved().parts})

    def log10_p(self, scores: Any, lengths: Any, *, threads: int | None = None) -> tuple[Any, Any]:
        """The log10 p-value of each score at its length, and its standard error. One length may serve many scores.

        Where sampling cannot reach a score, the p-value is an upper limit. `look_up` says where.
        """
        return self.look_up(scores, lengths, threads=threads)[:2]

    def look_up(self, scores: Any, lengths: Any, *, threads: int | None = None) -> Tail:
        """As `log10_p`, and whether each p-value has converged."""
        scores, lengths, shape = self._paired(self._sign * as_floats("scores", scores), lengths)
        known = np.isfinite(scores) & _not_empty(lengths)
        if len(known) and known.all():
            neg_log_ps, errors, converged, _ = self._neg_log_ps(scores, lengths, threads)
        else:
            neg_log_ps, errors = np.where(scores == np.inf, np.inf, 0.0), np.zeros(len(scores))
            converged = np.ones(len(scores), bool)
            if known.any():
                found = self._neg_log_ps(scores[known], lengths[known], threads)
                neg_log_ps[known], errors[known], converged[known] = found[:3]
        if not converged.all():
            beyond = np.flatnonzero(~converged)
            beyond = beyond[lowest_tie(scores[beyond]) > self._top_scores(lengths[beyond])]
            neg_log_ps[beyond], errors[beyond], converged[beyond] = np.inf, 0, True
        columns: tuple[Any, ...] = 0.0 - neg_log_ps / LN10, errors / LN10, converged
        return Tail(*(columns if len(shape) == 1 else (column.reshape(shape)[()] for column in columns)))

    def threshold(
        self,
        rate: float | None = None,
        length: Any = None,
        *,
        log10_rate: float | None = None,
        threads: int | None = None,
    ) -> Any:
        """The score whose p-value is `rate`, at a length or at each of a list of them.

        Where sampling cannot reach the rate, it lies above every possible score, and may be infinite.
        """
        from hmmtail.rates.thresholds import log_rate

        if length is None:
            raise InputError("a threshold needs a length")
        neg_log_ps, lengths, shape = self._paired(np.array(-log_rate(rate, log10_rate)), length, least=1)
        scores, _, established, _ = self._scores(neg_log_ps, lengths, threads)
        scores[~established] = just_above(top := self._top_scores(lengths[~established]))
        if np.isneginf(top).any():
            raise InputError(
                f"{self.model.name} cannot emit any sequence of length {lengths[~established][top.argmin()]}"
            )
        return (self._sign * scores).reshape(shape)[()]

    def lowest_scores(self, log10_p: float, lengths: Ints, *, threads: int | None = None) -> Floats:
        """For each length, a score below which the p-value is above `log10_p`. It samples far less than `threshold`.

        Where so many sequences share an octave of lengths, or the window that they borrow from, that noise will need
        its near tail anyway, that gives the score. Elsewhere small pools give a lower one, which about three times as
        many sequences reach. For a profile of a few nodes that one is far lower, so the near tail serves its deeper
        cut-offs too.
        """
        neg_log_p = -log10_p * LN10
        if neg_log_p <= BULK + 0.5 or not len(lengths):
            return np.full(len(lengths), -np.inf)
        distinct, places = np.unique(np.maximum(lengths, 1), return_inverse=True)
        if (layout := self._current().layout).bare_from is not None:
            depths = np.full(len(distinct), min(neg_log_p, _BARE_DEPTH) - 0.05)
            return np.asarray(lowest_tie(self._scores(depths, distinct, threads, "cheap").values)[places])
        scores, precise = np.full(len(distinct), -np.inf), np.zeros(len(distinct), bool)
        deep, depth = neg_log_p > _PRECISE_TO, min(neg_log_p, _PRECISE_TO)
        if self._plan.has_weak_hits or (layout.smooth and not deep):
            octaves = np.frexp((np.minimum(distinct, layout.window) if layout.borrows else distinct) - 1)[1]
            precise = np.bincount(octaves[places])[octaves] * np.exp(-depth) >= _LIKELY_HITS
        if precise.any():
            found = self._scores(np.full(precise.sum(), depth - 0.05), distinct[precise], threads)
            scores[precise] = lowest_tie(found.values)
        if (rest := ~precise | deep).any():
            depths = np.minimum(neg_log_p, np.clip(distinct[rest] / 4, *_SCREEN_DEPTHS))
            scores[rest] = np.maximum(scores[rest], self._scores(depths, distinct[rest], threads, "cheap").values)
        return scores[places]

    def may_reach(self, log10_p: float, scores: Floats, lengths: Ints, *, threads: int | None = None) -> Bools:
        """False for most of the scores that `lowest_scores` lets through in vain, if `log10_p` lies in the far tail.

        It spares their near tails, which are dear. Each test samples only for the scores that are still in doubt.
        """
        layout, neg_log_p, lengths = self._current().layout, -log10_p * LN10, np.maximum(lengths, 1)
        reach, doubtful = np.ones(len(scores), bool), np.arange(len(scores))
        if layout.far_from is None or neg_log_p <= layout.far_from + _GRID_STEP:
            return reach

        def attain(depth: float, effort: Effort) -> Bools:
            bars = self._scores(np.full(len(doubtful), depth), lengths[doubtful], threads, effort)
            return scores[doubtful] >= lowest_tie(bars.values)

        if layout.deep_a_residue:
            doubtful = np.flatnonzero(scores < _PLAINLY_FAR)
            reach[doubtful] = attain(min(neg_log_p - _CLOSE_MARGIN, _CLOSE_TO), "close")
            doubtful = doubtful[reach[doubtful]]
        reach[doubtful] = attain(layout.far_from + _GRID_STEP, "full")
        return reach

    def sample(self, length: Length, down_to: float, *, threads: int | None = None) -> None:
        """Samples all that p-values, thresholds and scans need at this length, down to that log10 p-value."""
        deepest = max(-down_to * LN10, BULK)
        neg_log_ps, lengths, _ = self._paired(np.geomspace(0.1, deepest, 20 + int(20 * np.log(deepest))), length)
        self.threshold(0.5, length, threads=threads)  # which refuses a length that the model cannot emit
        scores = self._scores(neg_log_ps, lengths, threads).values
        self._neg_log_ps(scores, lengths, threads)
        if lengths.ndim == 1:
            self.lowest_scores(down_to, lengths[:1], threads=threads)
            self.may_reach(down_to, scores, lengths, threads=threads)

    def remembered(self, make: Callable[[], bytes], *key: object) -> bytes:
        """For hmmtail's own use: a further sample, which is cached if the calibration is. `key` has all else that it
        depends on."""
        return cache.remembered(cache.path_of(self._plan.key, *key), make) if self._uses_cache else make()

    def saved(self) -> "files.Saved":
        """What has been sampled so far, as a file holds it."""
        from hmmtail.calibration import files

        with self._lock:
            tables = self._current()
            return files.Saved(self.model.name, self._plan.key, tables.layout, tables.parts, tables.rules)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what has been sampled so far, for `calibration=` and `--calibration` to read."""
        save_calibrations([self], path)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        lengths: Iterable[Any] = (30, 300, 3000),
        down_to: float = -20,
    ) -> Any:
        """p-value against score at these lengths, as a matplotlib figure. It needs the `plot` extra."""
        from hmmtail.output.figure import check_path, new_axes, save, score_label

        check_path(path)
        model = self.model
        figure, (axes,) = new_axes(model.name, score_label(model, "score"), "log10 p")
        for length in _each_length(model, lengths):
            ends = np.array([self.threshold(None, length, log10_rate=x) for x in np.linspace(-0.05, down_to, 12)])
            scores = np.linspace(ends[0], ends[np.isfinite(ends)][-1], 200)
            log10_p, errors, converged = self.look_up(scores, length)
            log10_p[np.isinf(log10_p) | ~converged] = np.nan
            axes.plot(scores, log10_p, label=f"length {length}")
            axes.fill_between(scores, log10_p - 2 * errors, log10_p + 2 * errors, alpha=0.25, linewidth=0)
        axes.legend(frameon=False)
        return save(figure, path)

    def _current(self) -> Tables:
        """Read on first use, since most models of a library are never asked."""
        with self._lock:
            if self._tables is None:
                self._tables = (self._uses_cache and cache.read(self._path)) or Tables(self._plan.layout())
            return self._tables

    @cached_property
    def _path(self) -> str:
        return cache.path_of(self._plan.key)

    @cached_property
    def _builder(self) -> "Builder":
        from hmmtail.calibration.build import Builder

        return Builder(self._plan, self._current().layout)

    def _neg_log_ps(self, scores: Floats, lengths: Ints, threads: int | None) -> Found:
        return self._answer(lambda tables, tails: tables.neg_log_ps(scores, lengths, tails, threads), threads)

    def _scores(self, neg_log_ps: Floats, lengths: Ints, threads: int | None, effort: Effort = "full") -> Found:
        return self._answer(lambda tables, tails: tables.scores(neg_log_ps, lengths, tails, threads, effort), threads)

    def _answer(self, ask: Callable[[Tables, _core.HitTails | None], Found], threads: int | None) -> Found:
        """Looks up, and samples what is lacking, until nothing is."""
        with self._lock:
            tables = self._current()
            if not (found := ask(tables, None)).needs:
                return found
            before = tables.engine.changes
            try:
                while (found := ask(tables, self._plan.tails)).needs:
                    self._builder.extend(tables, found.needs, threads)
            except BaseException:
                vars(self).pop("_builder", None)  # it may be ahead of the tables
                raise
            finally:
                if self._uses_cache and tables.engine.changes > before:
                    cache.write(self._path, tables)
            return found

    def _top_scores(self, lengths: Ints) -> Floats:
        distinct, places = np.unique(lengths, axis=0, return_inverse=True)
        each = (length if isinstance(length, int) else tuple(length) for length in distinct.tolist())
        return np.array([self._plan.top_score(length) for length in each])[places.ravel()]

    def _paired(self, scores: Floats, lengths: Any, least: int = 0) -> tuple[Floats, Ints, tuple[int, ...]]:
        """Flat and checked, with a length (or a pair of them) for each score; and their common shape."""
        pair = self.model.length_shape
        as_scans_give = isinstance(lengths, np.ndarray) and lengths.dtype == np.int64 and lengths.ndim == 1 and not pair
        if as_scans_give and lengths.shape == scores.shape and ((lengths >= least) & (lengths < 2**53)).all():
            return scores, lengths, scores.shape
        given = as_floats("length", lengths)
        if given.shape[given.ndim - len(pair) :] != pair:
            raise InputError(f"length must be a pair for {self.model.name}")
        if not ((given >= least) & (given == np.floor(given)) & (given < (2**30 if pair else 2**53))).all():
            raise InputError(f"length must be a whole number, at least {least}")
        try:
            shape = np.broadcast_shapes(scores.shape, given.shape[: given.ndim - len(pair)])
        except ValueError:
            raise InputError("scores and lengths differ in number") from None
        lengths = np.broadcast_to(given.astype(np.int64), shape + pair).reshape(-1, *pair)
        return np.broadcast_to(scores, shape).ravel(), lengths, shape


def _each_length(model: Model, lengths: Any) -> list[Length]:
    return [model.check_length(length) for length in (lengths if isinstance(lengths, Iterable) else [lengths])]


def _not_empty(lengths: Ints) -> Bools:
    return np.asarray(lengths > 0 if lengths.ndim == 1 else (lengths > 0).all(axis=1))


def save_calibrations(calibrations: Iterable[Calibration], path: str | os.PathLike[str]) -> None:
    """Writes one file for a whole library, as `Calibration.save` does for one model."""
    from hmmtail.calibration import files

    write_bytes(path, files.text(calibration.saved() for calibration in calibrations).encode())


def shipped_of(calibration: "Calibration | Source | files.Shipped") -> "files.Shipped":
    """A saved file's calibrations, or this one as if it were saved."""
    from hmmtail.calibration import files

    if isinstance(calibration, files.Shipped):
        return calibration
    if not isinstance(calibration, Calibration):
        return files.read(calibration)
    saved = calibration.saved()
    return files.Shipped("calibration", {saved.key: saved})


def calibrate(
    model: Model,
    *,
    kind: str | None = None,
    temperature: float = 1.0,
    background: object = None,
    lengths: Iterable[Any] = (),
    down_to: float = -30,
    file: "Source | files.Shipped | None" = None,
    seed: int = 0,
    threads: int | None = None,
    progress: "Progress | None" = None,
) -> Calibration:
    """A calibration, which serves any length and samples when it is first asked.

    For `lengths` it samples now, down to a log10 p-value of `down_to`. `file` is one that `Calibration.save` wrote.
    """
    scoring, noise = check_model(model).scoring(kind, temperature), model.check_background(background)
    calibration = Calibration(
        model, scoring, noise, check_seed(seed), shipped=None if file is None else shipped_of(file)
    )
    down_to = real_number("down_to", down_to, -1e6, 0)
    wanted = _each_length(model, lengths)
    for done, length in enumerate(wanted, 1):
        calibration.sample(length, down_to, threads=threads)
        if progress:
            progress(done, len(wanted))
    return calibration
