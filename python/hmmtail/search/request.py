"""What a caller asks of a search, checked."""

import os
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hmmtail.errors import InputError, first_and_more, one_of, real_number
from hmmtail.models.base import Model
from hmmtail.models.profile.profile import CUTOFFS, Profile
from hmmtail.search.view import View

if TYPE_CHECKING:
    from hmmtail.io.cutoffs import Cutoffs


@dataclass(kw_only=True)
class Selection:
    """Which rows are wanted. The fields up to `database_size` are `scan`'s."""

    evalue: float | None = None
    score: float | None = None
    cutoff: Any = None  # the name of the profiles' own line, or a table, which becomes `Cutoffs`
    fdr: float | None = None
    all_targets: bool = False
    database_size: float | None = None
    default_evalue: float = 10  # where nothing else decides
    counts_models: bool = False  # whether E-values count the models, in place of the targets
    by_domain: bool = False  # whether a row is of no use unless one of its domains passes alone

    def __post_init__(self) -> None:
        if len(given := [name for name in ("score", "cutoff", "fdr") if getattr(self, name) is not None]) > 1:
            raise InputError(f"give {given[0]} or {given[1]}, not both")
        ranges = {"evalue": (5e-324,), "score": (), "fdr": (5e-324, 1), "database_size": (1e-300, 1e300)}
        for name, limits in ranges.items():
            if getattr(self, name) is not None:
                setattr(self, name, real_number(name, getattr(self, name), *limits))
        if isinstance(self.cutoff, str) and (self.cutoff in CUTOFFS or not os.path.exists(self.cutoff)):
            one_of("cutoff", self.cutoff, CUTOFFS)
        elif self.cutoff is not None:
            from hmmtail.io.cutoffs import as_cutoffs

            self.cutoff = as_cutoffs(self.cutoff)

    @property
    def table(self) -> "Cutoffs | None":
        return None if isinstance(self.cutoff, str) else self.cutoff

    def check_listed(self, without: list[str], models: int) -> None:
        """Once all the models are known. It warns of those `without` the cut-off."""
        if self.table and len(without) == models:
            raise InputError(f"the table of thresholds lists none of the library's profiles, such as {without[0]}")
        if without:
            lack = "threshold for" if self.table else f"{self.cutoff.upper()} line in"
            highest = self.evalue or self.default_evalue
            warnings.warn(f"no {lack} {first_and_more(without)}, so E <= {highest:g} decided", stacklevel=2)


@dataclass(kw_only=True)
class Statistics:
    """Which score, and against what noise."""

    kind: str | None = None
    temperature: float = 1.0
    null: str | None = None
    background: object = None
    seed: int = 0


@dataclass(kw_only=True)
class Request:
    selection: Selection
    statistics: Statistics = field(default_factory=Statistics)
    fast: bool = False
    only_local: bool = False  # whether `fast` spares other modes, where it can lose a fifth of the hits
    domains: bool = True
    alignments: bool = False
    genetic_code: int | None = None  # if the targets are translated
    error_rate: float | None = None  # if hits may then change their frame
    max: bool = False  # whether HMMER's filters are lifted from curated cut-offs

    def __post_init__(self) -> None:
        if self.selection.all_targets and (self.fast or self.selection.fdr is not None):
            raise InputError(f"a scan with {'fast' if self.fast else 'fdr'} drops targets, so it cannot list them all")
        if self.error_rate is not None:
            self.error_rate, wanted, statistics = (
                real_number("error_rate", self.error_rate, 1e-6, 0.1),
                self.selection,
                self.statistics,
            )
            refused = {
                "lists only its hits, and not every target": wanted.all_targets,
                "has scores of its own, which curated cut-offs do not fit": wanted.cutoff is not None,
                "has only the forward score": statistics.kind not in (None, "forward") or statistics.temperature != 1,
                "takes its background from the DNA around each hit": statistics.background is not None,
            }
            if reason := next((reason for reason, given in refused.items() if given), None):
                raise InputError(f"a scan with frameshifts {reason}")

    def filters(self, model: Model) -> bool:
        """Whether our filter goes first."""
        return self.fast and isinstance(model, Profile) and (model.mode == "local" or not self.only_local)

    def view(self, model: Model) -> View:
        if self.error_rate is not None and not (isinstance(model, Profile) and model.mode == "local"):
            raise InputError(f"a scan with frameshifts needs profiles in local mode, which {model.name} is not")
        return View.of(model, self.genetic_code)
