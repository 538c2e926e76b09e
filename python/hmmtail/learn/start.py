"""A model to start training from, when only its states are given."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hmmtail import limits
from hmmtail.errors import InputError, one_of, whole_number
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import alphabet_of
from hmmtail.models.ordinary import categorical, dynamics
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM, state_names
from hmmtail.models.ordinary.numeric import encode_numbers
from hmmtail.models.ordinary.poisson import Poisson

FAMILIES = ("categorical", "gaussian", "gaussian-full", "poisson")


def blank_model(states: object, sequences: Any, family: str | None, alphabet: Iterable[str] | None, order: int) -> HMM:
    """Flat probabilities of the right shape for the sequences. By default, text and integers are symbols."""
    names, order = state_names(states), whole_number("order", order, 1, 12)
    count = len(names)
    dynamics.check_size(count, order)
    text = _is_text(sequences)
    if family is None and not text and alphabet is None:
        family = "categorical" if np.asarray(_first_value(sequences)).dtype.kind in "biu" else "gaussian"
    if one_of("emissions", family or "categorical", FAMILIES) == "categorical":
        if alphabet is None and text:
            alphabet = _symbols_of(sequences)
        symbols = _index_count(sequences) if alphabet is None else len(alphabet := Alphabet(alphabet))
        categorical.check_size(count, symbols)
        emissions: Any = np.full((count, symbols), 1 / symbols)
    else:
        ones = np.ones((count, encode_numbers(sequences, None)[0].values.shape[1]))
        variances = ones[..., None] * np.eye(ones.shape[1]) if family == "gaussian-full" else ones
        emissions = Poisson(ones) if family == "poisson" else Gaussian(ones, variances)
    return HMM(
        np.full((count,) * order, count**-order), np.full((count,) * (order + 1), 1 / count), emissions, alphabet, names
    )


def _first_value(sequences: Any) -> Any:
    """The first symbol or number, however deeply it is nested; None if there is none."""
    if isinstance(sequences, str | bytes) or not isinstance(sequences, Iterable):
        return sequences
    items = np.atleast_1d(np.asarray(sequences)) if hasattr(sequences, "__array__") else sequences
    return next((value for value in map(_first_value, items) if value is not None), None)


def _is_text(sequences: Any) -> bool:
    return isinstance(_first_value(sequences), str)


def _symbols_of(sequences: Any) -> Iterable[str]:
    """Strings are made of characters, and lists of words."""
    items = [sequences] if isinstance(sequences, str) else list(sequences)
    if all(isinstance(item, str) for item in items):
        return alphabet_of(items) or _nothing()
    words = {word for item in items if isinstance(item, Iterable) for word in item if isinstance(word, str)}
    return sorted(words) or _nothing()


def _nothing() -> Iterable[str]:
    raise InputError("sequences hold nothing to train on")


def _index_count(sequences: Any) -> int:
    values = encode_numbers(sequences, 1)[0].values
    highest = values[np.isfinite(values)].max(initial=0)
    if highest >= limits.SYMBOL_INDEX:
        raise InputError(f"{highest:g} is too large for a symbol index; for numbers, give emissions=")
    return int(highest) + 1
