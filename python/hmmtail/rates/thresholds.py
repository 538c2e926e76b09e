"""The score for a wanted false positive rate."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmmtail.arrays import LN10, Floats
from hmmtail.errors import InputError, real_number
from hmmtail.models.base import Model, check_model
from hmmtail.rates.arguments import check_effort, experiment_of, name_noise
from hmmtail.rates.tails import COMMON, draw_budget
from hmmtail.sampling.estimate import Weighted, noise_note
from hmmtail.sampling.experiment import Experiment, just_above, lowest_tie
from hmmtail.sampling.mixture import Pool, Progress, unseen_mass
from hmmtail.sampling.tuning import Tuner, toward_neg_log_p


@dataclass(frozen=True)
class Threshold:
    """A score with its 95% interval. If even the top score is too common, `score` lies just above it."""

    score: float
    low: float
    high: float
    samples: int | None  # None where it comes from a calibration
    converged: bool
    noise: str = ""  # where it comes from, in words

    def __str__(self) -> str:
        if self.samples == 0:
            return f"{self.score:.4f} (exact){noise_note(self.noise)}"
        warning = "" if self.converged else "; not converged"
        drawn = "" if self.samples is None else f"; {self.samples:,} samples"
        return (
            f"{self.score:.4f} (95% interval {self.low:.4f} to {self.high:.4f}{drawn}{warning}){noise_note(self.noise)}"
        )


def log_rate(rate: object, log10_rate: object) -> float:
    """The natural log of a rate that is given in one of the two ways."""
    if (rate is None) == (log10_rate is None):
        raise InputError("give either rate or log10_rate")
    if rate is None:
        return real_number("log10_rate", log10_rate, -1e9, 0) * LN10
    return math.log(real_number("rate", rate, 5e-324, 1))


def threshold(
    model: Model,
    rate: float | None = None,
    length: Any = None,
    *,
    log10_rate: float | None = None,
    kind: str | None = None,
    temperature: float = 1.0,
    background: object = None,
    rel_error: float = 0.1,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Threshold:
    """The lowest score whose false positive rate at this length is at most `rate`.

    `log10_rate` goes below 1e-308. `rel_error` is that of the rate at the score. The rest is as `false_positive_rate`.
    """
    scoring, noise = check_model(model).scoring(kind, temperature), model.check_background(background)
    wanted, (rel_error, samples) = log_rate(rate, log10_rate), check_effort(rel_error, samples)
    found = _find(experiment_of(model, scoring, length, noise, seed, threads), wanted, rel_error, samples, progress)
    return replace(found, noise=name_noise(model, noise))


def _find(
    experiment: Experiment, wanted: float, rel_error: float, samples: int | None, progress: Progress | None
) -> Threshold:
    if wanted == 0:
        return Threshold(-np.inf, -np.inf, -np.inf, 0, True)
    if every := experiment.enumerate():
        score = _lowest(every, every.tails(lowest_tie(every.scores)).log_p, wanted + 1e-9)
        return Threshold(score, score, score, 0, True)

    common = wanted >= math.log(COMMON) and experiment.natural is experiment.source
    pilots = [] if common else Tuner(experiment).tune(toward_neg_log_p(-wanted))
    pool = Pool.around(experiment, pilots, -np.inf)
    rel_error *= min(1, math.expm1(min(-wanted, 1)))  # near 1, it is the complement that places the score

    def answer(weighted: Weighted) -> float:
        return _lowest(weighted, weighted.tails(lowest_tie(weighted.scores)).log_p, wanted)

    def deciding_cut(weighted: Weighted) -> Floats:
        """That of the highest score that is too common."""
        below = np.searchsorted(weighted.scores, answer(weighted) - 1e-9) - 1
        return lowest_tie(weighted.scores[max(below, 0) :][:1])

    pool.sample(deciding_cut, rel_error, draw_budget(pool, max(rel_error, 0.02), samples), progress)
    weighted, score = pool.weighted, answer(pool.weighted)
    converged = pool.estimate(deciding_cut(weighted)[0], rel_error).converged
    tails = weighted.tails(lowest_tie(weighted.scores))
    (lows, highs), unseen = tails.interval(), 0.0 if converged else unseen_mass(pool.deviation, 1, pool.count)
    low, high = _lowest(weighted, lows, wanted), _lowest(weighted, highs + unseen, wanted)
    # Only a bound can show that nothing lies above the draws, or above the proposals' reach.
    if high > weighted.scores[-1] + 1e-9 or not (converged or all(pilot.on_target for pilot in pilots[:1])):
        top = experiment.bounds()[1]
        high = max(high, float(just_above(top)))
        converged = converged and (score <= weighted.scores[-1] + 1e-9 or score >= top)
    return Threshold(score, min(low, score), max(high, score), pool.count, bool(converged))


def _lowest(weighted: Weighted, log_p: Floats, wanted: float) -> float:
    """The lowest finite score above all those whose `log_p` is too high."""
    too_common = np.flatnonzero((log_p > wanted) | np.isneginf(weighted.scores))
    first = too_common[-1] + 1 if too_common.size else 0
    return (
        round(float(weighted.scores[first]), 9)
        if first < len(weighted.scores)
        else float(just_above(weighted.scores[-1]))
    )
