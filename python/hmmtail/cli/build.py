"""`hmmtail build`."""

from typing import Any

import click

from hmmtail.cli import options
from hmmtail.errors import escaped
from hmmtail.family.building import ALPHABETS, build_all
from hmmtail.output.tables import open_output


@click.command("build")
@click.argument("alignment")
@options.output
@click.option("--name", metavar="NAME", help="Of the profile.  [default: the alignment's, or the file's]")
@click.option("--alphabet", type=options.choice(*ALPHABETS), help="[default: told from the residues]")
@click.option("--hand", is_flag=True, help="Take the match columns from the RF line, or from A2M's letter case.")
@click.option("--ga", type=float, metavar="BITS", help="Store this gathering cut-off, for --cut_ga.")
def command(alignment: str, output: str | None, **given: Any) -> None:
    """Build a profile, in HMMER's format, from ALIGNMENT or from one sequence.

    ALIGNMENT is Stockholm, Clustal, aligned FASTA, A2M or A3M. Several Stockholm alignments give a library. A profile
    may be given in its place, to get a new --name or --ga.
    """
    options.distinct_files([output], [alignment])
    names = {alphabet: name if name == "protein" else name.upper() for name, alphabet in ALPHABETS.items()}
    built = []
    with open_output(output) as file:
        for profile in build_all(alignment, **given):
            file.write(profile.file_content().decode())
            rows = f"{profile.hmm.nseq or 0:,} sequence{'s' * (profile.hmm.nseq != 1)}"
            built.append(f"{profile.name}: {profile.nodes:,} {names[profile.alphabet]} nodes, from {rows}")
    click.echo(escaped(built[0]) if len(built) == 1 else f"{len(built):,} profiles", err=True)
