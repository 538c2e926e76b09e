"""`hmmtail align`."""

import click

from hmmtail.cli import options
from hmmtail.family.aligning import align
from hmmtail.io.alignments import FORMATS, alignment_format, write_alignment
from hmmtail.io.load import load
from hmmtail.output.tables import open_output


@click.command("align")
@click.argument("profile")
@click.argument("sequences")
@options.output
@click.option(
    "--format",
    type=options.choice(*FORMATS),
    help="afa is aligned FASTA.  [default: by the ending of -o, or stockholm]",
)
@click.option("--trim", is_flag=True, help="Drop the residues before and after the part that fits the profile.")
@options.together(options.name, options.mode, options.threads)
def command(
    profile: str,
    sequences: str,
    output: str | None,
    format: str | None,
    trim: bool,
    name: str | None,
    mode: str,
    threads: int | None,
) -> None:
    """Align SEQUENCES to PROFILE. In Stockholm format, each residue has its confidence."""
    options.one_standard_input(profile, sequences)
    options.distinct_files([output], [profile, sequences])
    model = load(profile, name=name, mode=mode)
    with open_output(output) as file:
        write_alignment(file, align(model, sequences, trim=trim, threads=threads), alignment_format(output, format))
