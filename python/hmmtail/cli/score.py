"""`hmmtail score`."""

import click

from hmmtail.cli import options
from hmmtail.cli.tables import open_output, write_tsv
from hmmtail.io.load import load
from hmmtail.io.sequences import encode_records, in_chunks, read_records
from hmmtail.io.streams import source_name


@click.command("score")
@options.model
@click.argument("sequences")
@options.scoring
@options.threads
@options.output
def command(
    source: str,
    sequences: str,
    name: str | None,
    mode: str,
    multihit: bool,
    kind: str | None,
    temperature: float,
    threads: int | None,
    output: str | None,
) -> None:
    """Score each of SEQUENCES with MODEL."""
    options.one_standard_input(source, sequences)
    model = load(source, mode=mode, multihit=multihit, name=name)
    scoring, alphabet = model.scoring(kind, temperature), model.alphabet
    assert alphabet is not None
    rows = (
        (record.name, length, f"{score:.4f}")
        for chunk in in_chunks(read_records(sequences, plain=True))
        for batch in [encode_records(chunk, alphabet, source_name(sequences), threads)]
        for record, length, score in zip(chunk, batch.lengths, model.score_batch(batch, scoring, threads), strict=True)
    )
    with open_output(output) as file:
        write_tsv(file, ["target", "length", "score"], rows)
