"""Samples what a look-up lacks, into new tables."""

import logging
from collections.abc import Iterator

from hmmtail.calibration.curves import EMPTY
from hmmtail.calibration.plan import Plan
from hmmtail.calibration.spans import choose_rule
from hmmtail.calibration.tables import Needs, Part, Sampled, Tables
from hmmtail.models.base import Length
from hmmtail.sampling.experiment import lowest_tie

log = logging.getLogger("hmmtail.calibration")


class Builder:
    """Not thread-safe. It remembers where each part left off, which changes no result."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._unfinished: dict[tuple[Length, Part], Iterator[Sampled]] = {}

    def extend(self, tables: Tables, needs: Needs, threads: int | None) -> Tables:
        log.info("Sampling the tail of %s", self._plan.model.name)
        rules = {
            span: choose_rule(lambda length: self._plan.experiment(length, threads), *span) for span in needs.rules
        }
        parts = {
            (length, part): self._grow(tables.parts.get((length, part)), length, part, first, last, threads)
            for length, part, first, last in needs.parts
        }
        return tables.merged(parts, rules)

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
        pieces = self._unfinished.pop((length, part), None) or self._plan.pieces(length, part, first_neg_log_p, threads)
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
