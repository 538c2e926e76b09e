"""Curves for any model, from proposals that pilot runs have tuned."""

from collections.abc import Iterator

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.calibration.curves import EMPTY, Curve
from hmmtail.calibration.tables import BULK, Sampled
from hmmtail.sampling.estimate import Weighted
from hmmtail.sampling.experiment import Experiment, lowest_tie
from hmmtail.sampling.mixture import FIRST_DRAWS, Pool, unseen_mass
from hmmtail.sampling.tuning import Pilot, Tuner, toward_neg_log_p

# Budgets, in the cells of Model.cells: each takes about a second. They bound the sampling at one knot.
_BULK_CELLS, _NEAR_CELLS, _PIECE_CELLS, _FAR_CELLS = 1.5e9, 2e9, 5e7, 1e10
_BRIEF_CELLS, _PILOT_CELLS = 2e7, 1e8
_LARGEST_NEAR = 3e6  # cells of one draw; the least that a near part draws would take several times its budget
_NEAR_CHECKS = np.array([4.6, 6.9, 9.2])  # p = 1e-2, 1e-3 and 1e-4, which must reach _NEAR_ERROR
_NEAR_ERROR = 0.06  # about 5% for most lengths, which share two knots
_NEAR_END = 24.0
_FAR_ERROR = 0.005  # as a share of -ln p
_FAR_VARIANCE = 30  # of one draw's weight over its mean squared, as is typical on Pfam profiles
_UNRELIABLE = 1.5, 0.1  # an error of so many nats, and this share of -ln p, may hide a much larger p
_FAR_GROWTH = 1.35  # of -ln p from one piece to the next
_FAR_INTERPOLATION = 0.004  # the error of a straight line between such pieces, as a share of -ln p


def sample_bulk(experiment: Experiment, brief: bool) -> Sampled:
    """From the source's own draws, as far as five of them reach. `brief` is for the models of a library scan."""
    pool = Pool.natural(experiment)
    count = experiment.affordable(_BULK_CELLS, 64, 8192)
    pool.grow(min(count, experiment.affordable(_BRIEF_CELLS, 640, 2048)) if brief else count)
    curve = Curve.of(pool.weighted)
    return Sampled(curve.where(curve.errors <= 0.45).thinned(), "complete")


def enumerated(experiment: Experiment) -> Sampled | None:
    """The whole curve, if the sequences are few enough to score them all."""
    every = experiment.enumerate()
    return Sampled(Curve.of(every, exact=True).thinned(), "top") if every else None


def sample_near(experiment: Experiment) -> Iterator[Sampled]:
    """One proposal covers all these values of -ln p. If its weights vary little, it needs no others beside it."""
    if experiment.cells > _LARGEST_NEAR:  # the far part then serves, with its larger errors
        yield Sampled(EMPTY, "complete")
        return
    pilots = Tuner(experiment, pilot_share=experiment.affordable(_PILOT_CELLS, 32, 128) / 128).tune(
        toward_neg_log_p(6.5), 0.7
    )
    alone = pilots and pilots[0].deviation <= 1
    pool = Pool(experiment, [(pilots[0].proposal, 1)]) if alone else Pool.around(experiment, pilots, -np.inf)

    def cuts(weighted: Weighted) -> Floats:
        curve = Curve.of(weighted)
        return np.interp(_NEAR_CHECKS, curve.neg_log_ps, curve.scores) if curve else np.empty(0)

    most = pool.draws_within(_NEAR_CELLS, 256, 32768)
    pool.grow(min(FIRST_DRAWS, most))
    first = Curve.of(pool.weighted)
    # Later draws that score too low for this part need no weight.
    pool.floor = lowest_tie(first.scores[first.neg_log_ps < BULK - 0.8].max(initial=-np.inf))
    pool.sample(cuts, _NEAR_ERROR, most)
    curve = Curve.of(pool.weighted)
    useful = np.maximum.accumulate(curve.errors * (curve.neg_log_ps > _NEAR_CHECKS[-1])) <= 0.15
    useful &= (curve.scores >= pool.floor) & (curve.neg_log_ps >= BULK - 0.3) & (curve.neg_log_ps <= _NEAR_END)
    yield Sampled(curve.where(useful).thinned().without_clusters(), "complete")


def sample_far(experiment: Experiment, first_neg_log_p: float) -> Iterator[Sampled]:
    """Pieces of the curve at ever smaller p, until the scores stop rising, the proposals miss too much of the
    tail, or the budget is spent."""
    tuner, highest, neg_log_p = (
        Tuner(experiment, pilot_share=experiment.affordable(_PILOT_CELLS, 32, 64) / 128),
        -np.inf,
        max(first_neg_log_p, 5),
    )
    while experiment.drawn * experiment.cells <= _FAR_CELLS:
        # Log weights that deviate by d bias a small sample's -ln p by about (d - 2)^2 / 2.
        deviation = 1.1 + np.sqrt(0.01 * neg_log_p)
        # Tilts fit a lower tail less well. Its pilots are larger where that is cheap, and where a nat or two matters.
        if experiment.sign < 0:
            tuner.pilot_share = experiment.affordable(1e8, 64, 1024 if neg_log_p < 300 else 64) / 128
        pilots = tuner.tune(toward_neg_log_p(neg_log_p, 0.15), deviation, deviation + 0.9)
        if not pilots or pilots[0].median <= highest:
            break
        piece, highest = _piece(experiment, pilots[0], neg_log_p), pilots[0].median
        if piece and piece.errors.min() > _UNRELIABLE[0] + _UNRELIABLE[1] * piece.top:
            break
        yield Sampled(piece, "open")
        neg_log_p = _FAR_GROWTH * max(piece.top, neg_log_p if pilots[0].on_target else 0) + 2
    yield Sampled(EMPTY, "reach")


def _piece(experiment: Experiment, pilot: Pilot, neg_log_p: float) -> Curve:
    """The middle of a pilot sample; or of a larger one, where the pilot's error would be much of -ln p."""
    weighted, wanted = pilot.weighted, int(_FAR_VARIANCE / (_FAR_ERROR * neg_log_p) ** 2)
    if experiment.sign < 0 and neg_log_p < 2 * _NEAR_END:  # one tilt misses much of a lower tail, unless it has company
        pool = Pool.around(experiment, [pilot], np.quantile(pilot.scores, 0.1, method="lower") - 1e-2)
        most = pool.draws_within(_NEAR_CELLS / 8, pilot.count, 32768)
        pool.sample(lambda _: np.quantile(pilot.scores, [0.5, 0.85]), 0.15, most)
        weighted = pool.weighted
    elif neg_log_p > _NEAR_END / 2 and wanted > 1.5 * pilot.count:
        pool = Pool(experiment, [(pilot.proposal, 1)], np.quantile(pilot.scores, 0.1, method="lower") - 1e-2)
        pool.grow(experiment.affordable(_PIECE_CELLS, pilot.count, min(wanted, 1024)))
        weighted = pool.weighted
    curve = Curve.of(weighted)
    low, high = np.quantile(pilot.scores, [0.15, 0.85], method="nearest")
    curve = curve.where((curve.scores >= low - 1e-3 * (1 + abs(low))) & (curve.scores <= high + 1e-6))
    unseen = unseen_mass(pilot.deviation, 1 / np.max(curve.errors, initial=0.01) ** 2, weighted.count)
    return curve.with_error(np.hypot(unseen / 2, _FAR_INTERPOLATION * curve.neg_log_ps)).thinned().without_clusters()
