"""Expectation-maximisation: count each parameter's expected uses, set it to its share, and repeat."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, frozen
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import UNVISITED, Prior
from hmmtail.models.ordinary.hmm import HMM, require_possible
from hmmtail.models.ordinary.trellis import Indexes


@dataclass(frozen=True, eq=False)
class Fit:
    """`log_likelihoods` has the total after each iteration, so the last is that of `model`. With labels or Viterbi
    training, it is that of the sequences together with their states. The lower `aic` or `bic` is the better."""

    model: HMM
    log_likelihoods: Floats
    converged: bool
    unvisited: tuple[str, ...]  # states that no sequence used
    collapsed: tuple[str, ...]  # states whose values of some feature have no spread
    parameters: int  # that training could set
    aic: float
    bic: float
    candidates: Mapping[int, "Fit"] = field(default_factory=dict)  # by their numbers of states, if there was a choice
    has_prior: bool = True

    def __repr__(self) -> str:
        return f"<Fit: {'; '.join(filter(None, [*self.remarks(), self.doubt]))}>"

    def remarks(self) -> Iterator[str]:
        for states, other in self.candidates.items():
            note = " (chosen)" if other.model is self.model else "" if other.merit[0] else " (collapsed)"
            yield f"{states} state{'s' * (states > 1)}: AIC {other.aic:.1f}, BIC {other.bic:.1f}{note}"
        verdict, steps = "converged" if self.converged else "not converged", len(self.log_likelihoods)
        yield f"{verdict} after {steps} iteration{'s' * (steps > 1)}, log-likelihood {self.log_likelihoods[-1]:.4f}"
        if self.unvisited:
            yield f"no sequence visits state {', '.join(self.unvisited)}"
        if self.collapsed:
            held = "set by the prior" if self.has_prior else "held at a floor"
            yield f"state {', '.join(self.collapsed)} sits at one value of a feature, whose variance is {held}"

    @property
    def doubt(self) -> str | None:
        """Whether a better number of states may lie outside the range."""
        chosen = len(self.model.states)
        if len(self.candidates) < 2 or chosen == 1 or min(self.candidates) < chosen < max(self.candidates):
            return None
        further = "more" if chosen == max(self.candidates) else "fewer"
        return f"BIC chose {chosen} states, the end of the range; {further} may fit better"

    @property
    def merit(self) -> tuple[bool, float]:
        """Without a prior, a collapsed state has a likelihood as high as its floor allows, which says nothing.

        Starts that reach one fit, with its states in another order, must tie: or rounding would choose the order.
        """
        return self.has_prior or not self.collapsed, -round(self.bic, 4)


@dataclass(frozen=True, kw_only=True)
class Trainer:
    batch: Batch
    labels: Indexes | None
    viterbi: bool
    prior: Prior
    tolerance: float
    fixed: frozenset[str]
    parameters: int
    observations: int  # positions that are not wholly missing
    starts_anywhere: bool  # whether `initial` is to be the states' shares of all positions, not of the first
    threads: int | None

    def run(self, model: HMM, iterations: int, report: Callable[[int], None] | None = None) -> Fit:
        total, counts = self._expect(model, counting=True)
        totals, converged = [total], False
        while len(totals) <= iterations and not converged:
            edges, first, last, statistics = counts
            statistics = model.emissions.summarize(statistics, self.batch)
            emissions, visits, collapsed = model.emissions.refit(statistics, self.prior, self.fixed)
            dynamics = model.dynamics.refit(edges, first, last, self.prior.pseudocount, self.fixed)
            if self.starts_anywhere:
                dynamics = dynamics.starting_as(model.dynamics.entries(edges))
            model = model.with_parts(dynamics, emissions)
            total, counts = self._expect(model, counting=len(totals) < iterations)
            converged = abs(total - totals[-1]) < self.tolerance
            totals.append(total)
            if report:
                report(len(totals) - 1)
        if self.viterbi and self.labels is None:  # the criteria are defined by the sum over paths
            total = self._total(
                model.dynamics.trellis.on(model.emissions.observe(self.batch), self.threads).score(Reduction.sum)
            )
        unvisited, held = (tuple(model.states[k] for k in np.flatnonzero(m)) for m in (visits <= UNVISITED, collapsed))
        return Fit(
            model=model,
            log_likelihoods=frozen(np.array(totals[1:])),
            converged=converged,
            unvisited=unvisited,
            collapsed=held,
            has_prior=self.prior.pseudocount > 0,
            parameters=self.parameters,
            aic=2 * self.parameters - 2 * total,
            bic=float(np.log(self.observations)) * self.parameters - 2 * total,
        )

    def _expect(self, model: HMM, *, counting: bool) -> tuple[float, list[Floats]]:
        """The total log-likelihood and the expected counts. Even with labels, which copy of a state emits is hidden."""
        labels = self.labels
        if self.viterbi and labels is None and model.dynamics.splits_paths:
            labels = model.decode_batch(self.batch, "viterbi", self.threads)
        best = self.viterbi and labels is None
        problem = model.dynamics.trellis.on(model.emissions.observe(self.batch), self.threads, labels=labels)
        logs, *counts = problem.count(best) if counting else (problem.score(Reduction.max if best else Reduction.sum),)
        return self._total(logs), counts

    def _total(self, logs: Floats) -> float:
        labelled = "" if self.labels is None else ", with its labels"
        require_possible(logs, f"has probability zero under the model{labelled}")
        return float(logs.sum())
