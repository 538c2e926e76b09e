"""The MODELS of a scan, which may also be query sequences, or motifs with options of their own."""

from collections.abc import Iterator
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.options import refuse_options
from hmmtail.io.load import Content, search_models
from hmmtail.io.streams import source_name
from hmmtail.models.base import Model

_PROFILES, _QUERIES, _MOTIFS = (
    ("mode", "multihit"),
    ("matrix", "gap_open", "gap_extend"),
    ("pseudocount", "both_strands"),
)
_OPTIONS = {
    "models": (_PROFILES, "neither queries nor motif tables"),
    "queries": (_QUERIES, "queries"),
    "motifs": (_MOTIFS, "motifs"),
}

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
    click.option("--pseudocount", type=float, help="For motifs: counts added to each position.  [default: 1]"),
    click.option("--both-strands/--one-strand", default=None, help="For motifs.  [default: both for DNA, one for RNA]"),
)


def read_library(source: str, given: dict[str, Any]) -> Iterator[Model]:
    """Lazily, and never empty. Takes the `library_options` out of `given`."""
    names, how = given.pop("names") or None, {key: given.pop(key) for key in (*_PROFILES, *_QUERIES, *_MOTIFS)}

    def own_options(content: Content) -> dict[str, Any]:
        keys, what = _OPTIONS[content]
        refuse_options(how.keys() - keys, f"{source_name(source)}, which holds {what}")
        return {key: how[key] for key in keys}

    return search_models(source, names, own_options, as_queries=bool(how["matrix"]))
