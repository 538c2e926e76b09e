"""The domain architectures of proteins."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hmmtail.annotation.domains import Annotation
from hmmtail.errors import InputError
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PROTEINS = 40
_WIDTH, _ROW, _LEGEND_ROW = 9, 0.5, 0.2  # inches
_LEGEND_COLUMNS = 5
_LETTERS = 105  # of a label, that fit across the axis
_LONGEST_NAME = 24
_HATCHES = None, "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "++++", "oo", "**"  # each for ten colours
_HALF_HEIGHT = 0.26  # of a box, in rows
_PARTIAL = 0.1  # the share of a profile that a domain must lack at one end to be drawn as cut off there


def architectures(domains: Iterable[Annotation], path: OutputPath = None) -> "Figure":
    """Each protein as a line, with a box for each domain that `annotate` gave. A jagged end marks a partial one.

    A box that has no room for its name is in the legend.
    """
    check_path(path)
    from matplotlib.patches import Patch

    groups = itertools.groupby(domains, key=lambda domain: (domain.index, domain.target, domain.length))
    proteins = [list(own) for _, own in itertools.islice(groups, MOST_PROTEINS + 1)]
    if not proteins or len(proteins) > MOST_PROTEINS:
        raise InputError(
            f"a picture is of at most {MOST_PROTEINS} proteins" if proteins else "there is no domain to draw"
        )
    longest, layouts = max(own[0].length for own in proteins), [_lanes(own) for own in proteins]
    rows = list(itertools.accumulate((max(lanes) + 1 for lanes in layouts), initial=0))
    labels = [list(_labels(own, lanes, longest)) for own, lanes in zip(proteins, layouts, strict=True)]
    boxes = zip(itertools.chain(*proteins), itertools.chain(*labels), strict=True)
    listed = list(dict.fromkeys(domain.model for domain, text in boxes if text is None))
    styles = _styles(listed, [domain.model for own in proteins for domain in own])

    figure = new_figure(_WIDTH, 0.8 + _ROW * rows[-1] + _LEGEND_ROW * math.ceil(len(listed) / _LEGEND_COLUMNS))
    axes = figure.add_subplot(xlim=(-0.01 * longest, 1.01 * longest), ylim=(rows[-1] - 0.4, -0.7), xlabel="Residue")
    several = len({own[0].source for own in proteins}) > 1
    axes.set_yticks(
        rows[:-1], [f"{label(own[0].source, 24)}: " * several + label(own[0].target, 32) for own in proteins]
    )
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    for own, lanes, texts, row in zip(proteins, layouts, labels, rows, strict=False):
        backbones = row + np.arange(max(lanes) + 1)
        axes.hlines(backbones, 0.5, own[0].length + 0.5, color="0.55", linewidth=2.5, capstyle="butt", zorder=1)
        axes.vlines(0.5, row, backbones[-1], color="0.55", linewidth=1, zorder=1)  # which joins one protein's lanes
        for domain, lane, text in zip(own, lanes, texts, strict=True):
            _box(axes, domain, row + lane, styles[domain.model], longest)
            if text:
                name, above = label(domain.model, _LONGEST_NAME), text.above
                y, side = row + lane - above * _HALF_HEIGHT, "bottom" if above else "center"
                axes.text(text.middle, y, name, ha="center", va=side, fontsize=7 if above else 8)
    if listed:
        patches = [Patch(edgecolor="0.25", linewidth=0.7, **styles[name]) for name in listed]
        names = [label(name, _LONGEST_NAME) for name in listed]
        figure.legend(patches, names, loc="outside lower center", ncols=_LEGEND_COLUMNS, fontsize=8, frameon=False)
    return save(figure, path)


class _Label(NamedTuple):
    middle: float
    above: bool


def _labels(domains: list[Annotation], lanes: list[int], longest: int) -> Iterator[_Label | None]:
    """In its box, or else above it if there is room."""
    free = dict.fromkeys(lanes, -1.0 * longest)  # in each lane, where the last label above a box ends
    for domain, lane in zip(domains, lanes, strict=True):
        middle = (domain.start + domain.end) / 2
        half = (min(len(domain.model), _LONGEST_NAME) + 1) * longest / _LETTERS / 2
        if 2 * half <= domain.end - domain.start:
            yield _Label(middle, above=False)
        elif middle - half > free[lane] and not any(_crowds(other, domain, half) for other in domains):
            free[lane] = middle + half
            yield _Label(middle, above=True)
        else:
            yield None


def _crowds(other: Annotation, domain: Annotation, half: float) -> bool:
    """Whether a label above `domain` would also stand over all of another family's box."""
    middle = (domain.start + domain.end) / 2
    return other.model != domain.model and middle - half < other.start and other.end < middle + half


def _styles(listed: list[str], names: list[str]) -> dict[str, dict[str, Any]]:
    """Each family of the legend has a fill of its own. The others share what colours are left."""
    from matplotlib import colormaps

    colors = [colormaps["tab20"](number) for number in range(1, 20, 2)]
    fills = itertools.cycle(itertools.product(_HATCHES, colors))
    own = {name: {"hatch": hatch, "facecolor": color} for name, (hatch, color) in zip(listed, fills, strict=False)}
    left = itertools.cycle(colors[len(listed) :] or ["white"])
    return {name: own.get(name) or {"facecolor": next(left)} for name in dict.fromkeys(names)}


def _lanes(domains: list[Annotation]) -> list[int]:
    """A domain that would hide much of another, as one that lies in its insert does, goes a row lower."""
    placed: list[list[Annotation]] = []
    lanes = []
    for domain in domains:
        lane = next((i for i, others in enumerate(placed) if not any(_hides(domain, o) for o in others)), len(placed))
        placed[lane : lane + 1] = [[*(placed[lane] if lane < len(placed) else []), domain]]
        lanes.append(lane)
    return lanes


def _hides(a: Annotation, b: Annotation) -> bool:
    return 4 * (min(a.end, b.end) - max(a.start, b.start)) > min(a.end - a.start, b.end - b.start)


def _box(axes: "Axes", domain: Annotation, row: int, style: dict[str, Any], longest: int) -> None:
    tooth = min(0.006 * longest, (domain.end - domain.start + 1) / 4)
    lacking = domain.model_start - 1, domain.model_length - domain.model_end
    left, right = (tooth * (nodes > _PARTIAL * domain.model_length) for nodes in lacking)
    heights = [row + _HALF_HEIGHT * (step / 3 - 1) for step in range(7)]
    xs = [domain.start - 0.5 + left * (step % 2) for step in range(7)]
    xs += [domain.end + 0.5 - right * (step % 2) for step in range(7)]
    axes.fill(xs, heights + heights[::-1], edgecolor="0.25", linewidth=0.7, zorder=2, **style)
