"""The --background and --foreground options."""

from typing import Any

from hmmtail.errors import InputError
from hmmtail.io.backgrounds import load_background
from hmmtail.io.load import load
from hmmtail.models.background import MarkovBackground
from hmmtail.models.base import Model
from hmmtail.models.profile.profile import Profile


def load_with_noise(source: str, given: dict[str, Any]) -> Model:
    """Takes `options.model` out of `given`, and leaves the background and foreground as the Python calls want them."""
    model = load(source, name=given.pop("name"), mode=given.pop("mode"), multihit=given.pop("multihit"))
    given["background"] = read_background(model, given["background"], given.pop("order"))
    if given.get("foreground"):
        given["foreground"] = other = load(given["foreground"])
        if isinstance(model, Profile) and isinstance(other, Profile):
            given["foreground"] = Profile(other.hmm, mode=model.mode, multihit=model.multihit)
    return model


def read_background(model: Model, source: str | None, order: int | None) -> MarkovBackground | None:
    if source is None:
        if order is not None:
            raise InputError("--order needs --background")
        return None
    if model.alphabet is None:
        raise InputError(f"--background is for models of symbols, which {model.name} is not")
    return load_background(source, order=order, alphabet=model.alphabet)
