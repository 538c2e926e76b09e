"""Samples what a look-up lacks, where the engine does not do so itself."""

import logging
from collections.abc import Iterator

from hmmtail.calibration import general
from hmmtail.calibration.cumulants import Cumulants
from hmmtail.calibration.curves import EMPTY
from hmmtail.calibration.ladder import Ladder
from hmmtail.calibration.plan import Plan
from hmmtail.calibration.spans import choose_rule
from hmmtail.calibration.tables import Layout, Needs, Part, Sampled, Tables
from hmmtail.models.base import Length
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.sampling.experiment import lowest_tie

log = logging.getLogger("hmmtail.calibration")


class Builder:
    """Not thread-safe. It remembers where each part left off, which changes no result."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._plan, self._layout = plan, layout
        self._unfinished: dict[tuple[Length, Part], Iterator[Sampled]] = {}

    def extend(self, tables: Tables, needs: Needs, threads: int | None) -> None:
        log.info("Sampling the tail of %s", self._plan.model.name)
        rules = {
            span: choose_rule(lambda length: self._plan.experiment(length, threads), *span) for span in needs.rules
        }
        known = tables.parts
        parts = {
            (length, part): self._grow(known.get((length, part)), length, part, first, last, threads)
            for length, part, first, last in needs.parts
        }
        tables.add(parts, rules)

    def _grow(
        self,
        known: Sampled | None,
        length: Length,
        part: Part,
        first_neg_log_p: float,
        neg_log_p: float,
        threads: int | None,
    ) -> Sampled:
        """Each piece follows from those before it. So a part that came from a file is sampled again up to its end."""
        start = curve = known.curve if known else EMPTY
        # Put back only on success, so that an interruption starts the pieces afresh.
        pieces = self._unfinished.pop((length, part), None) or self._pieces(length, part, first_neg_log_p, threads)
        while True:
            piece, end = next(pieces)
            curve = curve.then(piece)
            if end == "reach" and curve and curve.scores[-1] >= lowest_tie(self._plan.top_score(length)):
                end = "top"
            if end != "open":
                return Sampled(curve, end)
            if curve.top >= neg_log_p and len(curve) > len(start):
                self._unfinished[length, part] = pieces
                return Sampled(curve, end)

    def _pieces(self, length: Length, part: Part, first_neg_log_p: float, threads: int | None) -> Iterator[Sampled]:
        """One part of one knot, in rising pieces. The last one's end is not open."""
        plan = self._plan
        if isinstance(plan.model, Likelihood) and isinstance(length, int):
            cumulants = Cumulants.of(plan.model, plan.seed, threads)
            if cumulants.suits(length):
                yield from cumulants.sampled(length, part)
                return
        experiment = plan.experiment(length, threads).branch(part)
        if part == "bulk":
            curve, end = general.sample_bulk(experiment, brief=plan.proposals is not None)
            yield Sampled(curve.with_error(plan.step_error).finished(), end)
        elif exact := general.enumerated(experiment):
            yield exact
        elif plan.proposals and plan.tails:
            lends = self._layout.borrows and length == self._layout.window
            for curve, end in Ladder(experiment, plan.proposals, plan.tails, part == "near", first_neg_log_p, lends):
                yield Sampled(curve.with_error(plan.step_error).finished(), end)
        elif part == "near":
            yield from general.sample_near(experiment)
        else:
            yield from general.sample_far(experiment, first_neg_log_p)
