"""`hmmtail scan`."""

import itertools
from collections.abc import Iterable
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.cluster import cluster
from hmmtail.cli.library import library_options, read_library
from hmmtail.cli.noise import read_background
from hmmtail.cli.progress import progress
from hmmtail.cli.report import SIDE_FILES, Report
from hmmtail.cli.sites import SITE_FILES, report_sites, site_options
from hmmtail.cli.summary import echo_summary
from hmmtail.errors import real_number
from hmmtail.family.thinning import Thinning
from hmmtail.models.motif import Motif
from hmmtail.models.profile.profile import Profile
from hmmtail.output import columns
from hmmtail.output.tables import open_outputs, write_table
from hmmtail.search.hits import Hit
from hmmtail.search.scan import Scan, scan
from hmmtail.search.view import View


@click.command("scan")
@click.argument("models")
@click.argument("sequences")
@click.option("-E", "--evalue", type=float, help="Report hits up to this E-value.  [default: 10]")
@click.option("-T", "--score", type=float, help="Instead, report hits whose score less bias is at least this.")
@click.option("--fdr", type=float, help="Instead, report hits up to this false discovery rate.")
@click.option("--cut_ga", is_flag=True, help="Instead, use each profile's gathering cut-off.")
@click.option("--cut_tc", is_flag=True, help="Or its trusted cut-off.")
@click.option("--cut_nc", is_flag=True, help="Or its noise cut-off.")
@options.cutoffs
@click.option("--all", "all_targets", is_flag=True, help="A row for every target, in the order of the file.")
@click.option("-Z", "database_size", type=float, help="The targets, or megabases of DNA, that E-values count.")
@click.option("--domE", "domain_evalue", type=float, default=10, show_default=True, help="Report domains up to this.")
@click.option("--domT", "domain_score", type=float, help="Instead, report domains with at least this score.")
@click.option("--translate", is_flag=True, help="Search DNA with protein models, in all six reading frames.")
@click.option("--genetic-code", type=int, help="For --translate: the number of NCBI's table.  [default: 1]")
@click.option("--frameshifts", is_flag=True, help="For --translate: let a hit pass inserted or missing bases.")
@click.option("--error-rate", type=float, help="For --frameshifts: how often a base is either.  [default: 0.01]")
@options.together(library_options, site_options, options.scoring, options.null, options.background)
@options.fast(default=None)
@options.output
@click.option("--tblout", metavar="FILE", help="Also write the hits in HMMER's layout.")
@click.option("--domtblout", metavar="FILE", help="Also write the domains in HMMER's layout.")
@click.option("--domains", metavar="FILE", help="Also write the domains as TSV.")
@click.option("--alignments", metavar="FILE", help="Also write each domain's alignment.")
@click.option("--proteins", metavar="FILE", help="For --translate: also write what each hit encodes, as FASTA.")
@click.option("-A", "msa", metavar="FILE", help="Also write the hits as one alignment: .sto, .a3m, .a2m or .afa.")
@options.together(options.alignment_format, options.thinning)
@click.option("--noali", is_flag=True, help="Write no alignments, which is the default.")
@click.option("--calibration", metavar="FILE", help="What `hmmtail calibrate -o` saved for these models.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.seed
@options.threads
@click.option("--cpu", type=click.IntRange(0), help="The same as --threads.")
def command(models: str, sequences: str, scheduler: str | None, noali: bool, **given: Any) -> None:
    """Search SEQUENCES with each of MODELS, and give each hit a p-value.

    MODELS may also be alignments, a FASTA file of queries for Smith-Waterman, or motifs. Motifs give a row for each
    site, or with --kind, for each target.
    """
    options.one_standard_input(models, sequences, given["background"], given["calibration"], given["cutoffs"])
    options.at_most_one("score", "fdr", "cut_ga", "cut_tc", "cut_nc", "cutoffs")
    options.at_most_one("evalue", "score")
    options.at_most_one("domain_evalue", "domain_score", "cut_ga", "cut_tc", "cut_nc", "cutoffs")
    options.at_most_one("alignments", "noali")
    for hits_only in "msa", "proteins", "bed", "gff":
        options.at_most_one("all_targets", hits_only)
    given["threads"] = options.cores(given)
    del given["cpu"]
    del given["pvalue"]
    files = {name: given.pop(name) for name in ("output", *SIDE_FILES)}
    options.distinct_files(
        files.values(), [models, sequences, *(given[key] for key in ("calibration", "background", "matrix", "cutoffs"))]
    )
    given["cutoff"] = options.pop_cutoff(given)
    if not files["msa"]:
        options.refuse_options(("format", "max_identity", "min_coverage"), "a scan without -A")
    report = Report(
        **files,
        format=given.pop("format"),
        thinning=Thinning(given.pop("max_identity"), given.pop("min_coverage")),
        domain_evalue=real_number("--domE", given.pop("domain_evalue"), 5e-324),
        domain_score=given.pop("domain_score"),
        targets_chosen=bool(options.typed(("evalue", "score", "fdr", "cutoffs"))),
        domains_chosen=bool(options.typed(("domain_evalue", "domain_score"))),
    )
    library = read_library(models, given)
    first = next(library)
    given["background"] = read_background(first, given["background"], given.pop("order"))

    if not given["translate"]:
        options.refuse_options(("frameshifts", "error_rate", "proteins"), "a scan without --translate")
    if isinstance(first, Motif) and given["kind"] is None:
        report_sites(itertools.chain([first], library), sequences, given["background"])
        return
    options.refuse_options(["pvalue"], "a scan for anything but the sites of motifs")
    if given["translate"] or View.of(first).stranded:
        options.refuse_options(("domain_evalue", "domain_score"), "nucleotides, where each row is one domain")
    else:
        options.refuse_options(SITE_FILES, "hits without a place on DNA; annotate --gff writes the domains of proteins")
    if not isinstance(first, Profile):
        options.refuse_options(["msa"], "models other than profiles")
    if not report.needs_domains:
        options.refuse_options(("domain_evalue", "domain_score"), "a scan that writes no domains; give --domains")

    with cluster(scheduler) as executor, progress("Scanning") as report_progress:
        found = scan(
            itertools.chain([first], library),
            sequences,
            domains=report.needs_domains,
            alignments=bool(report.alignments or report.msa or report.proteins),
            executor=executor,
            progress=report_progress,
            **given,
        )
        _write(report, found, models, sequences)
    echo_summary(found.summary, "row", given["cutoff"])


def _write(report: Report, found: Scan, models: str, sequences: str) -> None:
    """Every file appears only if the whole scan succeeds."""
    with open_outputs(report.output, [getattr(report, name) for name in SIDE_FILES]) as (table, others):
        hits: Iterable[Hit] = found
        if files := {name: file for name, file in zip(SIDE_FILES, others, strict=True) if file}:
            from hmmtail.cli.side_files import with_side_files  # which is slow to import

            hits = with_side_files(report, found, files, models, sequences)
        shown = columns.hit_columns(found.stranded, found.frameshifts)
        write_table(table, columns.names_of(shown), map(columns.cells_of(shown), hits))
