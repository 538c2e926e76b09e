"""What the commands for ordinary HMMs share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.errors import InputError
from hmmtail.io.load import load
from hmmtail.io.numbers import Layout
from hmmtail.io.streams import source_name
from hmmtail.models.ordinary.hmm import HMM


def load_hmm(source: str) -> HMM:
    model = load(source)
    if not isinstance(model, HMM):
        raise InputError(f"{source_name(source)}: is not an ordinary HMM, as `hmmtail train` writes one")
    return model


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
