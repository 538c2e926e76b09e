"""Selecting as HMMER does: by its bias-corrected score, among the targets that its filters would let through."""

import math
from dataclasses import dataclass

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.models.profile.decoding import longest_hit
from hmmtail.models.profile.profile import Profile
from hmmtail.search.library import Block
from hmmtail.search.view import View

# Bits by which HMMER's score can pass the plain one, since it gives the flanks of an envelope other weights. That is
# under 1.3 for the alignment that it reports, and the rest is for the others in the envelope.
SLACK = 2.3
_F3 = {"protein": 1e-5, "nucleotide": 3e-5}  # the p-values of HMMER's last filter
_USUAL_TAIL = (-4.0, math.log(2))  # the location and slope of a STATS LOCAL FORWARD line, for a profile without one
# HMMER's filters leave about this share of real, unrelated proteins, whatever -E says, and pipelines rely on that.
_WEAKEST_P = 1e-3


@dataclass(frozen=True, kw_only=True)
class HmmerOptions:
    """What HMMER's command lines can ask of a scan, beyond its own options."""

    score: float | None = None  # -T: a cut-off on HMMER's score
    null2: bool = True
    filter_p: float | None = None  # --F3, or 1 for --max
    longest_hit: int | None = None  # nhmmer's --w_length
    length_tail: float | None = None  # nhmmer's --w_beta
    whole: bool = False  # whether a nucleotide target is scored whole and on one strand, as hmmsearch scores it

    @property
    def weakest_log10_p(self) -> float:
        """No row that is selected by its E-value has a higher p-value."""
        return math.log10(max(_WEAKEST_P, self.filter_p or 0))

    def hit_length(self, profile: Profile) -> int:
        return self.longest_hit or longest_hit(profile, self.length_tail)

    def lowest_plain_scores(self, block: Block, view: View, bits: Floats) -> Floats:
        """For each profile. Below this, a target cannot have so many of HMMER's bits, or would fail its Forward filter.

        That filter decides where a cut-off is very low, as some curated ones are.
        """
        p = self.filter_p or _F3[str(view.alphabet.molecule)]
        location, slope = np.where(block.forward_tails[:, 1:] > 0, block.forward_tails, _USUAL_TAIL).T
        bar = location - math.log(p) / slope if p < 1 else -math.inf
        if view.window is None or view.genetic_code is not None:
            return np.maximum(bits - SLACK, bar)
        # nhmmer's score is for another length. Entering costs its log, and all unaligned bases 2 nats there but 3 here.
        ratio = view.window / self.hit_length(block.models[0])
        return np.maximum(bits - SLACK - max(2 - 3 / ratio, 0) / math.log(2), bar) - math.log2(ratio)
