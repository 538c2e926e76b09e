"""How many proteins of each proteome have a domain of each profile."""

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from hmmtail.annotation.domains import Annotation


class Counts:
    """Proteomes must come one after another. A finished one takes 8 bytes for each profile that it has."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = {}
        self._finished: dict[str, tuple[array[int], array[int]]] = {}
        self._source, self._counts = "", Counter[int]()

    def passing(self, domains_by_protein: Iterator[list[Annotation]]) -> Iterator[list[Annotation]]:
        for domains in domains_by_protein:
            if domains[0].source != self._source:
                self._finish()
                self._source = domains[0].source
            self._counts.update({self._columns.setdefault(domain.model, len(self._columns)) for domain in domains})
            yield domains

    def table(self, sources: list[str]) -> tuple[list[str], Iterator[list[Any]]]:
        """The header, with the profiles by name, and a row for each of `sources`."""
        self._finish()
        names = sorted(self._columns)
        order = [self._columns[name] for name in names]

        def row(source: str) -> list[Any]:
            cells = np.zeros(len(names), int)
            if source in self._finished:
                np.put(cells, *self._finished[source])
            return [source, *cells[order].tolist()]

        return ["source", *names], map(row, sources)

    def _finish(self) -> None:
        if self._counts:
            self._finished[self._source] = array("i", self._counts), array("i", self._counts.values())
        self._counts.clear()
