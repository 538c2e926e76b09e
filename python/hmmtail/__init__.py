"""What a hidden Markov model's score is worth: how often noise, or a real signal, would score that high."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that `hmmtail --help` needs no numpy. Keep the two lists alike.
_HOMES = {
    "InputError": "errors",
    "MarkovBackground": "models.background",
    "Model": "models.base",
    "load": "io.load",
    "load_all": "io.load",
}

if TYPE_CHECKING:
    from hmmtail.errors import InputError as InputError
    from hmmtail.io.load import load as load
    from hmmtail.io.load import load_all as load_all
    from hmmtail.models.background import MarkovBackground as MarkovBackground
    from hmmtail.models.base import Model as Model

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hmmtail' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hmmtail.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
