"""Alphabets: between what users write and the codes that the engine reads."""

import re
import string
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core
from hmmtail.arrays import Floats
from hmmtail.engine import engine
from hmmtail.errors import InputError, SequenceError
from hmmtail.models.batch import Batch
from hmmtail.models.objects import text_of

_DROPPED, _UNKNOWN = 254, 255  # in the table of _core.encode_text
_STOP = "*"
_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_GAPS = "-._~"

# The commonest codes come first: the kernels look up small codes faster.
_AMBIGUOUS = {
    "protein": {"X": _AMINO_ACIDS, "B": "DN", "Z": "EQ", _STOP: "", "J": "IL"},
    "nucleotide": {
        **{"N": "ACGT", _STOP: "", "R": "AG", "Y": "CT", "M": "AC", "K": "GT", "S": "CG", "W": "AT"},
        **{"H": "ACT", "B": "CGT", "V": "ACG", "D": "AGT"},
    },
}
FILE_NAME = re.compile(
    r"\w\.(?:fa|faa|fna|fas|fasta|fq|fastq|gbk|gz|txt|csv|tsv)\Z"
)  # whose letters may all be residues


class UnknownSymbolError(SequenceError):
    """A sequence is not made of the alphabet's symbols."""


class Alphabet(Sequence[str]):
    """An ordered set of symbols: characters or words. Code i is symbol i.

    The four bases and the twenty amino acids, in any order, make a biological alphabet. It has further codes for
    ambiguous residues and for an inner stop, and drops gaps, digits and a final stop. Any alphabet drops white space
    and ignores letter case, unless its own symbols need them. With `keeps_stops`, a final stop stays, as in HMMER.
    """

    def __init__(self, symbols: Iterable[str], *, keeps_stops: bool = False) -> None:
        self.symbols, self.keeps_stops = tuple(symbols), keeps_stops
        if not self.symbols or not all(isinstance(symbol, str) and symbol for symbol in self.symbols):
            raise InputError("alphabet must be a list of non-empty strings")
        self._codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        if len(self._codes) < len(self.symbols):
            repeated = next(symbol for code, symbol in enumerate(self.symbols) if self._codes[symbol] != code)
            raise InputError(f"alphabet repeats the symbol {repeated!r}")

        upper = {symbol.upper() for symbol in self.symbols}
        caseless = len(upper) == len(self.symbols)
        self.has_words = any(len(symbol) > 1 for symbol in self.symbols)
        self.molecule: str | None = None
        if caseless and upper in (set("ACGT"), set("ACGU"), set(_AMINO_ACIDS)):
            self.molecule = "nucleotide" if len(upper) == 4 else "protein"

        ambiguous = _AMBIGUOUS[self.molecule] if self.molecule else {}
        self.all_symbols = (*self.symbols, *ambiguous)
        self._codes = {symbol: code for code, symbol in enumerate(self.all_symbols)}
        if caseless:
            self._codes |= {symbol.upper(): code for symbol, code in self._codes.items()}
        aliases = {"protein": ("UC", "OK"), "nucleotide": ("TU", "UT", "XN")}.get(self.molecule or "", ())
        self._codes |= {alias: self._codes[same] for alias, same in map(tuple, aliases) if alias not in self._codes}
        if caseless:
            self._codes = {symbol.lower(): code for symbol, code in self._codes.items()} | self._codes
        self._members = [[self._codes[member] for member in members] for members in ambiguous.values()]
        dropped = string.whitespace + (string.digits + _GAPS if self.molecule else "")
        self._dropped = set(dropped) - set(self._codes)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return self.symbols[index]

    def __len__(self) -> int:
        return len(self.symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.symbols == tuple(other)

    def __hash__(self) -> int:
        return hash(self.symbols)

    def __repr__(self) -> str:
        return f"Alphabet({list(self.symbols) if self.has_words else str(self)!r})"

    def __str__(self) -> str:
        return (" " if self.has_words else "").join(self.symbols)

    @property
    def dtype(self) -> type[np.integer]:
        return np.uint8 if len(self.all_symbols) <= 256 else np.int32

    def code(self, symbol: str) -> int | None:
        return self._codes.get(symbol)

    def has_codes_of(self, other: "Alphabet") -> bool:
        """Whether sequences have the same codes in both, as in DNA and RNA."""
        codes = [self.code(symbol) for symbol in other.all_symbols]
        return self.all_symbols == other.all_symbols or codes == list(range(len(self.all_symbols)))

    def plain_code(self, field: str, symbol: str) -> int:
        """For a model's own tables, which may not name an ambiguous residue."""
        code = self.code(symbol)
        if code is None or code >= len(self):
            raise InputError(f"{field} has the symbol {symbol!r}, which is not in the alphabet")
        return code

    @cached_property
    def membership(self) -> Floats:
        """ambiguous codes x symbols: 1 where the code can stand for the symbol. A stop stands for none."""
        matrix = np.zeros((len(self._members), len(self)))
        for row, members in zip(matrix, self._members, strict=True):
            row[members] = 1
        return matrix

    def with_ambiguous(self, scores: Floats, frequencies: Floats) -> Floats:
        """Extends emitters x symbols by a column for each ambiguous code: the weighted mean of its possible scores."""
        possible, weights = np.isfinite(scores), (self.membership * np.maximum(frequencies, 1e-300)).T
        totals = possible @ weights
        means = np.divide(
            np.where(possible, scores, 0) @ weights, totals, np.full_like(totals, -np.inf), where=totals > 0
        )
        return np.hstack([scores, means])

    @cached_property
    def complements(self) -> NDArray[np.uint8]:
        """The code of each nucleotide code's complement."""
        pairs = dict(zip("ACGTUN*RYMKSWHBVD", "TGCAAN*YRKMSWDVBH", strict=True))
        return np.array([self._codes[pairs[symbol.upper()]] for symbol in self.all_symbols], np.uint8)

    def decode(self, codes: NDArray[Any]) -> str | list[str]:
        """A string, or a list of words."""
        symbols: list[str] = np.array(self.all_symbols, object)[codes].tolist()
        return symbols if self.has_words else "".join(symbols)

    def spelling(self, text: str) -> str | None:
        """A protein's residues in capitals, if it has a U or an O, whose codes are those of C and K."""
        if self.molecule == "protein" and ("U" in text or "O" in text or "u" in text or "o" in text):
            return text.upper().translate(dict.fromkeys(map(ord, self._dropped)))
        return None

    def encode(self, sequences: object, threads: int | None = 1) -> tuple[Batch, bool]:
        """The codes, and whether `sequences` was one sequence rather than a list of them."""
        items, single = self.itemize(sequences)
        if self._table is not None and all(type(item) is str for item in items):
            try:
                batch = Batch(*_core.encode_text(items, self._table, self._trailing, engine(threads)))
                items = [] if (batch.lengths >= 0).all() else items
            except UnicodeEncodeError:
                pass  # the slow path below names the symbol
            if not items:
                return batch, single
        if items and all(type(item) is np.ndarray and item.ndim == 1 and item.dtype.kind in "iu" for item in items):
            batch = Batch.of_arrays(items)  # checked together, which is much quicker for many short ones
            if batch.values.min(initial=0) >= 0 and batch.values.max(initial=0) < len(self):
                return Batch(batch.values.astype(self.dtype), batch.starts, batch.lengths), single
        return Batch.of_arrays([self._encode_one(index, item) for index, item in enumerate(items)]), single

    def encode_bytes(self, texts: Batch, threads: int | None) -> Batch | None:
        """The codes of texts in UTF-8; None where it takes `encode` to read them, or to say what is wrong."""
        if self._table is None:
            return None
        batch = Batch(*_core.encode_bytes(texts, self._table, self._trailing, engine(threads)))
        return batch if (batch.lengths >= 0).all() else None

    @property
    def _trailing(self) -> int:
        """The code that is dropped from the end of a sequence, if any."""
        return self._codes[_STOP] if self.molecule and not self.keeps_stops else -1

    @cached_property
    def _table(self) -> NDArray[np.uint8] | None:
        """From bytes to codes, if each symbol is one ASCII character."""
        if self.has_words or not all(symbol.isascii() for symbol in self.symbols):
            return None
        table = np.full(256, _UNKNOWN, np.uint8)
        table[[ord(character) for character in self._dropped]] = _DROPPED
        table[[ord(symbol) for symbol in self._codes]] = list(self._codes.values())
        return table

    def itemize(self, sequences: object) -> tuple[list[Any], bool]:
        if isinstance(sequences, np.ndarray) and sequences.dtype.kind in "biuf" and sequences.shape[1:] in ((), (1,)):
            return [sequences.reshape(-1)], True
        if (text := text_of(sequences)) is not None:
            if FILE_NAME.search(text[-12:]):
                raise InputError(f"{text[-80:]!r} is the name of a file, but this call takes the sequences themselves")
            return [text], True
        if hasattr(sequences, "columns"):  # iterating would give the names of the columns
            raise InputError("sequences is a whole table; give the column that holds them")
        if not np.iterable(sequences):
            raise InputError(f"sequences must be a sequence or a list of them, not {type(sequences).__name__}")
        items = list(sequences.values() if isinstance(sequences, Mapping) else sequences)
        flat = bool(items) and (np.isscalar(items[0]) and (self.has_words or not isinstance(items[0], str | bytes)))
        if flat:
            return [items], True
        return [item if type(item) is str or (text := text_of(item)) is None else text for item in items], False

    def _encode_one(self, index: int, item: Any) -> NDArray[Any]:
        if (text := text_of(item)) is not None:
            item = text.split() if self.has_words else [symbol for symbol in text if symbol not in self._dropped]
            while self.molecule and not self.keeps_stops and item and item[-1] == _STOP:
                item.pop()
        if not isinstance(item, np.ndarray | Sequence):
            raise UnknownSymbolError(index, f"{type(item).__name__} is not a string or a list of symbols")
        if len(item) and isinstance(item[0], str):
            codes = np.array([self._codes.get(symbol, -1) if isinstance(symbol, str) else -1 for symbol in item])
            wrong, cause = codes < 0, f"is not in the alphabet {self._shown()}"
        else:
            codes = self._as_indexes(index, item)
            wrong = ~(
                (codes >= 0) & (codes < len(self)) & (codes == np.floor(codes) if codes.dtype.kind == "f" else True)
            )
            cause = f"is not a symbol index from 0 to {len(self) - 1}"
        if wrong.any():
            position = int(wrong.argmax())
            symbol = repr(str(item[position])) if isinstance(item[0], str) else codes[position]
            raise UnknownSymbolError(index, f"{symbol} at position {position + 1} {cause}")
        return codes.astype(self.dtype)

    @staticmethod
    def _as_indexes(index: int, item: Any) -> NDArray[Any]:
        try:
            codes = np.asarray(item)
        except ValueError:
            codes = np.array(None)
        if codes.dtype.kind not in "biuf" or codes.ndim == 0 or codes.shape[1:] not in ((), (1,)):
            raise UnknownSymbolError(index, "is not a flat list of symbols or of symbol indexes")
        return codes.reshape(-1)

    def _shown(self) -> str:
        text = str(self)
        return text if len(text) <= 40 and text.isprintable() else f"of {len(self):,} symbols"


PROTEIN = Alphabet(_AMINO_ACIDS)
DNA = Alphabet("ACGT")
RNA = Alphabet("ACGU")
ALPHABETS = {"protein": PROTEIN, "dna": DNA, "rna": RNA}
