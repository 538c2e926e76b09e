"""`hmmtail annotate`."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import click

from hmmtail.cli import options
from hmmtail.cli.progress import progress
from hmmtail.cli.summary import echo_summary
from hmmtail.errors import InputError
from hmmtail.output import columns
from hmmtail.output.features import GFF_HEADER, domain_gff
from hmmtail.output.figure import check_path
from hmmtail.output.tables import open_output, write_table
from hmmtail.plot.domains import MOST_PROTEINS, architectures
from hmmtail.search.annotate import Annotation, annotate


@click.command("annotate")
@click.argument("library")
@click.argument("proteins")
@click.option("-E", "--evalue", type=float, help="Keep domains up to this E-value, for each protein.  [default: 0.001]")
@click.option("--cut_ga", is_flag=True, help="Instead, use each profile's gathering cut-offs.")
@click.option("--cut_tc", is_flag=True, help="Or its trusted cut-offs.")
@click.option("--cut_nc", is_flag=True, help="Or its noise cut-offs.")
@click.option("--clans", metavar="FILE", help="Pfam-A.clans.tsv or Pfam-A.hmm.dat. Only domains of one clan compete.")
@options.null
@options.fast(default=True)
@options.output
@click.option("--gff", metavar="FILE", help="Also write the domains as GFF3; - writes only that.")
@click.option("--plot", metavar="FILE", help=f"Draw the first {MOST_PROTEINS} proteins that have domains.")
@click.option("--show", metavar="NAME", multiple=True, help="Draw only this protein. May be repeated.")
@options.threads
def command(library: str, proteins: str, output: str | None, gff: str | None, plot: str | None, **given: Any) -> None:
    """List the domains that the profiles of LIBRARY find in each of PROTEINS.

    Of two domains that overlap by over half of the shorter, the better stays.
    """
    options.one_standard_input(library, proteins, given["clans"])
    options.at_most_one("evalue", "cut_ga", "cut_tc", "cut_nc")
    options.distinct_files([output, gff, plot], [library, proteins, given["clans"]])
    cutoff = options.pop_cutoff(given)
    show, drawn = given.pop("show"), list[list[Annotation]]()
    if plot:
        check_path(plot)
    else:
        options.refuse_options(["show"], "an annotation without --plot")

    def passing(proteins: Iterable[list[Annotation]], gff_file: IO[str] | None) -> Iterator[Annotation]:
        for own in filter(None, proteins):
            if gff_file:
                gff_file.writelines(domain_gff(domain, number) for number, domain in enumerate(own, 1))
            if own[0].target in show if show else len(drawn) < MOST_PROTEINS:
                drawn.append(own)
            yield from own

    with contextlib.ExitStack() as stack:
        if gff_file := stack.enter_context(open_output(gff)) if gff else None:
            gff_file.write(GFF_HEADER)
        table = stack.enter_context(open_output(output or (os.devnull if gff == "-" else None)))
        found = annotate(library, proteins, cutoff=cutoff, progress=stack.enter_context(progress("Scanning")), **given)
        rows = map(columns.cells_of(columns.ANNOTATIONS), passing(found.domains_by_protein, gff_file))
        write_table(table, columns.names_of(columns.ANNOTATIONS), rows)
    if plot:  # after the tables are safe
        if missing := set(show) - {own[0].target for own in drawn}:
            raise InputError(f"no protein called {min(missing)!r} has a domain to draw")
        architectures(itertools.chain.from_iterable(drawn), plot)
    echo_summary(found.summary, "domain")
