"""From the rows of a search to each protein's domains."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hmmtail.annotation.overlaps import Place, kept, matched_bits, share_matches, within_clan
from hmmtail.arrays import best_of_each
from hmmtail.search.by_target import Section
from hmmtail.search.columns import made_of
from hmmtail.search.request import Selection

if TYPE_CHECKING:
    from hmmtail.io.clans import Clans


@dataclass(frozen=True, slots=True)
class Annotation:
    """One domain of one protein. Coordinates count from 1 and are inclusive; `start` and `end` are the alignment's."""

    target: str
    model: str
    start: int
    end: int
    score: float  # HMMER's score of the domain, which curated cut-offs refer to
    log10_evalue: float  # for this protein against all the models
    accession: str
    clan: str
    envelope_start: int
    envelope_end: int
    model_start: int
    model_end: int
    model_length: int
    length: int  # of the protein
    description: str  # of the model
    index: int  # of the protein among all of them, from 0
    source: str = ""  # the name of the protein's file

    @property
    def evalue(self) -> float:
        return 10**self.log10_evalue


class Part(NamedTuple):
    """A proteome of the database that is searched."""

    source: str
    start: int  # its first protein's place in that database
    first: int  # and among all the proteins of the run


def by_protein(
    section: Section, parts: Sequence[Part], selection: Selection, clans: "Clans | None"
) -> Iterator[list[Annotation]]:
    """Of those that have a domain. Without `clans`, the search must have made alignments."""
    for _, own in itertools.groupby(_candidates(section, parts, selection, clans), lambda pair: pair[0].index):
        yield _resolved(own, clans)


_Candidate = tuple[Annotation, tuple[str, ...]]  # with the rows of its alignment


def _candidates(
    section: Section, parts: Sequence[Part], selection: Selection, clans: "Clans | None"
) -> Iterator[_Candidate]:
    library, domains = section.library, section.found.domains
    owner = np.repeat(np.arange(len(section.found.rows)), section.found.rows["domains"])
    rows = section.found.rows[owner]
    log10_evalues = np.maximum(rows["log10_p"], domains["log10_p"]) + library.log10_trials
    passing = log10_evalues <= math.log10(selection.default_evalue)
    curated = np.array([model in library.curated for model in rows["model"].tolist()], bool)
    if (table := selection.table) is not None:
        # Where only the protein has a threshold, its best domain stands for it, and any other needs the E-value.
        free = np.isneginf(table.of([library.entries[model] for model in rows["model"].tolist()])[:, 1])
        best = best_of_each(owner, domains["hmmer_score"])
        passing[best] |= free[best]
        curated &= ~free
    passing = np.where(curated, domains["meets_cutoff"], passing)

    rows, domains = rows[passing], domains[passing]
    models = [library.entries[model] for model in rows["model"].tolist()]
    places = np.searchsorted([part.start for part in parts], rows["index"], "right") - 1
    annotations = made_of(
        Annotation,
        domains,
        target=(header.partition("\t")[0] for header in rows["header"]),
        model=(model.name for model in models),
        score=domains["hmmer_score"],
        log10_evalue=domains["log10_p"] + library.log10_trials,
        accession=(model.accession for model in models),
        clan=((clans and clans.of(model.name, model.accession)) or "" for model in models),
        model_length=(model.length for model in models),
        length=rows["length"],
        description=(model.description for model in models),
        index=rows["index"] + np.array([part.first - part.start for part in parts])[places],
        source=(parts[place].source for place in places.tolist()),
    )
    return zip(annotations, domains["alignment"], strict=True)


def _resolved(candidates: Iterable[_Candidate], clans: "Clans | None") -> list[Annotation]:
    ranked = sorted(candidates, key=lambda pair: (pair[0].log10_evalue, -pair[0].score))
    if len(ranked) == 1:
        return [ranked[0][0]]
    places = (
        Place(each.start, each.end, matched_bits(rows[2]) if clans is None else 0, (each.model, each.accession))
        for each, rows in ranked
    )
    staying = kept(places, share_matches if clans is None else within_clan(clans))
    return sorted((ranked[number][0] for number in staying), key=lambda each: (each.start, each.end))
