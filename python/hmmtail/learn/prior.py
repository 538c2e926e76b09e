"""The weak prior that keeps a Gaussian from shrinking onto a value."""

import numpy as np
from numpy.typing import ArrayLike

from hmmtail.arrays import Floats, as_floats
from hmmtail.errors import InputError
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import Emissions, Prior

_PAIRS = 2048  # of neighbouring steps, which give a scale within about 5%
_MEDIAN_SQUARE = 2 * 0.455  # of the difference of two standard normals


def prior_for(emissions: Emissions, batch: Batch, pseudocount: float, variances: ArrayLike | None) -> Prior:
    """By default it follows the data: the usual change from step to step, and the step to which values are rounded."""
    gaussian = "variances" in emissions.parameters
    if variances is not None:
        given = as_floats("variance_prior", variances)
        if not (gaussian and pseudocount):
            raise InputError("variance_prior is for Gaussian emissions, with a pseudocount above 0")
        if given.shape not in ((), batch.values.shape[1:]) or not ((given > 0) & (given < 1e120)).all():
            raise InputError("variance_prior must be a positive number, or one for each feature")
        return Prior(pseudocount, given)
    if not (gaussian and pseudocount):
        return Prior(pseudocount)
    places = np.random.default_rng(0).integers(len(batch.values), size=_PAIRS)
    places = np.arange(len(batch.values)) if len(batch.values) <= _PAIRS else places
    scales = np.array([_scale(column, places) for column in batch.values.T])
    # A constant feature has no scale of its own.
    scales[scales == 0] = np.median(scales[scales > 0]) if scales.any() else 1
    return Prior(pseudocount, scales, np.array([_rounding(column, places) for column in batch.values.T]))


def _scale(column: Floats, places: np.ndarray) -> float:
    """A variance within states: neither an outlier nor the distance between states moves a median of changes."""
    squares = (column[places] - column[places - 1]) ** 2
    if not (squares > 0).any():
        squares = np.diff(column[~np.isnan(column)]) ** 2
    return float(np.median(squares[squares > 0])) / _MEDIAN_SQUARE if (squares > 0).any() else 0.0


def _rounding(column: Floats, places: np.ndarray) -> float:
    """The variance of the rounding error, where values recur. One or two values show no step, unless they are whole."""
    distinct = np.unique(column[places])
    distinct = np.unique(column) if len(distinct) <= 3 else distinct
    distinct = distinct[~np.isnan(distinct)]
    if len(distinct) > len(places) / 2:
        return 0.0
    return (float(np.diff(distinct).min()) ** 2 if len(distinct) > 2 else float((distinct % 1 == 0).all())) / 12
