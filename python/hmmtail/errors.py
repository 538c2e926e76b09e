"""The exception for bad input, and the checks on plain arguments."""

import math
import numbers
import re
from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one line that names the file, record or field, and the cause."""


class SequenceError(InputError):
    """One of several sequences is at fault. `index` counts from 0, so that a reader can name the record instead."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause

    def __str__(self) -> str:
        return f"sequence {self.index + 1}: {self.cause}"


def whole_number(field: str, value: object, low: int, high: float = math.inf) -> int:
    """`value` as an int from `low` to `high`. Whole floats such as 1e6 pass."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value) or value % 1:
        raise InputError(f"{field} must be a whole number, not {value!r}")
    number: int = int(value)  # type: ignore[call-overload]
    if number < low:
        raise InputError(f"{field} must be at least {low:,}, not {number:,}")
    if number > high:
        raise InputError(f"{field} is {number:,}, above the limit of {high:,}")
    return number


def real_number(field: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float from `low` to `high`, and never NaN."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
        raise InputError(f"{field} must be a number, not {value!r}")
    number = float(value)
    if number <= 0 < low:
        raise InputError(f"{field} must be positive, not {number:g}")
    if not low <= number <= high:
        raise InputError(f"{field} must be from {low:g} to {high:g}, not {number:g}")
    return number


def column_range(columns: object, count: int) -> tuple[int, int]:
    """The first and the last of some of a model's columns, counted from 1."""
    if not isinstance(columns, tuple | list) or len(columns) != 2:
        raise InputError(f"columns must be a pair, the first and the last, not {columns!r}")
    first = whole_number("the first of the columns", columns[0], 1)
    if (last := whole_number("the last of the columns", columns[1], first)) > count:
        raise InputError(f"columns {first}-{last} go beyond the {count:,} that there are")
    return first, last


def one_of(field: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{field} must be one of {', '.join(choices)}; not {value!r}")
    return value


def escaped(text: str) -> str:
    """Users' text for a message or a picture, with control characters spelled out as Python spells them."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_and_more(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def printable(text: str) -> str:
    """Spaces for tabs, line ends and the codes that steer a terminal."""
    return text if text.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def check_seed(seed: object) -> int:
    return whole_number("seed", seed, 0)
