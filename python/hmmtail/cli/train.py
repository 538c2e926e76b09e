"""`hmmtail train`."""

import re
from typing import Any

import click

from hmmtail.cli import options, ordinary
from hmmtail.cli.progress import progress
from hmmtail.errors import printable
from hmmtail.io.headers import Layout
from hmmtail.io.numbers import read_numbers
from hmmtail.io.observations import naming_records, read_events, read_features, refuse_layout
from hmmtail.io.sequences import read_records
from hmmtail.learn.fit import METHODS, PSEUDOCOUNT, fit
from hmmtail.learn.shapes import split_lines
from hmmtail.learn.start import FAMILIES, SYMBOLIC
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.symbols import Symbols
from hmmtail.output.tables import open_output
from hmmtail.writing import json_text


@click.command("train")
@click.argument("sequences")
@click.option("--model", "source", metavar="FILE", help="Start from this model, and keep its zeros and durations.")
@click.option(
    "--states",
    metavar="N|N-M|A,B",
    help="Or start from a number of states, the best of a range by BIC, or their names.",
)
@click.option(
    "--emissions",
    type=options.choice(*FAMILIES),
    help="With --states: what they emit. categorical reads each character as a symbol.",
)
@click.option("--order", type=int, help="With --states: how many states the next one depends on.  [default: 1]")
@click.option("--components", type=int, help="With --states: make each Gaussian a mixture of so many.")
@click.option("--lags", type=int, help="With --states: make each Gaussian's mean linear in so many earlier steps.")
@click.option(
    "--alphabet", metavar="ABC", help="With --states: the characters that are symbols.  [default: those that occur]"
)
@click.option("--fixed", metavar="A,B", help="With --model: the parts that keep their values, such as emissions.")
@click.option("--labels", metavar="FILE", help="The known states: a line or a FASTA record for each sequence.")
@click.option("--method", type=options.choice(*METHODS), default=METHODS[0], show_default=True)
@click.option("--iterations", type=options.Number(), default=500, show_default=True, help="At most, for each start.")
@click.option("--tolerance", type=float, default=1e-3, show_default=True, help="Stop at a gain below this, in nats.")
@click.option("--pseudocount", type=float, default=PSEUDOCOUNT, show_default=True, help="Added to every count.")
@click.option(
    "--variance-prior",
    metavar="V,W",
    help="What a pseudocount adds to a Gaussian: a variance, or one for each feature.  [default: by the data]",
)
@click.option("--background", metavar="MODEL", help="Score against this HMM: the two models' log-likelihood ratio.")
@click.option("--name", metavar="NAME", help="What results call the model.")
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
    fixed: str | None,
    labels: str | None,
    variance_prior: str | None,
    background: str | None,
    output: str | None,
    layout: Layout,
    **settings: Any,
) -> None:
    """Fit an ordinary HMM to SEQUENCES, and write it as JSON."""
    options.one_standard_input(sequences, source, labels, background)
    options.distinct_files([output], [sequences, labels, background])
    if (source is None) == (states is None) or (states is None) != (emissions is None):
        raise click.UsageError("give either --model, or both --states and --emissions")
    start = _states(states) if source is None else ordinary.load_hmm(source)
    noise = None if background is None else ordinary.load_hmm(background)
    settings["variance_prior"] = _numbers(variance_prior)
    names, data, columns = _read(sequences, start, emissions, layout)
    known = None if labels is None else _read_labels(labels, len(names))
    settings["fixed"] = [] if fixed is None else [part.strip() for part in fixed.split(",")]
    with open_output(output) as file:  # first, so that a path that cannot be written costs no training
        with naming_records(sequences, names), progress("Training") as report:
            result = fit(start, data, labels=known, emissions=emissions, columns=columns, progress=report, **settings)
        model = result.model if noise is None else result.model.with_background(noise)
        file.write(json_text(model.describe()))
    for remark in result.remarks():
        click.echo(printable(remark), err=True)


def _numbers(text: str | None) -> Any:
    try:
        return None if text is None else [float(part) for part in text.split(",")] if "," in text else float(text)
    except ValueError:
        raise click.UsageError(f"--variance-prior must be numbers with commas between them, not {text!r}") from None


def _states(text: Any) -> int | range | list[str]:
    if numbers := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text):
        return range(int(numbers[1]), int(numbers[2]) + 1) if numbers[2] else int(text)
    return [name.strip() for name in text.split(",")]


def _read(source: str, start: object, emissions: str | None, layout: Layout) -> tuple[list[str], list[Any], Any]:
    """The sequences' names, the sequences, and the names of their columns."""
    if emissions in SYMBOLIC or (isinstance(start, HMM) and start.alphabet):
        refuse_layout(layout)
        alphabet = start.alphabet if isinstance(start, HMM) and isinstance(start.alphabet, Symbols) else None
        records = list(read_events(source, alphabet, words=emissions == "words"))
        texts = [record.text for record in records]
        data = split_lines(texts) if emissions == "words" else list(map(alphabet.split, texts)) if alphabet else texts
        return [record.name for record in records], data, None
    if isinstance(start, HMM):
        table = read_features(source, layout, start)
    else:
        table = read_numbers(source, layout)
        click.echo(printable(f"sequences: {len(table.sequences):,}; features: {', '.join(table.columns)}"), err=True)
    return list(table.sequences), list(table.sequences.values()), table.columns if table.named else None


def _read_labels(source: str, sequences: int) -> list[str]:
    """Those of a single sequence may stand in a column."""
    texts = [record.text for record in read_records(source, plain=True)]
    return ["\n".join(texts)] if sequences == 1 else texts
