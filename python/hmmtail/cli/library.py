"""The MODELS of a scan, which may also be query sequences, or motifs with options of their own."""

from collections.abc import Collection, Iterator
from typing import Any

import click
from click.core import ParameterSource

from hmmtail.cli import options
from hmmtail.errors import InputError
from hmmtail.io.load import load, load_all
from hmmtail.io.motifs import load_motifs, motif_format
from hmmtail.io.queries import load_queries
from hmmtail.io.streams import Opened, file_kind, head, open_text, source_name
from hmmtail.models.base import Model

_PROFILES, _QUERIES, _MOTIFS = (
    ("mode", "multihit"),
    ("matrix", "gap_open", "gap_extend"),
    ("pseudocount", "both_strands"),
)

library_options = options.together(
    options.name,
    options.mode,
    options.multihit,
    click.option("--matrix", metavar="NAME|FILE", help="For queries.  [default: BLOSUM62, or BLASTN for DNA]"),
    click.option("--gap-open", type=float, help="For queries: the cost of a gap.  [default: 11, or 5 for DNA]"),
    click.option("--gap-extend", type=float, help="And of each residue in it.  [default: 1, or 2 for DNA]"),
    click.option(
        "--pseudocount", type=float, default=1.0, show_default=True, help="For motifs: counts added to each position."
    ),
    click.option("--both-strands/--one-strand", default=None, help="For motifs of DNA.  [default: both]"),
)


def read_library(source: str, given: dict[str, Any]) -> Iterator[Model]:
    """Lazily, and never empty. Takes the `library_options` out of `given`."""
    name, how = given.pop("name"), {key: given.pop(key) for key in (*_PROFILES, *_QUERIES, *_MOTIFS)}

    def own_options(keys: Collection[str], what: str) -> dict[str, Any]:
        refuse_options(how.keys() - keys, f"{source_name(source)}, which {what}")
        return {key: how[key] for key in keys}

    with open_text(source) as file:
        opened, start = Opened(source_name(source), file), head(file)
        if motif_format(start):
            yield from _called(name, iter(load_motifs(opened, **own_options(_MOTIFS, "holds motifs"))), opened)
        elif file_kind(start) == "a FASTA file":
            yield from _called(name, load_queries(opened, **own_options(_QUERIES, "holds queries")), opened)
        else:
            own = own_options(_PROFILES, "holds neither queries nor counts of motifs")
            yield from [load(opened, name=name, **own)] if name else load_all(opened, **own)


def refuse_options(keys: Collection[str], what: str) -> None:
    """An option that the user gave must not be silently ignored."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in keys and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{'/'.join(option.opts + option.secondary_opts)} does not apply to {what}")


def _called(name: str | None, models: Iterator[Model], source: Opened) -> Iterator[Model]:
    if name is None:
        return models
    chosen = [model for model in models if name in (model.name, model.accession)]
    if not chosen:
        raise InputError(f"{source.name}: holds no model called {name!r}")
    return iter(chosen)
