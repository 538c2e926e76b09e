"""The command line: a table of commands, and the one place where a failure becomes a line and an exit status."""

import contextlib
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from hmmtail import __version__
from hmmtail.errors import InputError

# Command NAME is `command` in cli/NAME.py, imported only when it runs, so that `hmmtail --help` needs no numpy.
COMMANDS = {
    "demo": "See it work on made-up data.",
    "scan": "Search a database with models, with a p-value for each hit.",
    "score": "Score sequences with a model.",
    "rate": "How often noise, or a signal, reaches a threshold.",
    "threshold": "The score for a wanted false positive rate.",
    "calibrate": "Sample a model's p-values ahead of time, and save them.",
    "plot": "Draw error rates.",
    "train": "Fit an ordinary HMM to sequences.",
    "decode": "Find the hidden states of sequences.",
    "sample": "Draw sequences from an ordinary HMM.",
}

_EXTRAS = {"matplotlib": "plot", "distributed": "cluster", "dask": "cluster"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"hmmtail.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line_failures():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # No matrix here is large enough for BLAS threads, which take time to start and then spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        # Unwinding on a kill removes half-written files.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            with _one_line_failures():
                super().invoke(ctx)
                sys.stdout.flush()
        finally:
            signal.signal(signal.SIGTERM, previous)


@contextlib.contextmanager
def _one_line_failures() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        _flush_or_discard()
        sys.exit(141)  # as the shell reports other tools that a closed pipe ends
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        _fail(
            f"{error.format_message().rstrip('.')}; see {error.ctx.command_path if error.ctx else 'hmmtail'} --help", 2
        )
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError:
        _fail("out of memory")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        _fail(f"this needs {package}, from the {_EXTRAS[package]} extra: pip install 'hmmtail[{_EXTRAS[package]}]'")


def _fail(message: str, status: int = 1) -> NoReturn:
    _flush_or_discard()
    line = "".join(character if character.isprintable() else repr(character)[1:-1] for character in message)
    click.echo(f"hmmtail: {line}", err=True)
    sys.exit(status)


def _flush_or_discard() -> None:
    """Output that cannot be written must not fail again, with a traceback, when Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    "hmmtail", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="hmmtail", message="%(prog)s %(version)s")
def main() -> None:
    """What a hidden Markov model's score is worth: how often noise, or a real signal, would score that high.

    Results go to standard output and messages to standard error. A file given as - is standard input.
    """
