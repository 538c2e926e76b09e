"""`hmmtail shims`."""

import click

from hmmtail.hmmer.shims import write_shims


@click.command("shims")
@click.argument("folder")
@click.option("--sampled", is_flag=True, help="Let them give hmmtail's E-values, in place of HMMER's.")
def command(folder: str, sampled: bool) -> None:
    """Write programs called hmmsearch, hmmscan, phmmer, jackhmmer, nhmmer and nhmmscan into FOLDER.

    With FOLDER first on its PATH, a pipeline that was written for HMMER runs hmmtail.
    """
    for path in write_shims(folder, sampled):
        click.echo(path)
