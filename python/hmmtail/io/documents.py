"""JSON files, read so that nothing in them is silently lost."""

import json
from collections import Counter
from typing import Any

from hmmtail.errors import InputError


def parse_json(text: str) -> dict[str, Any]:
    """A JSON object. The standard library parses it, since msgspec keeps only the last of two equal keys."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut short" if cut else f"{error.msg} at line {error.lineno}, column {error.colno}"
        raise InputError(f"is not valid JSON: {cause}") from None
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("holds a number with too many digits") from None
    if not isinstance(document, dict):
        raise InputError(f"must hold a JSON object, not {type(document).__name__}")
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"has the key {key!r} twice in one object")
    return members
