"""The MODELS of a scan, which may also be query sequences, or motifs with options of their own."""

from collections.abc import Collection, Iterator
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.options import refuse_options
from hmmtail.errors import InputError
from hmmtail.io.load import load_all
from hmmtail.io.motifs import load_motifs, motif_format
from hmmtail.io.queries import load_queries
from hmmtail.io.streams import Opened, file_kind, head, open_text, source_name
from hmmtail.models.base import Model

_PROFILES, _QUERIES, _MOTIFS = (
    ("mode", "multihit"),
    ("matrix", "gap_open", "gap_extend"),
    ("pseudocount", "both_strands"),
)

LIBRARY_KEYS = ("names", *_PROFILES, *_QUERIES, *_MOTIFS)

library_options = options.together(
    click.option(
        "--name", "names", metavar="NAME", multiple=True, help="Only this model of a library. May be repeated."
    ),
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
    names, how = given.pop("names"), {key: given.pop(key) for key in (*_PROFILES, *_QUERIES, *_MOTIFS)}

    def own_options(keys: Collection[str], what: str) -> dict[str, Any]:
        refuse_options(how.keys() - keys, f"{source_name(source)}, which {what}")
        return {key: how[key] for key in keys}

    with open_text(source) as file:
        opened, start = Opened(source_name(source), file), head(file)
        if motif_format(start):
            yield from _called(names, iter(load_motifs(opened, **own_options(_MOTIFS, "holds motifs"))), opened)
        elif file_kind(start) == "a FASTA file":
            yield from _called(names, load_queries(opened, **own_options(_QUERIES, "holds queries")), opened)
        else:
            own = own_options(_PROFILES, "holds neither queries nor counts of motifs")
            yield from load_all(opened, names=names or None, **own)


def _called(names: Collection[str], models: Iterator[Model], source: Opened) -> Iterator[Model]:
    missing = set(names)
    for model in models:
        if not names or {model.name, model.accession} & set(names):
            missing -= {model.name, model.accession}
            yield model
    if missing:
        raise InputError(f"{source.name}: holds no model called {min(missing)!r}")
