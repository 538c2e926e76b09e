"""hmmlearn's models, fitted or built by hand. They are read by their attributes, and hmmlearn is never imported."""

from typing import Any

import numpy as np

from hmmtail.arrays import Floats, as_floats
from hmmtail.errors import InputError
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.poisson import Poisson

# A GaussianHMM's public covars_ fails until it has seen data. _covars_ holds what was set or fitted.
_FIELDS = {
    "CategoricalHMM": ["emissionprob_"],
    "GaussianHMM": ["means_", "_covars_"],
    "GMMHMM": ["weights_", "means_", "covars_"],
    "PoissonHMM": ["lambdas_"],
}


def from_hmmlearn(model: Any, **options: Any) -> HMM:
    """The same as a CategoricalHMM, GaussianHMM, GMMHMM or PoissonHMM. `options`, such as `states`, go to `HMM`."""
    family = next((base.__name__ for base in type(model).__mro__ if base.__name__ in _FIELDS), None)
    if family is None:
        raise InputError(f"model must be one of hmmlearn's {', '.join(_FIELDS)}; not {type(model).__name__}")
    for field in ("startprob_", "transmat_", *_FIELDS[family]):
        if not hasattr(model, field):
            raise InputError(f"the {family} has no {field.lstrip('_')}; set it, or fit the model")
    if family == "GaussianHMM":
        emissions: Any = Gaussian(model.means_, _variances(model, model._covars_))
    elif family == "GMMHMM":
        emissions = GaussianMixture(model.weights_, model.means_, _variances(model, model.covars_))
    else:
        emissions = Poisson(model.lambdas_) if family == "PoissonHMM" else model.emissionprob_
    return HMM(model.startprob_, model.transmat_, emissions, **options)


def _variances(model: Any, covars: Any) -> Floats:
    """With their own variances or matrix for each Gaussian."""
    shape, covars = as_floats("means_", model.means_).shape, as_floats("covars_", covars)
    try:
        if model.covariance_type == "tied":
            return np.broadcast_to(covars[..., None, :, :], (*shape, shape[-1]))
        if model.covariance_type == "spherical":  # after a fit, it may hold the variance once for every feature
            return np.broadcast_to(covars.reshape(*shape[:-1], -1), shape)
    except (ValueError, IndexError):
        raise InputError(f"covars_ has the wrong shape for {model.covariance_type} covariance") from None
    return covars
