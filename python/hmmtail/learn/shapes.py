"""What the training data is, when no model says: symbols or numbers, and one sequence or many.

A model reads its input by one rule (docs/hmm.md). This finds the emissions under which that rule gives what was meant,
and refuses where two readings are plausible.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hmmtail import limits
from hmmtail.errors import InputError
from hmmtail.models.alphabet import DNA
from hmmtail.models.background import alphabet_of
from hmmtail.models.ordinary.rows import encode_numbers
from hmmtail.models.ordinary.symbols import MISSING_WORDS, SEPARATORS, is_missing, is_table, split_words

_LONGEST_WORD = 40  # characters
_FEW_SYMBOLS = 32  # enough for letters and amino acids; more integers than that are as likely measurements
_NARROW = 16  # columns, up to which a tall nested list may as well be a table of features


def first_value(sequences: Any) -> Any:
    """The first symbol or number, however deeply it is nested; None if there is none."""
    if isinstance(sequences, str | bytes) or not isinstance(sequences, Iterable):
        return None if is_missing(sequences) else sequences
    items = np.atleast_1d(np.asarray(sequences)) if hasattr(sequences, "__array__") else sequences
    return next((value for value in map(first_value, items) if value is not None), None)


def default_family(sequences: Any) -> str:
    """For numbers: a few small integers are symbols, and floats are Gaussian."""
    if np.asarray(first_value(sequences)).dtype.kind not in "biu":
        return "gaussian"
    if isinstance(sequences, list | tuple) and not all(_all_integers(item) for item in sequences):
        return "gaussian"
    matrices = [sequences] if hasattr(sequences, "__array__") else list(sequences)[:1]
    if _is_tall_list(sequences) or any(np.ndim(matrix) > 1 and np.shape(matrix)[-1] > 1 for matrix in matrices):
        raise InputError(
            "a matrix of integers may hold a sequence of symbols in each row, or one step of several features; "
            "give emissions as categorical for the first, and as poisson or gaussian for the second"
        )
    values = encode_numbers(sequences, 1)[0].values
    distinct = np.unique(values[~np.isnan(values)])
    if distinct[0] < 0 or len(distinct) > _FEW_SYMBOLS or distinct[-1] >= max(2 * len(distinct), _FEW_SYMBOLS / 2):
        raise InputError(
            f"these whole numbers from {distinct[0]:g} to {distinct[-1]:g} may be measurements, counts or the "
            "indexes of symbols; give emissions as gaussian, poisson or categorical"
        )
    return "categorical"


def _all_integers(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return all(map(_all_integers, item))
    return is_missing(item) or not np.size(item) or np.asarray(item).dtype.kind != "f"


def _is_tall_list(sequences: Any) -> bool:
    if not isinstance(sequences, list | tuple) or not all(isinstance(row, list | tuple) for row in sequences):
        return False
    widths = {len(row) for row in sequences}
    flat = not any(isinstance(row[0], Iterable) for row in sequences if row)
    return flat and len(widths) == 1 and 1 < min(widths) <= min(_NARROW, len(sequences) - 1)


def count_features(sequences: Any) -> int:
    if _is_tall_list(sequences):
        raise InputError(
            f"these {len(sequences):,} lists of {len(sequences[0])} numbers may be sequences or the steps of one; "
            "give a list of arrays for the first, and one array for the second"
        )
    batch, single = encode_numbers(sequences, None)
    steps, features = batch.values.shape
    if single and 1 < steps < features and not is_table(sequences):
        raise InputError(
            f"a {steps:,} x {features:,} matrix is one sequence with more features than steps; "
            "if each row is a sequence, give a list of the rows"
        )
    return int(features)


def count_indexes(sequences: Any) -> int:
    values = encode_numbers(sequences, 1)[0].values
    highest = values[np.isfinite(values)].max(initial=0)
    if highest >= limits.SYMBOL_INDEX:
        raise InputError(f"{highest:g} is too large for a symbol index; for numbers, give emissions=")
    return int(highest) + 1


def symbols_of(sequences: Any, family: str | None) -> Iterable[str]:
    """The alphabet of text. `family` is None, "categorical" or "words". Lists within a list are made of words."""
    if is_table(sequences):
        sequences = np.asarray(sequences).ravel()
    items = [sequences] if isinstance(sequences, str) else list(sequences)
    texts = [item for item in items if isinstance(item, str)]
    nested = [item for item in items if isinstance(item, Iterable) and not isinstance(item, str)]
    if nested:
        words = (word for item in nested for word in (np.asarray(item).ravel() if is_table(item) else item))
        return _vocabulary(word for word in words if isinstance(word, str))
    cells = [word for words in split_lines(texts) for word in words]
    if family == "words":
        return _vocabulary(cells if _are_lines(texts, cells) else texts)
    alphabet = alphabet_of(texts)
    if len(cells) > len(texts):
        if all(len(cell) <= 1 for cell in cells) and isinstance(alphabet, list):
            return _vocabulary(cells)
        _refuse_words(cells, 0.9 if family else 0.5, "the text may be words between separators")
    if alphabet is not DNA:
        _refuse_words(texts, 0.9 if family else 0.25, f"these {len(texts):,} strings may be the words of one sequence")
    return alphabet


def _are_lines(texts: list[str], cells: list[str]) -> bool:
    """Rather than words with a space in them, which are short and recur."""
    return len(cells) > len(texts) and (_repeats(texts) < 0.25 or max(map(len, texts)) > _LONGEST_WORD)


def split_lines(texts: list[str]) -> list[list[str]]:
    """The words of each text, by whichever separator leaves the shortest vocabulary."""
    marks = [None, *(mark for mark in SEPARATORS if any(mark in text for text in texts))]
    readings = ([split_words(text, mark) for text in texts] for mark in marks)
    return min(readings, key=lambda lines: sum(map(len, set().union(*lines))))


def _repeats(words: Sequence[str]) -> float:
    """The share of the words that have occurred before."""
    return 1 - len(set(words)) / max(len(words), 1)


def _refuse_words(words: Sequence[str], repeats: float, doubt: str) -> None:
    """Short strings that recur are words. It takes more recurrence where the user has asked for characters."""
    if words and _repeats(words) >= repeats and 1 < max(map(len, words)) <= _LONGEST_WORD:
        examples = ", ".join(repr(str(word)) for word, _ in Counter(words).most_common(2))
        raise InputError(
            f"{doubt}, such as {examples}; give emissions as words if so, or else give the alphabet of characters"
        )


def _vocabulary(words: Iterable[str]) -> list[str]:
    return sorted(set(map(str, words)) - set(MISSING_WORDS))
