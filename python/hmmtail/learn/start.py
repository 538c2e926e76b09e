"""Where training starts, when only the states are given or a start is to be random."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail import limits
from hmmtail.errors import InputError, one_of, whole_number
from hmmtail.learn import shapes
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary import categorical, dynamics
from hmmtail.models.ordinary.autoregressive import Lagged
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM, state_names
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.poisson import Poisson
from hmmtail.models.ordinary.symbols import Symbols

SYMBOLIC = ("categorical", "words")
FAMILIES = (*SYMBOLIC, "gaussian", "gaussian-full", "poisson")
_PIECE = 500  # positions
_SAMPLE = 20_000  # positions, at the least


def blank_model(
    states: object,
    sequences: Any,
    *,
    family: str | None,
    alphabet: Iterable[str] | None,
    order: int,
    components: int,
    lags: int,
) -> HMM:
    """Flat probabilities of the right shape for the sequences. Lags are added later, since they need the values."""
    names, order = state_names(states), whole_number("order", order, 1, 12)
    count, components = len(names), whole_number("components", components, 1, limits.HMM_CONTEXTS)
    dynamics.check_size(count, order, count ** (order + 1))
    first = shapes.first_value(sequences)
    if first is None:
        raise InputError("sequences hold nothing to train on")
    if family is not None:
        one_of("emissions", family, FAMILIES)
    elif alphabet is None and not isinstance(first, str):
        family = "gaussian" if components > 1 or lags else shapes.default_family(sequences)
    if components > 1 and not (family or "").startswith("gaussian"):
        raise InputError("components are for Gaussian emissions")
    if lags and (components > 1 or not (family or "").startswith("gaussian")):
        raise InputError("lags are for Gaussian emissions of one component")
    if family is None or family in SYMBOLIC:
        if alphabet is None and isinstance(first, str) and not (alphabet := shapes.symbols_of(sequences, family)):
            raise InputError("sequences hold nothing to train on")
        symbols = (
            shapes.count_indexes(sequences)
            if alphabet is None
            else len(alphabet := alphabet if isinstance(alphabet, Symbols) else Symbols(alphabet))
        )
        categorical.check_size(count, symbols)
        emissions: Any = np.full((count, symbols), 1 / symbols)
    else:
        emissions = _blank_numeric(family, count, components, shapes.count_features(sequences))
    return HMM(
        np.full((count,) * order, count**-order), np.full((count,) * (order + 1), 1 / count), emissions, alphabet, names
    )


def _blank_numeric(family: str, states: int, components: int, features: int) -> Emissions:
    whole_number("the number of features", features, 1, limits.FEATURES)
    each = features**2 if family == "gaussian-full" else features
    whole_number("the number of variances or rates", states * components * each, 1, limits.EMISSION_ENTRIES)
    ones = np.ones((states, components, features))
    variances = ones[..., None] * np.eye(features) if family == "gaussian-full" else ones
    if components > 1:
        return GaussianMixture(ones[..., 0] / components, ones, variances)
    return Poisson(ones[:, 0]) if family == "poisson" else Gaussian(ones[:, 0], variances[:, 0])


def pieces_of(batch: Batch, parameters: int) -> Batch:
    """Short pieces from all over the sequences, enough for a rough fit of so many parameters."""
    counts = -(-batch.lengths // _PIECE)
    offsets = _PIECE * (np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
    lengths = np.minimum(np.repeat(batch.lengths, counts) - offsets, _PIECE)
    pieces = Batch(batch.values, np.repeat(batch.starts, counts) + offsets, lengths)
    wanted = np.ceil(len(pieces) * min(max(_SAMPLE, 20 * parameters) / lengths.sum(), 1))
    return pieces.take(np.linspace(0, len(pieces) - 1, int(wanted)).round().astype(np.int64))


def typical_values(batch: Batch, lags: int, rng: np.random.Generator) -> NDArray[Any]:
    """A sample for `Emissions.randomized`. A missing number is replaced by one of its feature, taken at random."""
    if lags:
        steps = Lagged.of(batch, lags)
        whole = np.flatnonzero(steps.whole())
        picked = rng.choice(whole, _SAMPLE) if len(whole) > _SAMPLE else whole
        return np.hstack([steps.values[picked], steps.earlier[picked]])
    ends = np.cumsum(batch.lengths)
    picks = rng.integers(ends[-1], size=_SAMPLE) if ends[-1] > _SAMPLE else np.arange(ends[-1])
    values = batch.values[picks + (batch.starts + batch.lengths - ends)[np.searchsorted(ends, picks, "right")]]
    if values.ndim == 2 and np.isnan(values).any():
        for feature, (column, every) in enumerate(zip(values.T, batch.values.T, strict=True), 1):
            if not (present := every[~np.isnan(every)]).size:
                raise InputError(f"feature {feature} is missing at every position")
            column[np.isnan(column)] = rng.choice(present, np.isnan(column).sum())
    return values


def randomized(model: HMM, values: NDArray[Any], rng: np.random.Generator, number: int, fixed: Collection[str]) -> HMM:
    """Starts with consecutive numbers take turns in the style of their transitions."""
    emissions = model.emissions.randomized(values, rng)
    if held := {name: kept for name, kept in model.emissions.parameters.items() if name in fixed}:
        emissions = emissions.with_parameters(**held)
    style = dynamics.STYLES[number % len(dynamics.STYLES)]
    return model.with_parts(model.dynamics.randomized(rng, style, fixed), emissions)
