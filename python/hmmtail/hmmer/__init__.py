"""HMMER's programs, with its filters, scores, E-values, reports and tables. See docs/hmmer.md."""

from hmmtail.hmmer.options import HmmerOptions
from hmmtail.hmmer.output import Run, write
from hmmtail.hmmer.programs import hmmscan, hmmsearch, jackhmmer, nhmmer, nhmmscan, phmmer
from hmmtail.hmmer.results import Match, Result, Thresholds
from hmmtail.hmmer.scans import results_of

__all__ = [
    "HmmerOptions",
    "Match",
    "Result",
    "Run",
    "Thresholds",
    "hmmscan",
    "hmmsearch",
    "jackhmmer",
    "nhmmer",
    "nhmmscan",
    "phmmer",
    "results_of",
    "write",
]
