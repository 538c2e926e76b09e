"""From a scan's options to what each task needs to know."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration, calibrate, shipped_of
from hmmtail.errors import InputError, one_of, real_number
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Positional
from hmmtail.models.profile.profile import Profile
from hmmtail.search.hmmer_options import HmmerOptions
from hmmtail.search.nucleotides import minus_background
from hmmtail.search.targets import Targets
from hmmtail.search.view import View
from hmmtail.significance.pipeline import Pipeline, PValues, check_null

_DEFAULT_EVALUE = 10
_FINITE = -1e300  # every possible target scores more, so that no impossible one is a hit


class Cutoff(NamedTuple):
    """What a row must meet."""

    log10_p: float = 0.0
    score: float = _FINITE  # on score - bias
    curated: tuple[float, float] | None = None  # on HMMER's scores of a target and a domain, which decoding gives
    plain: float = _FINITE  # on the score itself: the least that can meet `curated`

    def passes(self, found: PValues) -> Bools:
        """All but `curated`."""
        return (found.log10_p <= self.log10_p) & (found.score - found.bias >= self.score) & (found.score >= self.plain)


@dataclass(frozen=True)
class Search:
    """Everything that decides one model's rows. It travels to the workers."""

    pipelines: tuple[Pipeline, ...]  # for each of the view's strands
    view: View
    cutoff: Cutoff
    log10_trials: float  # of the E-value over the p-value
    pieces: int  # in the whole database
    fdr: float | None
    everything: bool
    fast: bool
    domains: bool
    alignments: bool
    hmmer: HmmerOptions | None

    @property
    def model(self) -> Model:
        return self.pipelines[0].model

    def lowest_scores(self, pipeline: Pipeline, lengths: Ints) -> Floats:
        """No sequence that scores less can pass. Where the cut-off names a score, this needs no calibration."""
        lowest = max(self.cutoff.plain, self.cutoff.score)
        if lowest > _FINITE or self.cutoff.log10_p >= 0:
            return np.full(len(lengths), lowest)
        scores = pipeline.calibration.lowest_scores(self.cutoff.log10_p, lengths, threads=pipeline.threads)
        return np.maximum(scores, _FINITE)

    def scores(self, pipeline: Pipeline, batch: Batch, lowest: Floats) -> Floats:
        """The plain scores. One that is below `lowest`, or that a fast scan's filter drops, may be -inf instead."""
        model = self.model
        if not isinstance(model, Positional):
            return pipeline.score(batch)
        kept = model.screen(batch, lowest, pipeline.calibration.scoring, pipeline.threads, self.fast)
        scores = np.full(len(batch), -np.inf)
        scores[kept] = pipeline.score(batch.take(kept))
        return scores

    def candidates(self, pipeline: Pipeline, batch: Batch, scores: Floats, lowest: Floats) -> tuple[Ints, Floats]:
        """The sequences that reach `lowest` both before and after they are adjusted, and their bias."""
        which = np.flatnonzero(scores >= lowest)
        bias = pipeline.bias(batch.take(which), scores[which])
        kept = (scores[which] - bias >= lowest[which]) | (self.cutoff.curated is not None)
        return which[kept], bias[kept]


@dataclass(kw_only=True)
class Options:
    """The arguments of `scan` that decide its rows, checked."""

    evalue: float | None
    score: float | None
    cutoff: str | None
    fdr: float | None
    all_targets: bool
    database_size: float | None
    genetic_code: int | None
    kind: str | None
    temperature: float
    null: str | None
    background: object
    fast: bool
    domains: bool
    alignments: bool
    hmmer: HmmerOptions | None
    calibration: Calibration | Source | None
    seed: int
    threads: int

    def __post_init__(self) -> None:
        if len(given := [name for name in ("score", "cutoff", "fdr") if getattr(self, name) is not None]) > 1:
            raise InputError(f"give {given[0]} or {given[1]}, not both")
        if self.all_targets and (self.fast or self.fdr is not None):
            raise InputError(f"a scan with {'fast' if self.fast else 'fdr'} drops targets, so it cannot list them all")
        ranges = {"evalue": (5e-324,), "score": (), "fdr": (5e-324, 1), "database_size": (1e-300, 1e300)}
        for name, limits in ranges.items():
            if getattr(self, name) is not None:
                setattr(self, name, real_number(name, getattr(self, name), *limits))
        if self.cutoff is not None:
            one_of("cutoff", self.cutoff, ("ga", "tc", "nc"))
        self._shipped = None if self.calibration is None else shipped_of(self.calibration)

    def view(self, model: Model) -> View:
        view = View.of(model, self.genetic_code)
        return View(view.alphabet) if self.hmmer and self.hmmer.whole else view

    def plan(self, model: Model, targets: Targets) -> Search:
        view = self.view(model)
        pipelines, log10_trials = self._pipelines(model, view), math.log10(view.trials(targets, self.database_size))
        return Search(
            pipelines=pipelines,
            view=view,
            cutoff=self._cutoff(model, view, pipelines[0].calibration.scoring.kind, log10_trials),
            log10_trials=log10_trials,
            pieces=targets.count * view.pieces_a_target,
            fdr=self.fdr,
            everything=self.all_targets,
            fast=self.fast and isinstance(model, Positional) and model.has_filter,
            domains=self.domains or self.alignments,
            alignments=self.alignments,
            hmmer=self.hmmer,
        )

    def _pipelines(self, model: Model, view: View) -> tuple[Pipeline, ...]:
        plus = calibrate(
            model,
            kind=self.kind,
            temperature=self.temperature,
            background=self.background,
            file=self._shipped,
            seed=self.seed,
        )
        calibrations = [plus, plus] if view.stranded else [plus]
        if view.stranded and view.genetic_code is None:
            noise = minus_background(plus.background, view.alphabet)
            if noise is not plus.background:
                calibrations[1] = Calibration(model, plus.scoring, noise, self.seed)
        return tuple(Pipeline(each, check_null(model, self.null), self.threads) for each in calibrations)

    def _cutoff(self, model: Model, view: View, kind: str, log10_trials: float) -> Cutoff:
        if self.fdr is not None:
            return Cutoff(log10_p=math.log10(self.fdr))  # a q-value is at least its p-value
        by_evalue = math.log10(self.evalue or _DEFAULT_EVALUE) - log10_trials
        if_given = 0.0 if self.evalue is None else by_evalue
        if self.score is not None:
            return Cutoff(log10_p=if_given, score=max(self.score, _FINITE))
        wiring = (model.mode, model.multihit) if isinstance(model, Profile) else ("local", True)
        if self.cutoff is not None and (kind, wiring) != ("forward", ("local", True)):
            raise InputError("a profile's own cut-offs were set on local multihit forward scores, and fit no others")
        hmmer = self.hmmer or HmmerOptions()
        curated = model.cutoffs.get(self.cutoff or "") if hmmer.score is None else (hmmer.score, -math.inf)
        if curated and isinstance(model, Profile):
            plain = max(hmmer.lowest_plain_score(model, view, curated[0]), _FINITE)
            return Cutoff(log10_p=if_given, curated=curated, plain=plain)
        return Cutoff(log10_p=min(by_evalue, hmmer.weakest_log10_p) if self.hmmer else by_evalue)
