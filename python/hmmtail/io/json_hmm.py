"""The JSON form of an ordinary HMM, with probabilities."""

from typing import Any

import msgspec

from hmmtail.models.background import chain_of_rows
from hmmtail.models.ordinary.autoregressive import Autoregressive
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.durations import Duration
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import FORMAT, HMM
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.poisson import Poisson
from hmmtail.schema import convert


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Categorical(_Strict, tag="categorical"):
    probabilities: list[Any]


class _Chain(_Strict, tag="chain"):
    probabilities: list[list[float]]


class _Gaussian(_Strict, tag="gaussian"):
    means: list[Any] | float
    variances: list[Any] | float


class _Mixture(_Strict, tag="gaussian-mixture"):
    weights: list[Any]
    means: list[Any]
    variances: list[Any]


class _Poisson(_Strict, tag="poisson"):
    rates: list[Any] | float


class _Opening(_Strict):
    intercepts: list[Any]
    coefficients: list[Any]
    variances: list[Any]


class _Autoregressive(_Opening, tag="autoregressive"):
    opening: _Opening


class _Description(_Strict, kw_only=True):
    format: str
    name: str = "hmm"
    states: list[str] | None = None
    alphabet: list[str] | str | None = None
    columns: list[str] | None = None
    initial: list[Any]
    transitions: list[Any]
    ends: list[float] | None = None
    emissions: _Categorical | _Gaussian | _Mixture | _Poisson | _Autoregressive
    durations: dict[str, Duration] | None = None
    cut_last_stay: bool = True


class _Noise(_Description, tag="hmm", kw_only=True):
    format: str = FORMAT


class _Model(_Description, kw_only=True):
    background: _Categorical | _Chain | _Gaussian | _Poisson | _Noise | None = None


def read_hmm(document: dict[str, Any]) -> HMM:
    d = convert(document, _Model)
    model = _hmm(d)
    return model if d.background is None else model.with_background(_background(d.background, model.emissions))


def _hmm(d: _Description) -> HMM:
    if isinstance(d.emissions, _Categorical):
        emissions: Emissions = Categorical(d.emissions.probabilities, d.alphabet)
    else:
        emissions = _numeric(d.emissions)
    return HMM(
        d.initial,
        d.transitions,
        emissions,
        d.alphabet,
        d.states,
        ends=d.ends,
        durations=d.durations,
        cut_last_stay=d.cut_last_stay,
        columns=d.columns,
        name=d.name,
    )


def _numeric(given: _Gaussian | _Mixture | _Poisson | _Autoregressive) -> Emissions:
    if isinstance(given, _Autoregressive):
        return Autoregressive(
            given.intercepts, given.coefficients, given.variances, msgspec.structs.asdict(given.opening)
        )
    if isinstance(given, _Mixture):
        return GaussianMixture(given.weights, given.means, given.variances)
    return Poisson(given.rates) if isinstance(given, _Poisson) else Gaussian(given.means, given.variances)


def _background(given: _Categorical | _Chain | _Gaussian | _Poisson | _Noise, emissions: Emissions) -> object:
    if isinstance(given, _Noise):
        return _hmm(given)
    if isinstance(given, _Gaussian | _Poisson):
        return _numeric(given)
    if isinstance(given, _Categorical) or emissions.alphabet is None:
        return given.probabilities
    return chain_of_rows(emissions.alphabet, given.probabilities)
