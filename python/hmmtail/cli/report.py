"""A scan's outputs: its table, HMMER's two tables, a table of domains, and readable alignments."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from hmmtail import __version__, columns
from hmmtail.cli import hmmer_tables
from hmmtail.cli.tables import open_output, printable, tsv_line, write_table
from hmmtail.models.base import Model
from hmmtail.sampling.estimate import scientific
from hmmtail.search.hits import Domain, Hit
from hmmtail.search.scan import Scan

_domain_cells = columns.cells_of(columns.DOMAINS)
_LINE = 100  # columns of an alignment


@dataclass
class Report:
    output: str | None
    tblout: str | None
    domtblout: str | None
    domains: str | None
    alignments: str | None
    domain_evalue: float
    domain_score: float | None
    cutoff: str | None
    everything: bool

    @property
    def needs_domains(self) -> bool:
        return any([self.tblout, self.domtblout, self.domains, self.alignments])

    def write(self, scan: Scan) -> None:
        """Every file appears only if the whole scan succeeds."""
        stranded = scan.stranded
        with contextlib.ExitStack() as stack:
            paths = {name: getattr(self, name) for name in ("tblout", "domtblout", "domains", "alignments")}
            files = {name: stack.enter_context(open_output(path)) for name, path in paths.items() if path}
            table = stack.enter_context(open_output(self.output or (os.devnull if "-" in paths.values() else None)))
            headers = {
                "tblout": hmmer_tables.line(hmmer_tables.LOCATION_COLUMNS if stranded else hmmer_tables.TARGET_COLUMNS),
                "domtblout": hmmer_tables.line(hmmer_tables.DOMAIN_COLUMNS),
                "domains": tsv_line(columns.names_of(columns.DOMAINS)),
            }
            for name in files.keys() & headers:
                files[name].write(headers[name])
            shown = columns.hit_columns(stranded)
            write_table(
                table, columns.names_of(shown), map(columns.cells_of(shown), self._with_side_files(scan, files))
            )
            for name in files.keys() & {"tblout", "domtblout"}:
                files[name].write(f"#\n# Program:         hmmtail\n# Version:         {__version__}\n# [ok]\n")

    def _with_side_files(self, scan: Scan, files: dict[str, IO[str]]) -> Iterator[Hit]:
        for model, found in scan.by_model():
            hits = found if self.everything else list(found)
            count = len(hits) if isinstance(hits, list) else scan.summary.targets
            for hit in hits:
                reported = [each for each in hit.domains if scan.stranded or self._is_reported(model, each, count)]
                for name, file in files.items():
                    file.writelines(_lines(name, model, hit, reported, count, scan.stranded))
                yield hit

    def _is_reported(self, model: Model, domain: Domain, hits: int) -> bool:
        """As in HMMER, a domain's E-value is here among the hits, not among all the targets."""
        if self.cutoff and self.cutoff in model.cutoffs:
            return domain.score >= model.cutoffs[self.cutoff][1]
        if self.domain_score is not None:
            return domain.score - domain.bias >= self.domain_score
        return domain.log10_p + math.log10(hits) <= math.log10(self.domain_evalue)


def _lines(file: str, model: Model, hit: Hit, reported: list[Domain], hits: int, stranded: bool) -> Iterable[str]:
    if file == "alignments":
        return (line + "\n" for domain in reported for line in _alignment(hit, domain))
    if file == "domains":
        return (tsv_line(_domain_cells(row)) for row in columns.domain_rows(hit, reported))
    if file == "domtblout":
        return map(hmmer_tables.line, hmmer_tables.domain_rows(model, hit, reported, hits))
    if stranded:
        return [hmmer_tables.line(hmmer_tables.location_row(model, hit))]
    return [hmmer_tables.line(hmmer_tables.target_row(model, hit, reported, hits))]


def _alignment(hit: Hit, domain: Domain) -> Iterator[str]:
    assert domain.alignment is not None
    model, target = printable(hit.model), printable(hit.target)
    place = f"{domain.start}-{domain.end}" + (f" ({hit.strand})" if hit.strand else "")
    yield f">> {model}  {target}  {place}  score {domain.score:.1f}  E-value {scientific(domain.log10_evalue, 2)}"
    step, width = -1 if hit.strand == "-" else 1, max(len(model), len(target))
    frames = (
        (domain.end - domain.start + 1) // len(domain.alignment.target.replace("-", "")) if hit.strand else 1
    )  # 3 for codons
    node, residue = domain.model_start, domain.start if step > 0 else domain.end
    for first in range(0, len(domain.alignment.model), _LINE):
        top, between, bottom = (row[first : first + _LINE] for row in domain.alignment)
        nodes, residues = sum(letter not in ".-" for letter in top), frames * (len(bottom) - bottom.count("-"))
        yield f"  {model:>{width}} {node:>9} {top} {node + nodes - 1}"
        yield f"  {'':>{width}} {'':>9} {between}"
        yield f"  {target:>{width}} {residue:>9} {bottom} {residue + step * (residues - 1)}"
        yield ""
        node, residue = node + nodes, residue + step * residues
