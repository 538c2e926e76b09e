"""`hmmtail plot`."""

from typing import Any

import click
import numpy as np

from hmmtail import plot
from hmmtail.calibration.calibration import calibrate
from hmmtail.cli import options
from hmmtail.cli.noise import load_with_noise
from hmmtail.cli.progress import progress
from hmmtail.errors import real_number
from hmmtail.rates.paper import temperature_curve
from hmmtail.rates.rates import false_positive_rate, true_positive_rate
from hmmtail.rates.thresholds import threshold


@click.command("plot")
@options.model
@options.length
@click.option("-o", "--output", metavar="FILE", required=True, help="The picture: .png, .svg or .pdf.")
@click.option(
    "--what",
    type=options.choice("rates", "roc", "temperature", "calibration"),
    default="rates",
    show_default=True,
    help="Both rates by threshold, one against the other, the scores at each temperature, or calibrated p-values.",
)
@click.option("--down-to", type=float, default=-30, show_default=True, help="The lowest log10 false positive rate.")
@click.option("--points", type=click.IntRange(2, 10_000), default=50, show_default=True)
@click.option("--foreground", metavar="MODEL", help="Signal comes from this model instead, in the same --mode.")
@options.together(options.scoring, options.background, options.seed, options.threads)
def command(source: str, length: Any, output: str, what: str, down_to: float, points: int, **given: Any) -> None:
    """Draw the error rates of MODEL."""
    plot.image_format(output)
    options.one_standard_input(source, given["background"], given["foreground"])
    options.distinct_files([output], [source, given["background"], given["foreground"]])
    model = load_with_noise(source, given)
    foreground, down_to = given.pop("foreground") or model, real_number("--down-to", down_to, -1e9, -0.2)
    if what == "temperature":
        plot.plot_temperatures(model, length, temperature_curve(model, length, points=points, **given), output)
        return
    if what == "calibration":
        given.pop("threads")
        calibrate(model, **given).plot(output, lengths=[length], down_to=down_to)
        return

    foreground.check_foreground()
    low, high = (threshold(model, length=length, log10_rate=end, **given).score for end in (-0.1, down_to))
    thresholds = np.linspace(low, high, points)
    with progress("False positives") as report:
        false = false_positive_rate(model, thresholds, length, progress=report, **given)
    with progress("True positives") as report:
        true = true_positive_rate(model, thresholds, length, foreground=foreground, progress=report, **given)
    if what == "roc":
        plot.plot_roc(model, length, false, true, output)
    else:
        plot.plot_rates(model, length, thresholds, {"false positive rate": false, "true positive rate": true}, output)
