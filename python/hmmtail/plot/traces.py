"""What the pictures of recordings share: the values, and an axis of positions or times."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.recordings import Times
from hmmtail.output.figure import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BINS = 2000  # at most, along one recording
_COLORS = "0.2", "C4", "C9", "C8", "C6", "C5"  # of the features that are drawn; the first states have others
_SYMBOLS = 12  # that get a row each


def bins_of(count: int) -> NDArray[Any]:
    """Where each starts."""
    return np.linspace(0, count, min(count, BINS), endpoint=False).astype(np.int64)


def draw_values(axes: "Axes", model: HMM, values: NDArray[Any]) -> None:
    """Step i lies from i to i + 1. Numbers are lines, and symbols are rows that darken with their share."""
    if not len(values):
        return
    bins = bins_of(len(values))
    if model.alphabet:
        counts = np.bincount(values, minlength=len(model.alphabet))[: len(model.alphabet)]
        shown = np.sort(np.argsort(-counts, kind="stable")[:_SYMBOLS])
        sums = [np.add.reduceat(values == code, bins, dtype=np.int64) for code in shown]
        shares = np.array(sums) / np.diff(bins, append=len(values))
        axes.imshow(
            shares, "Greys", vmin=0, aspect="auto", interpolation="antialiased", extent=(0, len(values), len(shown), 0)
        )
        axes.set_yticks(
            np.arange(len(shown)) + 0.5, [label(model.alphabet[code], 20) for code in shown], fontsize="small"
        )
        return
    lines = []
    for column, color in zip(
        values.T, _COLORS, strict=False
    ):  # each bin's lowest and highest value, so that no spike is lost
        extremes = np.column_stack([np.fmin.reduceat(column, bins), np.fmax.reduceat(column, bins)])
        lines += axes.plot(np.repeat(bins + 0.5, 2), extremes.ravel(), linewidth=0.6, color=color)
    names = [label(name, 30) for name in model.columns or (f"feature {f + 1}" for f in range(values.shape[1]))]
    if len(lines) > 1:
        legend_above(axes, lines, names[: len(lines)])
    else:
        axes.set_ylabel(names[0] if model.columns else "value")


def legend_above(axes: "Axes", handles: Sequence[Any], names: Sequence[str]) -> None:
    """Outside the panel, where it covers nothing."""
    place: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "borderpad": 0.2}
    legend = axes.legend(handles, ["-"] * len(names), ncols=len(names), frameon=False, fontsize="small", **place)
    for text, name in zip(legend.get_texts(), names, strict=True):  # matplotlib would drop a name that starts with _
        text.set_text(name)


def mark_steps(axes: "Axes", length: int, times: Times | None) -> None:
    """Steps are evenly spaced. With times, each tick has that of its step, as the data gives it."""
    axes.set(xlabel="position" if times is None else "time", xlim=(0, max(length, 1)))
    if times is not None and length:
        from matplotlib.ticker import MaxNLocator

        ticks = MaxNLocator(7, steps=[1, 1.2, 2, 2.4, 3, 6, 10], integer=True).tick_values(0, length)
        steps = np.unique(np.array([tick for tick in ticks if 0 <= tick < length], int))
        axes.set_xticks(steps + 0.5, [label(text, 32).replace(" ", "\n", 1) for text in _texts(times[steps])])


def _texts(times: Times) -> list[str]:
    if times.dtype.kind != "M":
        return [f"{time:.10g}" if isinstance(time, float) else str(time) for time in times]
    unit: Any = next((unit for unit in ("D", "m", "s") if (times.astype(f"M8[{unit}]") == times).all()), "ms")
    return [text.replace("T", " ") for text in np.datetime_as_string(times, unit)]
