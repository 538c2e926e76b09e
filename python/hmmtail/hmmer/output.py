"""A whole run's report and tables, with the comment lines that HMMER puts around them."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from hmmtail.errors import one_of
from hmmtail.hmmer.cells import VERSION, text
from hmmtail.hmmer.report import Report
from hmmtail.hmmer.results import Result
from hmmtail.hmmer.tables import TABLES

_RULE = "# " + "- " * 35 + "-"
_SEQUENCES = "query sequence file", "target sequence database"
# What each program does, and what it calls its query and its target.
_PROGRAMS = {
    "hmmsearch": ("search profile(s) against a sequence database", "query HMM file", "target sequence database"),
    "hmmscan": ("search sequence(s) against a profile database", "query sequence file", "target HMM database"),
    "nhmmer": ("search a DNA model, alignment, or sequence against a DNA database", "query file", _SEQUENCES[1]),
    "nhmmscan": ("search DNA sequence(s) against a DNA profile database", "query sequence file", "target HMM database"),
    "phmmer": ("search a protein sequence against a protein database", *_SEQUENCES),
    "jackhmmer": ("iteratively search a protein sequence against a protein database", *_SEQUENCES),
}


@dataclass(frozen=True, kw_only=True)
class Run:
    """What the comment lines say."""

    query_file: str = "-"
    target_file: str = "-"
    msa_file: str = "-"
    command: str = "-"
    program: str | None = None  # in case there is no result to say it
    sampled: bool = False
    settings: tuple[tuple[str, str], ...] = ()  # a label and a value for each option that was given


def banner(program: str, sampled: bool = False) -> list[str]:
    return [
        f"# {program} :: {_PROGRAMS[program][0]}",
        f"# HMMER {VERSION}; http://hmmer.org/ describes the formats",
        "# This is hmmtail, not HMMER. Scores and domains follow HMMER's definitions.",
        "# E-values are hmmtail's own." if sampled else "# So do E-values, unless a profile has no STATS lines.",
        _RULE,
    ]


class Tables:
    """Writes results to open files, which are named as HMMER's options are: tblout, domtblout and so on."""

    def __init__(self, files: Mapping[str, IO[str]]) -> None:
        self._files = {one_of("a table", name, TABLES): file for name, file in files.items()}
        self._program: str | None = None

    def add(self, result: Result) -> None:
        for name, file in self._files.items():
            _write(file, TABLES[name](result, self._program is None))
        self._program = result.program

    def finish(self, run: Run) -> None:
        program = self._program or run.program or "-"
        facts = {
            "Program": program,
            "Version": VERSION,
            "Pipeline mode": "SCAN" if program.endswith("scan") else "SEARCH",
            "Query file": run.query_file,
            "Target file": run.target_file,
            "Option settings": run.command,
            "Current dir": os.getcwd(),
            "Date": time.ctime(),
        }
        for name in self._files.keys() - {"dfamtblout"}:  # the one that HMMER leaves without an end
            lines = (f"# {label + ':':16} {text(value)}" for label, value in facts.items())
            _write(self._files[name], ["#", *lines, "# [ok]"])


def write(
    results: Iterable[Result],
    report: IO[str] | None = None,
    *,
    run: Run | None = None,
    width: int | None = 120,
    accessions: bool = False,
    alignments: bool = True,
    msa: IO[str] | None = None,
    **tables: IO[str],
) -> None:
    """Writes the main report, and any of `tblout`, `domtblout`, `pfamtblout` and `dfamtblout`, to open files.
    `msa` gets the alignments of -A.

    `width` limits the report's lines, and with `accessions` those replace names in it. It can show `alignments` only if
    the search made them.
    """
    run, writer = run or Run(), Tables(tables)
    begun = False
    for result, times in _timed(results):
        note = None
        if result.round is None or result.round.last:
            writer.add(result)
            note = _save_alignment(result, msa, run.msa_file, width is not None) if msa else None
        if report:
            _write(report, () if begun else _header(result.program, run))
            _write(report, Report(result, width, accessions, alignments).lines(*times, note))
        begun = True
    writer.finish(run)
    if report:
        _write(report, [*(_header(run.program, run) if run.program and not begun else ()), "[ok]"])


def _save_alignment(result: Result, file: IO[str], name: str, wrapped: bool) -> str:
    """And gives the report's line on it."""
    from hmmtail.hmmer.stockholm import easel_alignment, stockholm_text

    if (msa := easel_alignment(result, digital=result.round is not None)) is None:
        return "# No hits satisfy inclusion thresholds; no alignment saved"
    file.write(stockholm_text(msa, wrapped))
    return f"# Alignment of {len(msa.names)} hits satisfying inclusion thresholds saved to: {text(name)}"


def _header(program: str, run: Run) -> list[str]:
    settings = (*zip(_PROGRAMS[program][1:], (run.query_file, run.target_file), strict=True), *run.settings)
    return [
        *banner(program, run.sampled),
        *(f"# {label + ':':32} {text(value)}" for label, value in settings),
        _RULE,
        "",
    ]


def _timed(results: Iterable[Result]) -> Iterator[tuple[Result, tuple[float, float]]]:
    """Each with the processor's and the clock's seconds since the one before."""
    before = time.process_time(), time.monotonic()
    for result in results:
        now = time.process_time(), time.monotonic()
        yield result, (now[0] - before[0], now[1] - before[1])
        before = now


def _write(file: IO[str], lines: Iterable[str]) -> None:
    file.writelines(f"{line}\n" for line in lines)
