"""The command lines of hmmsearch, hmmscan and nhmmer, which differ in a few options."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import IO, Any, NamedTuple

import click

from hmmtail import hmmer
from hmmtail.cli import options
from hmmtail.hmmer.output import banner
from hmmtail.hmmer.tables import TABLES
from hmmtail.io.alignments import write_alignment
from hmmtail.output.tables import open_output

_POSITIVE = click.FloatRange(0, min_open=True)
_FILE, _FLAG = click.STRING, None
_UNALIGNED = "fasta", "embl", "genbank", "ddbj", "uniprot"
_ALIGNED = "stockholm", "pfam", "afa", "a2m", "clustal", "clustallike"
_FORMATS = options.choice(*_UNALIGNED)  # which are recognised by their content
_ALL, _PROTEIN, _DNA = ("hmmsearch", "hmmscan", "nhmmer"), ("hmmsearch", "hmmscan"), ("nhmmer",)
_CUTOFFS = "cut_ga", "cut_nc", "cut_tc"


class _Option(NamedTuple):
    flag: str
    key: str
    type: Any
    help: str
    shown: str = ""  # as "label: value" in the report's header, with {} for the value
    programs: tuple[str, ...] = _ALL


# fmt: off
_OPTIONS = (
    _Option("-o", "output", _FILE, "Write the report here.", "output directed to file: {}"),
    _Option("-A", "msa", _FILE, "Write the included hits, aligned, in Stockholm.", "MSA of all hits saved to file: {}",
            ("hmmsearch", "nhmmer")),
    _Option("--tblout", "tblout", _FILE, "Write a table of the hits.", "per-seq hits tabular output: {}"),
    _Option("--domtblout", "domtblout", _FILE, "And of the domains.", "per-dom hits tabular output: {}", _PROTEIN),
    _Option("--pfamtblout", "pfamtblout", _FILE, "In Pfam's format.", "pfam-style tabular hit output: {}", _PROTEIN),
    _Option("--dfamtblout", "dfamtblout", _FILE, "In Dfam's format.", "hits output in Dfam format: {}", _DNA),
    _Option("--acc", "accessions", _FLAG, "Report accessions for names.", "prefer accessions over names: yes"),
    _Option("--noali", "noali", _FLAG, "Report no alignments.", "show alignments in output: no"),
    _Option("--notextw", "notextw", _FLAG, "Let lines be of any length.", "max ASCII text line length: unlimited"),
    _Option("--textw", "width", click.IntRange(120), "The longest line.  [120]", "max ASCII text line length: {}"),
    _Option("-E", "evalue", _POSITIVE, "Report hits up to this E-value.  [10]", "reporting threshold: E-value <= {:g}"),
    _Option("-T", "score", float, "Instead, from this score.", "reporting threshold: score >= {:g}"),
    _Option("--domE", "domain_evalue", _POSITIVE, "Report domains up to this conditional E-value.  [10]",
            "domain reporting threshold: E-value <= {:g}", _PROTEIN),
    _Option("--domT", "domain_score", float, "Instead, from this score.",
            "domain reporting threshold: score >= {:g}", _PROTEIN),
    _Option("--incE", "include_evalue", _POSITIVE, "Include hits up to this E-value.  [0.01]",
            "inclusion threshold: E-value <= {:g}"),
    _Option("--incT", "include_score", float, "Instead, from this score.", "inclusion threshold: score >= {:g}"),
    _Option("--incdomE", "include_domain_evalue", _POSITIVE, "Include domains up to this conditional E-value.  [0.01]",
            "domain inclusion threshold: E-value <= {:g}", _PROTEIN),
    _Option("--incdomT", "include_domain_score", float, "Instead, from this score.",
            "domain inclusion threshold: score >= {:g}", _PROTEIN),
    _Option("--cut_ga", "cut_ga", _FLAG, "For all those, use GA lines.", "model-specific thresholding: GA cutoffs"),
    _Option("--cut_nc", "cut_nc", _FLAG, "Or NC lines.", "model-specific thresholding: NC cutoffs"),
    _Option("--cut_tc", "cut_tc", _FLAG, "Or TC lines.", "model-specific thresholding: TC cutoffs"),
    _Option("--max", "max", _FLAG, "List all that meets the threshold, however weak.", "Max sensitivity mode: on"),
    _Option("--F3", "filter_p", _POSITIVE, "Or all down to this p-value.", "Fwd filter P threshold: <= {:g}"),
    _Option("--nonull2", "nonull2", _FLAG, "Leave the bias in the scores.", "null2 bias corrections: off"),
    _Option("-Z", "database_size", _POSITIVE, "The targets that E-values count; for nhmmer, megabases.",
            "search space set to: {:g}"),
    _Option("--domZ", "domain_database_size", _POSITIVE, "The hits that conditional E-values count.",
            "domain search space set to: {:g}", _PROTEIN),
    _Option("--watson", "watson", _FLAG, "Search the top strand only.", "search only top strand: on", _DNA),
    _Option("--crick", "crick", _FLAG, "Search the bottom strand only.", "search only bottom strand: on", _DNA),
    _Option("--w_length", "longest_hit", click.IntRange(4), "The length that scores refer to.  [MAXL]",
            "window length: {}", _DNA),
    _Option("--w_beta", "length_tail", click.FloatRange(0, 1), "Instead, the share of hits that are longer.",
            "window length beta value: {:g}", _DNA),
    _Option("--qformat", "query_format", options.choice("hmm", *_UNALIGNED, *_ALIGNED), "The queries' format.",
            "query format asserted: {}", _DNA),
    _Option("--dna", "dna", _FLAG, "The queries are DNA.", "input query is asserted as: DNA", _DNA),
    _Option("--rna", "rna", _FLAG, "The queries are RNA.", "input query is asserted as: RNA", _DNA),
    _Option("--cpu", "cpu", click.IntRange(0), "Threads.  [HMMER_NCPU, or 2]", "number of worker threads: {}"),
)
# These tune HMMER's own work, or name what is recognised anyway.
_ACCEPTED: dict[tuple[str, ...], dict[str, Any]] = {
    _ALL: {"--F1": float, "--F2": float, "--nobias": _FLAG, "--seed": int},
    ("hmmsearch", "nhmmer"): {"--tformat": _FORMATS},
    ("hmmscan",): {"--qformat": _FORMATS},
    _DNA: {
        "--block_length": int, "--seed_max_depth": int, "--seed_sc_thresh": float,
        "--seed_sc_density": float, "--seed_drop_max_len": int, "--seed_drop_lim": float, "--seed_req_pos": int,
        "--seed_consens_match": int, "--seed_ssv_length": int,
    },
}
# fmt: on


class _Program(click.Command):
    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write("\n".join([*banner(str(self.name)), ""]))
        super().format_help(ctx, formatter)


def program(name: str, help: str) -> click.Command:
    """The command of that name. As in HMMER, a long option may be cut short while it stays unique."""
    own = [option for option in _OPTIONS if name in option.programs]
    accepted = {flag: kind for programs, flags in _ACCEPTED.items() if name in programs for flag, kind in flags.items()}
    params: list[click.Parameter] = [click.Argument(["profiles"]), click.Argument(["sequences"])]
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
    if kind is _FLAG:
        return {"is_flag": True}
    return {"type": kind, "metavar": "FILE" if kind is _FILE else "N"}


def _completer(flags: list[str]) -> Callable[[str], str]:
    def complete(start: str) -> str:
        fitting = [flag[2:] for flag in flags if flag.startswith(f"--{start}")]
        return fitting[0] if len(fitting) == 1 and len(start) > 1 else start

    return complete


def _run(name: str, own: list[_Option], given: dict[str, Any]) -> None:
    for pair in ("evalue", "score"), ("domain_evalue", "domain_score"):
        options.at_most_one(*pair, *_CUTOFFS)
        options.at_most_one(*(f"include_{key}" for key in pair), *_CUTOFFS)
    for pair in (
        ("width", "notextw"),
        ("max", "filter_p"),
        ("watson", "crick"),
        ("longest_hit", "length_tail"),
        ("dna", "rna"),
    ):
        options.at_most_one(*pair)
    given = {key: value for key, value in given.items() if value is not None and value is not False}
    files = given["profiles"], given["sequences"]
    tables = {table: given[table] for table in TABLES if table in given}
    options.one_standard_input(*files)
    options.distinct_files([given.get("output"), given.get("msa"), *tables.values()], files)

    query_file, target_file = reversed(files) if name == "hmmscan" else files
    shown = (option.shown.partition(": ") for option in own if option.key in given)
    values = (given[option.key] for option in own if option.key in given)
    run = hmmer.Run(
        query_file=query_file,
        target_file=target_file,
        command=" ".join([name, *sys.argv[2:]]),
        settings=tuple((label, form.format(value)) for (label, _, form), value in zip(shown, values, strict=True)),
    )
    reporting = given.get("output") != os.devnull
    alignments = reporting and "noali" not in given
    with contextlib.ExitStack() as stack:
        opened = {table: stack.enter_context(open_output(path)) for table, path in tables.items()}
        results = _search(name, given, alignments or "msa" in given)
        if "msa" in given:
            results = _aligning(results, stack.enter_context(open_output(given["msa"])))
        hmmer.write(
            results,
            stack.enter_context(open_output(given.get("output"))) if reporting else None,
            run=run,
            width=None if "notextw" in given else given.get("width", 120),
            accessions="accessions" in given,
            alignments=alignments,
            **opened,
        )


def _aligning(results: Iterable[hmmer.Result], file: IO[str]) -> Iterator[hmmer.Result]:
    for result in results:
        if alignment := result.alignment():
            write_alignment(file, alignment, "stockholm")
        yield result


def _search(name: str, given: dict[str, Any], alignments: bool) -> Any:
    limits = {field.name: given[field.name] for field in fields(hmmer.Thresholds) if field.name in given}
    cutoff = next((key.removeprefix("cut_") for key in _CUTOFFS if key in given), None)
    how = hmmer.HmmerOptions(
        null2="nonull2" not in given,
        filter_p=1.0 if "max" in given else given.get("filter_p"),
        longest_hit=given.get("longest_hit"),
        length_tail=given.get("length_tail") or None,
    )
    more: dict[str, Any] = {"strand": "+" if "watson" in given else "-"} if given.keys() & {"watson", "crick"} else {}
    more |= {"alphabet": "dna" if "dna" in given else "rna"} if given.keys() & {"dna", "rna"} else {}
    more |= {"aligned": given["query_format"] in _ALIGNED} if "query_format" in given else {}
    return getattr(hmmer, name)(
        given["profiles"],
        given["sequences"],
        hmmer.Thresholds(**limits, cutoff=cutoff),
        how,
        alignments=alignments,
        threads=max(given.get("cpu", 2), 1),
        **more,
    )
