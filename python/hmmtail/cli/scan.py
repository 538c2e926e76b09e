"""`hmmtail scan`."""

import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.library import library_options, read_library, refuse_options
from hmmtail.cli.noise import read_background
from hmmtail.cli.progress import progress
from hmmtail.cli.report import Report
from hmmtail.cli.sites import site_options, write_sites
from hmmtail.cli.tables import printable
from hmmtail.errors import InputError, real_number
from hmmtail.models.motif import Motif
from hmmtail.search.locations import has_strands
from hmmtail.search.scan import Summary, scan
from hmmtail.search.sites import scan_sites


@click.command("scan")
@click.argument("models")
@click.argument("sequences")
@click.option("-E", "--evalue", type=float, default=10, show_default=True, help="Report hits up to this E-value.")
@click.option("-T", "--score", type=float, help="Instead, report hits with at least this score.")
@click.option("--cut_ga", is_flag=True, help="Instead, use each profile's gathering cut-off.")
@click.option("--cut_tc", is_flag=True, help="Or its trusted cut-off.")
@click.option("--cut_nc", is_flag=True, help="Or its noise cut-off.")
@click.option("--all", "all_targets", is_flag=True, help="A row for every target, in the order of the file.")
@click.option("-Z", "database_size", type=float, help="The targets, or megabases of DNA, that E-values count.")
@click.option("--domE", "domain_evalue", type=float, default=10, show_default=True, help="Report domains up to this.")
@click.option("--domT", "domain_score", type=float, help="Instead, report domains with at least this score.")
@options.together(library_options, site_options, options.scoring, options.null, options.background)
@click.option("--fast/--max", default=False, help="Filter first, which may lose weak hits.  [default: score all]")
@options.output
@click.option("--tblout", metavar="FILE", help="Also write the hits in HMMER's layout.")
@click.option("--domtblout", metavar="FILE", help="Also write the domains in HMMER's layout.")
@click.option("--domains", metavar="FILE", help="Also write the domains as TSV.")
@click.option("--alignments", metavar="FILE", help="Also write each domain's alignment.")
@click.option("--noali", is_flag=True, help="Write no alignments, which is the default.")
@click.option("--calibration", metavar="FILE", help="What `hmmtail calibrate -o` saved for these models.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.seed
@options.threads
@click.option("--cpu", type=click.IntRange(0), help="The same as --threads.")
def command(models: str, sequences: str, scheduler: str | None, cpu: int | None, noali: bool, **given: Any) -> None:
    """Search SEQUENCES with each of MODELS, and give each hit a p-value.

    MODELS may also be a FASTA file of queries, for Smith-Waterman, or a file of motifs. Motifs give a row for each
    site, or with --kind, for each target.
    """
    options.one_standard_input(models, sequences, given["background"], given["calibration"])
    cutoffs = [name for name in ("ga", "tc", "nc") if given.pop(f"cut_{name}")]
    if len(cutoffs) > 1:
        raise click.UsageError("give only one of --cut_ga, --cut_tc and --cut_nc")
    if noali:
        refuse_options(["alignments"], "a scan with --noali")
    given["cutoff"] = cutoffs[0] if cutoffs else None
    files = {name: given.pop(name) for name in ("output", "tblout", "domtblout", "domains", "alignments")}
    pvalue, bed = given.pop("pvalue"), given.pop("bed")
    options.distinct_files(
        [*files.values(), bed], [models, sequences, given["calibration"], given["background"], given["matrix"]]
    )
    report = Report(
        **files,
        domain_evalue=real_number("--domE", given.pop("domain_evalue"), 5e-324),
        domain_score=given.pop("domain_score"),
        cutoff=given["cutoff"],
        everything=given["all_targets"],
    )
    library = read_library(models, given)
    first = next(library)
    given["background"] = read_background(first, given["background"], given.pop("order"))
    given["threads"] = given["threads"] if cpu is None else max(cpu, 1)

    if isinstance(first, Motif) and given["kind"] is None:
        used = {key: given[key] for key in ("background", "threads")}
        unused = {*given, *files, "domain_evalue", "domain_score", "scheduler", "cut_ga", "cut_tc", "cut_nc"} - {
            *used,
            "output",
            "seed",
        }
        refuse_options(unused, "the sites of motifs; give --pvalue, or --kind for a row for each target")
        sites = scan_sites([first, *library], sequences, pvalue=pvalue, **used)
        click.echo(f"sites with p <= {pvalue:g}: {write_sites(sites, files['output'], bed):,}", err=True)
        return
    if has_strands(first):
        refuse_options(("domain_evalue", "domain_score"), "nucleotides, where each row is one domain")
    refuse_options(("pvalue", "bed"), "a scan for anything but the sites of motifs")

    with _cluster(scheduler) as executor, progress("Scanning") as report_progress:
        found = scan(
            itertools.chain([first], library),
            sequences,
            domains=report.needs_domains,
            alignments=bool(report.alignments),
            executor=executor,
            progress=report_progress,
            **given,
        )
        report.write(found, has_strands(first))
    click.echo(printable(_describe(found.summary, given["cutoff"])), err=True)


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _describe(summary: Summary, cutoff: str | None) -> str:
    def count(number: int, noun: str) -> str:
        return f"{number:,} {noun}{'s' * (number != 1)}"

    parts = [
        f"{count(summary.hits, 'row')} from {count(summary.models, 'model')} and {count(summary.targets, 'target')} "
        f"({count(summary.residues, 'residue')})",
        f"{' and '.join(sorted(summary.nulls))} null",
        "targets that fail the --fast filter were skipped" if summary.filtered else "no filter",
    ]
    if summary.empty_targets:
        parts.append(f"{count(summary.empty_targets, 'empty target')} skipped")
    if cutoff and (names := summary.without_cutoff):
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
        parts.append(f"no {cutoff.upper()} line in {listed}, so the E-value decided")
    return "; ".join(parts)
