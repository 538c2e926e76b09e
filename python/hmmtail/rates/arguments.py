"""Checks on the arguments that the statistical calls share."""

from typing import Any

import numpy as np

from hmmtail import limits
from hmmtail.arrays import Floats, as_floats, derive_seed
from hmmtail.engine import thread_count
from hmmtail.errors import InputError, check_seed, real_number, whole_number
from hmmtail.models.background import Background
from hmmtail.models.base import Model, Scoring, Tilt, check_model
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.recoded import Recoded
from hmmtail.sampling.experiment import Distribution, Experiment, check_emits


def check_effort(rel_error: object, samples: object) -> tuple[float, int | None]:
    most = None if samples is None else whole_number("samples", samples, 2, limits.SAMPLES)
    return real_number("rel_error", rel_error, 1e-4, 1), most


def as_list(field: str, values: Any) -> tuple[Floats, bool]:
    """One number or a list of them, and whether it was one."""
    array = as_floats(field, values)
    if array.ndim > 1:
        raise InputError(f"{field} must be a number or a flat list of numbers")
    return np.atleast_1d(array), array.ndim == 0


def foreground_of(model: Model, foreground: object) -> Model:
    """The model whose foreground is wanted, in `model`'s codes."""
    other = model if foreground is None else check_model(foreground, "foreground")
    other.check_foreground()
    if isinstance(other, HMM) and other is not model:
        if isinstance(model, HMM) and not (
            model.alphabet and other.alphabet and len(model.alphabet) != len(other.alphabet)
        ):
            return model.restated(other, f"foreground {other.name}")
        other = other if other.has_tilts(other.background) else other.with_background(None)
    if other.alphabet == model.alphabet:
        return other
    return Recoded(other, model.alphabet)


def experiment_of(
    model: Model, scoring: Scoring, length: object, source: Background | Model, seed: object, threads: int | None
) -> Experiment:
    checked = model.check_length(length)
    if isinstance(source, Model):
        source.check_length(length)
    own_seed = derive_seed(check_seed(seed), "rate")
    experiment = Experiment.of(model, scoring, checked, source, own_seed, thread_count(threads))
    if source is not model and experiment.bounds()[1] in (-np.inf, np.inf):
        check_emits(Distribution(model, checked, model.background, Tilt() if isinstance(model, HMM) else Tilt(0, 0)))
    return experiment


def name_noise(model: Model, noise: Background) -> str:
    if noise.fingerprint != model.background.fingerprint:
        return f"{model.describe_noise(noise)}, as given"
    return f"{model.describe_noise(noise)}, the model's background"
