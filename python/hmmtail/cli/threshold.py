"""`hmmtail threshold`."""

from dataclasses import asdict
from typing import Any

import click

from hmmtail.arrays import LN10
from hmmtail.cli import options
from hmmtail.cli.noise import load_with_noise
from hmmtail.cli.progress import progress
from hmmtail.models.base import Model
from hmmtail.output.tables import write_records
from hmmtail.rates.thresholds import Threshold, log_rate, threshold


@click.command("threshold")
@options.model
@click.option("--rate", type=float, help="The false positive rate that is wanted.")
@click.option("--log10-rate", type=float, help="The same as log10, which goes below 1e-308.")
@click.option("--length", type=options.Length(), help="Of the sequences; two with a comma for pairs.")
@click.option(
    "--anomaly", is_flag=True, help="For ordinary HMMs: the log-likelihood whose anomaly p-value is the rate."
)
@click.option(
    "--window", type=options.Number(), help="With --anomaly, in place of --length: for windows of so many steps."
)
@options.together(options.scoring, options.background, options.effort, options.output, options.as_json)
def command(source: str, output: str | None, as_json: bool, anomaly: bool, window: int | None, **given: Any) -> None:
    """The lowest score of MODEL that noise reaches no more often than a rate."""
    options.one_standard_input(source, given["background"])
    options.distinct_files([output], [source, given["background"]])
    if anomaly:
        options.refuse_options(["kind", "temperature", "background", "order", "rel_error", "samples"], "--anomaly")
        options.at_most_one("length", "window")
    elif window is not None:
        raise click.UsageError("--window goes with --anomaly")
    if given["length"] is None and window is None:
        raise click.UsageError(f"give --length{' or --window' * anomaly}")
    model = load_with_noise(source, given)
    with progress("Sampling") as report:
        found = _of_anomalies(model, window, given) if anomaly else threshold(model, progress=report, **given)
    asked = {
        "model": model.name,
        "kind": ("window" if window else "anomaly") if anomaly else given["kind"] or model.default_kind,
        "length": window or given["length"],
        "log10_rate": round(log_rate(given["rate"], given["log10_rate"]) / LN10, 9),
    }
    fields = asdict(found)
    if anomaly:
        fields = {"log_likelihood": found.score} | {key: fields[key] for key in ("low", "high", "converged", "noise")}
    write_records(output, [asked | fields], as_json)


def _of_anomalies(model: Model, window: int | None, given: dict[str, Any]) -> Threshold:
    from hmmtail.significance.anomaly import anomaly_threshold, ordinary  # other thresholds need no calibration

    wanted = {key: given[key] for key in ("rate", "length", "log10_rate", "seed", "threads")}
    return anomaly_threshold(ordinary(model), window=window, **wanted)
