"""How strict the filter is. It follows from the cut-off alone, so a target meets the same filter in any database."""

import numpy as np

from hmmtail.arrays import LN2, LN10, Floats, Ints

# The margins of cpp/search/pipeline.hpp in nats, at cut-offs in bits. Each lost about one hit in a thousand, and none
# at a gathering cut-off, with 691 Pfam profiles against 6,667 UniProt proteins. bench/filter.py counts the losses.
_CUTOFFS = (0, 8, 12, 14, 20, 30, 60)
_UNGAPPED = (0, 1.1, 1.5, 1.7, 2.1, 2.6, 3.5)
_GAPPED = (0, 2.2, 3.4, 3.8, 4.9, 5.6, 6)  # a target may owe its score to many weak hits
_GAPPED_DOMAIN = (0, 3, 5, 6.5, 9.5, 11, 12)  # for one hit
_OTHER_SCALES = 2.5, 4  # for scores that the Forward score does not bound, such as glocal ones

# Of 31 Pfam profiles of 40 to 1,142 nodes, none had a threshold for p = 2^-b, from b = 10 to 33, within a bit of
# 0.93 b L / (L + 12) - 7 bits, at any length L from 16 to 4,096. The median at lengths from 128 was 0.97 b - 4.3.
_SLOPE, _HALF_LENGTH, _LOWEST_OFFSET, _USUAL_OFFSET = 0.93, 12, 7, 3.5
_DEEPEST = 40  # bits
SMALLEST_PROFILE = 20  # nodes; in a long target, a smaller one has a threshold far below that


def usual_scores(log10_p: Floats) -> Floats:
    """About the local Forward score that has this p-value."""
    return _SLOPE * log10_p * (-LN10 / LN2) - _USUAL_OFFSET


def rough_lowest_scores(log10_p: Floats, lengths: Ints) -> Floats:
    """p-values x lengths: a local Forward score that is too low for any protein profile, which needs no calibration."""
    bits = np.minimum(log10_p * (-LN10 / LN2), _DEEPEST)
    return np.outer(_SLOPE * bits, lengths / (lengths + _HALF_LENGTH)) - _LOWEST_OFFSET


def margins(target_bits: Floats, domain_bits: Floats | None, bounded: bool) -> Floats:
    """For each profile, from the scores that a target and perhaps a domain must reach."""
    gapped = np.interp(target_bits, _CUTOFFS, _GAPPED)
    if domain_bits is not None:
        gapped = np.maximum(gapped, np.interp(domain_bits, _CUTOFFS, _GAPPED_DOMAIN))
    both = np.column_stack([np.interp(target_bits, _CUTOFFS, _UNGAPPED), gapped])
    return both if bounded else np.broadcast_to(_OTHER_SCALES, both.shape)
