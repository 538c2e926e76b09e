"""A background from a file: MEME's table of word frequencies, or sequences to fit one to."""

import itertools
from typing import TextIO

import numpy as np

from hmmtail.errors import InputError, whole_number
from hmmtail.io.formats import Format, file_kind
from hmmtail.io.motifs.entries import numbered_lines, numbers_of
from hmmtail.io.sequences import check_molecule, encode_records, in_chunks, read_records
from hmmtail.io.streams import Opened, Source, head, naming, open_text, source_name
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import MarkovBackground, alphabet_of


def load_background(source: Source, *, order: int | None = None, alphabet: Alphabet | None = None) -> MarkovBackground:
    """The Markov chain of a MEME background file, or one fitted to a file of sequences, read a part at a time.

    `order` is by default the highest in a MEME file, and 1 for sequences. The alphabet is by default the file's.
    """
    name = source_name(source)
    with open_text(source) as file, naming(source):
        if file_kind(head(file)) is Format.FREQUENCIES:
            return _read_frequencies(file, order)
        plain = alphabet is None or alphabet.molecule is None
        chunks = in_chunks(read_records(Opened(name, file), plain=plain, symbols=alphabet or set))
        first = next(chunks)
        alphabet = Alphabet(alphabet or alphabet_of([record.text for record in first]))
        check_molecule(first, alphabet, name)
        batches = (encode_records(chunk, alphabet, name) for chunk in itertools.chain([first], chunks))
        return MarkovBackground.fit_batches(batches, alphabet, 1 if order is None else order, 1.0, name)


def _read_frequencies(file: TextIO, order: int | None) -> MarkovBackground:
    """Each line is a word and its frequency among the words of its length."""
    frequencies = {}
    for number, line in numbered_lines(file):
        word, *values = line.partition("#")[0].upper().split()
        if word in frequencies:
            raise InputError(f"line {number}: {word[:20]} is listed twice")
        (frequencies[word],) = numbers_of(number, values, 1)
    letters = sorted(word for word in frequencies if len(word) == 1)
    highest = max(map(len, frequencies)) - 1
    order = highest if order is None else whole_number("the order of this background", order, 0, highest)
    table = []
    for word in map("".join, itertools.product(letters, repeat=order + 1)):
        if word not in frequencies:
            raise InputError(f"has no frequency for {word[:20]}, so it may be cut short")
        table.append(frequencies[word])
    if abs(sum(table) - 1) > 0.05:
        raise InputError(f"the frequencies of its words of {order + 1} letters sum to {sum(table):.3g}, not 1")
    words = np.maximum(table, 1e-12).reshape(-1, len(letters))  # a rounded zero must not make a site impossible
    totals = words.sum(axis=1)
    return MarkovBackground(letters, totals / totals.sum(), words / totals[:, None])
