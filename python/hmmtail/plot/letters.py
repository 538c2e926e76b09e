"""Sequence logos."""

import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.arrays import LN2, Floats, log, log_sum, scale_scores
from hmmtail.errors import InputError, column_range
from hmmtail.io.load import as_model, load
from hmmtail.models import log_odds
from hmmtail.models.motif import Motif
from hmmtail.models.profile.profile import Profile
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.path import Path

MOST_COLUMNS = 2000
_LINE = 50  # columns
_COLUMN, _HEIGHT = 0.2, 1.35  # inches
_FLATTEST = 0.004  # of the tallest stack; a lower letter would be under a pixel
# Okabe and Ito's colours, which the colour-blind can tell apart. Amino acids are grouped by their chemistry.
_GROUPS = {
    "protein": {
        "AVLIM": "0.15",
        "FWY": "#CC79A7",
        "KRH": "#0072B2",
        "DE": "#D55E00",
        "STNQ": "#009E73",
        "GPC": "#E69F00",
    },
    "nucleotide": {"A": "#009E73", "C": "#0072B2", "G": "#E69F00", "TU": "#D55E00"},
}


def logo(model: Any, path: OutputPath = None, *, columns: tuple[int, int] | None = None) -> "Figure":
    """A stack of letters for each match column of a profile, or each position of a motif.

    A stack is as high as the column's information, in bits against the model's background, and each letter has its
    probability's share. `columns=(first, last)` draws only those, counted from 1.
    """
    check_path(path)
    from matplotlib.collections import PathCollection
    from matplotlib.ticker import MultipleLocator
    from matplotlib.transforms import Affine2D

    model = load(model) if isinstance(model, str | os.PathLike) else as_model(model)
    heights = letter_heights(model)
    first, last = (1, len(heights)) if columns is None else column_range(columns, len(heights))
    if (count := last - first + 1) > MOST_COLUMNS:
        raise InputError(f"a logo has at most {MOST_COLUMNS:,} columns, not {count:,}; choose some with --columns")
    lines = math.ceil(count / _LINE)
    width, top = math.ceil(count / lines), max(heights[first - 1 : last].sum(axis=1).max(), 1)
    groups = _GROUPS.get(model.alphabet.molecule, {})
    shapes = [_unit_shape(symbol) for symbol in model.alphabet]
    colors = [
        next((color for group, color in groups.items() if symbol.upper() in group), f"C{code % 10}")
        for code, symbol in enumerate(model.alphabet)
    ]

    figure = new_figure(max(4, 1 + _COLUMN * width), 0.8 + _HEIGHT * lines)
    panels = figure.subplots(lines, squeeze=False)[:, 0]
    for axes, start in zip(panels, range(first, last + 1, width), strict=True):
        end, letters, fills = min(start + width - 1, last), [], []
        for column in range(start, end + 1):
            stack, below = heights[column - 1], 0.0
            for code in np.argsort(stack, kind="stable"):
                if stack[code] > _FLATTEST * top:
                    place = Affine2D().scale(0.92, stack[code]).translate(column - 0.46, below)
                    letters.append(shapes[code].transformed(place))
                    fills.append(colors[code])
                below += stack[code]
        axes.add_collection(PathCollection(letters, facecolors=fills, linewidths=0))
        axes.set(xlim=(start - 0.6, start + width - 0.4), ylim=(0, 1.03 * top), ylabel="bits")
        step = 1 if last < 100 and count <= 20 else 5
        axes.set_xticks([column for column in range(start, end + 1) if column % step == 0 or count < step])
        axes.xaxis.set_minor_locator(MultipleLocator(1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_title(label(model.name))
    panels[-1].set_xlabel("match column" if isinstance(model, Profile) else "position")
    return save(figure, path)


def letter_heights(model: Any) -> Floats:
    """columns x symbols, in bits. A motif's scores that are not log-odds are first scaled by their lambda."""
    if isinstance(model, Profile):
        scores, chances = model.emission_scores[:-1, : len(model.alphabet)], model.background.frequencies
    elif isinstance(model, Motif):
        scores, chances = scale_scores(model.scores, model.natural_beta), log_odds.composition(model.background)
    else:
        raise InputError(f"a logo is of a profile or a motif, which {getattr(model, 'name', model)} is not")
    odds = scores - log_sum(scores + log(chances))[:, None]
    shares = chances * np.exp(odds)
    return shares * np.sum(shares * np.where(shares > 0, odds, 0), axis=1, keepdims=True) / LN2


def _unit_shape(symbol: str) -> "Path":
    """Its outline, stretched to the unit square. An I would then be a block, so a monospaced font gives it serifs."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import BboxTransformFrom

    font = FontProperties(family="DejaVu Sans Mono", weight="bold")
    outline = TextPath((0, 0), label(symbol, 8).strip() or "_", prop=font)
    return outline.transformed(BboxTransformFrom(outline.get_extents()))
