"""`hmmtail score`."""

from collections.abc import Iterator
from typing import Any

import click

from hmmtail.cli import options, ordinary
from hmmtail.cli.tables import open_output, write_tsv
from hmmtail.io.load import load
from hmmtail.io.numbers import Layout
from hmmtail.io.observations import read_observations
from hmmtail.significance.anomaly import Detector


@click.command("score")
@options.model
@click.argument("sequences")
@options.scoring
@click.option(
    "--anomaly",
    is_flag=True,
    help="For ordinary HMMs: add the log-likelihood, and how often the model's own sequences have one as low.",
)
@options.seed
@options.threads
@options.output
@ordinary.layout
def command(
    source: str,
    sequences: str,
    name: str | None,
    mode: str,
    multihit: bool,
    kind: str | None,
    temperature: float,
    anomaly: bool,
    seed: int,
    threads: int | None,
    output: str | None,
    layout: Layout,
) -> None:
    """Score each of SEQUENCES with MODEL."""
    options.one_standard_input(source, sequences)
    options.distinct_files([output], [source, sequences])
    model = load(source, mode=mode, multihit=multihit, name=name)
    scoring, detector = model.scoring(kind, temperature), Detector(model, seed) if anomaly else None

    def rows() -> Iterator[tuple[Any, ...]]:
        for names, batch in read_observations(sequences, model, layout, threads):
            columns = [
                model.score_batch(batch, scoring, threads),
                *(detector.judge(batch, threads) if detector else ()),
            ]
            yield from zip(names, batch.lengths, *(map("{:.4f}".format, column) for column in columns), strict=True)

    further = ["log_likelihood", "log10_p", "log10_p_error"] if anomaly else []
    with open_output(output) as file:
        write_tsv(file, ["target", "length", "score", *further], rows())
