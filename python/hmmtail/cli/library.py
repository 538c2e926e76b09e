"""The MODELS of a scan, which may also be query sequences, or motifs with options of their own."""

import contextlib
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.options import refuse_options
from hmmtail.io.formats import MODELS, MOTIFS, SEQUENCES, Format
from hmmtail.io.load import EXPECTED, called, library_path, load_all
from hmmtail.io.motifs import load_motifs
from hmmtail.io.queries import load_queries
from hmmtail.io.streams import is_folder, model_files, open_as, source_name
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
    click.option("--pseudocount", type=float, help="For motifs: counts added to each position.  [default: 1]"),
    click.option("--both-strands/--one-strand", default=None, help="For motifs.  [default: both for DNA, one for RNA]"),
)


def read_library(source: str, given: dict[str, Any]) -> Iterator[Model]:
    """Lazily, and never empty. Takes the `library_options` out of `given`."""
    names, how = given.pop("names") or None, {key: given.pop(key) for key in (*_PROFILES, *_QUERIES, *_MOTIFS)}

    def own_options(keys: Collection[str], what: str) -> dict[str, Any]:
        refuse_options(how.keys() - keys, f"{source_name(source)}, which {what}")
        return {key: how[key] for key in keys}

    with contextlib.ExitStack() as stack:
        opened = library_path(source)
        # --matrix says that a FASTA file holds queries, even if they have gaps.
        formats = {*MODELS, *SEQUENCES} - ({Format.ALIGNED_FASTA} if how["matrix"] else set())
        if is_folder(opened):
            _, kind = model_files(opened, MODELS, EXPECTED, warn=False)
        else:
            opened, kind = stack.enter_context(open_as(opened, formats, EXPECTED))
        if kind in MOTIFS:
            yield from called(names, load_motifs(opened, **own_options(_MOTIFS, "holds motifs")), opened)
        elif kind in SEQUENCES:
            yield from called(names, load_queries(opened, **own_options(_QUERIES, "holds queries")), opened)
        else:
            if kind is Format.ALIGNED_FASTA:
                warnings.warn(
                    f"{source_name(source)} has gaps, so it is read as one alignment; --matrix makes each row a query",
                    stacklevel=1,
                )
            yield from load_all(opened, names=names, **own_options(_PROFILES, "holds neither queries nor motif tables"))
