"""What `hmmtail scan` writes for the sites of motifs: a table, and BED."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.library import LIBRARY_KEYS
from hmmtail.cli.tables import open_output, printable, write_table
from hmmtail.models.base import Model
from hmmtail.search.sites import Site, scan_sites

site_options = options.together(
    click.option("--pvalue", type=float, default=1e-4, show_default=True, help="For motifs: report sites up to this."),
    click.option("--bed", metavar="FILE", help="For motifs: also write the sites as BED; - writes only that."),
)
SITE_FILES = ("bed",)
SITE_KEYS = ("pvalue", *SITE_FILES)


def report_sites(motifs: Iterable[Model], sequences: str, background: object) -> None:
    """The rest of `hmmtail scan`, for motifs. It takes its options from the command, and refuses the others."""
    given = click.get_current_context().params
    used = {"models", "sequences", "output", "background", "order", "seed", "threads", "cpu", *LIBRARY_KEYS, *SITE_KEYS}
    options.refuse_options(
        given.keys() - used, "the sites of motifs; give --pvalue, or --kind for a row for each target"
    )
    sites = scan_sites(motifs, sequences, pvalue=given["pvalue"], background=background, threads=options.cores(given))
    count = write_sites(sites, given["output"], given["bed"])
    click.echo(f"sites with p <= {given['pvalue']:g}: {count:,}", err=True)


def write_sites(sites: Iterable[Site], output: str | None, bed: str | None) -> int:
    """Returns how many there were. Files appear only if the whole scan succeeds."""
    count = 0
    with contextlib.ExitStack() as stack:
        bed_file = stack.enter_context(open_output(bed)) if bed else None

        def rows() -> Iterator[tuple[Any, ...]]:
            nonlocal count
            for site in sites:
                count += 1
                if bed_file:
                    bed_file.write(_bed_line(site))
                yield *site[:5], f"{site.score:.4f}", f"{site.log10_p:.4f}", f"{site.log10_p_error:.4f}", site.match

        if bed == "-" and output in (None, "-"):
            return sum(1 for _ in rows())
        write_table(stack.enter_context(open_output(output)), Site._fields, rows())
    return count


def _bed_line(site: Site) -> str:
    score = min(round(-10 * site.log10_p), 1000)
    return f"{printable(site.target)}\t{site.start - 1}\t{site.end}\t{printable(site.model)}\t{score}\t{site.strand}\n"
