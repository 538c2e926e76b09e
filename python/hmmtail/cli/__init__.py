"""The command line: a table of commands, and the one place where a failure becomes a line and an exit status."""

import atexit
import contextlib
import errno
import gc
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from hmmtail import __version__
from hmmtail.cli.options import refuse_repeats
from hmmtail.errors import InputError, escaped

# Command NAME is `command` in cli/NAME.py, imported only when it runs, so that `hmmtail --help` needs no numpy.
COMMANDS = {
    "demo": "See it work on made-up data.",
    "scan": "Search a database with models, with a p-value for each hit.",
    "annotate": "List each protein's domains, from a library of profiles.",
    "hmmsearch": "Take the command line of HMMER's hmmsearch, and write its output.",
    "hmmscan": "The same for hmmscan.",
    "phmmer": "The same for phmmer.",
    "jackhmmer": "The same for jackhmmer.",
    "nhmmer": "The same for nhmmer.",
    "nhmmscan": "The same for nhmmscan.",
    "shims": "Write programs of those six names, for a pipeline's PATH.",
    "build": "Build a profile from an alignment, or from one sequence.",
    "align": "Align sequences to a profile.",
    "iterate": "Grow a family from one sequence, by searching again with its hits.",
    "score": "Score sequences with a model.",
    "rate": "How often noise, or a signal, reaches a threshold.",
    "threshold": "The score for a wanted false positive rate.",
    "calibrate": "Sample a model's p-values ahead of time, and save them.",
    "plot": "Draw error rates, a scan's scores beside noise, or a logo.",
    "train": "Fit an ordinary HMM to sequences.",
    "decode": "Find the hidden states of sequences.",
    "sample": "Draw sequences from an ordinary HMM.",
}

_USAGE_STATUS = "hmmtail.usage_status"  # in the context: that of a wrong command line, once the command is known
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
        with _one_line_failures(ctx):
            return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        ctx.meta[_USAGE_STATUS] = getattr(command, "usage_status", 2)
        if command and not ctx.resilient_parsing:
            refuse_repeats(click.Context(command, ctx, name, **command.context_settings), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        # No matrix here is large enough for BLAS threads, which take time to start and then spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Imports and records make many objects and hardly a cycle. Collecting them, also at exit, slows a short run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        with _unwinding_on_signals(), warnings.catch_warnings(), _one_line_failures(ctx):
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            warnings.simplefilter("ignore", DeprecationWarning)  # which is for programmers
            super().invoke(ctx)
            sys.stdout.flush()


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A kill, a hang-up or a scheduler's limit then removes half-written files. What nohup ignores stays ignored."""
    ending = signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGUSR1, signal.SIGUSR2
    with contextlib.ExitStack() as stack:
        for number in ending:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextlib.contextmanager
def _one_line_failures(ctx: click.Context) -> Iterator[None]:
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
            f"{error.format_message().rstrip('.')}; see {error.ctx.command_path if error.ctx else 'hmmtail'} --help",
            ctx.meta.get(_USAGE_STATUS, 2),
        )
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        # Every file that we open names itself in its errors.
        name = error.filename or (
            "standard output" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else None
        )
        _fail(f"{name}: {error.strerror}" if name else error.strerror or str(error))
    except MemoryError:
        _fail("out of memory")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        _fail(f"this needs {package}, from the {_EXTRAS[package]} extra: pip install 'hmmtail[{_EXTRAS[package]}]'")


def _fail(message: str, status: int = 1) -> NoReturn:
    _flush_or_discard()
    _say(message)
    sys.exit(status)


def _say(message: str) -> None:
    click.echo(f"hmmtail: {escaped(message)}", err=True)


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
