"""A scan's hits as HMMER's results, with their domains chosen as `scan --domE` and `--domT` choose them."""

import itertools
import math
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hmmtail.errors import real_number
from hmmtail.hmmer.results import Match, Result, Thresholds
from hmmtail.search.by_target import Entry

if TYPE_CHECKING:
    from hmmtail.search.scan import Scan

_ROWS_AT_ONCE = 10_000  # of a scan that lists every target


def results_of(scan: "Scan", *, domain_evalue: float = 10, domain_score: float | None = None) -> Iterator[Result]:
    """A result for each model of a scan that has not been read yet; or several, if it lists every target.

    A domain is reported if its E-value among the model's hits is at most `domain_evalue`, or instead if its score less
    bias is at least `domain_score`. The scan's `cutoff` replaces the E-value, if it has a score for domains.
    """
    wanted, every = scan.selection, scan.selection.all_targets
    highest = domain_evalue if domain_score is None else sys.float_info.max
    lowest = None if domain_score is None else real_number("domain_score", domain_score)
    thresholds = Thresholds(domain_evalue=highest, cutoff="ga" if wanted.table else wanted.cutoff)
    for model, found in scan.by_model():
        query, more = Entry.of(model), True
        if wanted.table:
            sequence, domain = wanted.table.of([model])[0]
            query = query._replace(cutoffs={"ga": (sequence, domain)} if math.isfinite(domain) else {})
        while more:
            hits = list(itertools.islice(found, _ROWS_AT_ONCE if every else None))
            count, more = scan.summary.with_domains if every else len(hits), every and bool(hits)
            yield Result(
                program="nhmmer" if scan.stranded else "hmmsearch",
                query=query,
                matches=[_by_score(thresholds.match(query, hit, count), lowest) for hit in hits],
                targets=scan.summary.targets,
                size=scan.summary.residues,
                domain_database_size=count,
            )


def _by_score(match: Match, lowest: float | None) -> Match:
    if lowest is None:
        return match
    return match._replace(domains=[pair for pair in match.domains if pair[0].score - pair[0].bias >= lowest])
