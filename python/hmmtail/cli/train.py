"""`hmmtail train`."""

from typing import Any

import click

from hmmtail.cli import options, ordinary
from hmmtail.cli.progress import progress
from hmmtail.cli.tables import open_output, printable
from hmmtail.io.numbers import Layout, read_numbers
from hmmtail.io.observations import naming_records, read_features, refuse_layout
from hmmtail.io.output import json_text
from hmmtail.io.sequences import read_records
from hmmtail.learn.fit import METHODS, fit
from hmmtail.learn.start import FAMILIES
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.numeric import Numeric


@click.command("train")
@click.argument("sequences")
@click.option("--model", "source", metavar="FILE", help="Start from this model, and keep its zeros and durations.")
@click.option("--states", metavar="N|A,B", help="Or start from a number of states, or from their names.")
@click.option(
    "--emissions",
    type=options.choice(*FAMILIES, "words"),
    help="With --states: what they emit. categorical reads each character as a symbol.",
)
@click.option("--order", type=int, help="With --states: how many states the next one depends on.  [default: 1]")
@click.option("--labels", metavar="FILE", help="The known states: a line or a FASTA record for each sequence.")
@click.option("--method", type=options.choice(*METHODS), default=METHODS[0], show_default=True)
@click.option("--iterations", type=options.Number(), default=500, show_default=True, help="At most, for each start.")
@click.option("--tolerance", type=float, default=1e-3, show_default=True, help="Stop at a gain below this, in nats.")
@click.option("--pseudocount", type=float, default=0.01, show_default=True, help="Added to every count.")
@click.option("--restarts", type=options.Number(), default=0, show_default=True, help="Further random starts.")
@options.seed
@options.threads
@options.output
@ordinary.layout
def command(
    sequences: str,
    source: str | None,
    states: str | None,
    emissions: str | None,
    labels: str | None,
    output: str | None,
    layout: Layout,
    **settings: Any,
) -> None:
    """Fit an ordinary HMM to SEQUENCES, and write it as JSON."""
    options.one_standard_input(sequences, source, labels)
    options.distinct_files([output], [sequences, labels])
    if (source is None) == (states is None) or (states is None) != (emissions is None):
        raise click.UsageError("give either --model, or both --states and --emissions")
    start = _states(states) if source is None else ordinary.load_hmm(source)
    names, data = _read(sequences, start, emissions, layout)
    known = None if labels is None else [record.text for record in read_records(labels, plain=True)]
    family = "categorical" if emissions == "words" else emissions
    with open_output(output) as file:  # first, so that a path that cannot be written costs no training
        with naming_records(sequences, names), progress("Training") as report:
            result = fit(start, data, labels=known, emissions=family, progress=report, **settings)
        file.write(json_text(result.model.describe()))
    for remark in result.remarks():
        click.echo(printable(remark), err=True)


def _states(text: Any) -> int | list[str]:
    return int(text) if text.isdecimal() and len(text) < 20 else [name.strip() for name in text.split(",")]


def _read(source: str, start: object, emissions: str | None, layout: Layout) -> tuple[list[str], list[Any]]:
    if isinstance(start, HMM) and isinstance(start.emissions, Numeric):
        table = read_features(source, layout, start.emissions.features)
    elif emissions in (None, "categorical", "words"):
        refuse_layout(layout)
        words = emissions == "words" or (isinstance(start, HMM) and start.alphabet and start.alphabet.has_words)
        records = list(read_records(source, plain=True))
        return [record.name for record in records], [
            record.text.split() if words else record.text for record in records
        ]
    else:
        table, columns = read_numbers(source, layout)
        click.echo(printable(f"sequences: {len(table):,}; features: {', '.join(columns)}"), err=True)
    return list(table), list(table.values())
