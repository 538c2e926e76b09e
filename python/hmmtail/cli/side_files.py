"""What a scan writes beside its table: HMMER's two tables, domains, alignments, proteins and features."""

import itertools
import sys
from collections.abc import Iterator
from typing import IO

from hmmtail.cli.report import Report
from hmmtail.errors import printable
from hmmtail.family.aligning import align_hits
from hmmtail.hmmer.output import Run, Tables
from hmmtail.hmmer.report import alignment_lines
from hmmtail.hmmer.results import Match, Result
from hmmtail.hmmer.scans import results_of
from hmmtail.io.alignments import AlignmentWriter, alignment_format
from hmmtail.models.msa import MultipleAlignment
from hmmtail.output import columns
from hmmtail.output.features import GFF_HEADER, bed_line, hit_gff
from hmmtail.output.numbers import scientific
from hmmtail.output.tables import tsv_line
from hmmtail.search.hits import Hit
from hmmtail.search.scan import Scan

_domain_cells = columns.cells_of(columns.DOMAINS)
_LINE = 120  # columns of an alignment


def with_side_files(
    report: Report, scan: Scan, files: dict[str, IO[str]], models: str, sequences: str
) -> Iterator[Hit]:
    """Writes the `files` as the hits are taken."""
    if report.domains:
        files["domains"].write(tsv_line(columns.names_of(columns.DOMAINS)))
    if report.gff:
        files["gff"].write(GFF_HEADER)
    tables = Tables({name: files[name] for name in files.keys() & {"tblout", "domtblout"}})
    writer = AlignmentWriter(files["msa"], alignment_format(report.msa, report.format)) if report.msa else None
    numbers = itertools.count(1)
    for result in results_of(scan, domain_evalue=report.domain_evalue, domain_score=report.domain_score):
        tables.add(result)
        if writer and (alignment := _aligned(report, result)):
            writer.write(alignment)
        for match in result.matches:
            domains = [domain for domain, _ in match.domains]
            if report.domains:
                rows = columns.domain_rows(match.hit, domains)
                files["domains"].writelines(tsv_line(_domain_cells(row)) for row in rows)
            if report.alignments:
                files["alignments"].writelines(f"{line}\n" for line in _alignments(match))
            if report.proteins:
                files["proteins"].write(_protein_record(match.hit))
            if report.bed:
                files["bed"].write(bed_line(match.hit))
            if report.gff:
                files["gff"].write(hit_gff(match.hit, next(numbers)))
            yield match.hit
    tables.finish(Run(query_file=models, target_file=sequences, command=" ".join(["hmmtail", *sys.argv[1:]])))


def _aligned(report: Report, result: Result) -> MultipleAlignment | None:
    """Of the reported hits and domains; but where the user chose no cut-off, only of those that HMMER includes."""
    pairs = (
        (match.hit, domain)
        for match in result.matches
        if match.included or report.targets_chosen
        for domain, included in match.domains
        if included or report.domains_chosen or domain is match.best
    )
    return align_hits(result.query.name, result.query.length, pairs, report.thinning)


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
