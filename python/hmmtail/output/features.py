"""Domains, hits and sites as lines of GFF3 and BED."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hmmtail.errors import InputError, printable
from hmmtail.output.numbers import scientific
from hmmtail.writing import replacing

if TYPE_CHECKING:
    from hmmtail.annotation.domains import Annotation
    from hmmtail.search.hits import Hit
    from hmmtail.search.sites import Site

GFF_HEADER = "##gff-version 3\n"
_SEQID = ":^*$@!+?|"  # what may stand unescaped in the first column, besides letters, digits and ._-
_RESERVED = re.compile(r"[\x00-\x1f\x7f%;=&,]")  # in an attribute. GFF3 forbids escaping anything else.


def write_gff(features: Any, path: str | os.PathLike[str]) -> None:
    """What `annotate` or `scan_sites` gives, or the hits of a scan of DNA, as `--gff` writes them."""
    with replacing(path) as file:
        file.write(GFF_HEADER)
        if hasattr(features, "of_protein"):
            file.writelines(site_gff(site, number, features.of_protein) for number, site in enumerate(features, 1))
            return
        counts: Counter[int] = Counter()
        for number, feature in enumerate(features, 1):
            if hasattr(feature, "clan"):
                counts[feature.index] += 1
                file.write(domain_gff(feature, counts[feature.index]))
            elif hasattr(feature, "domains"):
                file.write(hit_gff(_located(feature), number))
            else:
                kind = type(feature).__name__
                raise InputError(f"write_gff takes annotations, hits, or the result of scan_sites; not a {kind}")


def write_bed(features: "Iterable[Site | Hit]", path: str | os.PathLike[str]) -> None:
    """The sites of motifs, or the hits of a scan of DNA, as `--bed` writes them."""
    with replacing(path) as file:
        file.writelines(bed_line(_located(feature)) for feature in features)


def _located(feature: Any) -> Any:
    if not getattr(feature, "strand", None) or feature.start is None:
        raise InputError("BED and GFF3 are for hits on DNA and sites of motifs; `annotate` gives proteins' domains")
    return feature


def hit_gff(hit: "Hit", number: int) -> str:
    """A location on DNA. Its score column holds the E-value, as a domain's does."""
    assert hit.start and hit.end and hit.strand
    attributes = {"ID": f"match{number}", "Name": hit.model}
    if hit.domains:
        attributes["Target"] = _target(hit.model, hit.domains[0].model_start, hit.domains[0].model_end)
    attributes["bits"] = f"{hit.score - hit.bias:.1f}"
    score = scientific(hit.log10_evalue)
    return _gff_line(
        hit.target, "match", start=hit.start, end=hit.end, score=score, strand=hit.strand, attributes=attributes
    )


def domain_gff(domain: "Annotation", number: int) -> str:
    attributes = {
        "ID": f"match{domain.index + 1}.{number}",
        "Name": domain.model,
        "Target": _target(domain.model, domain.model_start, domain.model_end),
        "Note": domain.description,
        "accession": domain.accession,
        "clan": domain.clan,
        "bits": f"{domain.score:.1f}",
        "source": domain.source,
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


def bed_line(feature: "Site | Hit") -> str:
    assert feature.start
    place = printable(feature.target), feature.start - 1, feature.end
    score = round(min(-10 * feature.log10_p, 1000))
    return "\t".join(map(str, [*place, printable(feature.model), score, feature.strand])) + "\n"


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


def _target(model: str, start: int, end: int) -> str:
    return f"{'_'.join(model.split())} {start} {end}"


def _gff_line(
    target: str, kind: str, *, start: int, end: int, score: str, strand: str, attributes: Mapping[str, object]
) -> str:
    """A feature of GFF3, whose `kind` is a term of the Sequence Ontology. Text is escaped as that format asks."""
    pairs = (f"{key}={_RESERVED.sub(lambda match: quote(match[0]), str(value))}" for key, value in attributes.items())
    return f"{quote(target, safe=_SEQID)}\thmmtail\t{kind}\t{start}\t{end}\t{score}\t{strand}\t.\t{';'.join(pairs)}\n"
