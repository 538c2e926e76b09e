"""`hmmtail rate`."""

from dataclasses import asdict
from typing import Any

import click

from hmmtail.cli import options
from hmmtail.cli.noise import load_with_noise
from hmmtail.cli.progress import progress
from hmmtail.output.numbers import scientific
from hmmtail.output.tables import write_records
from hmmtail.rates import rates

_RATES = {
    "fpr": rates.false_positive_rate,
    "tnr": rates.true_negative_rate,
    "tpr": rates.true_positive_rate,
    "fnr": rates.false_negative_rate,
}


@click.command("rate")
@options.model
@click.option("--threshold", "thresholds", type=float, multiple=True, required=True, help="A score. May be repeated.")
@options.length
@click.option(
    "--rate",
    type=options.choice(*_RATES),
    default="fpr",
    show_default=True,
    help="False or true, positive or negative.",
)
@options.together(options.scoring, options.background)
@click.option("--foreground", metavar="MODEL", help="Signal comes from this model instead, in the same --mode.")
@click.option("--method", type=options.choice(*rates.METHODS), default="mixture", show_default=True)
@options.together(options.effort, options.output, options.as_json)
def command(
    source: str, thresholds: tuple[float, ...], length: Any, rate: str, output: str | None, as_json: bool, **given: Any
) -> None:
    """How often noise, or a real signal, reaches a threshold under MODEL."""
    if given["foreground"] and rate in ("fpr", "tnr"):
        raise click.UsageError("--foreground goes with --rate tpr or --rate fnr")
    options.one_standard_input(source, given["background"], given["foreground"])
    options.distinct_files([output], [source, given["background"], given["foreground"]])
    model = load_with_noise(source, given)
    with progress("Sampling") as report:
        estimates = _RATES[rate](model, thresholds, length, progress=report, **given)
    common = {"model": model.name, "kind": given["kind"] or model.default_kind, "length": length, "rate": rate}
    records = [
        common | {"threshold": threshold, "value": e.value if as_json else scientific(e.log10)} | asdict(e)
        for threshold, e in zip(thresholds, estimates, strict=True)
    ]
    write_records(output, records, as_json)
