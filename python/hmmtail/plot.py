"""Pictures of error rates. They need the `plot` extra. Each returns its figure, and saves it if given a path."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import one_of
from hmmtail.io.output import replacing
from hmmtail.models.base import Model
from hmmtail.rates.paper import TemperatureCurve
from hmmtail.sampling.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from hmmtail.calibration.calibration import Calibration

OutputPath = str | os.PathLike[str] | None
FORMATS = ("png", "svg", "pdf")


def image_format(path: str | os.PathLike[str]) -> str:
    """Checks the name of a picture, and that it can be drawn, before any long work."""
    import matplotlib  # noqa: F401

    return one_of(f"the ending of {os.fspath(path)}", Path(path).suffix.lower().lstrip("."), FORMATS)


def new_axes(title: str, x_label: str, y_label: str) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: "Figure", path: OutputPath) -> "Figure":
    if path is not None:
        with replacing(path, "wb") as file:
            figure.savefig(file, format=image_format(path), dpi=130)
    return figure


def plot_rates(
    model: Model, length: Any, thresholds: Floats, rates: Mapping[str, Sequence[Estimate]], path: OutputPath = None
) -> "Figure":
    """Each named list of estimates against its thresholds, with its 95% band."""
    figure, axes = new_axes(f"{model.name}, length {length}", _score_label(model, "threshold"), "log10 rate")
    for label, estimates in rates.items():
        log10, low, high = _columns(estimates)
        (line,) = axes.plot(thresholds, log10, label=label, linestyle="--" if "true" in label else "-")
        axes.fill_between(thresholds, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
        doubtful = [not estimate.converged for estimate in estimates]
        axes.plot(thresholds[doubtful], log10[doubtful], "x", color=line.get_color())
    axes.legend(frameon=False, loc="lower left")
    return save(figure, path)


def plot_roc(
    model: Model, length: Any, false: Sequence[Estimate], true: Sequence[Estimate], path: OutputPath = None
) -> "Figure":
    """From the false and true positive rates at the same thresholds."""
    title = f"{model.name}, length {length}"
    figure, axes = new_axes(title, "log10 false positive rate", "log10 true positive rate")
    (x, _, _), (y, low, high) = _columns(false), _columns(true)
    axes.plot(x, y)
    axes.fill_between(x, low, high, alpha=0.25, linewidth=0)
    return save(figure, path)


def plot_temperatures(model: Model, length: Any, curve: TemperatureCurve, path: OutputPath = None) -> "Figure":
    figure, axes = new_axes(f"{model.name}, length {length}", "sampling temperature", _score_label(model, "score"))
    low, middle, high = np.quantile(curve.scores, [0.1, 0.5, 0.9], axis=1, method="nearest")
    axes.plot(curve.temperatures, middle, label="median of the draws")
    axes.fill_between(curve.temperatures, low, high, alpha=0.25, linewidth=0, label="10% to 90%")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    return save(figure, path)


def plot_calibration(
    calibration: "Calibration", lengths: Iterable[Any], down_to: float, path: OutputPath = None
) -> "Figure":
    model = calibration.model
    figure, axes = new_axes(model.name, _score_label(model, "score"), "log10 p")
    for length in lengths:
        scores = np.linspace(
            calibration.threshold(0.9, length), calibration.threshold(None, length, log10_rate=down_to), 200
        )
        log10_p, errors = calibration.log10_p(scores, length)
        log10_p[np.isinf(log10_p)] = np.nan
        axes.plot(scores, log10_p, label=f"length {length}")
        axes.fill_between(scores, log10_p - 2 * errors, log10_p + 2 * errors, alpha=0.25, linewidth=0)
    axes.legend(frameon=False)
    return save(figure, path)


def _score_label(model: Model, what: str) -> str:
    return what if model.unit == 1 else f"{what} (bits)"


def _columns(estimates: Sequence[Estimate]) -> Floats:
    """A rate of zero has no place on a log axis."""
    columns = np.array([(estimate.log10, estimate.log10_low, estimate.log10_high) for estimate in estimates]).T
    return np.where(np.isfinite(columns), columns, np.nan)
