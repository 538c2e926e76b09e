"""`hmmtail sample`."""

import contextlib
from collections.abc import Iterator
from typing import IO, Any

import click
from numpy.typing import NDArray

from hmmtail import limits
from hmmtail.arrays import derive_seed
from hmmtail.cli import options, ordinary
from hmmtail.errors import InputError, whole_number
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.output.tables import open_output, tsv_line

_AT_ONCE = 1 << 20  # positions
_LINE = 60  # residues


@click.command("sample")
@click.argument("source", metavar="MODEL")
@click.option("--length", type=options.Number(), required=True, help="Of each sequence.")
@click.option("--count", type=options.Number(), default=1, show_default=True, help="How many sequences.")
@click.option("--labels", metavar="FILE", help="Also write their hidden states here, as `train --labels` reads them.")
@options.seed
@options.output
def command(source: str, length: int, count: int, labels: str | None, seed: int, output: str | None) -> None:
    """Draw sequences from MODEL: FASTA for DNA and protein, a line each for other symbols, and TSV for numbers."""
    options.distinct_files([output, labels], [source])
    model = ordinary.load_hmm(source)
    length, count = whole_number("length", length, 1, limits.SAMPLED_LENGTH), whole_number("count", count, 1)
    if labels is not None and any(len(name.split()) > 1 for name in model.states):
        raise InputError("--labels separates states by spaces, so their names can have none")
    names = Alphabet(model.states)
    with open_output(output) as file, contextlib.nullcontext() if labels is None else open_output(labels) as paths:
        for number, (values, states) in enumerate(_draws(model, length, count, whole_number("seed", seed, 0)), 1):
            _write(file, model, number, values)
            if paths:
                paths.write(_line(names, states))


def _draws(model: HMM, length: int, count: int, seed: int) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    step = max(_AT_ONCE // length, 1)
    for done in range(0, count, step):
        part_seed = derive_seed(seed, done) if done else seed
        yield from zip(*model.sample_batch(length, min(step, count - done), part_seed), strict=True)


def _line(alphabet: Alphabet, codes: NDArray[Any]) -> str:
    symbols = alphabet.decode(codes)
    return (symbols if isinstance(symbols, str) else " ".join(symbols)) + "\n"


def _write(file: IO[str], model: HMM, number: int, values: NDArray[Any]) -> None:
    if model.alphabet is None:
        if number == 1:
            file.write(tsv_line(["sequence", *(model.columns or (f"x{f + 1}" for f in range(values.shape[1])))]))
        rows = model.emissions.decode(values).reshape(values.shape)
        file.writelines("\t".join(map(str, [number, *row.tolist()])) + "\n" for row in rows)
    elif model.alphabet.molecule:
        text = _line(model.alphabet, values)[:-1]
        file.write(f">{number}\n")
        file.writelines(text[start : start + _LINE] + "\n" for start in range(0, len(text), _LINE))
    else:
        file.write(_line(model.alphabet, values))
