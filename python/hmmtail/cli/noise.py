"""The --background and --foreground options."""

from typing import Any

from hmmtail.errors import InputError
from hmmtail.io.backgrounds import load_background
from hmmtail.io.formats import Format, file_kind
from hmmtail.io.load import load
from hmmtail.io.streams import Opened, head, open_text, source_name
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


def read_background(model: Model, source: str | None, order: int | None) -> MarkovBackground | Model | None:
    if source is None:
        if order is not None:
            raise InputError("--order needs --background")
        return None
    with open_text(source) as file:
        opened = Opened(source_name(source), file)
        if file_kind(head(file)) is not Format.JSON and model.alphabet is not None:
            return load_background(opened, order=order, alphabet=model.alphabet)
        from hmmtail.cli.ordinary import load_hmm  # which a scan's start would otherwise pay for
        from hmmtail.models.ordinary.hmm import HMM

        if not isinstance(model, HMM):
            raise InputError(f"only an ordinary HMM can have a model as its --background, which {model.name} is not")
        if order is not None:
            raise InputError("--order is for a Markov chain, and not for a model as the --background")
        return load_hmm(opened)
