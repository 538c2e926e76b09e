"""A folder with a file of domains for each finished proteome.

A file is named by a hash of everything that decides its rows. So no change of a proteome, the library or an option can
bring back stale ones, and runs can share a folder.
"""

import dataclasses
import hashlib
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from hmmtail import __version__
from hmmtail.annotation.domains import Annotation, Part
from hmmtail.calibration.cache import SAMPLING_VERSION
from hmmtail.errors import InputError
from hmmtail.models.profile.profile import Profile
from hmmtail.search.database import Database
from hmmtail.search.request import Request
from hmmtail.writing import write_bytes

if TYPE_CHECKING:
    from hmmtail.io.clans import Clans

_FIELDS = [field.name for field in dataclasses.fields(Annotation) if field.name not in ("index", "source")]
_VALUES = attrgetter(*_FIELDS)


class Checkpoints:
    def __init__(
        self, folder: str | os.PathLike[str], library: Iterable[Profile], request: Request, clans: "Clans | None"
    ) -> None:
        self._folder = Path(folder)
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{folder}: is a file; resume needs a folder for its checkpoints")
        self._folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: checkpoints cannot be written here")
        nested = clans and sorted(map(sorted, clans.nested))
        self._settings = hashlib.sha256(repr((__version__, SAMPLING_VERSION, _FIELDS, request, clans, nested)).encode())
        for profile in library:
            self._settings.update(f"{profile.mode} {profile.multihit}".encode() + profile.record.source)

    def key(self, proteome: Database) -> str:
        state = self._settings.copy()
        for slab in proteome.slabs:
            state.update(repr((slab.header_texts(np.arange(len(slab.batch))), slab.batch.lengths.tolist())).encode())
            state.update(b"".join(codes.data for codes in slab.batch))
        return state.hexdigest()[:32]

    def has(self, key: str) -> bool:
        """A file that is damaged, as by a loss of power, is none."""
        try:
            self._rows(key)
        except (FileNotFoundError, zlib.error):
            return False
        return True

    def save(self, key: str, part: Part, proteins: Iterable[list[Annotation]]) -> None:
        rows = [(*_VALUES(domain), domain.index - part.first) for domains in proteins for domain in domains]
        write_bytes(self._folder / key, zlib.compress(msgspec.msgpack.encode(rows), 1))

    def load(self, key: str, part: Part) -> Iterator[list[Annotation]]:
        for index, rows in itertools.groupby(self._rows(key), lambda row: row[-1]):
            own = {"index": part.first + index, "source": part.source}
            yield [Annotation(**dict(zip(_FIELDS, row, strict=False)), **own) for row in rows]

    def _rows(self, key: str) -> Any:
        return msgspec.msgpack.decode(zlib.decompress((self._folder / key).read_bytes()))
