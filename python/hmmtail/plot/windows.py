"""A picture of where in a recording the model fails."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.models.ordinary.hmm import HMM
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save
from hmmtail.significance.anomaly import Windows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RECORDINGS = 4
_BINS = 2000  # at most, along one recording
_FEATURES = 6
_LEVEL = 0.05  # the chance that any window of a normal recording crosses the line


def anomalies(model: HMM, sequence: Any, windows: Windows, path: OutputPath = None) -> "Figure":
    """The recording above the p-values that `anomaly_windows` gave for it."""
    check_path(path)
    return draw_recordings(model, [("", model.encode(sequence)[0][0], windows)], path)


def draw_recordings(model: HMM, recordings: Sequence[tuple[str, NDArray[Any], Windows]], path: OutputPath) -> "Figure":
    """Each has a name, encoded values and windows. Symbols are not drawn."""
    rows = 1 if model.alphabet else 2
    figure = new_figure(10, 2 * rows * max(len(recordings), 1))
    for part, (name, values, windows) in zip(
        figure.subfigures(max(len(recordings), 1), squeeze=False)[:, 0], recordings, strict=False
    ):
        panels = part.subplots(rows, sharex=True, squeeze=False)[:, 0]
        panels[0].set_title(label(name), loc="left")
        panels[-1].set(xlabel="position", xlim=(0, max(len(values), 1)))
        if not model.alphabet:
            _draw_values(panels[0], values, model.columns)
        if len(windows.start):
            _draw_windows(panels[-1], windows)
    return save(figure, path)


def _bins(count: int) -> NDArray[Any]:
    return np.linspace(0, count, min(count, _BINS), endpoint=False).astype(np.int64)


def _draw_values(axes: "Axes", values: NDArray[Any], columns: Sequence[str] | None) -> None:
    """The lowest and highest value of each bin, so that no spike is lost."""
    bins = _bins(len(values))
    for feature, column in enumerate(values.T[:_FEATURES]):
        extremes = np.column_stack([np.fmin.reduceat(column, bins), np.fmax.reduceat(column, bins)])
        name = label(columns[feature], 30) if columns else f"feature {feature + 1}"
        axes.plot(np.repeat(bins + 0.5, 2), extremes.ravel(), linewidth=0.6, label=name)
    if columns or values.shape[1] > 1:
        axes.legend(loc="upper right", fontsize="small")


def _draw_windows(axes: "Axes", windows: Windows) -> None:
    """An impossible window is drawn at the top."""
    bins, line = _bins(len(windows.start)), -np.log10(_LEVEL / len(windows.start))
    heights = np.maximum.reduceat(-windows.log10_p, bins)
    top = 1.5 * heights[np.isfinite(heights)].max(initial=line)
    heights, starts, ends = np.minimum(heights, top), windows.start[bins], np.maximum.reduceat(windows.end, bins)
    middles = (starts + ends) / 2
    axes.stairs(
        heights, np.concatenate([starts[:1], (middles[1:] + middles[:-1]) / 2, ends[-1:]]), fill=True, color="0.6"
    )
    beyond = heights > line
    axes.bar(starts[beyond], heights[beyond], (ends - starts)[beyond], align="edge", color="C3", edgecolor="C3")
    axes.axhline(line, color="0.3", linestyle=":", label=f"p = {_LEVEL} / windows")
    axes.set_yscale("symlog", linthresh=10, linscale=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(ylabel="-log10 p", ylim=(0, top))
    axes.legend(loc="upper right", fontsize="small")
