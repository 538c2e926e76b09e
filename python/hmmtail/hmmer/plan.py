"""What the tasks of one of HMMER's programs need to know: of the whole run, and of a block of profiles."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import LN2, LN10, Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.hmmer.options import HmmerOptions
from hmmtail.hmmer.results import OfProgram, Thresholds
from hmmtail.search import filter
from hmmtail.search.columns import Found
from hmmtail.search.hmmer_filters import TARGET_LEVELS, Levels, forward_bars, statistics_of
from hmmtail.search.library import Block
from hmmtail.search.stages import Decoding, NativeStages
from hmmtail.significance.significance import Significance, noise_frequencies

# Nats: by which our ungapped score may fall short of the MSV filter's, since it takes two residues a step; and by which
# the Viterbi filter lets our gapped margin rise. Of the 3,824 pairs that HMMER's filters passed, of 461 Pfam profiles
# and 150 yeast proteins against UniProt proteins, none was lost at 1.55 and at 1, and the first at 1.3 and at 1.25.
_SHORTFALL, _VITERBI_GAIN = 1.6, 0.5


@dataclass(frozen=True, kw_only=True)
class Plan(OfProgram):
    thresholds: Thresholds
    options: HmmerOptions
    sampled: bool
    alignments: bool
    threads: int
    strand: str | None = None

    @property
    def strands(self) -> int:
        return 2 if self.locations and self.strand is None else 1

    @cached_property
    def levels(self) -> Levels:
        return self.options.levels(self.locations)


class Part(NamedTuple):
    """What a block finds in a slab."""

    found: Found
    passed: Ints  # for each query of the two, the targets or bases that passed each of the four filters


@dataclass(eq=False)
class Job:
    plan: Plan
    block: Block
    before: int  # the profiles in earlier blocks
    _significances: dict[int, Significance] = field(default_factory=dict)

    @cached_property
    def statistics(self) -> Floats:
        return statistics_of(self.block)

    @cached_property
    def is_sampled(self) -> Bools:
        return ~(self.block.forward_tails[:, 1] > 0) | self.plan.sampled

    @cached_property
    def hit_length(self) -> int:
        """For locations, whose blocks hold one profile."""
        return self.plan.options.hit_length(self.block.models[0])

    def stages(self) -> NativeStages:
        plan, first = self.plan, self.block.models[0]
        return NativeStages(
            self.block,
            first.scoring("forward"),
            noise_frequencies(first.background),
            adjusts=bool(self.is_sampled.any()) and not plan.locations,
            decoding=Decoding(plan.options.null2, plan.alignments, hit_length=self.hit_length if plan.locations else 0),
            filters=[] if plan.locations else [plan.levels.native] * len(self.block),
            threads=plan.threads,
        )

    @cached_property
    def margins(self) -> Floats | None:
        """Of our own filter, which must leave what HMMER's would pass. They were measured on proteins."""
        levels, statistics = self.plan.levels, self.statistics
        if max(levels.msv, levels.viterbi, levels.forward) >= 1 or self.block.models[0].alphabet.molecule != "protein":
            return None
        margins = filter.margins(forward_bars(statistics, levels.forward), None, True)
        # MSV needs one hit that has this score alone, or else one that scores enough for a second to be added.
        bits = statistics[:, 0] - math.log(-math.log1p(-max(levels.msv, 5e-324))) / statistics[:, 1]
        needed = np.log(2.5 * (self.block.sizes + 1)) + np.minimum(bits * LN2 + 0.5, -0.4)
        margins[:, 0] = needed - _SHORTFALL
        margins[:, 1] += _VITERBI_GAIN * (levels.viterbi <= TARGET_LEVELS.viterbi)
        return margins

    def hmmer_log10_p(self, models: Ints, scores: Floats) -> Floats:
        location, slope = self.statistics[models, 4:].T
        return np.minimum((location - scores) * slope / LN10, 0)

    def significance(self, model: int) -> Significance:
        if model not in self._significances:
            profile = self.block.models[model]
            calibration = Calibration(profile, profile.scoring(None), profile.background, 0)
            self._significances.setdefault(model, Significance(calibration, "composition", self.plan.threads))
        return self._significances[model]

    def may_report(self, models: Ints, scores: Floats, log10_evalues: Floats) -> Bools:
        thresholds = self.plan.thresholds
        if thresholds.cutoff:
            return np.asarray(scores >= self.block.cutoffs(thresholds.cutoff)[models, 0])
        return (
            log10_evalues <= math.log10(thresholds.evalue) if thresholds.score is None else scores >= thresholds.score
        )
