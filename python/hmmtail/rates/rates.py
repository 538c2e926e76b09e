"""The four error rates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, TypedDict, Unpack, overload

from hmmtail.arrays import LN10, Floats
from hmmtail.errors import one_of
from hmmtail.models.base import Model, check_model
from hmmtail.rates import paper
from hmmtail.rates.arguments import as_list, check_effort, experiment_of, foreground_of, name_noise
from hmmtail.rates.tails import estimate_tails
from hmmtail.sampling.estimate import Z95, Estimate
from hmmtail.sampling.mixture import Progress

METHODS = ("mixture", *paper.METHODS)

_OPTIONS = """

    A list of thresholds gives a list of estimates, and neighbouring thresholds share their draws. A score within
    1e-4 + 1e-6 |threshold| below the threshold reaches it.

    `background` is where noise comes from, and `foreground` another model whose signal is wanted. Sampling ends at the
    relative standard error `rel_error`, or after `samples` draws (by default, a budget of work). `method` may name the
    paper's estimators, "paper1" to "paper4", which take `samples` draws (by default 100) at one temperature.
    `progress` is called with (done, total).
    """


class _Options(TypedDict, total=False):
    kind: str | None
    temperature: float
    background: object
    foreground: Model | None
    rel_error: float
    samples: int | None
    method: str
    seed: int
    threads: int | None
    progress: Progress | None


class Rate(Protocol):
    @overload
    def __call__(self, model: Model, threshold: float, length: Any, **options: Unpack[_Options]) -> Estimate: ...
    @overload
    def __call__(
        self, model: Model, threshold: Sequence[float] | Floats, length: Any, **options: Unpack[_Options]
    ) -> list[Estimate]: ...


def _rate(name: str, summary: str, *, signal: bool, upper: bool) -> Rate:
    def rate(
        model: Model,
        threshold: Any,
        length: Any,
        *,
        kind: str | None = None,
        temperature: float = 1.0,
        background: object = None,
        foreground: Model | None = None,
        rel_error: float = 0.1,
        samples: int | None = None,
        method: str = "mixture",
        seed: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Any:
        scoring, noise = check_model(model).scoring(kind, temperature), model.check_background(background)
        thresholds, single = as_list("threshold", threshold)
        rel_error, samples = check_effort(rel_error, samples)
        source = foreground_of(model, foreground) if signal else noise
        experiment = experiment_of(model, scoring, length, source, seed, threads)
        if one_of("method", method, METHODS) == "mixture":
            estimates = estimate_tails(experiment, thresholds, upper, rel_error, samples, progress)
        else:
            found = (paper.estimate_as_published(experiment, s, upper, method, samples or 100) for s in thresholds)
            estimates = [replace(e, converged=(e.log10_high - e.log10) * LN10 <= Z95 * rel_error) for e in found]
        named = name_noise(model, model.background if signal else noise)
        estimates = [replace(estimate, noise=named) for estimate in estimates]
        return estimates[0] if single else estimates

    rate.__name__ = rate.__qualname__ = name
    rate.__doc__ = summary + _OPTIONS
    return rate


false_positive_rate = _rate(
    "false_positive_rate", "How often noise of this length reaches the threshold.", signal=False, upper=True
)
true_negative_rate = _rate(
    "true_negative_rate", "How often noise of this length scores below the threshold.", signal=False, upper=False
)
true_positive_rate = _rate(
    "true_positive_rate", "How often a signal of this length reaches the threshold.", signal=True, upper=True
)
false_negative_rate = _rate(
    "false_negative_rate", "How often a signal of this length scores below the threshold.", signal=True, upper=False
)
