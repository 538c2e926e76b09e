"""HMMER's searches. Each takes models and sequences as `scan` does, and gives a result for each query in turn.

With `sampled`, the E-values are hmmtail's own. `building` holds options of `pyhmmer.plan7.Builder`.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from hmmtail.engine import thread_count
from hmmtail.errors import one_of, whole_number
from hmmtail.hmmer.options import HmmerOptions
from hmmtail.hmmer.plan import Plan
from hmmtail.hmmer.queries import Builder, nucleotide_profiles, sequence_profiles
from hmmtail.hmmer.results import Result, Round, Thresholds
from hmmtail.hmmer.run import by_profile, by_sequence, search_stream
from hmmtail.hmmer.stream import Stream
from hmmtail.io.load import library_path
from hmmtail.io.streams import is_folder
from hmmtail.models.alphabet import PROTEIN
from hmmtail.search.library import Models
from hmmtail.search.tasks import marking_last

_USUAL, _DEFAULTS = Thresholds(), HmmerOptions()
ITERATED = Thresholds(include_evalue=1e-3, include_domain_evalue=1e-3)  # jackhmmer's


class Common(TypedDict, total=False):
    sampled: bool
    alignments: bool
    threads: int | None


def hmmsearch(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULTS,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """Each profile against the sequences."""
    return by_profile(_plan("hmmsearch", thresholds, options, None, **common), profiles, sequences)


def hmmscan(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULTS,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """Each sequence against the profiles. E-values count the profiles."""
    return by_sequence(_plan("hmmscan", thresholds, options, None, **common), library_path(profiles), sequences)


def phmmer(
    queries: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULTS,
    *,
    building: Mapping[str, Any] | None = None,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """Each protein of the queries against the sequences."""
    plan, profiles = _plan("phmmer", thresholds, options, None, **common), sequence_profiles(queries, PROTEIN, building)
    if (first := next(profiles, None)) is not None:
        yield from by_profile(plan, itertools.chain([first], profiles), sequences)


def jackhmmer(
    queries: Any,
    sequences: Any,
    thresholds: Thresholds = ITERATED,
    options: HmmerOptions = _DEFAULTS,
    *,
    rounds: int = 5,
    building: Mapping[str, Any] | None = None,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """As phmmer, and then again with a profile of the included hits. Each round has a result, with its `round`."""
    from hmmtail.hmmer.stockholm import easel_alignment

    plan = replace(_plan("jackhmmer", thresholds, options, None, **common), alignments=True)
    rounds, builder = whole_number("rounds", rounds, 1), Builder(PROTEIN, building)
    with contextlib.closing(Stream(sequences, PROTEIN, plan.threads)) as stream:
        for record, is_last in marking_last(builder.records(queries)):
            profile, before, rows_before = builder.of_sequence(record), frozenset[str](), 1
            for number in range(1, rounds + 1):
                (result,) = search_stream(plan, Models([profile]), stream, last=is_last and number == rounds)
                included = [match.hit.target for match in result.matches if match.included]
                gained = sum(name not in before for name in included)
                rows = 1 + sum(len(match.aligned) for match in result.matches)
                converged = gained == 0 and rows <= rows_before
                last = converged or number == rounds
                history = Round(record.text, number, before, gained, rows_before, rows, converged, last)
                query = result.query._replace(name=record.name, description=record.description)
                yield (result := replace(result, query=query, round=history))
                if last:
                    break
                profile = builder.of_alignment(easel_alignment(result, digital=True))
                before, rows_before = frozenset(included), rows


def nhmmer(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULTS,
    *,
    strand: str | None = None,
    aligned: bool | None = None,
    alphabet: str | None = None,
    building: Mapping[str, Any] | None = None,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """Each nucleotide profile or sequence against both strands, or one `strand`. `database_size` is in megabases.

    For a file of queries, `aligned` says whether it is one alignment, and `alphabet` is "dna" or "rna".
    """
    if isinstance(profiles, str | os.PathLike) and not is_folder(profiles):
        profiles = nucleotide_profiles(library_path(profiles), aligned, alphabet, building)
    return by_profile(_plan("nhmmer", thresholds, options, strand, **common), profiles, sequences)


def nhmmscan(
    profiles: Any,
    sequences: Any,
    thresholds: Thresholds = _USUAL,
    options: HmmerOptions = _DEFAULTS,
    *,
    strand: str | None = None,
    **common: Unpack[Common],
) -> Iterator[Result]:
    """Each nucleotide sequence against the profiles. E-values count the profiles, and that sequence's bases."""
    return by_sequence(_plan("nhmmscan", thresholds, options, strand, **common), library_path(profiles), sequences)


def _plan(
    program: str,
    thresholds: Thresholds,
    options: HmmerOptions,
    strand: str | None,
    *,
    sampled: bool = False,
    alignments: bool = True,
    threads: int | None = None,
) -> Plan:
    return Plan(
        program=program,
        thresholds=thresholds,
        options=options,
        sampled=sampled,
        alignments=alignments,
        threads=thread_count(threads),
        strand=strand and one_of("strand", strand, ("+", "-")),
    )
