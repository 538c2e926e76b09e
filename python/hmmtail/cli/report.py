"""A scan's outputs: its table, HMMER's two tables, a table of domains, and readable alignments."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from hmmtail.errors import printable
from hmmtail.family.aligning import align_hits
from hmmtail.family.thinning import Thinning
from hmmtail.hmmer.output import Run, Tables
from hmmtail.hmmer.report import alignment_lines
from hmmtail.hmmer.results import Match, Result
from hmmtail.hmmer.scans import results_of
from hmmtail.io.alignments import AlignmentWriter, alignment_format
from hmmtail.models.msa import MultipleAlignment
from hmmtail.output import columns
from hmmtail.output.features import GFF_HEADER, bed_line, hit_gff
from hmmtail.output.numbers import scientific
from hmmtail.output.tables import open_outputs, tsv_line, write_table
from hmmtail.search.hits import Hit
from hmmtail.search.scan import Scan

SIDE_FILES = "tblout", "domtblout", "domains", "alignments", "msa", "proteins", "bed", "gff"
_domain_cells = columns.cells_of(columns.DOMAINS)
_LINE = 120  # columns of an alignment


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

    def write(self, scan: Scan, models: str, sequences: str) -> None:
        """Every file appears only if the whole scan succeeds."""
        with contextlib.ExitStack() as stack:
            table, others = stack.enter_context(open_outputs(self.output, [getattr(self, name) for name in SIDE_FILES]))
            files = {name: file for name, file in zip(SIDE_FILES, others, strict=True) if file}
            if self.domains:
                files["domains"].write(tsv_line(columns.names_of(columns.DOMAINS)))
            if self.gff:
                files["gff"].write(GFF_HEADER)
            tables = Tables({name: files[name] for name in files.keys() & {"tblout", "domtblout"}})
            shown, hits = (
                columns.hit_columns(scan.stranded, scan.frameshifts),
                self._with_side_files(scan, tables, files) if files else scan,
            )
            write_table(table, columns.names_of(shown), map(columns.cells_of(shown), hits))
            tables.finish(Run(query_file=models, target_file=sequences, command=" ".join(["hmmtail", *sys.argv[1:]])))

    def _with_side_files(self, scan: Scan, tables: Tables, files: dict[str, IO[str]]) -> Iterator[Hit]:
        writer = AlignmentWriter(files["msa"], alignment_format(self.msa, self.format)) if self.msa else None
        numbers = itertools.count(1)
        for result in results_of(scan, domain_evalue=self.domain_evalue, domain_score=self.domain_score):
            tables.add(result)
            if writer and (alignment := self._aligned(result)):
                writer.write(alignment)
            for match in result.matches:
                domains = [domain for domain, _ in match.domains]
                if self.domains:
                    rows = columns.domain_rows(match.hit, domains)
                    files["domains"].writelines(tsv_line(_domain_cells(row)) for row in rows)
                if self.alignments:
                    files["alignments"].writelines(f"{line}\n" for line in _alignments(match))
                if self.proteins:
                    files["proteins"].write(_protein_record(match.hit))
                if self.bed:
                    files["bed"].write(bed_line(match.hit))
                if self.gff:
                    files["gff"].write(hit_gff(match.hit, next(numbers)))
                yield match.hit

    def _aligned(self, result: Result) -> MultipleAlignment | None:
        """Of the reported hits and domains; but where the user chose no cut-off, only of those that HMMER includes."""
        pairs = (
            (match.hit, domain)
            for match in result.matches
            if match.included or self.targets_chosen
            for domain, included in match.domains
            if included or self.domains_chosen or domain is match.best
        )
        return align_hits(result.query.name, result.query.length, pairs, self.thinning)


def _protein_record(hit: Hit) -> str:
    """As FASTA. Its range descends on the minus strand."""
    first, last = (hit.end, hit.start) if hit.strand == "-" else (hit.start, hit.end)
    notes = f"{printable(hit.model)} frameshifts={hit.frameshifts} stops={hit.stops}"
    return f">{printable(hit.target)}/{first}-{last} {notes}\n{hit.protein}\n"


def _alignments(match: Match) -> Iterator[str]:
    hit, model, target = match.hit, printable(match.hit.model), printable(match.hit.target)
    for domain, _ in match.domains:
        place = f"{domain.start}-{domain.end}" + (f" ({hit.strand})" if hit.strand else "")
        yield f">> {model}  {target}  {place}  score {domain.score:.1f}  E-value {scientific(domain.log10_evalue, 2)}"
        yield from map(str.rstrip, alignment_lines(match, domain, model, target, _LINE))
