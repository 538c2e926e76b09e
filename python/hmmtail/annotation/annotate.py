"""Each protein's domains, from a library of profiles."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from hmmtail.annotation.counts import Counts
from hmmtail.annotation.domains import Annotation, Part
from hmmtail.annotation.passes import Annotator
from hmmtail.annotation.sources import proteomes
from hmmtail.errors import InputError, real_number
from hmmtail.io.streams import Source
from hmmtail.output.columns import to_pandas
from hmmtail.search.request import Request, Selection, Statistics
from hmmtail.search.run import Run, Summary

if TYPE_CHECKING:
    import pandas

    from hmmtail.io.clans import Clans

DEFAULT_EVALUE = 1e-3  # about one chance domain in a thousand proteins


class Annotations:
    """An iterator of domains, which works as it is read. `annotate` makes one.

    `sources` names every proteome, with or without a domain.
    """

    def __init__(self, domains_by_protein: Iterator[list[Annotation]], summary: Summary, sources: list[str]) -> None:
        self.summary, self.sources, self._counts = summary, sources, Counts()
        self.domains_by_protein = self._counts.passing(domains_by_protein)
        self._domains = itertools.chain.from_iterable(self.domains_by_protein)

    def __iter__(self) -> Iterator[Annotation]:
        return self

    def __next__(self) -> Annotation:
        return next(self._domains)

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)

    def counts(self) -> "pandas.DataFrame":
        """Proteomes x profiles: how many proteins have a domain. It finishes the search, and drops unread domains."""
        import pandas

        header, rows = self.count_table()
        return pandas.DataFrame([row[1:] for row in rows], pandas.Index(self.sources, name=header[0]), header[1:])

    def count_table(self) -> tuple[list[str], Iterator[list[Any]]]:
        """The same without pandas: a header and rows."""
        deque(self, maxlen=0)
        return self._counts.table(self.sources)


def annotate(
    library: Any,
    proteins: Any,
    evalue: float | None = None,
    *,
    cutoff: Source | Mapping[str, Any] | None = None,
    clans: Source | Mapping[str, str] | None = None,
    null: str | None = None,
    fast: bool = True,
    resume: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Annotations:
    """Domains in the order of the proteins, and then of position. `library` and `proteins` are as `scan` takes them.
    `proteins` may also be a folder of proteomes, or a list of paths.

    A domain needs an E-value of at most `evalue`, by default 0.001; or instead, it and its protein must reach a
    `cutoff`, which is as in `scan`. Of two that share over half of their residues in match states, the one with the
    lower E-value stays. With `clans`, which is Pfam's table or a {name or accession: clan} mapping, any overlap within
    a clan removes the weaker, and no others compete.

    `null` is as in `pvalues`. `fast=False` turns off the filter of local profiles, which may lose a weak domain.
    `resume` is a folder that keeps each finished proteome's domains, for a later call with the same library and
    options.
    """
    if evalue is not None and cutoff is not None:
        raise InputError("give evalue or cutoff, not both")
    highest = real_number("evalue", DEFAULT_EVALUE if evalue is None else evalue, 5e-324)
    request = Request(
        selection=Selection(default_evalue=highest, cutoff=cutoff, counts_models=True, by_domain=True),
        statistics=Statistics(null=null),
        fast=fast,
        only_local=True,
        max=not fast,
        alignments=clans is None,  # which say what residues are in match states
    )
    annotator, given = Annotator(request, _clans(clans), Run(threads, progress=progress)), proteomes(proteins)
    if len(given) == 1 and resume is None:
        found = annotator.search(library, given[0].proteins, [Part(given[0].source, 0, 0)], annotator.run)
    else:
        from hmmtail.annotation.rounds import in_rounds

        found = in_rounds(annotator, library, given, resume)
    return Annotations(found, annotator.run.summary, [each.source for each in given])


def _clans(given: Source | Mapping[str, str] | None) -> "Clans | None":
    if given is None:
        return None
    from hmmtail.io.clans import Clans, read_clans

    return Clans(given) if isinstance(given, Mapping) else read_clans(given)
