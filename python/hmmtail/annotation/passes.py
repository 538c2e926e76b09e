"""One pass of a library over some proteins."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hmmtail.annotation.domains import Annotation, Part, by_protein
from hmmtail.errors import InputError
from hmmtail.search.by_target import by_target
from hmmtail.search.library import Block, Models, only_profiles
from hmmtail.search.request import Request
from hmmtail.search.run import Run

if TYPE_CHECKING:
    from hmmtail.io.clans import Clans

PROTEIN_PROFILES = only_profiles("annotation", "protein")


@dataclass
class Annotator:
    """What all the passes of one call share. `run` has the summary of the whole."""

    request: Request
    clans: "Clans | None"
    run: Run
    _checked: bool = False

    def search(self, library: Any, proteins: Any, parts: Sequence[Part], run: Run) -> Iterator[list[Annotation]]:
        """The first pass refuses tables that are of another library, and warns of profiles without the cut-off."""
        selection, clans = self.request.selection, self.clans
        listed = self._checked or clans is None

        def look_for_clans(block: Block) -> None:
            nonlocal listed
            if not listed and clans:
                listed = any(clans.of(model.name, model.accession) is not None for model in block.models)

        sections = by_target(self.request, Models(library, PROTEIN_PROFILES, look_for_clans), proteins, run)
        first = next(sections)
        if not listed:
            raise InputError("the table of clans lists none of the library's profiles")
        if not self._checked:
            selection.check_listed(run.summary.without_cutoff, run.summary.models)
        self._checked = True
        for section in itertools.chain([first], sections):
            for domains in by_protein(section, parts, selection, clans):
                run.summary.hits += len(domains)
                yield domains
