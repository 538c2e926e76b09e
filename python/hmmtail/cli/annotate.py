"""`hmmtail annotate`."""

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import click

from hmmtail.annotation.annotate import annotate
from hmmtail.annotation.domains import Annotation
from hmmtail.annotation.sources import files_of
from hmmtail.cli import options
from hmmtail.cli.progress import progress
from hmmtail.cli.summary import echo_summary
from hmmtail.errors import InputError
from hmmtail.output import columns
from hmmtail.output.features import GFF_HEADER, domain_gff
from hmmtail.output.figure import check_path
from hmmtail.output.tables import open_outputs, write_table
from hmmtail.plot.domains import MOST_PROTEINS, architectures


@click.command("annotate")
@click.argument("library")
@click.argument("proteins", nargs=-1, required=True)
@click.option("-E", "--evalue", type=float, help="Keep domains up to this E-value, for each protein.  [default: 0.001]")
@click.option("--cut_ga", is_flag=True, help="Instead, use each profile's gathering cut-offs.")
@click.option("--cut_tc", is_flag=True, help="Or its trusted cut-offs.")
@click.option("--cut_nc", is_flag=True, help="Or its noise cut-offs.")
@options.cutoffs
@click.option("--clans", metavar="FILE", help="Pfam-A.hmm.dat or Pfam-A.clans.tsv: resolve overlaps as pfam_scan does.")
@options.null
@options.fast(default=True)
@options.output
@click.option("--counts", metavar="FILE", help="Also write each proteome's number of proteins with each profile.")
@click.option("--gff", metavar="FILE", help="Also write the domains as GFF3; - writes only that.")
@click.option("--plot", metavar="FILE", help=f"Draw the first {MOST_PROTEINS} proteins that have domains.")
@click.option("--show", metavar="NAME", multiple=True, help="Draw only this protein. May be repeated.")
@click.option("--resume", metavar="FOLDER", help="Keep each finished proteome here, and search none of them again.")
@options.threads
def command(library: str, proteins: tuple[str, ...], output: str | None, plot: str | None, **given: Any) -> None:
    """List the domains that the profiles of LIBRARY find in each of PROTEINS, which are files or folders.

    Of two domains that share over half of their residues in match states, the better stays.
    """
    inputs, gff, counts = [library, given["clans"], given["cutoffs"]], given.pop("gff"), given.pop("counts")
    options.one_standard_input(*inputs, *proteins)
    options.at_most_one("evalue", "cut_ga", "cut_tc", "cut_nc", "cutoffs")
    show, drawn = given.pop("show"), list[list[Annotation]]()
    if plot:
        check_path(plot)
    else:
        options.refuse_options(["show"], "an annotation without --plot")
    files = [os.fspath(path) for path in files_of(proteins)]
    options.distinct_files([output, gff, counts, plot, given["resume"]], [*inputs, *files])
    cutoff = options.pop_cutoff(given)

    def passing(proteins: Iterable[list[Annotation]], gff_file: IO[str] | None) -> Iterator[Annotation]:
        for own in proteins:
            if gff_file:
                gff_file.writelines(domain_gff(domain, number) for number, domain in enumerate(own, 1))
            if own[0].target in show if show else len(drawn) < MOST_PROTEINS:
                drawn.append(own)
            yield from own

    with open_outputs(output, [gff, counts]) as (table, (gff_file, counts_file)), progress("Scanning") as report:
        if gff_file:
            gff_file.write(GFF_HEADER)
        found = annotate(library, files if len(files) > 1 else files[0], cutoff=cutoff, progress=report, **given)
        rows = map(columns.cells_of(columns.ANNOTATIONS), passing(found.domains_by_protein, gff_file))
        write_table(table, columns.names_of(columns.ANNOTATIONS), rows)
        if counts_file:
            write_table(counts_file, *found.count_table())
    if plot:  # after the tables are safe
        if missing := set(show) - {own[0].target for own in drawn}:
            raise InputError(f"no protein called {min(missing)!r} has a domain to draw")
        architectures(itertools.chain.from_iterable(drawn), plot)
    echo_summary(found.summary, "domain")
