"""The three searches. Each takes models and sequences as `scan` does, and gives a result for each query in turn."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hmmtail.errors import InputError, one_of
from hmmtail.family.building import query_profiles
from hmmtail.hmmer.results import Result, Thresholds
from hmmtail.io.load import library_path, load_all
from hmmtail.io.streams import is_folder
from hmmtail.search.by_target import Entry, by_target
from hmmtail.search.hmmer_options import HmmerOptions
from hmmtail.search.library import Block, Models, only_profiles
from hmmtail.search.request import Request, Selection
from hmmtail.search.run import Run
from hmmtail.search.scan import Scan

_USUAL, _DEFAULT_OPTIONS = Thresholds(), HmmerOptions()
_SHORTEST_LOCATION = 8  # bases; nhmmer drops shorter alignments


def hmmsearch(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULT_OPTIONS,
    *,
    alignments: bool = True,
    threads: int | None = None,
) -> Iterator[Result]:
    """Each profile against the sequences."""
    request = _request(thresholds, replace(options, whole=True), alignments)
    found = Scan(request, _checked(profiles, "hmmsearch", thresholds), sequences, Run(threads))
    for model, hits in found.by_model():
        query = Entry.of(model)
        yield Result(
            program="hmmsearch",
            query=query,
            matches=thresholds.select((query, hit) for hit in hits),
            targets=found.summary.targets,
            size=found.summary.residues,
            database_size=thresholds.database_size,
            domain_database_size=thresholds.domain_database_size,
        )


def hmmscan(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULT_OPTIONS,
    *,
    alignments: bool = True,
    threads: int | None = None,
) -> Iterator[Result]:
    """Each sequence against the profiles. E-values count the profiles."""
    request = _request(thresholds, replace(options, whole=True), alignments, counts_models=True)
    for section in by_target(request, _checked(profiles, "hmmscan", thresholds), sequences, Run(threads)):
        for target, hits in section.each_target():
            yield Result(
                program="hmmscan",
                query=target,
                matches=thresholds.select(hits),
                targets=section.library.models,
                size=section.library.nodes,
                database_size=thresholds.database_size,
                domain_database_size=thresholds.domain_database_size,
            )


def nhmmer(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULT_OPTIONS,
    *,
    strand: str | None = None,
    aligned: bool | None = None,
    alphabet: str | None = None,
    alignments: bool = True,
    threads: int | None = None,
) -> Iterator[Result]:
    """Each nucleotide profile or sequence against both strands, or one `strand`. `database_size` is in megabases.

    For a FASTA file of queries, `aligned` says whether it is one alignment, and `alphabet` is "dna" or "rna".
    """
    strands = 2 if strand is None else len(one_of("strand", strand, ("+", "-")))
    request = _request(replace(thresholds, evalue=thresholds.evalue * (2 / strands)), options, alignments)
    if isinstance(profiles, str | os.PathLike) and not is_folder(profiles):
        profiles = query_profiles(library_path(profiles), aligned=aligned, alphabet=alphabet)
    found = Scan(request, _checked(profiles, "nhmmer", thresholds, "nucleotide"), sequences, Run(threads))
    for model, hits in found.by_model():
        query = Entry.of(model)
        wanted = (
            (query, hit.among(hit.log10_evalue - hit.log10_p + math.log10(strands / 2)))
            for hit in hits
            if strand in (None, hit.strand) and hit.domains[0].end - hit.domains[0].start + 1 >= _SHORTEST_LOCATION
        )
        yield Result(
            program="nhmmer",
            query=query,
            matches=thresholds.select(wanted),
            targets=found.summary.targets,
            size=found.summary.residues * strands,
            database_size=thresholds.database_size,
        )


def _request(thresholds: Thresholds, options: HmmerOptions, alignments: bool, counts_models: bool = False) -> Request:
    if options.score is not None:
        raise InputError("a cut-off on the score goes in the thresholds, not in the options")
    selection = Selection(
        evalue=thresholds.evalue if thresholds.by_evalue else None,
        cutoff=thresholds.cutoff,
        database_size=thresholds.database_size,
        counts_models=counts_models,
    )
    hmmer = replace(options, score=thresholds.score)
    return Request(selection=selection, fast=options.filter_p != 1, alignments=alignments, hmmer=hmmer)


def _checked(profiles: Any, program: str, thresholds: Thresholds, molecule: str | None = None) -> Models:
    def has_cutoffs(block: Block) -> None:
        if thresholds.cutoff and (lacking := np.isnan(block.cutoffs(thresholds.cutoff)[:, 0])).any():
            raise InputError(f"profile {block.models[lacking.argmax()].name} has no {thresholds.cutoff.upper()} line")

    if isinstance(profiles, str | os.PathLike):  # HMMER knows no other mode
        profiles = load_all(profiles, mode="local", multihit=True)
    return Models(profiles, only_profiles(program, molecule), has_cutoffs)
