"""p-values of an ordinary HMM where values are missing: a sequence is judged among those with the same gaps."""

import math
from collections import defaultdict

import numpy as np

from hmmtail.arrays import LN10, Floats, Ints, derive_seed
from hmmtail.calibration.calibration import Calibration, Tail
from hmmtail.calibration.cumulants import Cumulants
from hmmtail.models.base import Model, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.gapped import Gapped
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import Likelihood
from hmmtail.rates.tails import estimate_tails
from hmmtail.sampling.estimate import Z95
from hmmtail.sampling.experiment import Experiment, just_above, lowest_tie

_HITS = 100  # plain draws that must reach a score, for an error of 10%
_PLAIN_CELLS = 5e7  # about what tuning a proposal costs
_PAIRED_CELLS = 1.5e9  # about two seconds
_MATCH_ERROR = 0.035  # of the mean in deviations, and of the variance as a share: 20% of p at 0.01
_AT_ONCE = 1 << 21  # positions
_SHAPE_ERROR = 0.15  # of -ln p, for each share of values missing; see bench/anomalies.py


def present_lengths(model: Model, batch: Batch) -> Ints | None:
    """The positions of each sequence that are not missing; None if all are present."""
    if not isinstance(model, HMM) or not model.alphabet or not model.emissions.has_gaps(batch).any():
        return None
    return np.array([np.count_nonzero(~model.emissions.missing(codes)) for codes in batch])


def look_up(calibration: Calibration, batch: Batch, scores: Floats, threads: int | None) -> Tail:
    """As `Calibration.look_up`, for these scores of the batch's sequences. An ambiguous residue counts as missing."""
    tail, model = _look_up(calibration, batch, scores, threads), calibration.model
    are_odds = isinstance(model, HMM) and calibration.scoring.kind in ("forward", "max")
    if not are_odds or calibration.background.fingerprint != model.background.fingerprint:
        return tail
    # Odds have a mean of at most 1 in their own background, so Markov's inequality lowers an upper limit.
    return tail._replace(log10_p=np.where(tail.converged, tail.log10_p, np.minimum(tail.log10_p, -scores / LN10)))


def _look_up(calibration: Calibration, batch: Batch, scores: Floats, threads: int | None) -> Tail:
    model = calibration.model
    assert isinstance(model, HMM | Likelihood)
    emissions = (model if isinstance(model, HMM) else model.hmm).emissions
    gapped = emissions.has_gaps(batch) & (scores > -np.inf)
    if not gapped.any():
        return calibration.look_up(scores, batch.lengths, threads=threads)
    tail = Tail(np.zeros(len(batch)), np.zeros(len(batch)), np.ones(len(batch), bool))

    def fill(which: np.ndarray, found: Tail) -> None:
        for column, values in zip(tail, found, strict=True):
            column[which] = values

    fill(~gapped, calibration.look_up(scores[~gapped], batch.lengths[~gapped], threads=threads))
    alike, seed = defaultdict(list), calibration.saved().key.seed
    for i in np.flatnonzero(gapped).tolist():
        alike[emissions.missing(batch[i]).tobytes()].append(i)
    for members in map(np.array, alike.values()):
        gaps, own = Gaps(emissions.missing(batch[members[0]])), scores[members]
        if gaps.missing.all():
            continue
        if model.alphabet and model.alphabet.molecule:  # less what partly known residues have added
            plain = model.score_batch(batch.take(members), calibration.scoring, threads)
            blanked = emissions.blanked(Batch.of_rows(np.array(list(batch.take(members)))), gaps.missing)
            own = own - plain + model.score_batch(blanked, calibration.scoring, threads)
        own_seed = derive_seed(seed, model.fingerprint, gaps.fingerprint)
        found = None
        if isinstance(model, Likelihood):
            found = _by_matching(model, Cumulants.of(model, seed, threads), gaps, -own, own_seed, threads)
        fill(members, found or _by_sampling(calibration, Gapped(model, gaps), own, own_seed, threads))
    return tail


def _by_sampling(calibration: Calibration, model: Gapped, scores: Floats, seed: int, threads: int | None) -> Tail:
    """Ever more plain draws, until enough reach a score. Beyond them, each score gets importance sampling."""
    lower, length = isinstance(model.model, Likelihood), len(model.gaps)
    source = model if lower else calibration.background
    experiment = Experiment.of(model, calibration.scoring, length, source, seed, threads)
    cuts, drawn = lowest_tie(-scores if lower else scores), np.empty(0)
    log10_p, errors, converged = np.zeros(len(scores)), np.zeros(len(scores)), np.ones(len(scores), bool)
    left, most, ceiling = np.arange(len(scores)), experiment.affordable(_PLAIN_CELLS, 256, 1 << 16), 0.0
    while len(left) and len(drawn) < most:
        count = min(max(len(drawn), 256), max(_AT_ONCE // length, 1))
        more = experiment.scores(experiment.draw((experiment.natural, count)))
        drawn = np.sort(np.append(drawn, -more if lower else more))
        if len(drawn) >= 256:
            hits = len(drawn) - np.searchsorted(drawn, cuts[left])
            (done, left), hits = (left[hits >= _HITS], left[hits < _HITS]), hits[hits >= _HITS]
            log10_p[done] = np.minimum(np.log10(hits / len(drawn)), ceiling)
            errors[done], ceiling = np.sqrt(1 / hits - 1 / len(drawn)) / LN10, math.log10(_HITS / len(drawn))
    for score in np.unique(scores[left]):
        threshold = np.array([just_above(score) if lower else score])
        (estimate,) = estimate_tails(experiment, threshold, not lower, 0.1, None, None)
        same, width = left[scores[left] == score], estimate.log10_high - estimate.log10_low
        log10_p[same] = min(estimate.log10 if estimate.converged else estimate.log10_high, ceiling)
        errors[same], converged[same] = width / (2 * Z95) if np.isfinite(width) else 0, estimate.converged
    return Tail(log10_p, errors, converged)


def _by_matching(
    model: Likelihood, cumulants: Cumulants, gaps: Gaps, surprisals: Floats, seed: int, threads: int | None
) -> Tail | None:
    """A long trace is judged as a complete one of the same variance, moved to the same mean; None if it is too short.

    Both come from draws that are scored with and without the gaps. The variances are compared block by block.
    """
    length, present = len(gaps), 1 - gaps.missing.mean()
    if not cumulants.suits(present * length):
        return None
    sampler, count = model.sampler(Tilt(), length, model.background), int(np.clip(_AT_ONCE // length, 1, 32))
    edges = np.linspace(0, length, max(length // (2 * cumulants.horizon), 1) + 1).astype(np.int64)
    midway = model.hmm.midway(length)
    wholes, blocks = np.empty((2, 0)), np.empty((2, 0, len(edges) - 1))
    while True:
        complete = sampler.draw(count, derive_seed(seed, wholes.shape[1]), threads)
        pair = complete, model.hmm.emissions.blanked(complete, gaps.missing)
        wholes = np.hstack([wholes, [-model.hmm.log_likelihood_batch(batch, threads) for batch in pair]])
        if blocks[0].size < 20_000 or blocks.shape[1] < 8:
            starts, sizes = (complete.starts[:, None] + edges[:-1]).ravel(), np.tile(np.diff(edges), count)
            cut = [midway.log_likelihood_batch(Batch(batch.values, starts, sizes), threads) for batch in pair]
            blocks = np.hstack([blocks, np.reshape(cut, (2, count, -1))])
        if wholes.shape[1] < 16:
            continue
        full, part = (blocks - blocks.mean(axis=1, keepdims=True)).reshape(2, -1)
        ratio, slope = part @ part / (full @ full), part @ full / (full @ full)
        ratio_error = np.std(part**2 / ratio - full**2) / np.mean(full**2) / math.sqrt(len(full))
        rest = wholes[1] - slope * (wholes[0] - cumulants.moments(length)[0])
        shift_error = rest.std(ddof=1) / math.sqrt(len(rest) * cumulants.moments(ratio * length)[1])  # in deviations
        if max(ratio_error, shift_error) <= _MATCH_ERROR or len(rest) * model.cells(length) >= _PAIRED_CELLS:
            break
    if not cumulants.suits(ratio * length):
        return None
    matched, pieces = surprisals - rest.mean() + cumulants.moments(ratio * length)[0], []
    for piece in cumulants.pieces(ratio * length):
        pieces.append(piece)
        if piece.surprisals[-1] >= matched.max():
            break
    points, neg_log_ps, errors = np.hstack(pieces)
    neg_log_ps, errors = np.interp(matched, points, neg_log_ps), np.interp(matched, points, errors)
    # Gaps change the higher cumulants in another proportion than the variance, which tells in the far tail.
    shape = _SHAPE_ERROR * (1 - present) * np.maximum(neg_log_ps - 10, 0)
    errors = np.sqrt(errors**2 + (ratio_error * neg_log_ps) ** 2 + shift_error**2 * 2 * neg_log_ps + shape**2)
    return Tail((shape - neg_log_ps) / LN10, errors / LN10, matched <= points[-1])
