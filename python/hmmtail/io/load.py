"""Models from files. A file's content says what format it has; its name never does."""

import contextlib
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from hmmtail.errors import InputError
from hmmtail.io.formats import ALIGNMENTS, MODELS, MOTIFS, PROFILES, SEQUENCES, Format
from hmmtail.io.hmmer import Record, Unparsed, binary_records, text_records
from hmmtail.io.streams import Opened, Source, is_folder, model_files, naming, open_as, open_each, source_name
from hmmtail.models.base import Model
from hmmtail.models.objects import is_alignment
from hmmtail.models.profile.profile import Profile

if TYPE_CHECKING:
    from pyhmmer.plan7 import HMM

EXPECTED = "a model, such as a HMMER profile, an alignment with gaps or a JSON model"

Content = Literal["models", "queries", "motifs"]

# Readers are imported when a file needs them. They raise InputError without the file's name, which is added here.

# By the "format" string: reader(document: dict) -> Model. It can check the document with schema.convert.
JSON_FORMATS = {
    "hmmtail-hmm/1": "hmmtail.io.json_hmm:read_hmm",
    "hmmtail-model/1": "hmmtail.io.json_models:read_boltzmann",
    "hmmtail-alignment/1": "hmmtail.io.json_models:read_alignment",
    "hmmtail-grammar/1": "hmmtail.models.grammar.grammar:Grammar",
    "hmmtail-motif/1": "hmmtail.io.json_models:read_motif",
}


class _Entry(NamedTuple):
    """A model that is built only if it is wanted."""

    name: str
    accession: str
    build: Callable[[], Model]


Named = TypeVar("Named", bound=_Entry | Model)


def load(
    source: "Source | HMM[Any]", *, mode: str | None = None, multihit: bool | None = None, name: str | None = None
) -> Model:
    """One model from a file ("-" is standard input) or from a `pyhmmer.plan7.HMM`. An alignment gives its profile.

    `name` picks it from a library, by name or accession. `mode` and `multihit` are for profiles: `local`, `glocal` (the
    whole model, part of the sequence) or `global` (the whole of both). By default a profile is local and multihit,
    unless it was saved otherwise.
    """
    names, chosen = [], None
    where = _prefix(source)
    for entry in _entries(source, mode, multihit):
        names.append(entry.name)
        if is_called(entry, name) if name is not None else len(names) == 1:
            model = entry.build()
            if chosen is not None and model.fingerprint != chosen.fingerprint:
                raise InputError(f"{where}holds different models called {name!r}; choose one by its accession")
            chosen = model
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    if chosen is None:
        raise InputError(f"{where}holds no model called {name!r}, only {listed}")
    if name is None and len(names) > 1:
        raise InputError(f"{where}holds {len(names):,} models; choose one by name: {listed}")
    return chosen


def load_all(
    source: "Source | HMM[Any]",
    *,
    mode: str | None = None,
    multihit: bool | None = None,
    names: Collection[str] | None = None,
) -> Iterator[Model]:
    """Every model in a file or a folder, lazily, with the options of `load`; or only those with these names."""
    for entry in called(names, _entries(source, mode, multihit), source):
        yield entry.build()


def search_models(
    source: Source,
    names: Collection[str] | None = None,
    options_for: Callable[[Content], dict[str, Any]] = lambda _: {},
    *,
    as_queries: bool = False,
) -> Iterator[Model]:
    """As `load_all`, but a file of sequences gives a query of each. This is how a scan reads its first argument.

    `options_for` gives the options of the reader that the file needs. `as_queries` says that FASTA is no alignment.
    """
    with contextlib.ExitStack() as stack:
        if is_folder(opened := library_path(source)):
            _, kind = model_files(opened, MODELS, EXPECTED, warn=False)
        else:
            opened, kind = stack.enter_context(open_models(opened, MODELS, EXPECTED, as_queries=as_queries))
        if kind in MOTIFS:
            from hmmtail.io.motifs import load_motifs

            yield from called(names, load_motifs(opened, **options_for("motifs")), opened)
        elif kind in SEQUENCES:
            from hmmtail.io.queries import load_queries

            yield from called(names, load_queries(opened, **options_for("queries")), opened)
        else:
            if kind is Format.ALIGNED_FASTA:
                other = "--matrix, or load_queries in Python, makes each row a query"
                warnings.warn(f"{source_name(source)} has gaps, so it is read as one alignment; {other}", stacklevel=2)
            yield from load_all(opened, names=names, **options_for("models"))


def as_model(model: Any) -> Any:
    """The profile of a `pyhmmer.plan7.HMM` or of an alignment. Anything else stays as it is."""
    return load(model) if _in_memory(model) else model


def called(names: Collection[str] | None, models: Iterable[Named], source: Any) -> Iterable[Named]:
    """Those with one of these names or accessions, or all for None. A name that none has is refused before any work."""
    if names is None:
        return models
    names = [names] if isinstance(names, str) else names
    chosen = [model for model in models if any(is_called(model, name) for name in names)]
    for name in names:
        if not any(is_called(model, name) for model in chosen):
            raise InputError(f"{_prefix(source)}holds no model called {name!r}")
    return chosen


def is_called(model: _Entry | Model, name: str) -> bool:
    return name in {model.name, model.accession, model.accession.partition(".")[0]} - {""}


def open_models(
    source: Source, formats: Collection[Format], expected: str, *, as_queries: bool = False
) -> contextlib.AbstractContextManager[tuple[Opened, Format]]:
    """`open_as` where sequences may stand for models. FASTA with gaps is one alignment, unless `as_queries`."""
    return open_as(source, {*formats, *SEQUENCES} - ({Format.ALIGNED_FASTA} if as_queries else set()), expected)


def library_path(source: Source) -> Source:
    """A pressed library goes by the name of its text file, which may be gone."""
    absent = isinstance(source, str | os.PathLike) and not os.path.exists(source)
    return f"{source}.h3m" if absent and os.path.exists(f"{source}.h3m") else source


def _in_memory(source: object) -> bool:
    """Whether it is pyhmmer's HMM, or pyhmmer's or our alignment."""
    return hasattr(source, "match_emissions") or is_alignment(source)


def _prefix(source: Any) -> str:
    return "" if _in_memory(source) or hasattr(source, "blocks") else f"{source_name(source)}: "


def _entries(source: Any, mode: str | None, multihit: bool | None) -> Iterator[_Entry]:
    def profile(opened: Opened | None, record: Record) -> Model:
        if not isinstance(record, Unparsed):
            return Profile(record, mode=mode, multihit=multihit)
        with naming(opened) if opened else contextlib.nullcontext():
            return Profile(record.parse(), mode=mode, multihit=multihit)

    def as_asked(model: Model) -> Model:
        if not isinstance(model, Profile):
            return model
        hits = (model.multihit or model.mode == "global") if multihit is None else multihit
        return Profile(model.record, mode=mode or model.mode, multihit=hits)

    if hasattr(source, "blocks"):  # a Library
        yield from (_Entry(model.name, model.accession, partial(as_asked, model)) for model in source)
        return
    if _in_memory(source):
        from hmmtail.io.alignments import profile_hmm

        parse = source.copy if hasattr(source, "match_emissions") else partial(profile_hmm, source)
        given = Unparsed(source.name, getattr(source, "accession", None) or "", parse)
        yield _Entry(given.name, given.accession, partial(profile, None, given))
        return
    for opened, kind in open_each(library_path(source), MODELS, EXPECTED):
        with naming(opened):
            if kind in (*PROFILES, *ALIGNMENTS):
                for record in _profile_records(opened, kind):
                    yield _Entry(record.name, record.accession, partial(profile, opened, record))
                continue
            if mode not in (None, "local") or multihit not in (None, True):
                raise InputError("mode and multihit are for HMMER profiles only")
            for model in _other_models(opened, kind):
                yield _Entry(model.name, model.accession, lambda model=model: model)  # type: ignore[misc]


def _profile_records(opened: Opened, kind: Format) -> Iterable[Record]:
    if kind is Format.PRESSED:
        return binary_records(opened.file.buffer)
    if kind is Format.HMMER:
        return text_records(opened.file.buffer, opened.name)
    from hmmtail.io.alignments import profile_hmm, read_alignments

    msas = read_alignments(opened, kind)
    return (Unparsed(msa.name or "", msa.accession or "", partial(profile_hmm, msa)) for msa in msas)


def _other_models(opened: Opened, kind: Format) -> Iterable[Model]:
    from hmmtail.io.documents import parse_json
    from hmmtail.io.motifs import read_motifs

    file = opened.file
    return read_motifs(file, kind, opened.name) if kind in MOTIFS else [_json_model(parse_json(file.read()))]


def _json_model(document: dict[str, Any]) -> Model:
    import pkgutil

    declared = str(document.get("format", "hmmtail-model/1"))
    if declared not in JSON_FORMATS:
        family, _, version = declared.partition("/")
        known = [other for other in JSON_FORMATS if other.startswith(f"{family}/")]
        if known and version.isdecimal() and version != "0":
            raise InputError(f"has the format {declared}, and this version reads {known[-1]}; upgrade hmmtail")
        raise InputError(f"has the format {declared[:40]!r}; a model's is one of {', '.join(JSON_FORMATS)}")
    model: Model = pkgutil.resolve_name(JSON_FORMATS[declared])(document)
    return model
