"""The paper's own recipe: one temperature, a fixed number of draws, and its estimators 1 to 4 (Eq 16-19, 29-30).

Its intervals hold the truth far less often than they claim to, which is why it is not the default.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmtail.arrays import LN10, Floats, log
from hmmtail.errors import InputError, whole_number
from hmmtail.models.base import Model, Tilt, check_model
from hmmtail.rates.arguments import experiment_of
from hmmtail.sampling.estimate import Z95, Estimate, Weighted
from hmmtail.sampling.experiment import Distribution, Draws, Experiment, lowest_tie

METHODS = ("paper1", "paper2", "paper3", "paper4")


@dataclass(frozen=True)
class TemperatureCurve:
    """`scores` is temperatures x draws: the scores of sequences drawn at each temperature."""

    temperatures: Floats
    scores: Floats


def temperature_curve(
    model: Model,
    length: Any,
    *,
    kind: str | None = None,
    temperature: float = 1.0,
    background: object = None,
    points: int = 50,
    seed: int = 0,
    threads: int | None = None,
) -> TemperatureCurve:
    """The paper's calibration curve, from the sampling temperature to the scores that it gives."""
    noise = check_model(model).check_background(background)
    experiment = experiment_of(model, model.scoring(kind, temperature), length, noise, seed, threads)
    betas = model.natural_beta * np.geomspace(4, 0.25, whole_number("points", points, 2, 10_000))
    pilots = [(beta, _draw(experiment, beta, 100)) for beta in betas]
    kept = {1 / beta: experiment.scores(pilot[1]) for beta, pilot in pilots if pilot}
    return TemperatureCurve(np.array(list(kept)), np.array(list(kept.values())))


def estimate_as_published(experiment: Experiment, threshold: float, upper: bool, method: str, samples: int) -> Estimate:
    if method != "paper1" or not upper:
        _refuse_impossible_sequences(experiment)
    cut = lowest_tie(threshold)
    pilot = _draw(experiment, _choose_beta(experiment, cut), samples)
    assert pilot is not None
    proposal, draws = pilot
    scores, log_weights = experiment.scores(draws), experiment.source.log_density(draws) - proposal.log_density(draws)
    above, below = (_plain(log_weights[side], samples, method) for side in (scores >= cut, scores < cut))

    if method == "paper4":
        return _share(above, below) if upper else _share(below, above)
    if method == "paper1" or (method == "paper3" and above.log10 <= below.log10):
        return _capped(above) if upper else above.complement()
    return below.complement() if upper else _capped(below)


def _draw(experiment: Experiment, beta: float, count: int) -> tuple[Distribution, Draws] | None:
    """None if the temperature makes Z diverge."""
    proposal = Distribution(experiment.model, experiment.length, experiment.natural.background, Tilt(beta, beta))
    return (proposal, experiment.draw((proposal, count))) if math.isfinite(proposal.log_z) else None


def _choose_beta(experiment: Experiment, cut: float) -> float:
    """Bisects until 20-60% of the draws reach the cut."""
    low, high = experiment.model.natural_beta / 256, experiment.model.natural_beta * 256
    for _ in range(24):
        beta = math.sqrt(low * high)
        pilot = _draw(experiment, beta, 100)
        share = np.mean(experiment.scores(pilot[1]) >= cut) if pilot else 1
        if 0.2 <= share <= 0.6:
            return beta
        low, high = (beta, high) if share < 0.2 else (low, beta)
    return low


def _refuse_impossible_sequences(experiment: Experiment) -> None:
    """Only where the model's own foreground is the source, or no sequence can be impossible, do tilts cover it."""
    model, source = experiment.model, experiment.source
    if source.tilt is not None and source.model is model:
        return
    low, high = experiment.bounds()
    bounded = high < np.inf and experiment.scoring.kind != "average"
    if low == -np.inf and (
        bounded or np.isneginf(experiment.scores(experiment.draw((experiment.natural, 1000)))).any()
    ):
        raise InputError(
            f"{model.name} may be unable to emit some sequences, which this estimator would leave out; "
            "use the default method"
        )


def _plain(log_weights: Floats, count: int, method: str) -> Estimate:
    """The mean weight, with the normal interval. It may exceed 1."""
    tails = Weighted(np.zeros(len(log_weights)), log_weights, count).tails(np.zeros(1))
    logs = (tails.log_p + log(np.maximum(1 + Z95 * tails.error * [0, -1, 1], 0))) / LN10
    log10, low, high = logs.tolist()
    return Estimate(log10, low, high if len(log_weights) else 0.0, count, float(tails.effective[0]), False, method)


def _share(part: Estimate, rest: Estimate) -> Estimate:
    def ratio(ours: float, theirs: float) -> float:
        return ours if ours == -math.inf else -float(np.logaddexp(0, (theirs - ours) * LN10)) / LN10

    low, high = ratio(part.log10_low, rest.log10_high), ratio(part.log10_high, rest.log10_low)
    return replace(part, log10=ratio(part.log10, rest.log10), log10_low=low, log10_high=high)


def _capped(estimate: Estimate) -> Estimate:
    log10, low, high = (min(value, 0.0) for value in (estimate.log10, estimate.log10_low, estimate.log10_high))
    return replace(estimate, log10=log10, log10_low=low, log10_high=high)
