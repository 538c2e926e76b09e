"""Models, in the blocks that a search takes them in."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hmmtail import _core
from hmmtail.arrays import Floats
from hmmtail.errors import InputError
from hmmtail.io.load import as_model, load_all, search_models
from hmmtail.models.base import Model, check_model
from hmmtail.models.profile.profile import CUTOFFS, Profile

_STREAMED_NODES = 1 << 14  # of a block that is read as the search goes, at about 1 kB a node


class Block:
    """Profiles of one alphabet and mode, which the engine searches together; or one model of any other type."""

    def __init__(self, models: list[Any]) -> None:
        self.models, self.of_profiles = models, isinstance(models[0], Profile)

    def __len__(self) -> int:
        return len(self.models)

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.models,)

    @cached_property
    def native(self) -> _core.Block:
        first = self.models[0]
        return _core.Block([model.record for model in self.models], first.residues, first.engine_mode, first.multihit)

    @cached_property
    def _columns(self) -> Floats:
        if self.of_profiles:
            return _core.record_columns([model.record for model in self.models])
        return np.array([[getattr(self.models[0], "size", 0), *[np.nan] * 8]])

    @property
    def sizes(self) -> Floats:
        return self._columns[:, 0]

    @property
    def forward_tails(self) -> Floats:
        """The location and slope of each profile's STATS LOCAL FORWARD line, or NaN."""
        return self._columns[:, 1:3]

    def cutoffs(self, name: str | None) -> Floats:
        """Each model's own scores for a target and for a domain, or NaN."""
        if name is None:
            return np.full((len(self), 2), np.nan)
        return self._columns[:, 3 + 2 * CUTOFFS.index(name) :][:, :2]

    def parts(self, nodes: int) -> Iterator["Block"]:
        """Of about so many nodes each. They share its tables."""
        if len(self) == 1:
            yield self
            return
        firsts = np.flatnonzero(np.diff((np.cumsum(self.sizes) - self.sizes) // nodes, prepend=-1)).tolist()
        for first, end in itertools.pairwise([*firsts, len(self)]):
            part = Block(self.models[first:end])
            part.native, part._columns = self.native.part(first, end), self._columns[first:end]
            yield part


class Library:
    """Profiles, or other models, that are read and prepared once, for any number of searches. It goes wherever a path
    of models does, and threads can share it. It takes about 1.4 times the size of its file.

    `source` is as `scan` takes it. `mode` and `multihit` are those of `load`, for a file.
    """

    def __init__(self, source: Any, *, mode: str | None = None, multihit: bool | None = None) -> None:
        if mode is None and multihit is None:
            models = each_model(with_queries(source))
        else:
            models = load_all(source, mode=mode, multihit=multihit)
        self._blocks = list(_grouped(models))
        if not self._blocks:
            raise InputError("the library is empty")

    def __iter__(self) -> Iterator[Model]:
        return (model for block in self._blocks for model in block.models)

    def __len__(self) -> int:
        return sum(map(len, self._blocks))

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} models>"

    def blocks(self, nodes: int) -> Iterator[Block]:
        return (part for block in self._blocks for part in block.parts(nodes))


class Models:
    """Whatever a search takes as its models, for one pass. Each check sees every block, and raises to refuse it."""

    def __init__(self, source: Any, *checks: Callable[[Block], object]) -> None:
        self._library = source if isinstance(source, Library) else None
        self._rest, self._checks = iter(source) if self._library else each_model(source), checks
        if (first := next(self._rest, None)) is None:
            raise InputError("models is empty")
        self.first: Model = first
        self._checked(Block([first]))

    def blocks(self, nodes: int) -> Iterator[Block]:
        if self._library:
            return map(self._checked, self._library.blocks(nodes))
        return map(self._checked, _grouped(itertools.chain([self.first], self._rest), min(nodes, _STREAMED_NODES)))

    def numbered(self, nodes: int, alone: Callable[[Block], object]) -> Iterator[tuple[Block, int]]:
        """Each block with the number of models before it. Those for which `alone` holds come a model at a time."""
        before = 0
        for block in self.blocks(nodes):
            for part in block.parts(1) if alone(block) else [block]:
                yield part, before
                before += len(part)

    def _checked(self, block: Block) -> Block:
        for check in self._checks:
            check(block)
        return block


def with_queries(models: Any) -> Any:
    """For a scan, whose file of models may also hold query sequences."""
    return search_models(models) if isinstance(models, str | os.PathLike) else models


def each_model(models: Any) -> Iterator[Model]:
    if isinstance(models, str | os.PathLike):
        return load_all(models)
    models = as_model(models)
    return (
        model if isinstance(model, Profile) else check_model(as_model(model))
        for model in (models if isinstance(models, Iterable) else [models])
    )


def only_profiles(job: str, molecule: str | None = None) -> Callable[[Block], None]:
    """A check that refuses any other model."""

    def check(block: Block) -> None:
        first = block.models[0]
        if not block.of_profiles or molecule not in (None, first.alphabet.molecule):
            raise InputError(f"{job} needs {f'{molecule} ' if molecule else ''}profiles, and {first.name} is not one")

    return check


def _grouped(models: Iterable[Model], nodes: float = np.inf) -> Iterator[Block]:
    def kind(model: Model) -> object:
        return (id(model.alphabet), model.mode, model.multihit) if isinstance(model, Profile) else object()

    for _, alike in itertools.groupby(models, kind):
        block, size = [], 0
        for model in alike:
            block.append(model)
            if (size := size + getattr(model, "size", 0)) >= nodes:
                yield Block(block)
                block, size = [], 0
        if block:
            yield Block(block)
