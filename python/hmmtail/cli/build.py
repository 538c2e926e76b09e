"""`hmmtail build`."""

from typing import Any

import click

from hmmtail.cli import options
from hmmtail.errors import counted, escaped
from hmmtail.family.building import Built, Recipe, build_all
from hmmtail.family.thinning import Thinning
from hmmtail.models.alphabet import ALPHABETS
from hmmtail.output.tables import open_output


@click.command("build")
@click.argument("alignment")
@options.output
@click.option("--name", metavar="NAME", help="Of the profile.  [default: the alignment's, or the file's]")
@click.option("--alphabet", type=options.choice(*ALPHABETS), help="[default: told from the residues]")
@click.option("--hand", is_flag=True, help="Take the match columns from the RF line, or from A2M's letter case.")
@click.option(
    "--fragthresh", type=float, metavar="X", help="A row in at most X of the columns is a fragment.  [default: 0.5]"
)
@click.option("--columns", type=options.Span(), help="Keep only these match columns, counted from 1.")
@options.thinning
@click.option("--ga", type=float, metavar="BITS", help="Store this gathering cut-off, for --cut_ga.")
@click.option("--domain-ga", type=float, metavar="BITS", help="And this one for each domain.  [default: --ga]")
def command(
    alignment: str, output: str | None, max_identity: float | None, min_coverage: float | None, **given: Any
) -> None:
    """Build a profile, in HMMER's format, from ALIGNMENT or from one sequence.

    ALIGNMENT is Stockholm, Clustal, aligned FASTA, A2M, A3M, PHYLIP, SELEX or PSI-BLAST. Several Stockholm alignments
    give a library. A profile may be given in its place, to get a new --name or --ga.
    """
    options.distinct_files([output], [alignment])
    header = {key: given.pop(key) for key in ("name", "ga", "domain_ga")}
    lines = []
    with open_output(output) as file:
        for built in build_all(alignment, Recipe(thinning=Thinning(max_identity, min_coverage), **given), **header):
            file.write(built.profile.file_content().decode())
            lines.append(_describe(built))
    click.echo(escaped(lines[0]) if len(lines) == 1 else f"{len(lines):,} profiles", err=True)


def _describe(built: Built) -> str:
    profile, rows = built.profile, built.profile.hmm.nseq or 0
    names = {alphabet: name if name == "protein" else name.upper() for name, alphabet in ALPHABETS.items()}
    parts = (
        f"{profile.name}: {profile.nodes:,} {names[profile.alphabet]} nodes, from {counted(rows, 'sequence')}",
        built.fragments and f"{built.fragments:,} taken as fragment{'s' * (built.fragments != 1)}",
        built.dropped and f"{built.dropped:,} more dropped",
        built.marked and f"--hand would take the {built.marked:,} marked columns",
    )
    return "; ".join(part for part in parts if part)
