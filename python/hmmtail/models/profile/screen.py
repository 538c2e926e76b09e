"""Which sequences are worth a profile's exact score: a bound that loses nothing, and the filter of a fast scan."""

import numpy as np

from hmmtail import _core
from hmmtail.arrays import LN2, Bools, Floats, log
from hmmtail.engine import engine
from hmmtail.models.batch import Batch

# Below this cut-off in bits, so much noise passes the bound that it saves nothing.
_LOWEST_BOUNDED = 3

# The filter passes about exp(-margin) of noise. At each cut-off in bits, the margin is one that lost about 0.5% of
# the hits, or fewer, with Pfam against E. coli and UniProt, and with SCOP's families against SCOP.
_CUTOFFS = (0, 8, 16, 20, 30, 60)
_MARGINS = (0, 1.5, 3, 3.75, 4.5, 6.5)
_USUAL_MARGIN = 3  # for scores that are not on that scale
_HIGHEST_RUN = 30  # nats; the filter's bytes saturate a little above


def within_bound(profile: _core.Plan7, batch: Batch, lowest: Floats, offsets: Floats, threads: int | None) -> Bools:
    """False only where the local Forward score, less its offset in nats, is certainly below `lowest` bits."""
    kept = lowest < _LOWEST_BOUNDED
    which = np.flatnonzero(~kept)
    # The margin is ten times the rounding error that an exact score may have.
    bars = lowest[which] * (LN2 * (1 - 1e-5)) + offsets[which] - 1e-3
    kept[which] = profile.bound(batch.take(which), engine(threads)) >= bars
    return kept


def passes_filter(profile: _core.Plan7, nodes: int, batch: Batch, lowest: Floats | None, threads: int | None) -> Bools:
    """Noise has about nodes x length x exp(-s) / 5 ungapped runs that score s nats."""
    margins = _USUAL_MARGIN if lowest is None else np.interp(lowest, _CUTOFFS, _MARGINS)
    bars = np.minimum(log(batch.lengths * (nodes / 5)) + margins, _HIGHEST_RUN)
    return profile.ungapped(batch, engine(threads)) >= bars
