"""Scores in which a residue earns only what its neighbours did not already predict.

With f the background, q the prediction and e = exp(beta * score), an emitter's score for that residue falls by

    log(sum of q(a) e(a) / sum of f(a) e(a)) / beta.

Noise that follows q then has the mean of exp(beta * score) that the background has, and so about the same tail.
"""

import numpy as np

from hmmtail import _core
from hmmtail.arrays import Floats, log, log_sum, scale_scores
from hmmtail.engine import engine
from hmmtail.models.alignment import QueryAlignment
from hmmtail.models.base import Model, Scoring
from hmmtail.models.graph import GraphModel
from hmmtail.models.profile import Profile
from hmmtail.significance.predictor import Predicted


def adjusted_scores(
    model: Model, scoring: Scoring, frequencies: Floats, batch: Predicted, scores: Floats, threads: int | None
) -> Floats:
    """In the model's units, as the plain `scores` are. One may be above its plain score."""
    tilt = scoring.tilt.emission
    beta = model.natural_beta if scoring.kind == "max" else min(model.natural_beta, tilt)

    def weighted(transitions: Floats, emissions: Floats) -> _core.Adjusted:
        logs = scale_scores(emissions[:, : len(frequencies)], beta)
        means = log_sum(logs + log(frequencies))[:, None]
        odds = np.exp(np.subtract(logs, means, out=np.zeros_like(logs), where=means > -np.inf))
        weights = scale_scores(transitions, tilt), scale_scores(emissions, tilt)
        return _core.Adjusted(*weights, odds.T, tilt / beta, scoring.reduction)

    targets = batch, batch.predictions, engine(threads)
    if isinstance(model, Profile):
        adjusted = weighted(model.transition_scores, model.emission_scores[:-1])
        logs = adjusted.profile(_core.Mode.__members__[model.mode], model.multihit, tilt, *targets)
    elif isinstance(model, QueryAlignment):
        gaps = -np.array([model.gap_open + model.gap_extend, model.gap_extend])
        logs = weighted(gaps, model.matrix.scores).query(model.query_codes, *targets)
    elif isinstance(model, GraphModel):
        logs = weighted(model.graph(1).scores, model.emission_scores).graph(model.graph(1), *targets)
    else:
        return scores - _log_odds(batch, frequencies) / beta / model.unit
    return model.to_scores(logs, batch.lengths, scoring)


def _log_odds(batch: Predicted, frequencies: Floats) -> Floats:
    """The sum of log(q / f) over each sequence. A model whose emitters are hidden from us is charged all of it."""
    known = np.flatnonzero(batch.values < len(frequencies))
    codes, terms = batch.values[known], np.zeros(len(batch.values) + 1)
    terms[known + 1] = log(batch.predictions[known, codes] / frequencies[codes])
    sums = np.cumsum(terms)
    return sums[batch.starts + batch.lengths] - sums[batch.starts]
