"""What the commands for ordinary HMMs share."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import IO, Any

import click

from hmmtail.cli import options
from hmmtail.errors import InputError
from hmmtail.io.headers import Layout
from hmmtail.io.load import load
from hmmtail.io.streams import Source, source_name
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.output.tables import write_tsv

SPAN = ["start_time", "end_time"]


def load_hmm(source: Source) -> HMM:
    model = load(source)
    if not isinstance(model, HMM):
        raise InputError(f"{source_name(source)}: is not an ordinary HMM, as `hmmtail train` writes one")
    return model


def write_timed(file: IO[str], columns: list[str], times: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    """A table that ends with the columns of times, if its rows have them."""
    first = list(itertools.islice(rows, 1))
    write_tsv(file, columns + times * any(len(row) > len(columns) for row in first), itertools.chain(first, rows))


def layout(command: Callable[..., None]) -> Callable[..., None]:
    """The options for a table of numbers, which the command gets as `layout`."""

    @options.together(
        click.option("--columns", metavar="A,B", help="For numbers: the columns of features, by header or number."),
        click.option("--by", metavar="COLUMN", help="For numbers: the column that names each row's sequence."),
        click.option("--rows", is_flag=True, help="For numbers: each line is a whole sequence."),
        click.option("--decimal", type=options.choice(".", ","), help="For numbers: the decimal mark, if in doubt."),
    )
    @functools.wraps(command)
    def with_layout(columns: str | None, by: str | None, rows: bool, decimal: str | None, **others: Any) -> None:
        command(layout=Layout(tuple(columns.split(",")) if columns else (), by, rows, decimal), **others)

    return with_layout
