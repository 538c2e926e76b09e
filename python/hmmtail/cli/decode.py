"""`hmmtail decode`."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from hmmtail.cli import options, ordinary
from hmmtail.errors import one_of
from hmmtail.io.headers import Layout
from hmmtail.io.observations import Chunk, naming_records, read_observations
from hmmtail.models.ordinary.hmm import DECODERS, HMM
from hmmtail.models.ordinary.segments import Segment, labelled_segments
from hmmtail.output.tables import open_output, tsv_line
from hmmtail.plot.states import PANELS, PosteriorPlot


@click.command("decode")
@click.argument("source", metavar="MODEL")
@click.argument("sequences")
@click.option(
    "--method",
    type=options.choice(*DECODERS),
    default=DECODERS[0],
    show_default=True,
    help="The likeliest path, or the likeliest state at each position.",
)
@click.option("--state", "wanted", metavar="NAME", multiple=True, help="Write only this state's runs. May be repeated.")
@click.option("--merge", metavar="NAME", help="Write the states of --state as one, under this name.")
@click.option("--posteriors", is_flag=True, help="Write every state's probability at every position instead.")
@click.option("--plot", metavar="FILE", help=f"Also draw the posteriors of the first {PANELS} sequences.")
@options.threads
@options.output
@ordinary.layout
def command(
    source: str,
    sequences: str,
    method: str,
    wanted: tuple[str, ...],
    merge: str | None,
    posteriors: bool,
    plot: str | None,
    threads: int | None,
    output: str | None,
    layout: Layout,
) -> None:
    """Find the hidden states of SEQUENCES under MODEL, and write their runs: as BED for DNA, and otherwise as TSV."""
    options.one_standard_input(source, sequences)
    options.distinct_files([output, plot], [source, sequences])
    if merge is not None and (posteriors or not wanted):
        raise click.UsageError("--merge goes with --state, and not with --posteriors")
    if posteriors:
        options.refuse_options(["method"], "--posteriors, which chooses no path")
    model = ordinary.load_hmm(source)
    shown = [one_of("--state", name, model.states) for name in wanted] or model.states
    labels = [(merge or state) if state in shown else None for state in model.states]
    picture = None if plot is None else PosteriorPlot(model, plot)
    bed = not posteriors and model.alphabet is not None and model.alphabet.molecule == "nucleotide"

    def rows() -> Iterator[tuple[Any, ...]]:
        for chunk in read_observations(sequences, model, layout, threads):
            with naming_records(sequences, chunk.names):
                if posteriors:
                    yield from _posterior_rows(model, chunk, [model.states.index(name) for name in shown], threads)
                else:
                    for run in _runs(model, chunk, method, labels, threads):
                        yield run._replace(start=run.start + (not bed))[: 4 if run.start_time is None else 6]
            if picture:
                picture.add(chunk.names, chunk.batch, chunk.times, threads)

    with open_output(output) as file:
        if bed:
            file.writelines(map(tsv_line, rows()))
        elif posteriors:
            ordinary.write_timed(file, ["target", "position", *shown], ["time"], rows())
        else:
            ordinary.write_timed(file, ["target", "start", "end", "state"], ordinary.SPAN, rows())
    if picture:
        picture.save()


def _runs(model: HMM, chunk: Chunk, method: str, labels: list[str | None], threads: int | None) -> Iterator[Segment]:
    """States of one label run together, and those of none are left out."""
    first_alike = np.array([labels.index(label) for label in labels], np.int32)
    paths = np.split(first_alike[model.decode_batch(chunk.batch, method, threads)], np.cumsum(chunk.batch.lengths)[:-1])
    for name, path, times in zip(chunk.names, paths, chunk.times, strict=True):
        yield from labelled_segments(name, path, labels, times)


def _posterior_rows(model: HMM, chunk: Chunk, columns: list[int], threads: int | None) -> Iterator[tuple[Any, ...]]:
    table = iter(model.posteriors_batch(chunk.batch, threads))
    for name, length, times in zip(chunk.names, chunk.batch.lengths, chunk.times, strict=True):
        for position in range(1, length + 1):
            yield name, position, *next(table)[columns].tolist(), *(() if times is None else [times[position - 1]])
