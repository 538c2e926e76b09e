"""What `hmmtail scan` writes for the sites of motifs: a table, BED and GFF3."""

from collections.abc import Iterable, Iterator

import click

from hmmtail.cli import options
from hmmtail.cli.library import LIBRARY_KEYS
from hmmtail.models.base import Model
from hmmtail.output import columns
from hmmtail.output.features import GFF_HEADER, bed_line, site_gff
from hmmtail.output.tables import open_outputs, write_table
from hmmtail.search.sites import DEFAULT_PVALUE, Site, Sites, scan_sites

site_options = options.together(
    click.option("--pvalue", type=float, help="For motifs: report sites up to this.  [default: 1e-4]"),
    click.option("--bed", metavar="FILE", help="Also write sites, or hits on DNA, as BED; - writes only that."),
    click.option("--gff", metavar="FILE", help="Or as GFF3."),
)
SITE_FILES = "bed", "gff"
_CUTS = {"pvalue": "p <=", "score": "score >=", "fdr": "q <="}
_SHARED = "models", "sequences", "output", "background", "order", "seed", "threads", "cpu"


def report_sites(motifs: Iterable[Model], sequences: str, background: object) -> None:
    """The rest of `hmmtail scan`, for motifs. It takes its options from the command, and refuses the others."""
    given = click.get_current_context().params
    unused = given.keys() - {*_SHARED, *_CUTS, *LIBRARY_KEYS, *SITE_FILES}
    options.refuse_options(
        unused, "the sites of motifs; give --pvalue, -T or --fdr, or --kind for a row for each target"
    )
    cuts = {key: given[key] for key in _CUTS if given[key] is not None} or {"pvalue": DEFAULT_PVALUE}
    sites = scan_sites(motifs, sequences, background=background, threads=options.cores(given), **cuts)
    count = _write(sites, given["output"], given["bed"], given["gff"])
    click.echo(f"sites with {' and '.join(f'{_CUTS[key]} {cut:g}' for key, cut in cuts.items())}: {count:,}", err=True)


def _write(sites: Sites, output: str | None, bed: str | None, gff: str | None) -> int:
    """Returns how many there were. Files appear only if the whole scan succeeds."""
    count = 0
    with open_outputs(output, [bed, gff]) as (table, (bed_file, gff_file)):
        if gff_file:
            gff_file.write(GFF_HEADER)

        def passing() -> Iterator[Site]:
            nonlocal count
            for site in sites:
                count += 1
                if bed_file:
                    bed_file.write(bed_line(site))
                if gff_file:
                    gff_file.write(site_gff(site, count, sites.of_protein))
                yield site

        if "-" in (bed, gff) and output is None:
            return sum(1 for _ in passing())
        rows = map(columns.cells_of(columns.SITES), passing())
        write_table(table, columns.names_of(columns.SITES), rows)
    return count
