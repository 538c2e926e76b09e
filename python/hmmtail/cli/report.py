"""The files that a scan is to write, and what goes into them."""

from dataclasses import dataclass

from hmmtail.family.thinning import Thinning

SIDE_FILES = "tblout", "domtblout", "domains", "alignments", "msa", "proteins", "bed", "gff"


@dataclass
class Report:
    output: str | None
    tblout: str | None
    domtblout: str | None
    domains: str | None
    alignments: str | None
    msa: str | None
    proteins: str | None
    bed: str | None
    gff: str | None
    format: str | None  # of `msa`
    thinning: Thinning
    domain_evalue: float
    domain_score: float | None
    targets_chosen: bool  # by a cut-off of the user's
    domains_chosen: bool

    @property
    def needs_domains(self) -> bool:
        return any([self.tblout, self.domtblout, self.domains, self.alignments, self.msa, self.proteins, self.gff])
