"""The commands that stand in for HMMER's programs."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from typing import IO, Any

import click

from hmmtail import hmmer
from hmmtail.cli import options
from hmmtail.cli.hmmer_flags import (
    ACCEPTED,
    ALIGNED,
    BUILDING,
    CUTOFFS,
    EXCLUSIVE,
    FILE,
    FLAG,
    OPTIONS,
    SCHEMES,
    Option,
)
from hmmtail.hmmer.output import banner
from hmmtail.hmmer.programs import ITERATED
from hmmtail.hmmer.tables import TABLES
from hmmtail.output.tables import open_output

_OUTPUTS = "output", "msa", *TABLES, "hmmout"  # in the order in which they reach a stream that they share


class _Program(click.Command):
    usage_status = 1

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write("\n".join([*banner(str(self.name)), ""]))
        super().format_help(ctx, formatter)


def program(name: str, help: str) -> click.Command:
    """The command of that name. As in HMMER, a long option may be cut short while it stays unique."""
    own = [option for option in OPTIONS if name in option.programs]
    accepted = {flag: kind for programs, flags in ACCEPTED.items() if name in programs for flag, kind in flags.items()}
    first = click.Argument(["profiles"], metavar="QUERIES" if "QUERIES" in help else None)
    params: list[click.Parameter] = [first, click.Argument(["sequences"])]
    params += [click.Option([each.flag, each.key], help=each.help, **_taking(each.type)) for each in own]
    params += [
        click.Option([flag], hidden=True, expose_value=False, **_taking(kind)) for flag, kind in accepted.items()
    ]
    params[2 + [each.key for each in own].index("cpu")].envvar = "HMMER_NCPU"
    return _Program(
        name,
        params=params,
        callback=lambda **given: _run(name, own, given),
        help=help,
        epilog=f"Accepted without effect: {', '.join(accepted)}.",
        context_settings={"token_normalize_func": _completer([*(each.flag for each in own), *accepted])},
    )


def _taking(kind: Any) -> dict[str, Any]:
    if kind is FLAG:
        return {"is_flag": True}
    return {"type": kind, "metavar": "FILE" if kind is FILE else "N"}


def _completer(flags: list[str]) -> Callable[[str], str]:
    def complete(start: str) -> str:
        fitting = [flag[2:] for flag in flags if flag.startswith(f"--{start}")]
        return fitting[0] if len(fitting) == 1 and len(start) > 1 else start

    return complete


def _run(name: str, own: list[Option], given: dict[str, Any]) -> None:
    """Outputs are written in place, as HMMER writes them: a caller may hold one open already."""
    for keys in EXCLUSIVE:
        options.at_most_one(*keys)
    given = {key: value for key, value in given.items() if value is not None and value is not False}
    inputs, scans = (given["profiles"], given["sequences"]), name.endswith("scan")
    options.one_standard_input(*inputs)
    options.distinct_files(map(given.get, _OUTPUTS), inputs)

    kind = "profile" if scans else "sequence"
    shown = (each.shown.format(given[each.key], kind=kind).partition(": ") for each in own if each.key in given)
    run = hmmer.Run(
        query_file=inputs[scans],
        target_file=inputs[not scans],
        msa_file=given.get("msa", "-"),
        command=" ".join([name, *sys.argv[2:]]),
        program=name,
        sampled="sampled" in given,
        settings=tuple(setting[::2] for setting in shown),
    )
    paths = {"output": "-"} | {key: given[key] for key in _OUTPUTS if key in given}
    if paths["output"] == os.devnull:
        del paths["output"]
    alignments = "output" in paths and "noali" not in given
    with contextlib.ExitStack() as stack:
        files = {key: stack.enter_context(open_output(path, in_place=True)) for key, path in reversed(paths.items())}
        results = _search(name, given, alignments or "msa" in given)
        if "hmmout" in files:
            results = _saving_profiles(results, files.pop("hmmout"))
        if given.keys() & {"chkhmm", "chkali"}:
            results = _with_checkpoints(results, given.get("chkhmm"), given.get("chkali"), stack)
        hmmer.write(
            results,
            files.pop("output", None),
            run=run,
            width=None if "notextw" in given else given.get("width", 120),
            accessions="accessions" in given,
            alignments=alignments,
            **files,
        )


def _saving_profiles(results: Iterable[hmmer.Result], file: IO[str]) -> Iterator[hmmer.Result]:
    for result in results:
        file.write(_profile_text(result))
        yield result


def _with_checkpoints(
    results: Iterable[hmmer.Result], profiles: str | None, alignments: str | None, stack: contextlib.ExitStack
) -> Iterator[hmmer.Result]:
    """A file for each round, which holds that round of every query."""
    from hmmtail.hmmer.stockholm import easel_alignment, stockholm_text

    files: dict[str, IO[str]] = {}

    def save(path: str, text: str) -> None:
        if path not in files:
            files[path] = stack.enter_context(open_output(path, in_place=True))
        files[path].write(text)
        files[path].flush()

    for result in results:
        assert result.round
        if profiles:
            save(f"{profiles}-{result.round.number}.hmm", _profile_text(result))
        if alignments:
            text = stockholm_text(easel_alignment(result, digital=True), wrapped=False)
            save(f"{alignments}-{result.round.number}.sto", text)
        yield result


def _profile_text(result: hmmer.Result) -> str:
    assert result.profile
    return result.profile.file_content().decode(errors="replace")


def _search(name: str, given: dict[str, Any], alignments: bool) -> Any:
    def known_to(kind: Any) -> dict[str, Any]:
        return {field.name: given[field.name] for field in fields(kind) if field.name in given}

    cutoff = next((key.removeprefix("cut_") for key in CUTOFFS if key in given), None)
    usual = ITERATED if name == "jackhmmer" else hmmer.Thresholds()
    spans: Any = tuple(given.get(f"span{i}", span) for i, span in enumerate(hmmer.HmmerOptions.bias_spans, 1))
    how = hmmer.HmmerOptions(
        **known_to(hmmer.HmmerOptions),
        bias_filter="nobias" not in given,
        null2="nonull2" not in given,
        bias_spans=spans,
    )
    more: dict[str, Any] = {key: given[key] for key in ("rounds", "sampled") if key in given}
    more |= {"strand": "+" if "watson" in given else "-"} if given.keys() & {"watson", "crick"} else {}
    more |= {"alphabet": "dna" if "dna" in given else "rna"} if given.keys() & {"dna", "rna"} else {}
    more |= {"aligned": given["query_format"] in ALIGNED} if "query_format" in given else {}
    more |= {"aligned": False} if "qsingle_seqs" in given else {}
    if name in ("phmmer", "jackhmmer", "nhmmer"):
        more["building"] = {each.key: given[each.key] for each in BUILDING if each.key in given} | {
            scheme: value for scheme, values in SCHEMES.items() for flag, value in values.items() if flag in given
        }
    return getattr(hmmer, name)(
        given["profiles"],
        given["sequences"],
        replace(usual, **known_to(hmmer.Thresholds), cutoff=cutoff),
        how,
        alignments=alignments,
        threads=max(given.get("cpu", 2), 1),
        **more,
    )
