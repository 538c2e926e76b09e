"""What all pictures share. matplotlib is imported only when one is drawn."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from hmmtail.errors import escaped, one_of
from hmmtail.models.base import Model
from hmmtail.writing import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OutputPath = str | os.PathLike[str] | None
FORMATS = ("png", "svg", "pdf")


def check_path(path: OutputPath) -> None:
    """Checks the name of a picture, and that it can be drawn, before any long work."""
    import matplotlib  # noqa: F401

    if path is not None:
        _format(path)


def new_figure(width: float = 7, height: float = 4.5) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def new_axes(title: str, x_label: str, *y_labels: str) -> tuple["Figure", list["Axes"]]:
    """A panel for each y label, one above the other, on one x axis."""
    figure = new_figure(height=3 + 1.5 * len(y_labels))
    panels = list(figure.subplots(len(y_labels), sharex=True, squeeze=False)[:, 0])
    for axes, y_label in zip(panels, y_labels, strict=True):
        axes.set_ylabel(y_label)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_title(label(title))
    panels[-1].set_xlabel(x_label)
    return figure, panels


def label(text: str, longest: int = 80) -> str:
    """Users' text as matplotlib must get it: with no control character, which breaks SVG, and no formula."""
    return escaped(text)[:longest].replace("$", r"\$")


def score_label(model: Model, what: str) -> str:
    return what if model.unit == 1 else f"{what} (bits)"


def gathering_cutoff(model: Model, kind: str | None) -> float | None:
    """A profile's GA, if it was set on this kind of score."""
    fits = (
        getattr(model, "mode", None) == "local"
        and getattr(model, "multihit", False)
        and (kind or model.default_kind) == "forward"
    )
    return model.cutoffs["ga"][0] if fits and "ga" in model.cutoffs else None


def mark_cutoff(axes: "Axes", score: float, text: str | None = None) -> None:
    axes.axvline(score, color="0.3", linestyle=":", linewidth=1.2, label=text)


def save(figure: "Figure", path: OutputPath) -> "Figure":
    if path is not None:
        with replacing(path, "wb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a letter that the font lacks is drawn as a box
            figure.savefig(file, format=_format(path), dpi=130)
    return figure


def _format(path: str | os.PathLike[str]) -> str:
    return one_of(f"the ending of {os.fspath(path)}", Path(path).suffix.lower().lstrip("."), FORMATS)
