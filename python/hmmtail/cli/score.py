"""`hmmtail score`."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click

from hmmtail.cli import options, ordinary
from hmmtail.cli.progress import progress
from hmmtail.io.headers import Layout
from hmmtail.io.load import load
from hmmtail.io.observations import Chunk, follow_observations, read_observations
from hmmtail.output.figure import check_path
from hmmtail.output.tables import open_output, write_tsv
from hmmtail.plot.windows import RECORDINGS, Recording, draw_recordings
from hmmtail.significance.anomaly import Anomalies, Detector, WindowDetector, Windows
from hmmtail.significance.streaming import follow_windows

_ANOMALY = ["log_likelihood", "log10_p", "log10_p_error", "converged"]
_WINDOW = ["target", "start", "end", *_ANOMALY]


@click.command("score")
@options.model
@click.argument("sequences")
@options.scoring
@click.option(
    "--anomaly",
    is_flag=True,
    help="For ordinary HMMs: add the log-likelihood, and how often the model's own sequences have one as low.",
)
@click.option(
    "--window",
    type=options.Number(),
    help="With --anomaly: write a row for each stretch of so many steps; from a pipe, as soon as it is complete.",
)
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
    mode: str | None,
    multihit: bool | None,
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
        windows = WindowDetector(model, seed, threads, window=window, step=step)
        if plot is None and (sequences == "-" or not os.path.isfile(sequences)):
            return _follow(windows, follow_observations(sequences, windows.hmm, layout, windows.window), output)
        return _write_windows(windows, chunks, output, plot)
    scoring, detector = model.scoring(kind, temperature), Detector(model, seed, threads) if anomaly else None

    def rows() -> Iterator[tuple[Any, ...]]:
        for names, batch, *_ in chunks:
            scores = map("{:.4f}".format, model.score_batch(batch, scoring, threads))
            with progress("Judging"):
                anomalies = _cells(detector.judge(batch)) if detector else []
            yield from zip(names, batch.lengths, scores, *anomalies, strict=True)

    with open_output(output) as file:
        write_tsv(file, ["target", "length", "score", *(_ANOMALY if anomaly else ())], rows())


def _write_windows(detector: WindowDetector, chunks: Iterable[Chunk], output: str | None, plot: str | None) -> None:
    drawn: list[Recording] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for names, batch, times, _ in chunks:
            with progress("Judging"):
                windows = detector.judge_windows(batch, times)
            for recording in map(Recording, names, batch, times, windows):
                yield from _window_rows(recording.name, recording.windows)
                if plot and len(drawn) < RECORDINGS:
                    drawn.append(recording)

    if plot:
        check_path(plot)
    with open_output(output) as file:
        ordinary.write_timed(file, _WINDOW, ordinary.SPAN, rows())
    if plot:
        draw_recordings(detector.hmm, drawn, plot)


def _follow(detector: WindowDetector, parts: Iterable[Chunk], output: str | None) -> None:
    """Windows come in the order in which the input completes them."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for found in follow_windows(detector, parts):
            lined = (
                pair for name, windows, lines in found for pair in zip(lines, _window_rows(name, windows), strict=True)
            )
            yield from (row for _, row in sorted(lined, key=lambda pair: pair[0]))
            sys.stdout.flush()

    with open_output(output) as file:
        ordinary.write_timed(file, _WINDOW, ordinary.SPAN, rows())


def _window_rows(name: str, found: Windows) -> Iterator[tuple[Any, ...]]:
    times = [each for each in (found.start_time, found.end_time) if each is not None]
    return ((name, *row) for row in zip(found.start + 1, found.end, *_cells(found), *times, strict=True))


def _cells(found: Anomalies) -> list[Iterable[Any]]:
    numbers = found.log_likelihood, found.log10_p, found.log10_p_error
    return [*(map("{:.4f}".format, column) for column in numbers), found.converged.tolist()]
