"""The domain architectures of proteins."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hmmtail.errors import InputError
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save
from hmmtail.search.annotate import Annotation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PROTEINS = 40
_WIDTH, _ROW = 9, 0.5  # inches
_LETTERS = 105  # of a label, that fit across the axis
_HALF_HEIGHT = 0.26  # of a box, in rows
_PARTIAL = 0.1  # the share of a profile that a domain must lack at one end to be drawn as cut off there


def architectures(domains: Iterable[Annotation], path: OutputPath = None) -> "Figure":
    """Each protein as a line, with a box for each domain that `annotate` gave. A jagged end marks a partial one."""
    check_path(path)
    from matplotlib import colormaps

    groups = itertools.groupby(domains, key=lambda domain: domain.index)
    proteins = [list(own) for _, own in itertools.islice(groups, MOST_PROTEINS + 1)]
    if not proteins or len(proteins) > MOST_PROTEINS:
        raise InputError(
            f"a picture is of at most {MOST_PROTEINS} proteins" if proteins else "there is no domain to draw"
        )
    longest, names = max(own[0].length for own in proteins), dict.fromkeys(d.model for own in proteins for d in own)
    light = [*map(colormaps["tab20"], range(1, 20, 2)), *map(colormaps["Set3"], range(12))]
    colors, layouts = dict(zip(names, itertools.cycle(light))), [_lanes(own) for own in proteins]
    rows = list(itertools.accumulate((max(lanes) + 1 for lanes in layouts), initial=0))

    figure = new_figure(_WIDTH, 0.8 + _ROW * rows[-1])
    axes = figure.add_subplot(xlim=(-0.01 * longest, 1.01 * longest), ylim=(rows[-1] - 0.4, -0.7), xlabel="Residue")
    axes.set_yticks(rows[:-1], [label(own[0].target, 32) for own in proteins])
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    for own, lanes, row in zip(proteins, layouts, rows, strict=False):
        axes.plot([0.5, own[0].length + 0.5], [row, row], color="0.55", linewidth=2.5, solid_capstyle="butt", zorder=1)
        free = dict.fromkeys(lanes, -1.0 * longest)  # in each lane, where the last label above a box ends
        for domain, lane in zip(own, lanes, strict=True):
            _box(axes, domain, row + lane, colors[domain.model], longest)
            name, middle = label(domain.model, 24), (domain.start + domain.end) / 2
            half = (len(name) + 1) * longest / _LETTERS / 2
            if 2 * half <= domain.end - domain.start:
                axes.text(middle, row + lane, name, ha="center", va="center", fontsize=8)
            elif middle - half > free[lane]:
                axes.text(middle, row + lane - _HALF_HEIGHT, name, ha="center", va="bottom", fontsize=7)
                free[lane] = middle + half
    return save(figure, path)


def _lanes(domains: list[Annotation]) -> list[int]:
    """A domain that would hide much of an earlier one, as those of different clans may, goes a row lower."""
    ends: list[int] = []
    lanes = []
    for domain in domains:
        edge = domain.start + (domain.end - domain.start) // 4
        lanes.append(lane := next((lane for lane, end in enumerate(ends) if end <= edge), len(ends)))
        ends[lane : lane + 1] = [domain.end]
    return lanes


def _box(axes: "Axes", domain: Annotation, row: int, color: Any, longest: int) -> None:
    tooth = min(0.006 * longest, (domain.end - domain.start + 1) / 4)
    lacking = domain.model_start - 1, domain.model_length - domain.model_end
    left, right = (tooth * (nodes > _PARTIAL * domain.model_length) for nodes in lacking)
    heights = [row + _HALF_HEIGHT * (step / 3 - 1) for step in range(7)]
    xs = [domain.start - 0.5 + left * (step % 2) for step in range(7)]
    xs += [domain.end + 0.5 - right * (step % 2) for step in range(7)]
    axes.fill(xs, heights + heights[::-1], facecolor=color, edgecolor="0.25", linewidth=0.7, zorder=2)
