"""Between scores and levels, on one fixed grid of levels, so that both directions agree and keep their order."""

import numpy as np

from hmmtail.arrays import Floats, Ints
from hmmtail.calibration.knots import BULK, FAR
from hmmtail.calibration.surface import Place, Surface
from hmmtail.errors import InputError
from hmmtail.sampling.experiment import just_above, lowest_tie

# The levels at which scores are found. A p-value is interpolated between the two around its score.
_LEVELS = np.concatenate(
    [BULK * np.linspace(0, 1, 40, endpoint=False) ** 2, np.arange(BULK, FAR, 0.2), FAR * 1.02 ** np.arange(920)]
)
_FIRST, _NEAR_END = np.searchsorted(_LEVELS, [BULK, 9.5])
_LENGTHS_AT_ONCE = 2048


def levels_of(surface: Surface, scores: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """The level of each finite score at its length, and its error."""
    levels, errors = np.zeros((2, len(scores)))
    for place, members in surface.places(lengths):
        for part in _in_parts(members, lengths):
            levels[part], errors[part] = _search(surface, place, scores[part], lengths[part])
    beyond = lowest_tie(scores) > surface.highest_scores(lengths, levels, errors)
    levels[beyond], errors[beyond] = np.inf, 0
    return levels, errors


def scores_at(surface: Surface, level: float, lengths: Ints) -> Floats:
    start, stop = 0 if level < BULK else _FIRST, max(int(np.searchsorted(_LEVELS, level)), _FIRST) + 1
    scores, errors = np.zeros((2, len(lengths)))
    for place, members in surface.places(lengths):
        for part in _in_parts(members, lengths):
            for found, rows in zip((scores, errors), _rows(surface, place, lengths[part], start, stop), strict=True):
                found[part] = [np.interp(level, _LEVELS[start:stop], row) for row in rows]
    highest = surface.highest_scores(lengths, level, errors)
    if np.isneginf(highest).any():
        raise InputError(f"{surface.model.name} cannot emit any sequence of length {lengths[highest.argmin()]}")
    return np.minimum(scores, just_above(highest))


def _rows(surface: Surface, place: Place, lengths: Ints, start: int, stop: int) -> tuple[Floats, Floats]:
    """Scores that never fall as the level rises. They are mended outward from _FIRST, which every row holds."""
    scores, errors = surface.scores(place, lengths, _LEVELS[start:stop])
    anchor = _FIRST - start
    scores[:, anchor:] = np.maximum.accumulate(scores[:, anchor:], axis=1)
    scores[:, anchor::-1] = np.minimum.accumulate(scores[:, anchor::-1], axis=1)
    return scores, errors


def _search(surface: Surface, place: Place, scores: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """Widens the rows until they hold the scores."""
    levels, errors = np.zeros((2, len(scores)))
    todo, start, stop = np.arange(len(scores)), int(_FIRST), int(_NEAR_END)
    while len(todo):
        distinct, row = np.unique(lengths[todo], axis=0, return_inverse=True)
        rows, row_errors = _rows(surface, place, distinct, start, stop)
        levels[todo], errors[todo] = _invert(rows, row_errors, _LEVELS[start:stop], row.ravel(), scores[todo])
        below = (scores[todo] <= rows[row, 0] + 1e-3) & (start > 0)
        excess = (scores[todo] - rows[row, -1]) * (stop < len(_LEVELS))
        start = 0 if below.any() else start
        if excess.max() > 0:
            # Go where the last stretch points, but not far: the curve bends.
            slopes = (rows[row, -1] - rows[row, -10]) / (_LEVELS[stop - 1] - _LEVELS[stop - 10])
            ahead = min((excess / np.maximum(slopes, 1e-9)).max(), 2 * _LEVELS[stop - 1])
            stop = min(int(np.searchsorted(_LEVELS, _LEVELS[stop - 1] + ahead)) + 2, len(_LEVELS))
        todo = todo[below | (excess > 0)]
    return levels, errors


def _in_parts(members: Ints, lengths: Ints) -> list[Ints]:
    """With a bounded number of distinct lengths in each."""
    if lengths.ndim > 1 or np.ptp(lengths[members]) < _LENGTHS_AT_ONCE:
        return [members]
    part = np.unique(lengths[members], return_inverse=True)[1] // _LENGTHS_AT_ONCE
    return [members[part == i] for i in range(part.max() + 1)]


def _invert(rows: Floats, errors: Floats, levels: Floats, row: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """The lowest level at which each score's row reaches it, by bisection of all at once."""
    low, high = np.zeros(len(scores), np.int64), np.full(len(scores), len(levels) - 1)
    for _ in range(len(levels).bit_length()):
        middle = (low + high + 1) // 2
        short = (rows[row, middle] < scores) & (middle < high)
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    rise = rows[row, high] - rows[row, low]
    share = np.clip(np.divide(scores - rows[row, low], rise, out=np.zeros(len(scores)), where=rise > 0), 0, 1)
    step = levels[high] - levels[low]
    return levels[low] + share * step, np.hypot(errors[row, low] * (1 - share) + errors[row, high] * share, step / 16)
