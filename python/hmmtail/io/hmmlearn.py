"""Models that hmmlearn has fitted. It is read by its public attributes, and never imported."""

from typing import Any

import numpy as np

from hmmtail.errors import InputError
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.poisson import Poisson

_FIELDS = {"CategoricalHMM": ["emissionprob_"], "GaussianHMM": ["means_", "covars_"], "PoissonHMM": ["lambdas_"]}


def from_hmmlearn(model: Any, **options: Any) -> HMM:
    """The same as a fitted CategoricalHMM, GaussianHMM or PoissonHMM. `options`, such as `states`, go to `HMM`."""
    family = next((base.__name__ for base in type(model).__mro__ if base.__name__ in _FIELDS), None)
    if family is None:
        raise InputError(f"model must be one of hmmlearn's {', '.join(_FIELDS)}; not {type(model).__name__}")
    for field in ("startprob_", "transmat_", *_FIELDS[family]):
        if not hasattr(model, field):
            raise InputError(f"the {family} has no {field}; fit it first")
    if family == "GaussianHMM":
        emissions: Any = _gaussian(model)
    else:
        emissions = Poisson(model.lambdas_) if family == "PoissonHMM" else model.emissionprob_
    return HMM(model.startprob_, model.transmat_, emissions, **options)


def _gaussian(model: Any) -> Gaussian:
    # covars_ always gives full matrices. After a spherical fit, it gives each state's once for every feature.
    matrices = np.asarray(model.covars_)
    matrices = matrices[:: len(matrices) // len(model.means_)]
    full = model.covariance_type in ("full", "tied")
    return Gaussian(model.means_, matrices if full else np.diagonal(matrices, axis1=1, axis2=2))
