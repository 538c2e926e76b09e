"""Checks nested mappings and lists, such as a model's description, against a schema."""

from typing import TypeVar

import msgspec

from hmmtail.errors import InputError

T = TypeVar("T")


def convert(document: object, schema: type[T]) -> T:
    """Checks a parsed document against a msgspec schema. A number may be in quotes, as "-Infinity" must be."""
    try:
        return msgspec.convert(document, schema, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        cause = cause[0].lower() + cause[1:]
        raise InputError(f"{path.strip('.`')}: {cause}" if path else cause) from None
