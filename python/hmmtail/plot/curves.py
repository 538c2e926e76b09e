"""A model's error rates, drawn."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import real_number, whole_number
from hmmtail.models.base import Model
from hmmtail.output.figure import (
    OutputPath,
    check_path,
    gathering_cutoff,
    label,
    mark_cutoff,
    new_axes,
    save,
    score_label,
)
from hmmtail.output.numbers import scientific
from hmmtail.plot.signal import signal_label, signal_of
from hmmtail.rates.paper import temperature_curve
from hmmtail.rates.rates import false_positive_rate, true_positive_rate
from hmmtail.rates.thresholds import threshold
from hmmtail.sampling.estimate import Estimate
from hmmtail.sampling.mixture import Progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from hmmtail.calibration.calibration import Calibration

_FALSE, _TRUE = "log10 false positive rate", "sensitivity"


def rates(model: Model, length: Any, path: OutputPath = None, **options: Any) -> "Figure":
    """The false positive rate and, on its own axis, the sensitivity at each threshold; with a profile's GA marked.

    `down_to=-30` is the lowest log10 false positive rate, and `points=50` the number of thresholds. The other options
    are those of `threshold`, and `foreground`, which for a local profile is by default one whole domain.
    """
    check_path(path)
    signal = signal_of(model, length, options.pop("foreground", None))
    thresholds, false, true, at_ga = _both_rates(model, length, signal, **options)
    figure, (top, bottom) = new_axes(f"{model.name}, length {length}", score_label(model, "threshold"), _FALSE, _TRUE)
    _name_noise(figure, false)
    draw_estimates(top, thresholds, false)
    draw_estimates(bottom, thresholds, true, linear=True, color="C1", label=signal_label(signal))
    bottom.legend(edgecolor="none")
    if at_ga is not None:
        ga, sensitivity = thresholds[at_ga], true[at_ga].value
        mark_cutoff(top, ga, f"GA {ga:g}: rate {scientific(false[at_ga].log10, 2)}, sensitivity {sensitivity:.2f}")
        mark_cutoff(bottom, ga)
        top.legend(loc="lower left", edgecolor="none")
    return save(figure, path)


def roc(model: Model, length: Any, path: OutputPath = None, **options: Any) -> "Figure":
    """The sensitivity against the false positive rate. The options are those of `rates`."""
    check_path(path)
    signal = signal_of(model, length, options.pop("foreground", None))
    thresholds, false, true, at_ga = _both_rates(model, length, signal, **options)
    figure, (axes,) = new_axes(f"{model.name}, length {length}", _FALSE, _TRUE)
    _name_noise(figure, false)
    log10_rates = _columns(false)[0]
    draw_estimates(axes, log10_rates, true, linear=True, label=signal_label(signal))
    if at_ga is not None:
        mark_cutoff(axes, log10_rates[at_ga], f"GA {thresholds[at_ga]:g}")
    axes.legend(edgecolor="none")
    return save(figure, path)


def temperatures(model: Model, length: Any, path: OutputPath = None, **options: Any) -> "Figure":
    """The scores of the sequences that each temperature draws. The options are those of `temperature_curve`."""
    check_path(path)
    curve = temperature_curve(model, length, **options)
    figure, (axes,) = new_axes(f"{model.name}, length {length}", "sampling temperature", score_label(model, "score"))
    low, middle, high = np.quantile(curve.scores, [0.1, 0.5, 0.9], axis=1, method="nearest")
    axes.plot(curve.temperatures, middle, label="median of the draws")
    axes.fill_between(curve.temperatures, low, high, alpha=0.25, linewidth=0, label="10% to 90%")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    return save(figure, path)


def calibration(
    calibrated: "Calibration", lengths: Iterable[Any], down_to: float = -20, path: OutputPath = None
) -> "Figure":
    """The p-value of each score, at each of these lengths."""
    return calibrated.plot(path, lengths=lengths, down_to=down_to)


def draw_estimates(axes: "Axes", x: Floats, estimates: Sequence[Estimate], linear: bool = False, **style: Any) -> None:
    """A line in its 95% band, as log10 or from 0 to 1. A cross marks a point that did not converge."""
    y, low, high = np.nan_to_num(10 ** _columns(estimates)) if linear else _columns(estimates)
    (line,) = axes.plot(x, y, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    doubtful = [not estimate.converged for estimate in estimates]
    axes.plot(x[doubtful], y[doubtful], "x", color=line.get_color())
    if linear:
        axes.set_ylim(0, 1.02)


def _name_noise(figure: "Figure", false: Sequence[Estimate]) -> None:
    figure.supxlabel(label(f"noise: {false[0].noise}", 110), fontsize="small", color="0.3")


def _both_rates(
    model: Model,
    length: Any,
    foreground: Model,
    *,
    down_to: float = -30,
    points: int = 50,
    progress: Progress | None = None,
    **options: Any,
) -> tuple[Floats, Sequence[Estimate], Sequence[Estimate], int | None]:
    """Thresholds, both rates at each, and which of them is the GA."""
    foreground.check_foreground()
    ends = -0.1, real_number("down_to", down_to, -1e9, -0.2)
    low, high = (threshold(model, length=length, log10_rate=end, **options).score for end in ends)
    ga = gathering_cutoff(model, options.get("kind"))
    thresholds = np.linspace(low, max(high, ga or high), whole_number("points", points, 2, 10_000))
    if ga is not None:
        thresholds = np.unique(np.append(thresholds, ga))
    false = false_positive_rate(model, thresholds, length, progress=progress, **options)
    # On a linear axis the usual error of 10% would show.
    options.setdefault("rel_error", 0.03)
    true = true_positive_rate(model, thresholds, length, foreground=foreground, progress=progress, **options)
    return thresholds, false, true, None if ga is None else int(np.searchsorted(thresholds, ga))


def _columns(estimates: Sequence[Estimate]) -> Floats:
    """A rate of zero has no place on a log axis."""
    columns = np.array([(estimate.log10, estimate.log10_low, estimate.log10_high) for estimate in estimates]).T
    return np.where(np.isfinite(columns), columns, np.nan)
