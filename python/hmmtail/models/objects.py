"""Sequences as other libraries hold them: Biopython's, pyhmmer's and pandas'. None of these is imported."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def text_of(item: Any) -> str | None:
    """The letters of a string, a Seq, a SeqRecord, or a text or digital sequence of pyhmmer; otherwise None."""
    if hasattr(item, "textize") and hasattr(item, "sequence"):
        item = item.textize()
    if isinstance(item, bytes):
        return item.decode("latin-1")
    if hasattr(item, "digitize") and hasattr(item, "sequence"):
        return str(item.sequence)
    return str(getattr(item, "seq", item)) if hasattr(item, "upper") and not is_series(item) else None


def description_of(item: Any) -> str:
    """Without the name, which Biopython puts in front."""
    text = getattr(item, "description", None) or ""
    return "" if text == "<unknown description>" else text.removeprefix(getattr(item, "id", "")).strip()


def is_series(sequences: Any) -> bool:
    return hasattr(type(sequences), "iloc") and getattr(sequences, "ndim", None) == 1


def is_alignment(item: Any) -> bool:
    """Whether it is pyhmmer's multiple alignment, or ours."""
    return hasattr(item, "mark_fragments") or hasattr(item, "to_pyhmmer")


def named(sequences: Any, *, pairs: bool = False) -> Iterator[tuple[Any, Any]]:
    """Each sequence with its name: its key, its label in a Series, its own, or else its number from 1.
    With `pairs`, a tuple of two is a name and a sequence."""
    if isinstance(sequences, Mapping) or is_series(sequences):
        yield from sequences.items()
        return
    if text_of(sequences) is not None:
        sequences = [sequences]
    for number, item in enumerate(sequences, 1):
        if pairs and isinstance(item, tuple) and len(item) == 2:
            yield item
        elif hasattr(item, "columns"):  # a frame's attributes are its columns
            yield number, item
        else:
            yield getattr(item, "id", None) or getattr(item, "name", None) or number, item


def by_labels(table: Any, *places: Callable[[str], int | None]) -> Any:
    """A data frame or Series in the order of its labels' places, along each axis whose labels have every place."""
    for axis, (labels, place) in enumerate(zip(table.axes if hasattr(table, "iloc") else (), places, strict=False)):
        sources = {place(label) if isinstance(label, str) else None: i for i, label in enumerate(labels)}
        if sources.keys() == set(range(len(labels))):
            table = table.take([sources[i] for i in range(len(labels))], axis=axis)
    return table
