"""`hmmtail shims`."""

import click

from hmmtail.hmmer.shims import write_shims


@click.command("shims")
@click.argument("folder")
def command(folder: str) -> None:
    """Write programs called hmmsearch, hmmscan and nhmmer into FOLDER.

    With FOLDER first on its PATH, a pipeline that was written for HMMER runs hmmtail.
    """
    for path in write_shims(folder):
        click.echo(path)
