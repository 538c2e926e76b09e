"""Pictures. They need the `plot` extra. Each returns its matplotlib figure, and saves it if given a path."""

import importlib
from typing import TYPE_CHECKING, Any

# Imported on first use, since each needs other parts of the package. Keep the two lists alike.
_HOMES = {
    **dict.fromkeys(("calibration", "rates", "roc", "temperatures"), "curves"),
    **{"architectures": "domains", "scores": "hits", "logo": "letters", "posteriors": "states", "anomalies": "windows"},
}

if TYPE_CHECKING:
    from hmmtail.plot.curves import calibration, rates, roc, temperatures
    from hmmtail.plot.domains import architectures
    from hmmtail.plot.hits import scores
    from hmmtail.plot.letters import logo
    from hmmtail.plot.states import posteriors
    from hmmtail.plot.windows import anomalies

__all__ = ["anomalies", "architectures", "calibration", "logo", "posteriors", "rates", "roc", "scores", "temperatures"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hmmtail.plot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hmmtail.plot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
