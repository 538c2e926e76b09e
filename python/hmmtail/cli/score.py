"""`hmmtail score`."""

from collections.abc import Iterable, Iterator
from typing import Any

import click

from hmmtail.cli import options, ordinary
from hmmtail.cli.progress import progress
from hmmtail.io.load import load
from hmmtail.io.numbers import Layout
from hmmtail.io.observations import Chunk, read_observations
from hmmtail.output.figure import check_path
from hmmtail.output.tables import open_output, write_tsv
from hmmtail.plot.windows import RECORDINGS, draw_recordings
from hmmtail.significance.anomaly import Anomalies, Detector, WindowDetector, Windows

_ANOMALY = ["log_likelihood", "log10_p", "log10_p_error", "converged"]


@click.command("score")
@options.model
@click.argument("sequences")
@options.scoring
@click.option(
    "--anomaly",
    is_flag=True,
    help="For ordinary HMMs: add the log-likelihood, and how often the model's own sequences have one as low.",
)
@click.option("--window", type=options.Number(), help="With --anomaly: write a row for each stretch of so many steps.")
@click.option("--step", type=options.Number(), help="From one window's start to the next.  [default: half a window]")
@click.option(
    "--plot", metavar="FILE", help=f"With --window: draw the first {RECORDINGS} sequences and their p-values."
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
    window: int | None,
    step: int | None,
    plot: str | None,
    seed: int,
    threads: int | None,
    output: str | None,
    layout: Layout,
) -> None:
    """Score each of SEQUENCES with MODEL."""
    options.one_standard_input(source, sequences)
    options.distinct_files([output, plot], [source, sequences])
    if window is None:
        options.refuse_options(["step", "plot"], "scores without --window")
    elif not anomaly:
        raise click.UsageError("--window goes with --anomaly")
    else:
        options.refuse_options(["kind", "temperature"], "windows, which are judged by their log-likelihood")
    model = load(source, mode=mode, multihit=multihit, name=name)
    chunks = read_observations(sequences, model, layout, threads)
    if window is not None:
        return _write_windows(WindowDetector(model, seed, threads, window=window, step=step), chunks, output, plot)
    scoring, detector = model.scoring(kind, temperature), Detector(model, seed, threads) if anomaly else None

    def rows() -> Iterator[tuple[Any, ...]]:
        for names, batch in chunks:
            scores = map("{:.4f}".format, model.score_batch(batch, scoring, threads))
            with progress("Judging"):
                anomalies = _cells(detector.judge(batch)) if detector else []
            yield from zip(names, batch.lengths, scores, *anomalies, strict=True)

    with open_output(output) as file:
        write_tsv(file, ["target", "length", "score", *(_ANOMALY if anomaly else ())], rows())


def _write_windows(detector: WindowDetector, chunks: Iterable[Chunk], output: str | None, plot: str | None) -> None:
    drawn: list[tuple[str, Any, Windows]] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for names, batch in chunks:
            with progress("Judging"):
                windows = detector.judge_windows(batch)
            for name, values, found in zip(names, batch, windows, strict=True):
                yield from ((name, *row) for row in zip(found.start + 1, found.end, *_cells(found), strict=True))
                if plot and len(drawn) < RECORDINGS:
                    drawn.append((name, values, found))

    if plot:
        check_path(plot)
    with open_output(output) as file:
        write_tsv(file, ["target", "start", "end", *_ANOMALY], rows())
    if plot:
        draw_recordings(detector.hmm, drawn, plot)


def _cells(found: Anomalies) -> list[Iterable[Any]]:
    numbers = found.log_likelihood, found.log10_p, found.log10_p_error
    return [*(map("{:.4f}".format, column) for column in numbers), found.converged.tolist()]
