"""HMMER's filters, which are part of every cut-off that was set with it. cpp/hmmer/ applies them."""

import math
from typing import NamedTuple

import numpy as np

from hmmtail import _core
from hmmtail.arrays import LN2, Floats
from hmmtail.models.profile.decoding import longest_hit
from hmmtail.search.library import Block
from hmmtail.search.view import View

# Bits by which HMMER's score can pass the plain one, since it gives the flanks of an envelope other weights. That is
# under 1.3 for the alignment that it reports, and the rest is for the others in the envelope.
SLACK = 2.3
_LEAST_BIAS = 1.5  # bits below 0: the bias filter's model loses a nat by staying in the background


class Levels(NamedTuple):
    """The highest p-values that pass, and whether the bias filter is on."""

    msv: float
    viterbi: float
    forward: float
    bias: bool = True

    @property
    def native(self) -> _core.FilterLevels:
        return _core.FilterLevels(*self)


TARGET_LEVELS, LOCATION_LEVELS = Levels(0.02, 1e-3, 1e-5), Levels(0.02, 3e-3, 3e-5)  # hmmsearch's, and nhmmer's
BIAS_SPANS, BLOCK_LENGTH = (110, 240, 1000), 1 << 18  # nhmmer's --B1 to --B3, and --block_length


def statistics_of(block: Block) -> Floats:
    """For each profile, the location and slope of its MSV, Viterbi and Forward scores."""
    return np.array([_core.filter_statistics(model.record) for model in block.models])


def forward_bars(statistics: Floats, p: float) -> Floats:
    """The scores that pass the Forward filter, for a target without bias."""
    return statistics[:, 4] - (math.log(max(p, 5e-324)) if p < 1 else math.inf) / statistics[:, 5]


def lowest_plain_scores(block: Block, view: View, bits: Floats, filtered: bool) -> Floats:
    """For each profile. Below this, a target cannot have so many of HMMER's bits.

    Of HMMER's filters, a location in translated DNA meets only the last, which is applied here.
    """
    if view.window and view.genetic_code is None:
        # nhmmer's score is for another length. Entering costs its log, and all unaligned bases 2 nats there but 3 here.
        ratio = view.window / longest_hit(block.models[0])
        return bits - SLACK - max(2 - 3 / ratio, 0) / LN2 - math.log2(ratio)
    bar = forward_bars(statistics_of(block), TARGET_LEVELS.forward if filtered else 1)
    return np.maximum(bits - SLACK, bar if view.window else bar - _LEAST_BIAS)
