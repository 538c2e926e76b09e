"""`hmmtail calibrate`."""

from typing import Any

import click

from hmmtail.calibration import files
from hmmtail.calibration.calibration import calibrate
from hmmtail.cli import options
from hmmtail.cli.library import library_options, read_library
from hmmtail.cli.noise import read_background
from hmmtail.cli.progress import progress
from hmmtail.errors import InputError
from hmmtail.output.tables import open_output, write_records
from hmmtail.search.view import View

_LENGTHS = (25, 50, 100, 200, 400, 800, 1600)
_EVERY_SPAN = [round(25 * 2 ** (step / 8)) for step in range(49)]
_RATES = (1e-2, 1e-4, 1e-6, 1e-10)


@click.command("calibrate")
@click.argument("source", metavar="MODELS")
@library_options
@click.option(
    "--length",
    "lengths",
    type=options.Length(),
    multiple=True,
    help="A length to sample now. May be repeated.  [default: 25 to 1,600, or a DNA scan's window]",
)
@click.option("--down-to", type=float, default=-30, show_default=True, help="The lowest log10 p-value to sample now.")
@options.together(options.scoring, options.background, options.seed, options.threads)
@click.option("-o", "--output", metavar="FILE", help="Also save the calibrations here, for --calibration.")
@options.as_json
def command(source: str, lengths: tuple[Any, ...], output: str | None, as_json: bool, **given: Any) -> None:
    """Sample the tail of each of MODELS ahead of time, and show some thresholds.

    Scans do this by themselves, for what they need. Both keep their work in the cache.
    """
    options.one_standard_input(source, given["background"])
    options.distinct_files([output], [source, given["background"]])
    library = read_library(source, given)
    noise, order, background = given.pop("background"), given.pop("order"), None
    saved, records = [], []
    for model in library:
        if model.length_shape and not lengths:
            raise InputError(f"{model.name} needs --length, as a pair")
        background = background or read_background(model, noise, order)
        shown = lengths or ([window] if (window := View.of(model).window) else _LENGTHS)
        wanted = _EVERY_SPAN if shown is _LENGTHS else shown
        with progress(model.name) as report:
            calibration = calibrate(model, background=background, lengths=wanted, progress=report, **given)
        for length in shown:
            scores = {f"p={rate:g}": float(calibration.threshold(rate, length)) for rate in _RATES}
            records.append({"model": model.name, "length": length} | scores)
        saved.append(calibration.saved())
    if output:
        with open_output(output) as file:
            file.write(files.text(saved))
    if output != "-":
        write_records(None, records, as_json)
