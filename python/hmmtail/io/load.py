"""Models from files. A file's content says what format it has; its name never does."""

import contextlib
import io
import os
import pkgutil
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from hmmtail.errors import InputError
from hmmtail.io.documents import parse_json
from hmmtail.io.motifs import motif_format, read_motifs
from hmmtail.io.streams import Source, head, head_bytes, open_text, source_name, wrong_kind
from hmmtail.models.base import Model

if TYPE_CHECKING:
    from pyhmmer.plan7 import HMM

# Readers are imported when a file needs them. They raise InputError without the file's name, which is added here.

# By the "format" string: reader(document: dict) -> Model. It can check the document with schema.convert.
JSON_FORMATS = {
    "hmmtail-hmm/1": "hmmtail.io.json_hmm:read_hmm",
    "hmmtail-model/1": "hmmtail.io.json_models:read_boltzmann",
    "hmmtail-alignment/1": "hmmtail.io.json_models:read_alignment",
    "hmmtail-grammar/1": "hmmtail.models.grammar:Grammar",
    "hmmtail-motif/1": "hmmtail.io.json_models:read_motif",
}


class _Entry(NamedTuple):
    """A model that is built only if it is wanted."""

    name: str
    accession: str
    build: Callable[[], Model]

    def is_called(self, name: str) -> bool:
        return name in {self.name, self.accession, self.accession.partition(".")[0]} - {""}


def load(source: "Source | HMM[Any]", *, mode: str = "local", multihit: bool = True, name: str | None = None) -> Model:
    """One model from a file ("-" is standard input) or from a `pyhmmer.plan7.HMM`.

    `name` picks it from a library, by name or accession. `mode` and `multihit` are for profiles: `local`, `glocal` (the
    whole model, part of the sequence) or `global` (the whole of both).
    """
    names, chosen = [], None
    with _naming(source):
        for entry in _entries(source, mode, multihit):
            names.append(entry.name)
            if entry.is_called(name) if name is not None else len(names) == 1:
                model = entry.build()
                if chosen is not None and model.fingerprint != chosen.fingerprint:
                    raise InputError(f"holds different models called {name!r}; choose one by its accession")
                chosen = model
        listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
        if chosen is None:
            raise InputError(f"holds no model called {name!r}, only {listed}")
        if name is None and len(names) > 1:
            raise InputError(f"holds {len(names):,} models; choose one by name: {listed}")
    return chosen


def load_all(
    source: "Source | HMM[Any]", *, mode: str = "local", multihit: bool = True, names: Collection[str] | None = None
) -> Iterator[Model]:
    """Every model in a file, lazily, with the options of `load`; or only those with these names or accessions."""
    with _naming(source):
        entries: Iterable[_Entry] = _entries(source, mode, multihit)
        if names is not None:
            entries = [entry for entry in entries if any(map(entry.is_called, names))]
            if missing := [name for name in names if not any(entry.is_called(name) for entry in entries)]:
                raise InputError(f"holds no model called {missing[0]!r}")
        for entry in entries:
            yield entry.build()


@contextlib.contextmanager
def _naming(source: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if _is_hmm(source) or str(error).startswith(f"{source_name(source)}: "):
            raise
        raise InputError(f"{source_name(source)}: {error}") from None


def _is_hmm(source: object) -> bool:
    return hasattr(source, "match_emissions")


def _entries(source: Any, mode: str, multihit: bool) -> Iterator[_Entry]:
    def profile(name: str, accession: str, parse: "Callable[[], HMM[Any]]") -> _Entry:
        from hmmtail.models.profile import Profile

        return _Entry(name, accession, lambda: Profile(parse(), mode=mode, multihit=multihit))

    if _is_hmm(source):
        yield profile(source.name, source.accession or "", lambda: source)
        return
    if isinstance(source, str | os.PathLike) and not os.path.exists(source) and os.path.exists(f"{source}.h3m"):
        source = f"{source}.h3m"  # a pressed library goes by the name of its text file
    with open_text(source) as file:
        start, pressed = head(file).lstrip(), head_bytes(file)[1:4] == b"\xed\xed\xe8"
        if pressed or start.startswith("HMMER"):
            from hmmtail.io.hmmer import binary_records, text_records

            yield from (profile(*record) for record in (binary_records if pressed else text_records)(file))
            return
        for model in _other_models(file, start, source_name(source)):
            if mode != "local" or not multihit:
                raise InputError("mode and multihit are for HMMER profiles only")
            yield _Entry(model.name, model.accession, lambda model=model: model)  # type: ignore[misc]


def _other_models(file: io.TextIOWrapper, start: str, name: str) -> Iterator[Model]:
    if start.startswith("{"):
        yield _json_model(parse_json(file.read()))
        return
    if motif_format(start):
        yield from read_motifs(file, name)
        return
    raise wrong_kind(name, start, "a model, such as a HMMER profile or a JSON model")


def _json_model(document: dict[str, Any]) -> Model:
    declared = str(document.get("format", "hmmtail-model/1"))
    if declared not in JSON_FORMATS:
        family, _, version = declared.partition("/")
        known = [other for other in JSON_FORMATS if other.startswith(f"{family}/")]
        if known and version.isdecimal() and version != "0":
            raise InputError(f"has the format {declared}, and this version reads {known[-1]}; upgrade hmmtail")
        raise InputError(f"has the format {declared[:40]!r}; a model's is one of {', '.join(JSON_FORMATS)}")
    model: Model = pkgutil.resolve_name(JSON_FORMATS[declared])(document)
    return model
