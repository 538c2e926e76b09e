"""Scores in which a residue earns only what its neighbours did not already predict.

With f the background, q the prediction and e = exp(beta * score), an emitter's score for that residue falls by

    log(sum of q(a) e(a) / sum of f(a) e(a)) / beta.

Noise that follows q then has the mean of exp(beta * score) that the background has, and so about the same tail.
"""

import numpy as np

from hmmtail import _core
from hmmtail.arrays import Floats, log, log_sum, scale_scores
from hmmtail.engine import engine
from hmmtail.models.alignment.alignment import QueryAlignment
from hmmtail.models.base import Scoring
from hmmtail.models.profile.profile import Profile
from hmmtail.significance.predictor import Predicted

# Where q makes an emitter's residues less likely its score rises, by at most so many nats. Without a limit, a q that
# overshoots in very biased sequence made 10 to 60 times too many hits at p = 0.01. Limits from 0.1 to 0.7 were tried.
_LARGEST_RISE = 0.36


def adjusted_scores(
    model: Profile | QueryAlignment, scoring: Scoring, frequencies: Floats, batch: Predicted, threads: int | None
) -> Floats:
    """In the model's units. One may be above the plain score."""
    tilt = scoring.tilt.emission
    beta = model.natural_beta if scoring.kind == "max" else min(model.natural_beta, tilt)

    def weighted(transitions: Floats, emissions: Floats) -> _core.Adjusted:
        logs = scale_scores(emissions[:, : len(frequencies)], beta)
        means = log_sum(logs + log(frequencies))[:, None]
        odds = np.exp(np.subtract(logs, means, out=np.zeros_like(logs), where=means > -np.inf))
        weights = scale_scores(transitions, tilt), scale_scores(emissions, tilt)
        floor = np.exp(-_LARGEST_RISE * beta / model.natural_beta)
        return _core.Adjusted(*weights, odds.T, tilt / beta, floor, scoring.reduction)

    targets = batch, batch.predictions, engine(threads)
    if isinstance(model, Profile):
        adjusted = weighted(model.transition_scores, model.emission_scores[:-1])
        logs = adjusted.profile(model.engine_mode, model.multihit, tilt, *targets)
    else:
        gaps = -np.array([model.gap_open + model.gap_extend, model.gap_extend])
        logs = weighted(gaps, model.matrix.scores).query(model.query_codes, *targets)
    return model.to_scores(logs, batch.lengths, scoring)
