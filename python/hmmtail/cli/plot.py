"""`hmmtail plot`."""

from typing import Any

import click

from hmmtail import plot
from hmmtail.calibration.calibration import calibrate
from hmmtail.cli import options
from hmmtail.cli.noise import load_with_noise
from hmmtail.cli.progress import progress
from hmmtail.errors import real_number
from hmmtail.output.figure import check_path

# The options that only some pictures take.
_TAKEN = {
    "rates": {"length", "down_to", "points", "foreground"},
    "roc": {"length", "down_to", "points", "foreground"},
    "temperature": {"length", "points"},
    "calibration": {"length", "down_to"},
    "scores": {"sequences", "null"},
    "logo": {"columns"},
}


@click.command("plot")
@options.model
@click.argument("sequences", required=False)
@click.option("--length", type=options.Length(), help="Of the sequences; two with a comma for pairs.")
@click.option("-o", "--output", metavar="FILE", required=True, help="The picture: .png, .svg or .pdf.")
@click.option(
    "--what",
    type=options.choice(*_TAKEN),
    help="Both rates by threshold, one against the other, the scores at each temperature, calibrated p-values, the "
    "scores of SEQUENCES, or a logo.  [default: scores with SEQUENCES, else rates]",
)
@click.option("--logo", is_flag=True, help="The same as --what logo, for a profile or a motif.")
@click.option("--columns", type=options.Span(), help="Of the logo, counted from 1.  [default: all]")
@click.option("--down-to", type=float, default=-30, show_default=True, help="The lowest log10 false positive rate.")
@click.option("--points", type=click.IntRange(2, 10_000), default=50, show_default=True)
@click.option("--foreground", metavar="MODEL", help="Signal comes from this model instead, in the same --mode.")
@options.together(options.scoring, options.null, options.background, options.seed, options.threads)
def command(source: str, output: str, what: str | None, logo: bool, **given: Any) -> None:
    """Draw the error rates of MODEL at a --length, its scores on SEQUENCES beside those of noise, or its --logo."""
    check_path(output)
    options.at_most_one("what", "logo")
    what = "logo" if logo else what or ("scores" if given["sequences"] else "rates")
    unused = set().union(*_TAKEN.values()) - _TAKEN[what]
    options.refuse_options(unused, f"the picture of {what}")
    if what == "logo":
        options.refuse_options(("mode", "multihit", "kind", "temperature", "background", "order", "seed"), "a logo")
    elif given["sequences" if what == "scores" else "length"] is None:
        raise click.UsageError(f"the picture of {what} needs {'SEQUENCES' if what == 'scores' else '--length'}")
    real_number("--down-to", given["down_to"], -1e9, -0.2)
    inputs = source, given["sequences"], given["background"], given["foreground"]
    options.one_standard_input(*inputs)
    options.distinct_files([output], inputs)
    model = load_with_noise(source, given)
    if what == "logo":
        plot.logo(model, output, columns=given["columns"])
        return
    given = {key: value for key, value in given.items() if key not in unused}
    with progress("Sampling") as report:
        if what == "scores":
            plot.scores(model, path=output, **given)
        elif what == "temperature":
            plot.temperatures(model, path=output, **given)
        elif what == "calibration":
            lengths = [given.pop("length")]
            plot.calibration(calibrate(model, lengths=lengths, **given), lengths, given["down_to"], output)
        else:
            (plot.roc if what == "roc" else plot.rates)(model, path=output, progress=report, **given)
