"""The JSON form of a hidden Boltzmann model, with scores."""

from typing import Any

from hmmtail.io.documents import convert
from hmmtail.models.boltzmann import Boltzmann, Description


def read_boltzmann(document: dict[str, Any]) -> Boltzmann:
    return Boltzmann(convert(document, Description))
