"""The signal that a picture's sensitivity refers to."""

from typing import Any

import numpy as np

from hmmtail.models.base import Model, check_model
from hmmtail.models.profile.profile import Profile
from hmmtail.output.figure import label


def signal_of(model: Model, length: Any, foreground: Model | None) -> Model:
    """Most of what a local profile emits is fragments, unlike its family. So one whole domain stands in, if it fits."""
    if foreground is not None:
        return check_model(foreground, "foreground")
    if isinstance(model, Profile) and model.mode == "local" and isinstance(length, int | float | np.number):
        return Profile(model.hmm, mode="glocal", multihit=False) if length >= model.nodes else model
    return check_model(model)


def signal_label(signal: Model) -> str:
    if not isinstance(signal, Profile):
        what = "sequences"
    elif signal.mode == "local":
        what = "fragments and whole domains"
    else:
        what = "one or more whole domains" if signal.multihit else "one whole domain"
    return f"foreground: {what} of {label(signal.name, 30)}"
