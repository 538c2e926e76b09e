"""Models from files."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyhmmer

from hmmtail.models.base import Model
from hmmtail.models.boltzmann import Boltzmann, Description
from hmmtail.models.profile import Profile


def load_all(source: str | os.PathLike[str], *, mode: str = "local", multihit: bool = True) -> Iterator[Model]:
    if Path(source).suffix == ".json":
        yield Boltzmann(msgspec.json.decode(Path(source).read_bytes(), type=Description))
        return
    with pyhmmer.plan7.HMMFile(source) as file:
        for hmm in file:
            yield Profile(hmm, mode=mode, multihit=multihit)


def load(source: str | os.PathLike[str], *, mode: str = "local", multihit: bool = True) -> Model:
    (model,) = load_all(source, mode=mode, multihit=multihit)
    return model
