"""A picture of where in a recording the model fails."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.errors import InputError
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.recordings import Recordings, Times
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save
from hmmtail.plot.traces import bins_of, draw_values, legend_above, mark_steps
from hmmtail.significance.anomaly import Windows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RECORDINGS = 4
_LEVEL = 0.05  # the chance that any window of a normal recording crosses the line


class Recording(NamedTuple):
    name: str
    values: NDArray[Any]  # encoded
    times: Times | None
    windows: Windows


def anomalies(model: HMM, sequence: Any, windows: Windows, path: OutputPath = None) -> "Figure":
    """The recording above the p-values that `anomaly_windows` gave for it."""
    if not isinstance(model, HMM):
        raise InputError(f"a picture of anomalies is for an ordinary HMM, not for a {type(model).__name__}")
    check_path(path)
    given = Recordings.of(sequence, model.columns)
    values = model.emissions.encode(given.sequences, 1)[0][0]
    return draw_recordings(model, [Recording("", values, given.times_of(0, len(values)), windows)], path)


def draw_recordings(model: HMM, recordings: Sequence[Recording], path: OutputPath) -> "Figure":
    figure = new_figure(10, 4.2 * max(len(recordings), 1))
    for part, recording in zip(
        figure.subfigures(max(len(recordings), 1), squeeze=False)[:, 0], recordings, strict=False
    ):
        top, bottom = part.subplots(2, sharex=True)
        top.set_title(label(recording.name), loc="left")
        draw_values(top, model, recording.values)
        if len(recording.windows.start):
            _draw_windows(bottom, recording.windows)
        mark_steps(bottom, len(recording.values), recording.times)
    return save(figure, path)


def _draw_windows(axes: "Axes", windows: Windows) -> None:
    """An impossible window is drawn at the top."""
    bins, line = bins_of(len(windows.start)), -np.log10(_LEVEL / len(windows.start))
    heights = np.maximum.reduceat(-windows.log10_p, bins)
    top = 1.5 * heights[np.isfinite(heights)].max(initial=line)
    heights, starts, ends = np.minimum(heights, top), windows.start[bins], np.maximum.reduceat(windows.end, bins)
    middles = (starts + ends) / 2
    axes.stairs(
        heights, np.concatenate([starts[:1], (middles[1:] + middles[:-1]) / 2, ends[-1:]]), fill=True, color="0.6"
    )
    beyond = heights > line
    axes.bar(starts[beyond], heights[beyond], (ends - starts)[beyond], align="edge", color="C3", edgecolor="C3")
    legend_above(axes, [axes.axhline(line, color="0.3", linestyle=":")], [f"p = {_LEVEL} / windows"])
    axes.set_yscale("symlog", linthresh=10, linscale=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(ylabel="-log10 p", ylim=(0, top))
