"""From scores to hits: the cut-off, p-values, domains and the composition null."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Locator
from hmmtail.search.hits import Domain, Hit
from hmmtail.significance.composition import CORRECTED_BELOW, raise_for_composition


class Origins(NamedTuple):
    """Where each scored sequence lies in its target. On the minus strand, its position i is the target's origin - i."""

    target: Ints
    origin: Ints
    strand: Ints  # 1 or -1; 0 for a target that has no strands


@dataclass(frozen=True)
class Search:
    """Everything that decides one model's rows. It travels to the workers."""

    calibration: Calibration
    null: str
    log10_trials: float  # of the E-value over the p-value
    log10_p: float  # the two cut-offs, of which a hit must meet both
    lowest_score: float
    everything: bool
    fast: bool
    domains: bool
    alignments: bool
    threads: int

    @property
    def model(self) -> Model:
        return self.calibration.model

    def scores(self, batch: Batch) -> Floats:
        """-inf for what a fast scan's filter drops."""
        model, scoring = self.model, self.calibration.scoring
        if not (self.fast and isinstance(model, Locator)):
            return model.score_batch(batch, scoring, self.threads)
        scores, kept = np.full(len(batch), -np.inf), model.looks_promising(batch, self.threads)
        scores[kept] = model.score_batch(batch.take(kept), scoring, self.threads)
        return scores


class Verdicts:
    """The statistics of a batch's sequences. `passing` marks those that meet the cut-off."""

    def __init__(self, search: Search, batch: Batch, scores: Floats, domains: Domains | None = None) -> None:
        """`domains` are found here, unless they are given."""
        self.search, self.batch, self.scores = search, batch, scores
        calibration, model, threads = search.calibration, search.model, search.threads
        self.plain, self.errors = np.zeros((2, len(batch)))
        wanted = np.ones(len(batch), bool)
        if not search.everything:
            wanted &= scores >= search.lowest_score
            wanted[wanted] = calibration.might_reach(scores[wanted], batch.lengths[wanted], search.log10_p, threads)
        self.plain[wanted], self.errors[wanted] = calibration.log10_p(
            scores[wanted], batch.lengths[wanted], threads=threads
        )
        self.log10_p = self.plain.copy()

        passing = wanted & self._passes()
        corrected = (self.plain <= CORRECTED_BELOW) & (passing | search.everything) & (search.null == "composition")
        located = np.flatnonzero(passing | corrected)
        if domains is None and isinstance(model, Locator):
            domains = model.find_domains(batch.take(located), threads)
            domains = domains._replace(sequence=located[domains.sequence])
        self.domains = domains or Domains(*np.zeros((5, 0), np.int64))
        self.domain_scores = np.zeros(0)
        if isinstance(model, Locator):
            self.domain_scores = model.score_domains(batch, self.domains, calibration.scoring, threads)
        self.best = self.domains.best(self.domain_scores)

        if corrected.any():
            best = self.domains.take(self.best[corrected[self.domains.sequence[self.best]]])
            best = best._replace(sequence=np.searchsorted(np.flatnonzero(corrected), best.sequence))
            known = scores[corrected], self.plain[corrected], self.errors[corrected]
            raised = raise_for_composition(calibration, batch.take(corrected), best, *known, threads)
            self.log10_p[corrected], self.errors[corrected] = raised
        self.passing = passing & self._passes()

    def _passes(self) -> Bools:
        return (self.scores >= self.search.lowest_score) & (self.log10_p <= self.search.log10_p)

    def hits(self, which: Ints, origins: Origins, lengths: Ints, names: list[tuple[str, str]]) -> Iterator[Hit]:
        """`lengths` are those of all the targets, and `names` those of these hits' targets."""
        search, domains = self.search, self.domains
        starts, ends = _on_target(domains, origins)
        best = dict(zip(domains.sequence[self.best].tolist(), self.best.tolist(), strict=True))
        details = self._details(which, starts, ends) if search.domains else {}
        numbers = (column[which].tolist() for column in (self.scores, self.log10_p, self.errors, self.plain))
        for i, (name, description), score, log10_p, error, plain in zip(which.tolist(), names, *numbers, strict=True):
            start, end = (starts[best[i]], ends[best[i]]) if i in best else (None, None)
            yield Hit(
                *(search.model.name, name, int(lengths[origins.target[i]]), score, log10_p, error, plain),
                *(log10_p + search.log10_trials, start, end, (None, "+", "-")[origins.strand[i]], description),
                tuple(details.get(i, ())),
            )

    def _details(self, which: Ints, starts: list[int], ends: list[int]) -> dict[int, list[Domain]]:
        """Composition flattens a tail, so a domain's log p shrinks in the same proportion as its target's."""
        search, model = self.search, self.search.model
        shown = np.flatnonzero(np.isin(self.domains.sequence, which))
        if not isinstance(model, Locator) or not len(shown):
            return {}
        domains, scores = self.domains.take(shown), self.domain_scores[shown]
        plain, _ = search.calibration.log10_p(scores, self.batch.lengths[domains.sequence], threads=search.threads)
        kept = np.divide(self.log10_p, self.plain, out=np.ones(len(self.plain)), where=self.plain < 0)[domains.sequence]
        details: dict[int, list[Domain]] = {}
        for j, (index, codes) in enumerate(zip(shown, domains.within(self.batch), strict=True)):
            first, last, log10_p = int(domains.model_start[j]), int(domains.model_end[j]), float(plain[j] * kept[j])
            details.setdefault(int(domains.sequence[j]), []).append(
                Domain(
                    *(starts[index], ends[index], first + 1, last, (last - first) / model.size),
                    *(float(scores[j]), log10_p, float(plain[j]), log10_p + search.log10_trials),
                    model.align(codes, first, last) if search.alignments else None,
                )
            )
        return details


def _on_target(domains: Domains, origins: Origins) -> tuple[list[int], list[int]]:
    origin, minus = origins.origin[domains.sequence], origins.strand[domains.sequence] < 0
    starts = np.where(minus, origin - domains.end, origin + domains.start) + 1
    return starts.tolist(), (starts + domains.end - domains.start - 1).tolist()
