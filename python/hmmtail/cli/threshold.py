"""`hmmtail threshold`."""

from dataclasses import asdict
from typing import Any

import click

from hmmtail.arrays import LN10
from hmmtail.cli import options
from hmmtail.cli.noise import load_with_noise
from hmmtail.cli.progress import progress
from hmmtail.output.tables import write_records
from hmmtail.rates.thresholds import log_rate, threshold


@click.command("threshold")
@options.model
@click.option("--rate", type=float, help="The false positive rate that is wanted.")
@click.option("--log10-rate", type=float, help="The same as log10, which goes below 1e-308.")
@options.together(options.length, options.scoring, options.background, options.effort, options.output, options.as_json)
def command(source: str, output: str | None, as_json: bool, **given: Any) -> None:
    """The lowest score of MODEL that noise reaches no more often than a rate."""
    options.one_standard_input(source, given["background"])
    options.distinct_files([output], [source, given["background"]])
    model = load_with_noise(source, given)
    with progress("Sampling") as report:
        found = threshold(model, progress=report, **given)
    asked = {
        "model": model.name,
        "kind": given["kind"] or model.default_kind,
        "length": given["length"],
        "log10_rate": round(log_rate(given["rate"], given["log10_rate"]) / LN10, 9),
    }
    write_records(output, [asked | asdict(found)], as_json)
