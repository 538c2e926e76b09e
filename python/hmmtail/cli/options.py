"""Options that several commands share. Each is a decorator, and its value goes to the Python call of the same name."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

F = TypeVar("F", bound=Callable[..., Any])


class Number(click.ParamType):  # type: ignore[type-arg]  # generic only from click 8.4
    """An int where it is written as one, so that 1e6 and a 64-bit seed both pass. The Python call checks its range."""

    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | float:
        try:
            return int(value) if str(value).lstrip("-").isdecimal() else float(value)
        except ValueError:
            self.fail(f"{value!r} is not a number", param, ctx)


class Length(Number):
    """A number, or two with a comma between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        numbers = tuple(super(Length, self).convert(part, param, ctx) for part in str(value).split(","))
        return numbers[0] if len(numbers) == 1 else numbers


class Span(click.ParamType):  # type: ignore[type-arg]
    """Two whole numbers with a dash between them."""

    name = "A-B"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        if not (ends := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]|\.\.)\s*(\d{1,9})\s*", value)):
            self.fail(f"{value!r} is not a range such as 10-80", param, ctx)
        return int(ends[1]), int(ends[2])


def choice(*values: str) -> "click.Choice[str]":
    return click.Choice(values, case_sensitive=False)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for several options, which --help lists in this order."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def typed(keys: Collection[str]) -> list[str]:
    """Those of these parameters that the user gave, as --help spells them."""
    context = click.get_current_context()
    return [
        _spelled(option)
        for option in context.command.params
        if option.name in keys
        and context.params.get(option.name) is not None
        and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]


def refuse_options(keys: Collection[str], what: str) -> None:
    """An option that the user gave must not be silently ignored."""
    if given := typed(keys):
        raise click.UsageError(f"{given[0]} does not apply to {what}")


def at_most_one(*keys: str) -> None:
    if len(given := typed(keys)) > 1:
        raise click.UsageError(f"give only one of {', '.join(given[:-1])} and {given[-1]}")


def pop_cutoff(given: dict[str, Any]) -> Any:
    """Takes --cut_ga, --cut_tc, --cut_nc and --cutoffs out of `given`. Returns the name that is set, or the table."""
    chosen = [name for name in ("ga", "tc", "nc") if given.pop(f"cut_{name}")]
    if (table := given.pop("cutoffs")) is not None:
        from hmmtail.io.cutoffs import read_cutoffs

        return read_cutoffs(table)
    return chosen[0] if chosen else None


def refuse_repeats(context: click.Context, args: list[str]) -> None:
    """click would keep only the last value of an option that is given twice, or of a flag and its opposite."""
    _, _, met = context.command.make_parser(context).parse_args(args=list(args))
    for option in met:
        if met.count(option) > 1 and not option.multiple:
            raise click.UsageError(f"{_spelled(option)} can be given only once", context)


def cores(given: dict[str, Any]) -> int | None:
    """--threads, or HMMER's --cpu, where 0 means no worker threads."""
    at_most_one("threads", "cpu")
    return given["threads"] if given["cpu"] is None else max(given["cpu"], 1)


def _spelled(option: click.Parameter) -> str:
    return (
        option.human_readable_name
        if isinstance(option, click.Argument)
        else "/".join(option.opts + option.secondary_opts)
    )


def one_standard_input(*sources: str | None) -> None:
    if sources.count("-") > 1:
        raise click.UsageError("only one file can be standard input")


def distinct_files(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuses an output that would replace an input, or another output."""
    outputs = list(outputs)
    if outputs.count("-") > 1:
        raise click.UsageError("only one output can be standard output")
    seen = {_identity(path) for path in inputs if path and path != "-"}
    for path in outputs:
        if path and path != "-" and (os.path.isfile(path) or not os.path.exists(path)):
            if _identity(path) in seen:
                raise click.UsageError(f"{path} is given twice, and writing it would lose what it holds")
            if not path.startswith(("/dev/std", "/dev/fd/")):  # a stream takes each in turn
                seen.add(_identity(path))


def _identity(path: str) -> tuple[int, int] | str:
    """A file can have names that no link explains: macOS takes T.fa for t.fa."""
    status = os.stat(path) if os.path.exists(path) else None
    return (status.st_dev, status.st_ino) if status and status.st_ino else os.path.realpath(path)


def _check_temperature(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if value != 1 and ctx.params.get("kind") not in ("free", "average"):
        raise click.UsageError("--temperature goes with --kind free or --kind average")
    return value


def _check_multihit(ctx: click.Context, param: click.Parameter, value: bool | None) -> bool | None:
    if (
        value
        and ctx.params.get("mode") == "global"
        and ctx.get_parameter_source("multihit") is ParameterSource.COMMANDLINE
    ):
        raise click.UsageError("--mode global has one hit, so --multihit does not apply")
    return value


def fast(default: bool | None) -> Callable[[F], F]:
    usual = "--fast" if default else "neither"
    return click.option(
        "--fast/--max",
        default=default,
        help=f"Filter first, which may lose a weak hit; or not even as part of a cut-off.  [default: {usual}]",
    )


name = click.option("--name", metavar="NAME", help="The name or accession of a model in a library.")
mode = click.option(
    "--mode",
    type=choice("local", "glocal", "global"),
    is_eager=True,  # --multihit looks at it
    help="For profiles. glocal aligns the whole model, and global the whole sequence too.  "
    "[default: as saved, or local]",
)
multihit = click.option(
    "--multihit/--unihit",
    callback=_check_multihit,
    default=None,
    help="For profiles: whether a path may have several hits.  [default: as saved, or --multihit]",
)
kind = click.option(
    "--kind",
    type=choice("forward", "max", "free", "average"),
    is_eager=True,  # --temperature looks at it
    help="The kind of score.  [default: max for alignments and motifs, else forward]",
)
temperature = click.option(
    "--temperature",
    type=float,
    callback=_check_temperature,
    default=1.0,
    show_default=True,
    help="For the free and average kinds.",
)
null = click.option(
    "--null",
    type=choice("background", "composition"),
    help="What p-values assume of noise.  [default: composition for profiles and queries, else background]",
)
cutoffs = click.option(
    "--cutoffs", metavar="FILE", help="Or a table of thresholds, such as KOfam's ko_list or BUSCO's scores_cutoff."
)
seed = click.option("--seed", type=Number(), default=0, show_default=True, help="The same seed gives the same answer.")
threads = click.option("--threads", type=int, help="Changes no result.  [default: the usable cores]")
output = click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON.")

# MODEL, and the arguments of `load`: source, name, mode, multihit.
model = together(click.argument("source", metavar="MODEL"), name, mode, multihit)
scoring = together(kind, temperature)
length = click.option("--length", type=Length(), required=True, help="Of the sequences; two with a comma for pairs.")
# The arguments of `noise.read_background`.
background = together(
    click.option(
        "--background",
        metavar="FILE",
        help="Noise is a Markov chain from a MEME file or fitted to sequences; or, for an ordinary HMM, another one.",
    ),
    click.option("--order", type=int, help="Of that chain.  [default: the file's, or 1]"),
)
thinning = together(
    click.option(
        "--max-identity", type=float, metavar="X", help="Drop a row over X (0 to 1) identical to an earlier one."
    ),
    click.option(
        "--min-coverage", type=float, metavar="X", help="Drop a row that covers under X of the match columns."
    ),
)
alignment_format = click.option(
    "--format",
    type=choice("stockholm", "a2m", "a3m", "afa"),
    help="Of the alignment; afa is aligned FASTA.  [default: by the file's ending, or stockholm]",
)
effort = together(
    click.option("--rel-error", type=float, default=0.1, show_default=True, help="The relative standard error."),
    click.option("--samples", type=Number(), help="Stop after this many draws.  [default: a budget of work]"),
    seed,
    threads,
)
