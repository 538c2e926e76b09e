"""`hmmtail align`."""

from typing import Any

import click

from hmmtail.cli import options
from hmmtail.errors import counted
from hmmtail.family.aligning import align
from hmmtail.io.alignments import alignment_format, write_alignment
from hmmtail.io.load import load
from hmmtail.output.tables import open_output


@click.command("align")
@click.argument("profile")
@click.argument("sequences")
@options.output
@options.alignment_format
@click.option("--trim", is_flag=True, help="Drop the residues before and after the part that fits the profile.")
@options.together(options.thinning, options.name, options.mode, options.threads)
def command(profile: str, sequences: str, output: str | None, format: str | None, **given: Any) -> None:
    """Align SEQUENCES to PROFILE. In Stockholm format, each residue has its confidence."""
    options.one_standard_input(profile, sequences)
    options.distinct_files([output], [profile, sequences])
    model = load(profile, name=given.pop("name"), mode=given.pop("mode"))
    with open_output(output) as file:
        write_alignment(file, alignment := align(model, sequences, **given), alignment_format(output, format))
    if options.typed(("max_identity", "min_coverage")):
        click.echo(f"{counted(len(alignment), 'row')} kept", err=True)
