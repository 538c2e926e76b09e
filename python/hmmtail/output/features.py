"""Domains and sites as lines of GFF3 and BED."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hmmtail.errors import InputError, printable
from hmmtail.output.numbers import scientific
from hmmtail.writing import replacing

if TYPE_CHECKING:
    from hmmtail.search.annotate import Annotation
    from hmmtail.search.sites import Site

GFF_HEADER = "##gff-version 3\n"
_GFF_NAME, _GFF_VALUE = ":^*$@!+?|", " !\"#$'()*+/:<>?@[\\]^`{|}"  # what may stand unescaped, besides words


def write_gff(features: Any, path: str | os.PathLike[str]) -> None:
    """What `annotate` or `scan_sites` gives, as `--gff` writes it."""
    with replacing(path) as file:
        file.write(GFF_HEADER)
        if hasattr(features, "of_protein"):
            file.writelines(site_gff(site, number, features.of_protein) for number, site in enumerate(features, 1))
            return
        for _, own in itertools.groupby(map(_annotation, features), key=lambda domain: domain.index):
            file.writelines(domain_gff(domain, number) for number, domain in enumerate(own, 1))


def write_bed(sites: "Iterable[Site]", path: str | os.PathLike[str]) -> None:
    """The sites of motifs, as `--bed` writes them."""
    with replacing(path) as file:
        file.writelines(map(site_bed, sites))


def _annotation(feature: Any) -> "Annotation":
    if not hasattr(feature, "clan"):
        raise InputError(f"write_gff takes annotations, or the result of scan_sites; not a {type(feature).__name__}")
    return feature


def domain_gff(domain: "Annotation", number: int) -> str:
    attributes = {
        "ID": f"match{domain.index + 1}.{number}",
        "Name": domain.model,
        "Target": f"{'_'.join(domain.model.split())} {domain.model_start} {domain.model_end}",
        "Note": domain.description,
        "accession": domain.accession,
        "clan": domain.clan,
        "bits": f"{domain.score:.1f}",
    }
    return _gff_line(
        domain.target,
        "protein_match",
        start=domain.start,
        end=domain.end,
        score=scientific(domain.log10_evalue),
        strand=".",
        attributes={tag: value for tag, value in attributes.items() if value},
    )


def site_bed(site: "Site") -> str:
    score = min(round(-10 * site.log10_p), 1000)
    return f"{printable(site.target)}\t{site.start - 1}\t{site.end}\t{printable(site.model)}\t{score}\t{site.strand}\n"


def site_gff(site: "Site", number: int, of_protein: bool) -> str:
    statistics = {"pvalue": scientific(site.log10_p), "qvalue": scientific(site.log10_qvalue)}
    return _gff_line(
        site.target,
        "polypeptide_motif" if of_protein else "nucleotide_motif",
        start=site.start,
        end=site.end,
        score=f"{site.score:.4f}",
        strand="." if of_protein else site.strand,
        attributes={"ID": f"site{number}", "Name": site.model, **statistics, "sequence": site.match},
    )


def _gff_line(
    target: str, kind: str, *, start: int, end: int, score: str, strand: str, attributes: Mapping[str, object]
) -> str:
    """A feature of GFF3, whose `kind` is a term of the Sequence Ontology. Text is escaped as that format asks."""
    pairs = (f"{key}={quote(str(value), safe=_GFF_VALUE)}" for key, value in attributes.items())
    return (
        f"{quote(target, safe=_GFF_NAME)}\thmmtail\t{kind}\t{start}\t{end}\t{score}\t{strand}\t.\t{';'.join(pairs)}\n"
    )
