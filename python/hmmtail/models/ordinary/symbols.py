"""The alphabet of an ordinary HMM, whose sequences may have gaps, separators and symbols that it has never seen."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.errors import InputError
from hmmtail.models.alphabet import Alphabet, UnknownSymbolError
from hmmtail.models.batch import Batch

SEPARATORS = ",;\t"
MISSING_WORDS = ("", "NA", "NaN", "nan")


class Symbols(Alphabet):
    """Two further codes follow the symbols: `missing` stands for any of them, as N does, and `unseen` for none.

    Unless the symbols are `named`, they are the indexes 0, 1, ...
    """

    def __init__(self, symbols: Iterable[str], *, named: bool = True) -> None:
        super().__init__(symbols)
        if self.molecule is None:
            self.all_symbols, self._members = (*self.symbols, "?", "*"), [list(range(len(self))), []]
        self.named, self.missing, self.unseen = named, len(self), len(self) + self._members.index([])
        self._has_phrases = any(len(symbol.split()) > 1 for symbol in self.symbols)
        self._separators = [mark for mark in SEPARATORS if not any(mark in symbol for symbol in self.symbols)]

    def split(self, text: str) -> str | list[str]:
        """The words of the text; or the text itself, if each of its characters is a symbol."""
        if self.molecule or not (self.has_words or not self.named or re.search("[,;]", text)):
            return text
        separator = next((mark for mark in self._separators if mark in text), None)
        words = split_words(text, separator or ("\n" if self._has_phrases else None))
        return words if self.has_words or separator or (len(words) > 1 and self._are_indexes(words)) else text

    def has_only_unseen(self, text: str) -> bool:
        present = [word for word in self.split(text) if word not in MISSING_WORDS]
        return bool(present) and all(self.code(word) is None for word in present)

    def _are_indexes(self, words: list[str]) -> bool:
        """Digits in blocks, as a wrapped line has them, are single symbols."""
        return not self.named and 2 * sum(len(word) == 1 for word in words) >= len(words)

    def encode(self, sequences: object, threads: int | None = 1) -> tuple[Batch, bool]:
        batch, single = super().encode(sequences, threads)
        if self.has_words and self.named and batch.values.min(initial=self.unseen) >= self.missing:
            for index in np.flatnonzero([(codes == self.unseen).any() for codes in batch])[:1]:
                raise UnknownSymbolError(int(index), f"none of its words is in the alphabet {self._shown()}")
        return batch, single

    def encode_part(self, steps: object) -> Batch:
        """Of a longer sequence, so that all its words may be unseen."""
        return super().encode(steps)[0]

    @cached_property
    def _table(self) -> NDArray[np.uint8] | None:
        return super()._table if self.named else None  # "0 12" is not 0, 1, 2

    def itemize(self, sequences: object) -> tuple[list[Any], bool]:
        if is_table(sequences):
            return [sequences], True
        if isinstance(sequences, Iterable) and hasattr(sequences, "to_numpy"):
            sequences = np.asarray(sequences)
        items, single = super().itemize(sequences)
        flat = items[0] if single else items
        if not isinstance(flat, list) or not all(isinstance(item, str) or is_missing(item) for item in flat):
            return (items, single) if single or not items or items[0] is not None else ([items], True)
        texts = [item for item in flat if isinstance(item, str)]
        if self.has_words:  # a list of strings is one sequence, unless the strings are lines of known words
            lines = [self.split(text) for text in set(texts) if self.code(text) is None]
            many = any(len(words) > 1 and all(self.code(word) is not None for word in words) for words in lines)
        else:
            of_symbols = isinstance(sequences, np.ndarray) or len(texts) < len(flat)
            many = not of_symbols or any(len(text) > 1 for text in texts)
        return (flat, False) if many or not flat else ([flat], True)

    def _encode_one(self, index: int, item: Any) -> NDArray[Any]:
        """What is missing or unseen is set aside, and the rest is checked as in any alphabet."""
        if is_table(item) and item.shape[1] != 1:
            raise InputError(f"a table of symbols must have one column, not {item.shape[1]}; choose one")
        item = self.split(item) if isinstance(item, str) else item
        if hasattr(item, "upper") or not (isinstance(item, list | tuple) or hasattr(item, "__array__")):
            return super()._encode_one(index, item)
        values = np.array(item, object if isinstance(item, list | tuple) else None)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            return super()._encode_one(index, item)
        if values.dtype.kind in "biuf":
            missing = np.isnan(values)
        else:
            values = values.astype(object)
            missing = np.array([is_missing(v) or (v in MISSING_WORDS and self.code(v) is None) for v in values], bool)
        if np.ma.isMaskedArray(item):
            missing |= np.ma.getmaskarray(item).ravel()
        words = values.dtype == object and any(isinstance(value, str) for value in values[~missing])
        values[missing] = self.symbols[0] if words else 0
        if words:
            unseen = np.array([isinstance(word, str) and self._is_unseen(word) for word in values], bool)
        else:
            values = self._as_indexes(index, values.tolist() if values.dtype == object else values)
            unseen = (values >= len(self)) & (values < np.inf) & (values == np.floor(values)) & (not self.named)
        values[unseen] = self.symbols[0] if words else 0
        codes = super()._encode_one(index, values)
        codes[missing], codes[unseen] = self.missing, self.unseen
        return codes

    def _is_unseen(self, word: str) -> bool:
        """A new word or index is an event that the model rules out. A strange character is more likely a wrong file."""
        return self.code(word) is None and (self.has_words if self.named else word.isdecimal())


def split_words(text: str, separator: str | None) -> list[str]:
    """At the separator, where an empty cell is an empty word; without one, at white space."""
    if separator is None:
        return text.split()
    lines = (line.rstrip(f"{separator} \t\r").split(separator) for line in text.splitlines() if line.strip())
    return [cell.strip().strip('"') for cells in lines for cell in cells]


def is_missing(value: object) -> bool:
    """None, NaN or pandas's NA."""
    return (
        value is None
        or (isinstance(value, float | np.floating) and value != value)
        or str(type(value).__name__) == "NAType"
    )


def is_table(value: Any) -> bool:
    """A data frame, such as pandas has."""
    return hasattr(value, "columns") and hasattr(value, "to_numpy")
