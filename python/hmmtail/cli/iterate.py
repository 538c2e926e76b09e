"""`hmmtail iterate`."""

import itertools
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.errors import counted, escaped
from hmmtail.family.iterating import Family, Round, iterate
from hmmtail.io.alignments import AlignmentWriter, alignment_format
from hmmtail.output import columns
from hmmtail.output.tables import open_outputs, tsv_line, write_table
from hmmtail.search.hits import Hit
from hmmtail.search.view import View


@click.command("iterate")
@click.argument("queries")
@click.argument("database")
@click.option("-N", "--rounds", type=int, default=5, show_default=True, help="Search at most this many times.")
@click.option("-E", "--evalue", type=float, default=1e-3, show_default=True, help="Hits up to this join the family.")
@click.option("-Z", "database_size", type=float, help="The targets, or megabases of DNA, that E-values count.")
@options.null
@options.fast(default=True)
@options.output
@click.option("--profile", metavar="FILE", help="Also save the profile of each query's last round.")
@click.option("-A", "--alignment", metavar="FILE", help="Also save each query aligned with its last round's hits.")
@click.option("--domains", metavar="FILE", help="Also write the last round's domains as TSV.")
@options.together(options.alignment_format, options.thinning, options.seed, options.threads)
def command(queries: str, database: str, output: str | None, format: str | None, **given: Any) -> None:
    """Grow each of QUERIES into a family: search DATABASE, build a profile of the hits, and search again.

    QUERIES are sequences, or else alignments or profiles. The table is the last round's.
    """
    options.one_standard_input(queries, database)
    _, alignment, _ = paths = [given.pop(key) for key in ("profile", "alignment", "domains")]
    options.distinct_files([output, *paths], [queries, database])
    if not alignment:
        options.refuse_options(["format"], "a search that saves no alignment; give -A")
    with open_outputs(output, paths) as (table, (profiles, alignments, domains)):
        writer = AlignmentWriter(alignments, alignment_format(alignment, format)) if alignments else None
        if domains:
            domains.write(tsv_line(columns.names_of(columns.DOMAINS)))

        def saved(family: Family) -> list[Hit]:
            ending = "converged" if family.converged else "stopped without converging"
            click.echo(escaped(f"{family.profile.name}: {ending} after round {len(family.rounds)}"), err=True)
            if profiles:
                profiles.write(family.profile.file_content().decode())
            if writer and family.alignment:
                writer.write(family.alignment)
            if domains:
                rows = (row for hit in family.hits for row in columns.domain_rows(hit, hit.domains))
                domains.writelines(map(tsv_line, map(columns.cells_of(columns.DOMAINS), rows)))
            return family.hits

        families = iterate(queries, database, on_round=_show, **given)
        first = next(families)
        shown = columns.hit_columns(View.of(first.profile).stranded)
        hits = itertools.chain.from_iterable(map(saved, itertools.chain([first], families)))
        write_table(table, columns.names_of(shown), map(columns.cells_of(shown), hits))


def _show(done: Round) -> None:
    changes = f"{len(done.gained):,} new" + (f", {len(done.lost):,} lost" if done.lost else "")
    click.echo(escaped(f"{done.query}: round {done.number}: {counted(done.hits, 'hit')}, {changes}"), err=True)
