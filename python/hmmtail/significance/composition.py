"""The composition null: a p-value is the largest under the background and under the target's own residues.

It needs no new samples. The envelope, min over beta of Z(beta) exp(-beta s), follows the tail closely and is exact
for any composition, so p is multiplied by the ratio of two envelopes.
"""

from collections.abc import Callable

import numpy as np

from hmmtail.arrays import LN10, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains

CORRECTED_BELOW = -2.0  # log10 of the background p-value
_REGION = 100  # residues, at least
_PSEUDOCOUNT = 0.001
_STEPS_AN_OCTAVE, _LOWEST_STEP, _HIGHEST_STEP = 8, -24, 12  # of beta


def raise_for_composition(
    calibration: Calibration,
    batch: Batch,
    best: Domains | None,
    scores: Floats,
    log10_p: Floats,
    errors: Floats,
    threads: int | None,
) -> tuple[Floats, Floats]:
    """log10 p and its error, from those under the background. `best` holds the sequences' best domains."""
    model, background = calibration.model, calibration.background.approximation
    assert model.alphabet is not None
    owners, parts, lengths = np.arange(len(batch)), list(batch), batch.lengths
    if best is not None:
        regions = _widened(best, batch.lengths[best.sequence])
        regions = regions.take(regions.end - regions.start < batch.lengths[regions.sequence])
        # Where a composition suits the model, scores grow with the length. A region's must not fill a long target.
        enough = np.maximum(
            model.locality(calibration.scoring).window or np.inf,
            4 * model.natural_beta * model.unit * scores[regions.sequence],
        )
        lengths = np.append(lengths, np.minimum(lengths[regions.sequence], enough).astype(np.int64))
        owners, parts = np.append(owners, regions.sequence), parts + list(regions.within(batch))
    if model.locality(calibration.scoring).window:  # so that the background needs few lengths
        lengths = np.ceil(2 ** (np.ceil(8 * np.log2(lengths)) / 8)).astype(np.int64)
    nats, symbols = scores[owners] * model.unit + model.offset(lengths), len(model.alphabet)
    counts = np.array([np.bincount(codes, minlength=symbols)[:symbols] for codes in parts]) + _PSEUDOCOUNT
    compositions = counts / counts.sum(axis=1, keepdims=True)

    def envelopes(first: Ints, log_z: Callable[[Tilt, Ints], Floats]) -> tuple[Floats, Ints]:
        def bound(step: int, which: Ints) -> Floats:
            beta = model.natural_beta * 2 ** (step / _STEPS_AN_OCTAVE)
            return log_z(Tilt(beta, beta), which) - beta * nats[which]

        return _minimize(bound, first)

    def under_background(tilt: Tilt, which: Ints) -> Floats:
        distinct, places = np.unique(lengths[which], return_inverse=True)
        return model.log_normalizers(tilt, distinct, background, threads)[places]

    def under_own(tilt: Tilt, which: Ints) -> Floats:
        return model.log_normalizers_under(tilt, lengths[which], compositions[which], threads)

    plain, steps = envelopes(np.zeros_like(owners), under_background)
    own, _ = envelopes(steps, under_own)
    rise = np.zeros(len(batch))
    np.fmax.at(rise, owners, (own - plain) / LN10)
    rise = np.minimum(rise, -log10_p)
    return log10_p + rise, np.hypot(errors, 0.1 + 0.25 * np.minimum(rise, 2) + 0.05 * rise)


def _widened(domains: Domains, lengths: Ints) -> Domains:
    """Equally on both sides, as far as the sequence goes."""
    margin = np.maximum(_REGION - (domains.end - domains.start) + 1, 0) // 2
    return domains._replace(start=np.maximum(domains.start - margin, 0), end=np.minimum(domains.end + margin, lengths))


def _minimize(function: Callable[[int, Ints], Floats], first: Ints) -> tuple[Floats, Ints]:
    """The minima of many convex functions of a whole number, and where they lie. function(step, which) evaluates
    several at one step. Each walks downhill from `first`, and a parabola fills in between its last three steps."""
    values = np.full((len(first), _HIGHEST_STEP - _LOWEST_STEP + 1), np.nan)
    rows, at = np.arange(len(first))[:, None], first - _LOWEST_STEP
    while True:
        around: Ints = np.clip(at[:, None] + np.arange(-1, 2), 0, values.shape[1] - 1)
        unknown = np.isnan(values[rows, around])
        for column in np.unique(around[unknown]):
            which = np.flatnonzero((unknown & (around == column)).any(axis=1))
            values[which, column] = np.clip(function(int(column) + _LOWEST_STEP, which), -1e300, 1e300)
        left, middle, right = values[rows, around].T
        move = np.where(left < middle, -1, (right < middle) * 1)
        if not move.any():
            break
        at = at + move
    bend = left + right - 2 * middle
    dip = (right - left) * np.divide(right - left, 8 * bend, out=np.zeros_like(bend), where=bend > 0)
    # Beside a phase transition a parabola fits badly, but there the gentler side limits the dip.
    return middle - np.minimum(dip, np.minimum(left, right) - middle), at + _LOWEST_STEP
